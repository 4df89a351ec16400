//! Promotes private slots to SSA values.
//!
//! A slot that is only accessed at known offsets is cut into cells, each as large as the largest scalar that touches
//! it. A smaller access takes or replaces part of its cell. Parameters go on the cells' dominance frontiers.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, Builder, Cfg, Dominators, Event, Function, InstData, Op, Slot, Target, Type, Value};
use smallvec::SmallVec;

use super::slot_uses::{SlotUses, Uses, moved};
use crate::Env;
use crate::bit_fields::{extract, insert};
use crate::edit::{build, contains};

struct Cell {
    offset: u32,
    ty: Type,
    /// The blocks that write it.
    writers: SmallVec<[Block; 2]>,
    /// Some block reads it before writing it.
    crosses_blocks: bool,
}

/// One scalar of an access: its cell, and its place in that cell in bits.
type Part = (usize, u32);

struct Cells<'a> {
    target: &'a Target,
    uses: SlotUses,
    all: Vec<Cell>,
    /// Each promoted slot's range of `all`, in order of offset.
    of_slot: SecondaryMap<Slot, (usize, usize)>,
}

/// Leaves dead parameters and address arithmetic for the next simplification. Says whether anything was promoted.
pub fn promote_slots(func: &mut Function, env: &Env) -> bool {
    if !contains(func, |op| matches!(op, Op::SlotAddr(_))) {
        return false;
    }
    let cfg = Cfg::new(func);
    let uses = SlotUses::new(func, &cfg, env.target);
    let mut cells = Cells { target: env.target, uses, all: Vec::new(), of_slot: SecondaryMap::new() };
    func.slots.keys().for_each(|slot| cells.cut(slot));
    if cells.all.is_empty() {
        return false;
    }
    cells.find_writers(func, &cfg);
    let dominators = Dominators::new(&cfg);
    let params = place_params(func, &cfg, &dominators, &cells.all);
    build(func, Function::ENTRY, |builder| cells.rename(builder, &dominators, &params));
    func.resolve_aliases();
    true
}

