//! Moves what does not change in a loop in front of it. Runs on lowered code, where surfaces tell what may alias.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, Effect, Function, Inst, InstData, Loop, Op, Surface, Type, Value};
use rustc_hash::FxHashSet;

use super::loop_form::{DefiningBlocks, LoopForest, defining_blocks};
use crate::Env;

/// Each hoisted value holds a register through the whole loop, so only this many cheap ones are worth it.
const MOST_CHEAP: usize = 8;
/// The same for the others.
const MOST_COSTLY: usize = 40;

pub fn hoist_invariants(func: &mut Function, env: &Env) {
    let Some(forest) = LoopForest::new(func) else { return };
    let defined_in = defining_blocks(func, forest.cfg.order().iter().copied());
    let mut hoister =
        Hoister { forest: &forest, env, defined_in, invariant: SecondaryMap::new(), needed: SecondaryMap::new() };
    forest.loops.all.keys().for_each(|id| hoister.hoist_from(func, id));
}

struct Hoister<'a> {
    forest: &'a LoopForest,
    env: &'a Env<'a>,
    defined_in: DefiningBlocks,
    /// The last loop in which each value was found not to change.
    invariant: SecondaryMap<Value, Option<Loop>>,
    /// The last loop in front of which each value is needed.
    needed: SecondaryMap<Value, Option<Loop>>,
}

impl Hoister<'_> {
    fn hoist_from(&mut self, func: &mut Function, id: Loop) {
        let candidates = self.invariant_insts(func, id);
        let moved = self.choose(func, id, &candidates);
        if moved.is_empty() {
            return;
        }
        let preheader = self.forest.preheader(id);
        for &block in &self.forest.loops.all[id].blocks {
            func[block].insts.retain(|&inst| !moved.contains(&inst));
        }
        for inst in candidates.into_iter().filter(|&inst| moved.contains(&inst)) {
            func[inst].results().for_each(|result| self.defined_in[result] = Some(preheader));
            func[preheader].insts.push(inst);
        }
    }

    /// The instructions that could move, operands first. Inner loops have already given up theirs.
    fn invariant_insts(&mut self, func: &Function, id: Loop) -> Vec<Inst> {
        let LoopForest { loops, dominators, .. } = self.forest;
        let blocks = &loops.all[id].blocks;
        let written = written_surfaces(func, blocks);
        let exits = blocks.iter().copied().filter(|&block| self.forest.exit_side(func, id, block).is_some());
        let surely_reached = exits.fold(self.forest.latch(id), |a, b| dominators.common(a, b));
        let mut found = Vec::new();
        for &block in blocks.iter().filter(|&&block| loops.innermost(block) == Some(id)) {
            for &inst in &func[block].insts {
                let data = &func[inst];
                let may_move = match (data.op, &written) {
                    (Op::Load(access), Some(written)) if !access.volatile => {
                        dominators.dominates(block, surely_reached)
                            && !written.iter().any(|&surface| self.env.may_alias(surface, access.surface))
                    }
                    (op, _) => op.effect() == Effect::Pure,
                };
                let is_fixed = |&arg: &Value| {
                    self.invariant[arg] == Some(id) || self.defined_in[arg].is_none_or(|home| !loops.contains(id, home))
                };
                if may_move && data.args.iter().all(is_fixed) {
                    data.results().for_each(|result| self.invariant[result] = Some(id));
                    found.push(inst);
                }
            }
        }
        found
    }

    /// Picks the results worth a register each, and what they are computed from.
    fn choose(&mut self, func: &Function, id: Loop, candidates: &[Inst]) -> FxHashSet<Inst> {
        let mut moved = FxHashSet::default();
        let (mut costly_room, mut cheap_room) = (MOST_COSTLY, MOST_CHEAP);
        // Many offsets from one base are better added where they are used.
        if candidates.iter().filter(|&&inst| is_cheap(func, &func[inst])).count() > 2 * MOST_CHEAP {
            cheap_room = 0;
        }
        for &inst in candidates.iter().rev() {
            let data = &func[inst];
            if !data.results().any(|result| self.needed[result] == Some(id)) {
                let room = if is_cheap(func, data) { &mut cheap_room } else { &mut costly_room };
                if is_free(func, data) || *room < data.results().len() {
                    continue;
                }
                *room -= data.results().len();
            }
            data.args.iter().for_each(|&arg| self.needed[arg] = Some(id));
            moved.insert(inst);
        }
        moved
    }
}

/// What a loop may write. `None` stands for anything.
fn written_surfaces(func: &Function, blocks: &[Block]) -> Option<Vec<Surface>> {
    let mut written = Vec::new();
    let ops = blocks.iter().flat_map(|&block| &func[block].insts).map(|&inst| func[inst].op);
    for op in ops.filter(|op| op.effect() == Effect::Write) {
        let surface = op.access()?.surface;
        if !written.contains(&surface) {
            written.push(surface);
        }
    }
    Some(written)
}

/// Costs nothing where it is, or is a condition, which targets keep in a few registers of their own.
fn is_free(func: &Function, data: &InstData) -> bool {
    let reads_input =
        matches!(data.op, Op::Query(_) | Op::ArgRead(_)) && data.args.iter().all(|&arg| func.as_const(arg).is_some());
    reads_input
        || matches!(data.op, Op::FNeg | Op::FAbs | Op::Bitcast | Op::Trunc)
        || func.ty(data.result()) == Type::I1
}

fn is_cheap(func: &Function, data: &InstData) -> bool {
    data.op == Op::Add && func.as_const(data.args[1]).is_some()
}
