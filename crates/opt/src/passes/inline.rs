//! Inlines calls, within a size budget. What is left becomes real subroutines.

use cruller_ir::{
    Block, Builder, Cfg, Edge, FuncId, Function, Inline, InstData, Linkage, Loc, Op, Slot, Space, Terminator, Type,
    Values,
};

use crate::call_graph::{Functions, callees};
use crate::edit::{Copier, build, contains};
use crate::env::Inlining;
use crate::{Env, Error, MOST_INSTRUCTIONS};

/// A body this small costs no more than a call to it.
const ALWAYS_SMALL: usize = 48;
/// How many instructions the extra copies of one function may add to a program.
const GROWTH_BUDGET: usize = 3000;
/// The same, when inlining may let the caller's variables out of memory.
const GROWTH_BUDGET_WITH_SLOTS: usize = 12000;

/// Whether an optimised function with this many calls to it should be inlined at all of them.
pub fn is_worth_inlining(func: &Function, calls: usize) -> bool {
    // A subroutine cannot wait at a barrier, and must know which image and sampler it uses.
    // What a built-in does is reported at its call.
    let is_builtin = matches!(func.linkage, Linkage::Builtin(_));
    let is_required =
        |op: Op| matches!(op, Op::Barrier(_)) || op.handle_count() > 0 || is_builtin && matches!(op, Op::Watch(_));
    let size = func.size();
    let may_take_slot = func.params.iter().any(|ty| matches!(ty, Type::Ptr(Space::Private | Space::Generic)));
    let budget = if may_take_slot || func.inline == Inline::Always { GROWTH_BUDGET_WITH_SLOTS } else { GROWTH_BUDGET };
    let fits = size <= ALWAYS_SMALL || size * calls.saturating_sub(1) <= budget;
    fits && func.inline != Inline::Never || contains(func, is_required)
}

/// Inlines the calls that [`Env::inlining`] asks for, and such calls in what that brings in.
pub fn inline_calls(func: &mut Function, functions: &Functions, env: &Env) -> Result<(), Error> {
    let chosen = |callee| (env.inlining)(callee) == Inlining::Now;
    let growth = growth(func, functions, chosen);
    if func.size() + growth > MOST_INSTRUCTIONS {
        return Err(Error::TooLarge(func.name.clone()));
    }
    if growth > 0 {
        func.reserve(growth);
        inline_chosen(func, functions, chosen);
    }
    Ok(())
}

fn inline_chosen(func: &mut Function, functions: &Functions, chosen: impl Fn(FuncId) -> bool) {
    let mut copier = Copier::default();
    let mut waiting: Vec<Block> = Cfg::new(func).order().iter().rev().copied().collect();
    build(func, Function::ENTRY, |builder| {
        while let Some(block) = waiting.pop() {
            builder.block = block;
            let terminator = std::mem::take(&mut builder.func[block].terminator);
            for inst in std::mem::take(&mut builder.func[block].insts) {
                match builder.func[inst].op {
                    Op::Call(callee) if chosen(callee) => {
                        let (call, first) = (builder.func[inst].clone(), builder.func.blocks.len());
                        let values = inline(builder, &mut copier, &functions[callee], &call);
                        call.results().zip(values).for_each(|(old, new)| builder.func.replace(old, new));
                        if callees(&functions[callee]).any(&chosen) {
                            waiting.extend((first as u32..builder.block.as_u32()).map(Block::from_u32));
                        }
                    }
                    _ => builder.func[builder.block].insts.push(inst),
                }
            }
            builder.terminate(terminator);
        }
    });
    func.resolve_aliases();
}

/// How many instructions inlining would add. The count stops once it is past the limit.
fn growth(func: &Function, functions: &Functions, chosen: impl Fn(FuncId) -> bool) -> usize {
    let (mut total, mut waiting) = (0, vec![func]);
    while let Some(caller) = waiting.pop().filter(|_| total <= MOST_INSTRUCTIONS) {
        for callee in callees(caller).filter(|&id| chosen(id)) {
            total += functions[callee].inst_count() + 1;
            waiting.push(&functions[callee]);
        }
    }
    total
}

/// Gives the results. The builder is left in the last new block.
fn inline(builder: &mut Builder, copier: &mut Copier, callee: &Function, call: &InstData) -> Values {
    let first_slot = builder.func.slots.len() as u32;
    callee.slots.values().for_each(|slot| _ = builder.func.slots.push(slot.clone()));
    let cfg = Cfg::new(callee);
    copier.copy(&mut builder.func, Some(callee), cfg.order(), |data| {
        if let Op::SlotAddr(slot) = &mut data.op {
            *slot = Slot::from_u32(first_slot + slot.as_u32());
        }
        if data.loc == Loc::NONE {
            data.loc = call.loc;
        }
    });
    builder.jump(copier.block(Function::ENTRY), &call.args);
    let after = builder.func.add_block();
    for &block in cfg.order() {
        let terminator = &mut builder.func[copier.block(block)].terminator;
        if let Terminator::Return(values) = terminator {
            *terminator = Terminator::Jump(Edge { to: after, args: std::mem::take(values) });
        }
    }
    builder.block = after;
    callee.results.iter().map(|&ty| builder.func.add_param(after, ty)).collect()
}