impl Cells<'_> {
    fn cut(&mut self, slot: Slot) {
        let Uses { escapes, is_watched, indexed, mut scalars } = std::mem::take(&mut self.uses.slots[slot]);
        if escapes || !indexed.is_empty() {
            return;
        }
        let size = |ty: Type| self.target.size_of(ty);
        // Among equals a pointer or float names the cell, since copies move anything as integers.
        scalars.sort_unstable_by_key(|&(offset, ty)| (offset, Reverse(size(ty)), Reverse(ty)));
        let (first, mut end) = (self.all.len(), 0);
        for (offset, ty) in scalars {
            if offset >= end {
                end = offset + size(ty);
                self.all.push(Cell { offset, ty, writers: SmallVec::new(), crosses_blocks: false });
            } else if offset + size(ty) > end || is_watched && size(ty) < size(self.all[self.all.len() - 1].ty) {
                // The checker follows single bytes only in memory.
                return self.all.truncate(first);
            }
        }
        self.of_slot[slot] = (first, self.all.len());
    }

    /// The parts that an instruction moves, if it is an access to a promoted slot.
    fn parts(&self, func: &Function, data: &InstData) -> Option<SmallVec<[Part; 4]>> {
        let place = self.uses.places[*data.args.first().filter(|_| matches!(data.op, Op::Load(_) | Op::Store(_)))?]?;
        let (first, end) = Some(self.of_slot[place.slot]).filter(|(first, end)| first < end)?;
        let (ty, count) = moved(func, data);
        let start = place.offset? as u32;
        let part = |index: u32| {
            let offset = start + index * self.target.size_of(ty);
            let cell = first + self.all[first..end].partition_point(|cell| cell.offset <= offset) - 1;
            (cell, 8 * (offset - self.all[cell].offset))
        };
        Some((0..count).map(part).collect())
    }

    /// The cells of the promoted slot that an instruction watches.
    fn watched(&self, data: &InstData) -> Option<Range<usize>> {
        let is_watch = matches!(data.op, Op::Watch(Event::Declare | Event::Access { .. }));
        let (first, end) = self.of_slot[self.uses.places[*data.args.first().filter(|_| is_watch)?]?.slot];
        (first < end).then_some(first..end)
    }

    /// The cells that an instruction leaves with no value.
    fn declared(&self, data: &InstData) -> Range<usize> {
        self.watched(data).filter(|_| data.op == Op::Watch(Event::Declare)).unwrap_or_default()
    }

    fn find_writers(&mut self, func: &Function, cfg: &Cfg) {
        for &block in cfg.order() {
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                for cell in self.declared(data) {
                    self.all[cell].writers.push(block);
                }
                for (cell, _) in self.parts(func, data).unwrap_or_default() {
                    let cell = &mut self.all[cell];
                    let writes = matches!(data.op, Op::Store(_));
                    if cell.writers.last() != Some(&block) {
                        cell.crosses_blocks |=
                            !writes || self.target.size_of(moved(func, data).0) < self.target.size_of(cell.ty);
                        cell.writers.extend(writes.then_some(block));
                    }
                }
            }
        }
    }

    fn rename(&self, builder: &mut Builder, dominators: &Dominators, params: &Params) {
        let mut current: Vec<Value> = self.all.iter().map(|cell| builder.constant(cell.ty, 0)).collect();
        // Overwritten values, to restore on leaving the subtree of the block that overwrote them.
        let mut undo: Vec<(Block, usize, Value)> = Vec::new();
        for &block in dominators.preorder() {
            while let Some((_, cell, value)) = undo.pop_if(|(writer, ..)| !dominators.dominates(*writer, block)) {
                current[cell] = value;
            }
            let mut set = |current: &mut [Value], cell: usize, value: Value| {
                undo.push((block, cell, std::mem::replace(&mut current[cell], value)));
            };
            params[block].iter().for_each(|&(cell, param)| set(&mut current, cell, param));
            builder.block = block;
            for inst in std::mem::take(&mut builder.func[block].insts) {
                if self.watched(&builder.func[inst]).is_some() {
                    for cell in self.declared(&builder.func[inst]) {
                        builder.loc = builder.func[inst].loc;
                        let place = builder.constant(Type::I64, builder.loc.to_bits());
                        set(&mut current, cell, builder.typed(Op::Unset, &[place], self.all[cell].ty));
                    }
                    continue;
                }
                let Some(parts) = self.parts(&builder.func, &builder.func[inst]) else {
                    builder.func[block].insts.push(inst);
                    continue;
                };
                let data = builder.func[inst].clone();
                builder.loc = data.loc;
                for (result, &(cell, shift)) in data.results().zip(&parts) {
                    let value = extract(builder, self.target, current[cell], shift, builder.ty(result));
                    builder.func.replace(result, value);
                }
                for (&stored, &(cell, shift)) in data.args[1..].iter().zip(&parts) {
                    let value = insert(builder, self.target, current[cell], shift, stored);
                    set(&mut current, cell, value);
                }
            }
            for edge in builder.func[block].terminator.edges_mut() {
                edge.args.extend(params[edge.to].iter().map(|&(cell, _)| current[cell]));
            }
        }
    }
}

/// Each block's new parameters, with the cell that each carries.
type Params = SecondaryMap<Block, Vec<(usize, Value)>>;

fn place_params(func: &mut Function, cfg: &Cfg, dominators: &Dominators, cells: &[Cell]) -> Params {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &join in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        for &(mut block) in cfg.predecessors(join) {
            while block != dominators.parent(join) && frontiers[block].last() != Some(&join) {
                frontiers[block].push(join);
                block = dominators.parent(block);
            }
        }
    }
    let mut params = Params::new();
    let mut pending = Vec::new();
    for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| cell.crosses_blocks) {
        pending.extend_from_slice(&cell.writers);
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if params[join].last().is_none_or(|&(last, _)| last != index) {
                    params[join].push((index, func.add_param(join, cell.ty)));
                    pending.push(join);
                }
            }
        }
    }
    params
}
