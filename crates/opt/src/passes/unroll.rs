//! Unrolls loops whose number of iterations is known.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, Effect, Function, Loop, Op, Terminator, Unroll, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::loop_form::{LoopForest, demote_across};
use super::slot_uses::SlotUses;
use crate::Env;
use crate::edit::{Copier, redirect};
use crate::rewrite::evaluate;

/// The most instructions that a loop may become unasked.
const PLAIN_BUDGET: usize = 400;
/// The same, when that may let a private array out of memory.
const ARRAY_BUDGET: usize = 6000;
/// The same, when the source asks for it.
const REQUESTED_BUDGET: usize = 60_000;
/// No loop is unrolled in a function that would grow past this.
const FUNCTION_BUDGET: usize = 200_000;
/// Arrays larger than this would not stay in registers anyway.
const REGISTER_ARRAY_BYTES: u32 = 512;

struct Plan {
    id: Loop,
    /// The block whose test ends the loop, and how often it runs.
    test: Block,
    copies: usize,
}

/// Unrolls the innermost loops that are worth it, and says whether there were any. Promotion must follow.
pub fn unroll_loops(func: &mut Function, env: &Env) -> bool {
    let Some(forest) = LoopForest::new(func) else { return false };
    let slots = SlotUses::new(func, &forest.cfg, env.target);
    let mut regions = SecondaryMap::new();
    let mut room = FUNCTION_BUDGET.saturating_sub(func.size());
    let mut plans = Vec::new();
    for (id, data) in &forest.loops.all {
        if data.blocks.iter().any(|&block| Option::is_some(&regions[block])) {
            continue;
        }
        let size = data.blocks.iter().map(|&block| func[block].insts.len() + 1).sum::<usize>();
        let Some(plan) = plan(func, &forest, id, most_copies(func, &slots, &data.blocks, size).min(room / size)) else {
            continue;
        };
        room -= plan.copies * size;
        data.blocks.iter().for_each(|&block| regions[block] = Some(id));
        plans.push(plan);
    }
    if !plans.is_empty() {
        demote_across(func, &forest.cfg, &regions);
    }
    let mut copier = Copier::default();
    plans.iter().for_each(|plan| apply(func, &mut copier, &forest, plan));
    !plans.is_empty()
}

fn most_copies(func: &Function, slots: &SlotUses, blocks: &[Block], size: usize) -> usize {
    let insts = blocks.iter().flat_map(|&block| &func[block].insts).map(|&inst| &func[inst]);
    let mut places = insts.filter(|data| data.op.access().is_some()).filter_map(|data| slots.places[data.args[0]]);
    let frees_array = places.any(|place| place.offset.is_none() && func.slots[place.slot].size <= REGISTER_ARRAY_BYTES);
    let unasked = if frees_array { ARRAY_BUDGET } else { PLAIN_BUDGET } / size;
    // A test at the top of the loop runs once more than its body.
    match func[blocks[0]].unroll {
        Unroll::Auto => unasked + 1,
        Unroll::Full => REQUESTED_BUDGET / size + 1,
        Unroll::By(0 | 1) => 0,
        Unroll::By(factor) => unasked.max((factor as usize).min(REQUESTED_BUDGET / size)) + 1,
    }
}

fn plan(func: &Function, forest: &LoopForest, id: Loop, most_copies: usize) -> Option<Plan> {
    let in_every_iteration = |&&block: &&Block| {
        forest.loops.innermost(block) == Some(id) && forest.dominators.dominates(block, forest.latch(id))
    };
    forest.loops.all[id].blocks.iter().filter(in_every_iteration).find_map(|&test| {
        let exit_side = forest.exit_side(func, id, test)?;
        let Terminator::Branch(condition, _) = func[test].terminator else { return None };
        let mut counter = Counter::new(func, forest, id, condition)?;
        let copies = (1..=most_copies).find_map(|copies| match counter.step(condition) {
            Some(holds) => (holds == (exit_side == 0)).then_some(Some(copies)),
            None => Some(None),
        });
        Some(Plan { id, test, copies: copies?? })
    })
}

