//! A kernel while it is lowered, and the passes on the whole of it. Each hands one file's work the state that it needs.

use cruller_ir::{FuncId, KernelInfo, Module, Op};

use super::division::{self, Helpers};
use super::layout::{DataLayout, KernelLayout};
use super::origins::{Origins, Root};
use super::probes::Probes;
use super::{arguments, arrays, atomics, generic, int64, pointers, printf};
use crate::call_graph::{CallGraph, Functions, keep_reached, renumber};
use crate::dead_code::remove_dead_code;
use crate::edit::contains;
use crate::env::Inlining;
use crate::passes::{inline_calls, is_worth_inlining};
use crate::{Env, Error};

pub struct KernelState<'a> {
    pub env: &'a Env<'a>,
    /// Callees come first.
    pub functions: Functions,
    pub entry: FuncId,
    pub info: KernelInfo,
    data: &'a DataLayout,
    helpers: Helpers,
    /// From [`bind_arguments`] on.
    roots: Vec<Root>,
    /// From [`expand_probes`] on, in a checking build.
    probes: Option<Probes<'a>>,
    /// From [`trace_pointers`] on.
    origins: Origins,
    /// From [`lay_out_variables`] on.
    layout: KernelLayout,
}

impl<'a> KernelState<'a> {
    /// Copies the kernel, its subroutines, and the helpers that they may turn out to need.
    pub fn new(
        module: &Module,
        entry: FuncId,
        info: KernelInfo,
        data: &'a DataLayout,
        env: &'a Env<'a>,
    ) -> Result<Self, Error> {
        let helpers = division::helpers(module);
        let order = CallGraph::new(&module.functions, helpers.into_iter().flatten().chain([entry]))?.order;
        let (functions, ids) = renumber(&order, |id| module.functions[id].clone());
        Ok(KernelState {
            env,
            functions,
            entry: ids[entry].expect("the kernel was copied"),
            info,
            data,
            helpers: helpers.map(|helper| helper.and_then(|id| ids[id])),
            roots: Vec::new(),
            probes: None,
            origins: Origins::default(),
            layout: KernelLayout::default(),
        })
    }

    fn trace(&mut self) {
        self.origins = Origins::new(&self.functions, &self.roots, self.env);
    }
}

/// Also inlines the helpers that are worth it, and drops those that are not called.
pub fn call_division_helpers(kernel: &mut KernelState) -> Result<(), Error> {
    let (functions, helpers) = (&mut kernel.functions, kernel.helpers);
    if helpers.iter().all(Option::is_none) {
        return Ok(());
    }
    functions.values_mut().for_each(|func| division::call_helpers(func, helpers, kernel.env.target));
    let calls = CallGraph::new(functions, [kernel.entry])?.calls;
    let inlined = helpers.map(|helper| helper.filter(|&id| is_worth_inlining(&functions[id], calls[id])));
    let inlining = |callee| if inlined.contains(&Some(callee)) { Inlining::Now } else { Inlining::Never };
    for id in functions.keys() {
        let mut func = std::mem::take(&mut functions[id]);
        inline_calls(&mut func, functions, &Env { inlining: &inlining, ..*kernel.env })?;
        functions[id] = func;
    }
    *functions = keep_reached(std::mem::take(functions), kernel.entry)?;
    kernel.entry = functions.keys().next_back().expect("the kernel is listed");
    Ok(())
}

pub fn bind_arguments(kernel: &mut KernelState) {
    kernel.roots = arguments::bind(&mut kernel.functions[kernel.entry], kernel.env);
}

pub fn expand_probes(kernel: &mut KernelState) {
    kernel.probes = kernel.env.checks.then(|| Probes::expand(&mut kernel.functions, &kernel.roots, kernel.env));
}

pub fn expand_printf(kernel: &mut KernelState) {
    for func in kernel.functions.values_mut().filter(|func| contains(func, |op| op == Op::Printf)) {
        printf::expand_printf(func, kernel.env, &mut kernel.info.printf_sites);
    }
}

pub fn trace_pointers(kernel: &mut KernelState) {
    // A dead use must not make a pointer escape.
    kernel.functions.values_mut().for_each(remove_dead_code);
    kernel.trace();
}

pub fn copy_escaping_arguments(kernel: &mut KernelState) {
    let escaping = &kernel.origins.escaping_args;
    if !escaping.is_empty() {
        arguments::copy_to_slots(&mut kernel.functions[kernel.entry], &kernel.roots, escaping, kernel.env);
        kernel.trace();
    }
}

pub fn dispatch_generic_accesses(kernel: &mut KernelState) {
    let spaces = kernel.origins.tagged_spaces();
    let mut changed = false;
    for (id, func) in kernel.functions.iter_mut() {
        changed |= generic::dispatch(func, kernel.origins.of_function(id), &spaces);
    }
    if changed {
        kernel.trace();
    }
}

pub fn lay_out_variables(kernel: &mut KernelState) -> Result<(), Error> {
    kernel.layout = KernelLayout::new(&kernel.functions, kernel.env, &mut kernel.info)?;
    Ok(())
}

pub fn choose_private_arrays(kernel: &mut KernelState) {
    let numbers = arrays::choose(&kernel.functions, &kernel.roots, &kernel.layout, kernel.env, &mut kernel.info.arrays);
    if !kernel.info.arrays.is_empty() {
        kernel.origins = Origins::with_arrays(&kernel.functions, &kernel.roots, numbers, kernel.env);
    }
}

pub fn list_probed_variables(kernel: &mut KernelState) {
    let probes = kernel.probes.take();
    kernel.info.checks = probes.map(|probes| probes.finish(&kernel.functions, &kernel.layout, kernel.data));
}

pub fn lower_pointers(kernel: &mut KernelState) {
    let KernelState { env, functions, entry, info, data, roots, origins, layout, .. } = kernel;
    for (id, func) in functions.iter_mut() {
        let lowerer = pointers::Lowerer { id, origins, data, layout, arrays: &info.arrays, env };
        lowerer.lower(func, (id == *entry).then_some(roots));
    }
}

pub fn expand_atomics(kernel: &mut KernelState) {
    atomics::expand_atomics(&mut kernel.functions, &mut kernel.info, kernel.env);
}

pub fn split_int64_everywhere(kernel: &mut KernelState) {
    if !kernel.env.target.native_int64 {
        kernel.functions.values_mut().for_each(|func| int64::split_int64(func, kernel.env));
    }
}
