//! The shape that the loop passes need, and the means to copy part of a loop.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Access, Block, Builder, Cfg, Dominators, Function, Loop, Loops, Op, Slot, Terminator, Type, Value};

use crate::edit::{build, funnel};

/// A function's loops, each entered by a jump from one block and repeated from one block.
pub struct LoopForest {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl LoopForest {
    /// Adds the blocks that the shape needs. `None` if there is no loop.
    pub fn new(func: &mut Function) -> Option<LoopForest> {
        func[Function::ENTRY].terminator.edges().first()?;
        let forest = LoopForest::analyse(func);
        let mut changed = false;
        for header in forest.loops.all.values().map(|data| data.header) {
            let (latches, entries): (Vec<Block>, Vec<Block>) =
                forest.cfg.predecessors(header).iter().partition(|&&from| forest.dominators.dominates(header, from));
            let entered_by_jump = matches!(entries[..], [only] if matches!(func[only].terminator, Terminator::Jump(_)));
            for (sources, is_fine) in [(&entries, entered_by_jump), (&latches, latches.len() == 1)] {
                if !is_fine {
                    funnel(func, sources, header);
                    changed = true;
                }
            }
        }
        (!forest.loops.all.is_empty()).then(|| if changed { LoopForest::analyse(func) } else { forest })
    }

    fn analyse(func: &Function) -> LoopForest {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        LoopForest { cfg, dominators, loops }
    }

    pub fn preheader(&self, id: Loop) -> Block {
        self.cfg.predecessors(self.loops.all[id].header)[0]
    }

    pub fn latch(&self, id: Loop) -> Block {
        self.cfg.predecessors(self.loops.all[id].header)[1]
    }

    /// Which edge of `block` leaves the loop, if it has one that does and one that does not.
    pub fn exit_side(&self, func: &Function, id: Loop, block: Block) -> Option<usize> {
        func[block].terminator.edges().iter().position(|edge| !self.loops.contains(id, edge.to))
    }
}

pub type DefiningBlocks = SecondaryMap<Value, Option<Block>>;

/// The block of each value that one of `blocks` defines.
pub fn defining_blocks(func: &Function, blocks: impl Iterator<Item = Block>) -> DefiningBlocks {
    let mut defined_in = func.value_table(None);
    for block in blocks {
        let results = func[block].insts.iter().flat_map(|&inst| func[inst].results());
        results.chain(func[block].params.iter().copied()).for_each(|value| defined_in[value] = Some(block));
    }
    defined_in
}

/// Sends each value that is used outside its region through a new slot. The regions can then be copied freely, and
/// promotion works out which copy each use should see.
pub fn demote_across(func: &mut Function, cfg: &Cfg, regions: &SecondaryMap<Block, Option<Loop>>) {
    let defined_in = defining_blocks(func, cfg.order().iter().copied().filter(|&block| regions[block].is_some()));
    let mut slots = SecondaryMap::<Value, Option<Slot>>::new();
    let mut demoted = Vec::new();
    build(func, Function::ENTRY, |builder| {
        for &block in cfg.order() {
            builder.block = block;
            let mut reload = |builder: &mut Builder, value: &mut Value| {
                if let Some(home) = defined_in[*value].filter(|&home| regions[home] != regions[block]) {
                    let slot = *slots[*value].get_or_insert_with(|| {
                        demoted.push((*value, home));
                        builder.slot(8, 8)
                    });
                    *value = load(builder, slot, builder.ty(*value));
                }
            };
            for inst in std::mem::take(&mut builder.func[block].insts) {
                let mut args = std::mem::take(&mut builder.func[inst].args);
                args.iter_mut().for_each(|arg| reload(builder, arg));
                builder.func[inst].args = args;
                builder.func[block].insts.push(inst);
            }
            let mut terminator = std::mem::take(&mut builder.func[block].terminator);
            terminator.uses_mut().for_each(|value| reload(builder, value));
            builder.terminate(terminator);
        }
        for (value, home) in demoted {
            builder.block = home;
            let address = builder.slot_addr(slots[value].expect("a demoted value has a slot"));
            let stored = builder.zext_or_trunc(value, in_memory(builder.ty(value)));
            builder.store(Access::aligned(8), address, &[stored]);
        }
    });
}

fn in_memory(ty: Type) -> Type {
    if ty == Type::I1 { Type::I32 } else { ty }
}

fn load(builder: &mut Builder, slot: Slot, ty: Type) -> Value {
    let address = builder.slot_addr(slot);
    let value = builder.load(Access::aligned(8), address, in_memory(ty), 1)[0];
    if ty == Type::I1 { builder.op_const(Op::ICmp(cruller_ir::IntCond::Ne), value, 0) } else { value }
}
