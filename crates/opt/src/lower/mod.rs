//! Makes a [`LoweredKernel`] of each kernel in an optimised module.

mod arguments;
mod arrays;
mod atomics;
mod division;
mod doubles;
mod generic;
mod images;
mod int64;
mod layout;
mod legalise;
mod origins;
mod pointers;
mod printf;
mod probes;
mod unaligned;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{FuncId, Function, KernelInfo, LoweredKernel, Module, Needs, Op, ProgramData};
pub use division::{declare_helpers, helpers};
pub use images::handle_count;
pub use int64::split_int64;
use layout::{DataLayout, KernelLayout};
pub use legalise::legalise;
use origins::Origins;
use probes::Probes;

use crate::call_graph::CallGraph;
use crate::edit::contains;
use crate::passes::inline::{compact, is_worthwhile};
use crate::passes::{
    forward_memory, hoist, merge_accesses, narrow, reassociate_addresses, remove_dead_code, rotate, unroll_partly,
};
use crate::pipeline::{Runner, pass};
use crate::rewrite::simplify;
use crate::variant::habits;
use crate::{Env, Error, Settings, count_instructions};

type Functions = PrimaryMap<FuncId, Function>;

/// What a module's kernels share while they are lowered, perhaps on several threads.
pub struct Lowering<'a> {
    module: &'a Module,
    settings: Settings<'a>,
    layout: DataLayout,
}

impl<'a> Lowering<'a> {
    pub fn new(module: &'a Module, settings: Settings<'a>) -> Result<Self, Error> {
        // Each kernel gets its own copy of its subroutines.
        let mut total = 0;
        for kernel in &module.kernels {
            let reached = CallGraph::new(&module.functions, [kernel.function])?.order;
            reached.iter().try_for_each(|&id| count_instructions(&mut total, &module.functions[id]))?;
        }
        Ok(Lowering { module, settings, layout: DataLayout::new(module, settings.target)? })
    }

    pub fn into_data(self) -> ProgramData {
        self.layout.data
    }

    /// Lowers the kernel at this index of the module's list.
    pub fn kernel(&self, index: usize) -> Result<LoweredKernel, Error> {
        self.kernel_for(index, &Needs::default())
    }

    pub fn kernel_for(&self, index: usize, needs: &Needs) -> Result<LoweredKernel, Error> {
        let kernel = &self.module.kernels[index];
        let mut info = kernel.info.clone();
        info.required_sub_group_size = info.required_sub_group_size.or(needs.sub_group_size);
        let env = Env {
            sub_group_size: info.required_sub_group_size,
            largest_sub_group: Some(*self.settings.target.sub_group_range(&info).end()),
            large_buffers: &needs.large_buffers,
            ..Env::new(self.settings, &self.module.globals, Some(&kernel.info))
        };
        let mut functions = self.extract(kernel.function, &env)?;
        self.lower_pointers(&mut functions, &mut info, &env)?;
        for id in functions.keys() {
            Runner::on(&mut functions, id, &env, make_legal)?;
        }
        // Signatures change here, so nothing can be checked until every function is done.
        if !env.target.native_int64 {
            functions.values_mut().for_each(|func| split_int64(func, &env));
        }
        for id in functions.keys() {
            Runner::on(&mut functions, id, &env, finish)?;
        }
        let entry = functions.keys().next_back().expect("the kernel is listed");
        let functions = reached(functions, entry)?;
        info.uses_barrier = functions.values().any(|func| contains(func, |op| matches!(op, Op::Barrier(_))));
        info.habits = habits(&functions, &info);
        Ok(LoweredKernel { info, functions })
    }

    /// Copies of the kernel and its subroutines, with the helpers that they turned out to need.
    fn extract(&self, entry: FuncId, env: &Env) -> Result<Functions, Error> {
        let helpers = helpers(self.module);
        let all = &self.module.functions;
        let order = CallGraph::new(all, helpers.into_iter().flatten().chain([entry]))?.order;
        let (mut functions, ids) = renumber(&order, |id| all[id].clone());
        let entry = ids[entry].expect("the kernel was copied");
        let helpers = helpers.map(|helper| helper.and_then(|id| ids[id]));
        if helpers.iter().all(Option::is_none) {
            return Ok(functions);
        }
        for func in functions.values_mut() {
            division::call_helpers(func, helpers, env.target);
        }
        let calls = CallGraph::new(&functions, [entry])?.calls;
        let inlined = helpers.map(|helper| helper.filter(|&id| is_worthwhile(&functions[id], calls[id])));
        for id in functions.keys() {
            Runner::on(&mut functions, id, env, |runner| runner.inline(|callee| inlined.contains(&Some(callee))))?;
        }
        reached(functions, entry)
    }

