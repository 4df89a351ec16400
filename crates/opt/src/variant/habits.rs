//! Sums up what a lowered kernel does, for the choice among its variants.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{Cfg, Dominators, Effect, FuncId, Function, Habits, InstData, KernelInfo, Loops, Op, Query, Surface};

use super::vectors::{MOST_LANES, is_wide_access};
use super::waits::Waits;
use crate::passes::moved;

/// A loop is taken to repeat this often.
const ITERATIONS: u32 = 8;

/// Callees come first, and the entry last.
pub fn habits(functions: &PrimaryMap<FuncId, Function>, info: &KernelInfo) -> Habits {
    let may_be_rearranged = info.checks.is_none() && info.printf_sites.is_empty();
    let mut habits = Habits { may_be_rearranged, vector_width: 1, ..Habits::default() };
    let (mut waits, mut work) = (Waits::new(functions, info), SecondaryMap::<FuncId, u32>::new());
    // Instructions, those on 64-bit values and those that move wide vectors, weighed as work is.
    let (mut all, mut long, mut wide) = (0u64, 0u64, 0u64);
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
                let share = u64::from(weight) * u64::from(own_cost(func, data));
                all += share;
                long += if data.results().any(|result| func.ty(result).bits() == 64) { share } else { 0 };
                wide += if moves_wide_vector(func, data) { share } else { 0 };
                let called = if let Op::Call(callee) = data.op { work[callee] } else { 0 };
                work[id] = work[id].saturating_add(weight.saturating_mul(called.saturating_add(own_cost(func, data))));
            }
        }
        habits.work = work[id];
    }
    (habits.has_long_values, habits.streams_wide_vectors) = (long > all / 4, wide > all / 3);
    Habits { vector_width: 1 << habits.vector_width.min(MOST_LANES as u32).ilog2(), ..habits }
}

fn note(habits: &mut Habits, func: &Function, data: &InstData) {
    let sees_lanes = matches!(data.op, Op::Query(Query::SubGroupLocalId | Query::SubGroupMaxSize));
    let mixes_lanes = data.op.effect() == Effect::Lanes;
    habits.wants_one_sub_group |= mixes_lanes;
    habits.may_be_rearranged &= !sees_lanes && !mixes_lanes;
    habits.cooperates |= matches!(data.op, Op::Barrier(_) | Op::Fence(_));
    if let Some(access) = data.op.access() {
        habits.cooperates |= access.surface == Surface::Local;
        habits.vector_width = habits.vector_width.max(moved(func, data).1);
    }
}

fn own_cost(func: &Function, data: &InstData) -> u32 {
    if matches!(data.op, Op::Load(_) | Op::Store(_)) { moved(func, data).1 } else { 1 }
}

fn moves_wide_vector(func: &Function, data: &InstData) -> bool {
    is_wide_access(data) && matches!(moved(func, data), (ty, count) if count as usize == MOST_LANES && ty.bits() >= 32)
}