/// Runs the part of a loop that decides its test, on constants.
struct Counter<'a> {
    func: &'a Function,
    /// Each header parameter involved, and what the latch passes for it.
    params: Vec<(Value, Value)>,
    /// The results involved, operands first.
    steps: Vec<Value>,
    known: FxHashMap<Value, u64>,
}

impl<'a> Counter<'a> {
    const MOST_STEPS: usize = 32;

    fn new(func: &'a Function, forest: &LoopForest, id: Loop, condition: Value) -> Option<Self> {
        let header = forest.loops.all[id].header;
        let passed = |from: Block, index: usize| {
            Some(func[from].terminator.edges().iter().find(|edge| edge.to == header)?.args[index])
        };
        let mut counter = Counter { func, params: Vec::new(), steps: Vec::new(), known: FxHashMap::default() };
        let mut roots = vec![condition];
        while let Some(root) = roots.pop() {
            let mut pending = vec![root];
            while let Some(&value) = pending.last() {
                let bits = match func.def(value) {
                    _ if counter.known.contains_key(&value) => counter.known[&value],
                    ValueDef::Const(bits) => bits,
                    ValueDef::Param(block) if block == header => {
                        let index = func[header].params.iter().position(|&param| param == value)?;
                        let next = passed(forest.latch(id), index)?;
                        counter.params.push((value, next));
                        roots.push(next);
                        func.as_const(passed(forest.preheader(id), index)?)?
                    }
                    ValueDef::Result(inst)
                        if func[inst].op.effect() == Effect::Pure
                            && pending.len() + counter.steps.len() < Self::MOST_STEPS =>
                    {
                        if let Some(&arg) = func[inst].args.iter().find(|arg| !counter.known.contains_key(arg)) {
                            pending.push(arg);
                            continue;
                        }
                        counter.steps.push(value);
                        0
                    }
                    _ => return None,
                };
                counter.known.insert(value, bits);
                pending.pop();
            }
        }
        Some(counter)
    }

    /// Runs one iteration, and gives the condition's value in it.
    fn step(&mut self, condition: Value) -> Option<bool> {
        for &value in &self.steps {
            let data = self.func.producer(value).filter(|data| !matches!(data.op, Op::ArgRead(_)))?;
            let args: SmallVec<[u64; 3]> = data.args.iter().map(|arg| self.known[arg]).collect();
            let bits = evaluate(data.op, self.func.ty(*data.args.first()?), &args, self.func.ty(value))?;
            self.known.insert(value, bits);
        }
        let holds = self.known[&condition] != 0;
        let next: SmallVec<[(Value, u64); 4]> =
            self.params.iter().map(|&(param, next)| (param, self.known[&next])).collect();
        self.known.extend(next);
        Some(holds)
    }
}

/// Chains copies of the loop's blocks, each with the outcome of its test settled. The original becomes the last.
fn apply(func: &mut Function, copier: &mut Copier, forest: &LoopForest, plan: &Plan) {
    let data = &forest.loops.all[plan.id];
    let exit_side = forest.exit_side(func, plan.id, plan.test).expect("the test leaves the loop");
    let settle = |func: &mut Function, test: Block, side: usize| {
        func[test].terminator = Terminator::Jump(func[test].terminator.edges()[side].clone());
    };
    func[data.header].unroll = Unroll::Auto;
    let (mut previous, mut repeats_at) = (forest.preheader(plan.id), data.header);
    for _ in 1..plan.copies {
        copier.copy(func, None, &data.blocks, |_| {});
        settle(func, copier.block(plan.test), 1 - exit_side);
        redirect(func, previous, repeats_at, copier.block(data.header));
        (previous, repeats_at) = (copier.block(forest.latch(plan.id)), copier.block(data.header));
    }
    redirect(func, previous, repeats_at, data.header);
    settle(func, plan.test, exit_side);
}
