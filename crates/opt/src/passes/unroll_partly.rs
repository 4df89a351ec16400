//! Gives a short counted loop a twin in front of it that does several iterations at a time. Their loads can then be
//! in flight together. The original finishes what is left.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, Builder, Edge, Effect, Function, IntCond, Loop, Op, Terminator, Unroll, Value};

use super::loop_form::{DefiningBlocks, LoopForest, defining_blocks, demote_across};
use crate::Env;
use crate::edit::{Copier, build, redirect};

/// More would leave too much of a short or divergent loop to the original.
const FACTOR: u32 = 4;
/// The longest body that is copied unasked.
const MOST_INSTS: usize = 48;
/// The most instructions that a requested factor may add.
const REQUESTED_BUDGET: usize = 2000;
/// Below this, the steps of a whole round cannot overflow a counter.
const STEP_LIMIT: u64 = 1 << 16;

/// A loop of one block that goes on while a rising counter is below a fixed bound.
struct Plan {
    id: Loop,
    factor: u32,
    /// The counter's place among the block's parameters.
    counter: usize,
    step: u64,
    bound: Value,
    signed: bool,
    repeat_side: usize,
}

/// Says whether any loop was unrolled. Promotion must follow. With rounds left, the twins can be unrolled in their turn.
pub fn unroll_partly(func: &mut Function, env: &Env) -> bool {
    let Some(forest) = LoopForest::new(func) else { return false };
    let short = forest.loops.all.values().filter(|data| data.blocks.len() == 1);
    let defined_in = defining_blocks(func, short.map(|data| data.header));
    let plans: Vec<Plan> = forest.loops.all.keys().filter_map(|id| plan(func, &forest, &defined_in, id)).collect();
    if plans.is_empty() {
        return false;
    }
    let mut regions = SecondaryMap::new();
    plans.iter().for_each(|plan| regions[forest.loops.all[plan.id].header] = Some(plan.id));
    demote_across(func, &forest.cfg, &regions);
    let mut copier = Copier::default();
    for plan in &plans {
        let (header, preheader) = (forest.loops.all[plan.id].header, forest.preheader(plan.id));
        let is_open = env.rounds_left != 0 && !matches!(func[header].unroll, Unroll::By(_));
        let again = if is_open { func[header].unroll } else { Unroll::By(1) };
        build(func, preheader, |builder| apply(builder, &mut copier, header, plan, again));
    }
    true
}

fn plan(func: &Function, forest: &LoopForest, defined_in: &DefiningBlocks, id: Loop) -> Option<Plan> {
    let &[block] = forest.loops.all[id].blocks.as_slice() else { return None };
    let body = &func[block];
    let reads_memory = body.insts.iter().any(|&inst| func[inst].op.effect() == Effect::Read);
    let factor = match body.unroll {
        Unroll::By(factor) => factor.min((REQUESTED_BUDGET / body.insts.len().max(1)) as u32),
        _ if reads_memory && body.insts.len() <= MOST_INSTS => FACTOR,
        _ => 1,
    };
    let Terminator::Branch(condition, edges) = &body.terminator else { return None };
    let repeat_side = edges.iter().position(|edge| edge.to == block)?;
    let test = func.producer(*condition).filter(|_| factor > 1)?;
    let Op::ICmp(cond) = test.op else { return None };
    let cond = if repeat_side == 0 { cond } else { cond.negated() };
    let (next, bound) = match cond.unsigned() {
        IntCond::LtU | IntCond::LeU => (test.args[0], test.args[1]),
        IntCond::GtU | IntCond::GeU => (test.args[1], test.args[0]),
        _ => return None,
    };
    let (current, step) = func.binary_with_const(Op::Add, next).filter(|&(_, step)| step < STEP_LIMIT)?;
    let counter = body.params.iter().position(|&param| param == current)?;
    // The bound must be known in front of the loop, and must not be among the values that are about to be demoted.
    let is_fixed = defined_in[bound].is_none();
    let plan = Plan { id, factor, counter, step, bound, signed: cond.is_signed(), repeat_side };
    (is_fixed && edges[repeat_side].args[counter] == next).then_some(plan)
}

fn apply(builder: &mut Builder, copier: &mut Copier, header: Block, plan: &Plan, again: Unroll) {
    let preheader = builder.block;
    let limit = last_start(builder, plan);
    let below = Op::ICmp(if plan.signed { IntCond::LtS } else { IntCond::LtU });
    builder.func[header].unroll = Unroll::By(1);
    let copies: Vec<Block> = (0..plan.factor)
        .map(|_| {
            copier.copy(&mut builder.func, None, &[header], |_| {});
            copier.block(header)
        })
        .collect();
    builder.func[copies[0]].unroll = again;
    for pair in copies.windows(2) {
        let args = builder.func[pair[0]].terminator.edges()[plan.repeat_side].args.clone();
        builder.func[pair[0]].terminator = Terminator::Jump(Edge { to: pair[1], args });
    }
    // The last copy's own test decides between the original loop and its exit.
    let (last, leftovers) = (copier.block(header), builder.func.add_block());
    redirect(&mut builder.func, last, last, header);
    builder.func[leftovers].terminator = builder.func[last].terminator.clone();
    let entry = builder.func[preheader].terminator.edges()[0].clone();
    let again = builder.func[last].terminator.edges()[plan.repeat_side].args.clone();
    for (block, args, otherwise) in [(preheader, entry.args.clone(), entry), (last, again, leftovers.into())] {
        builder.block = block;
        let has_room = builder.op(below, &[args[plan.counter], limit]);
        builder.branch(has_room, Edge { to: copies[0], args }, otherwise);
    }
}

/// A counter below this has a whole round of iterations before it.
fn last_start(builder: &mut Builder, plan: &Plan) -> Value {
    let reach = plan.step * u64::from(plan.factor - 1);
    let (max, lowest) = if plan.signed { (Op::MaxS, !(builder.ty(plan.bound).mask() >> 1)) } else { (Op::MaxU, 0) };
    let bound = builder.op_const(max, plan.bound, lowest.wrapping_add(reach));
    builder.op_const(Op::Sub, bound, reach)
}
