//! Walks a module's functions from the leaves up, and decides which of them are inlined.

use cranelift_entity::SecondaryMap;
use cruller_ir::{FuncId, Inline, Module, Target};

use crate::call_graph::{CallGraph, callees};
use crate::dead_code::remove_dead_code;
use crate::env::Inlining;
use crate::error::count_instructions;
use crate::lower::helpers;
use crate::passes::{is_worth_inlining, promote_slots};
use crate::steps::run_on;
use crate::{Env, Error, Settings, groups, pipeline};

/// How often code is optimised anew on its way up a chain of functions that are each called once.
const MOST_DEPTH: u8 = 16;

/// What becomes of the calls to a function.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Calls {
    #[default]
    Kept,
    /// Some of its code has been inlined this many times already.
    Inlined { depth: u8 },
    /// Its one call is inlined at the top of the chain, since doing so at each level would be quadratic.
    Deferred,
}

/// Optimises each function that a kernel reaches, and inlines what is worth it.
pub fn optimise(module: &mut Module, settings: Settings) -> Result<(), Error> {
    let kernels = module.kernels.iter().map(|kernel| kernel.function);
    let roots: Vec<FuncId> = kernels.chain(helpers(module).into_iter().flatten()).collect();
    // Calls in unreachable code must not count.
    module.functions.values_mut().filter(|func| func.blocks.len() > 1).for_each(remove_dead_code);
    let graph = CallGraph::new(&module.functions, roots.iter().copied())?;
    // Probes name their work-group.
    if !settings.target.has(Target::CHECKS) {
        groups::mark_kernels(module, &graph.order);
    }
    let mut kernel_of = SecondaryMap::new();
    module.kernels.iter().for_each(|kernel| kernel_of[kernel.function] = Some(&kernel.info));
    // Whether a function will vanish into its only caller.
    let mut is_in_chain = SecondaryMap::<FuncId, bool>::new();
    for &id in &graph.order {
        is_in_chain[id] = graph.calls[id] == 1 && module.functions[id].inline != Inline::Never;
    }
    roots.iter().for_each(|&id| is_in_chain[id] = false);

    let mut calls = SecondaryMap::<FuncId, Calls>::new();
    let mut total = 0;
    for &id in &graph.order {
        let depth_through = |callee| if let Calls::Inlined { depth } = calls[callee] { depth + 1 } else { 0 };
        let depth = callees(&module.functions[id]).map(depth_through).max().unwrap_or(0);
        let inlining = |callee| match calls[callee] {
            Calls::Kept => Inlining::Never,
            Calls::Deferred if is_in_chain[id] => Inlining::Later,
            Calls::Deferred | Calls::Inlined { .. } => Inlining::Now,
        };
        let only_kernel = kernel_of[id].filter(|_| graph.calls[id] == 0);
        let env = Env { inlining: &inlining, ..Env::new(settings, &module.globals, only_kernel) };
        run_on(pipeline::OPTIMISE, &mut module.functions, id, &env)?;
        let func = &module.functions[id];
        count_instructions(&mut total, func)?;
        calls[id] = match is_in_chain[id] {
            true if depth >= MOST_DEPTH => Calls::Deferred,
            true => Calls::Inlined { depth },
            false if is_worth_inlining(func, graph.calls[id]) => Calls::Inlined { depth: 0 },
            false => Calls::Kept,
        };
    }
    Ok(())
}

/// Turns private variables into values, and nothing more: the other passes count on what our devices do.
pub fn promote_variables(module: &mut Module, settings: Settings) {
    let env = Env::new(settings, &module.globals, None);
    for func in module.functions.values_mut().filter(|func| func.is_defined()) {
        remove_dead_code(func);
        promote_slots(func, &env);
        func.resolve_aliases();
        remove_dead_code(func);
    }
}