    /// The steps that need all of a kernel's functions at once.
    fn lower_pointers(&self, functions: &mut Functions, info: &mut KernelInfo, env: &Env) -> Result<(), Error> {
        let entry = functions.keys().next_back().expect("the kernel is listed");
        let roots = arguments::bind(&mut functions[entry], env);
        let probes = env.checks.then(|| Probes::expand(functions, &roots, env));
        for func in functions.values_mut() {
            printf::expand_printf(func, env, &mut info.printf_sites);
            unaligned::split_unaligned(func, env);
            remove_dead_code(func);
        }
        let mut origins = Origins::new(functions, &roots, env);
        if !origins.escaping_args.is_empty() {
            arguments::copy_to_slots(&mut functions[entry], &roots, &origins.escaping_args, env);
            origins = Origins::new(functions, &roots, env);
        }
        let mut dispatched = false;
        for (id, func) in functions.iter_mut() {
            dispatched |= generic::dispatch(func, origins.of_function(id), &origins.tagged_spaces());
        }
        if dispatched {
            origins = Origins::new(functions, &roots, env);
        }
        let layout = KernelLayout::new(functions, env, info)?;
        let numbers = arrays::choose(functions, &roots, &layout, env, &mut info.arrays);
        if !info.arrays.is_empty() {
            origins = Origins::with_arrays(functions, &roots, numbers, env);
        }
        info.checks = probes.map(|probes| probes.finish(functions, &layout, &self.layout));
        for (id, func) in functions.iter_mut() {
            let (data, arrays) = (&self.layout, &info.arrays);
            let lowerer = pointers::Lowerer { id, origins: &origins, data, layout: &layout, arrays, env };
            lowerer.lower(func, (id == entry).then_some(&roots));
        }
        atomics::expand_atomics(functions, info, env);
        Ok(())
    }
}

/// The passes on one function once its pointers are numbers.
fn make_legal(runner: &mut Runner) -> Result<(), Error> {
    runner.run("lower_pointers", |_, _| ())?;
    pass!(runner, legalise);
    pass!(runner, images::resolve_handles)?;
    runner.run("narrow", narrow)
}

fn finish(runner: &mut Runner) -> Result<(), Error> {
    if !runner.env.target.native_int64 {
        runner.run("split_int64", |_, _| ())?;
        pass!(runner, simplify);
    }
    if runner.env.optimise && runner.run("rotate", |func, _| rotate(func))? {
        runner.clean()?;
    }
    polish(runner)
}

/// The last passes, which a variant goes through again.
pub fn polish(runner: &mut Runner) -> Result<(), Error> {
    if runner.env.optimise {
        pass!(runner, reassociate_addresses);
        pass!(runner, forward_memory);
        pass!(runner, merge_accesses);
        pass!(runner, hoist);
        // After hoisting, which takes a loop's bound out of it.
        for rounds_left in (0..runner.env.target.unroll_rounds).rev() {
            if !runner.run("unroll_partly", |func, _| unroll_partly(func, rounds_left))? {
                break;
            }
            runner.clean()?;
            pass!(runner, reassociate_addresses);
            // A bound that was hoisted may have been loaded for the loop's guard.
            pass!(runner, forward_memory);
            pass!(runner, merge_accesses);
        }
        pass!(runner, simplify);
    }
    runner.tidy_branches()?;
    runner.run("compact", |func, _| compact(func))
}

/// The functions that `entry` reaches, callees first.
fn reached(mut functions: Functions, entry: FuncId) -> Result<Functions, Error> {
    let order = CallGraph::new(&functions, [entry])?.order;
    Ok(renumber(&order, |id| std::mem::take(&mut functions[id])).0)
}

/// Lists functions in an order that has callees first. Also gives each one's new id.
fn renumber(
    order: &[FuncId],
    mut take: impl FnMut(FuncId) -> Function,
) -> (Functions, SecondaryMap<FuncId, Option<FuncId>>) {
    let (mut functions, mut ids) = (Functions::new(), SecondaryMap::<FuncId, Option<FuncId>>::new());
    for &id in order {
        let mut func = take(id);
        func.change_insts(|data| {
            if let Op::Call(callee) = &mut data.op {
                *callee = ids[*callee].expect("callees come first");
            }
        });
        ids[id] = Some(functions.push(func));
    }
    (functions, ids)
}
