//! Sums up what a lowered kernel does, for the choice among its variants.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{Cfg, Dominators, Effect, FuncId, Function, Habits, InstData, KernelInfo, Loops, Op, Query, Surface};

use super::vectors::MOST_LANES;
use super::waits::Waits;
use crate::passes::moved;

/// A loop is taken to repeat this often.
const ITERATIONS: u32 = 8;

/// Callees come first, and the entry last.
pub fn habits(functions: &PrimaryMap<FuncId, Function>, info: &KernelInfo) -> Habits {
    let may_be_rearranged = info.checks.is_none() && info.printf_sites.is_empty();
    let mut habits = Habits { may_be_rearranged, vector_width: 1, ..Habits::default() };
    let (mut waits, mut work) = (Waits::new(functions, info), SecondaryMap::<FuncId, u32>::new());
    for (id, func) in functions {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        habits.may_be_rearranged &= !waits.may_wait(id, &cfg, &dominators, &loops);
        habits.has_loops |= loops.irreducible || !loops.all.is_empty();
        for data in loops.all.values() {
            habits.vector_width = habits.vector_width.max(func[data.header].params.len() as u32);
        }
        for &block in cfg.order() {
            let weight = ITERATIONS.saturating_pow(loops.depth(block));
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                note(&mut habits, func, data);
                work[id] = work[id].saturating_add(weight.saturating_mul(cost(func, data, &work)));
            }
        }
        habits.work = work[id];
    }
    Habits { vector_width: 1 << habits.vector_width.min(MOST_LANES as u32).ilog2(), ..habits }
}

fn note(habits: &mut Habits, func: &Function, data: &InstData) {
    let sees_lanes = matches!(data.op, Op::Query(Query::SubGroupLocalId | Query::SubGroupMaxSize));
    habits.may_be_rearranged &= !sees_lanes && data.op.effect() != Effect::Lanes;
    habits.cooperates |= matches!(data.op, Op::Barrier(_) | Op::Fence(_));
    if let Some(access) = data.op.access() {
        habits.cooperates |= access.surface == Surface::Local;
        habits.vector_width = habits.vector_width.max(moved(func, data).1);
    }
}

fn cost(func: &Function, data: &InstData, work: &SecondaryMap<FuncId, u32>) -> u32 {
    match data.op {
        Op::Call(callee) => work[callee].saturating_add(1),
        Op::Load(_) | Op::Store(_) => moved(func, data).1,
        _ => 1,
    }
}
