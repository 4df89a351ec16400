//! The order of the passes before lowering, and the means to run one.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{FuncId, Function, Inline, Module, Target};

use crate::call_graph::{CallGraph, callees};
use crate::lower::helpers;
use crate::passes::inline::{compact, growth, inline_calls, is_worthwhile};
use crate::passes::{
    drop_needless_watches, expand_copies, index_by_select, promote, remove_dead_code, simplify_branches, unroll, watch,
};
use crate::rewrite::simplify;
use crate::{Env, Error, MOST_INSTRUCTIONS, Settings, count_instructions, groups};

/// Each round of unrolling opens one level of a nest, and each round of promotion one level of pointers to pointers.
const MOST_ROUNDS: usize = 8;

/// How often code is optimised anew on its way up a chain of functions that are each called once.
const MOST_LIFTS: u8 = 16;

/// What becomes of the calls to a function.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Calls {
    #[default]
    Kept,
    /// Some of its code has been inlined this many times already.
    Inlined(u8),
    /// Its one call is inlined at the top of the chain, since doing so at each level would be quadratic.
    Deferred,
}

/// Runs passes on one function, and blames the first that breaks it.
pub struct Runner<'a> {
    pub func: Function,
    pub functions: &'a PrimaryMap<FuncId, Function>,
    pub env: &'a Env<'a>,
}

/// Runs a pass under its own name.
macro_rules! pass {
    ($runner:expr, $pass:path) => {
        $runner.run(stringify!($pass), $pass)?
    };
}
pub(crate) use pass;

impl Runner<'_> {
    /// Takes a function out of its list for `work`, so that its callees can be read meanwhile.
    pub fn on<T>(
        functions: &mut PrimaryMap<FuncId, Function>,
        id: FuncId,
        env: &Env,
        work: impl FnOnce(&mut Runner) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let func = std::mem::take(&mut functions[id]);
        let mut runner = Runner { func, functions, env };
        let result = work(&mut runner);
        functions[id] = runner.func;
        result
    }

    pub fn run<T>(&mut self, name: &'static str, pass: impl FnOnce(&mut Function, &Env) -> T) -> Result<T, Error> {
        let result = pass(&mut self.func, self.env);
        if self.env.verify {
            let broken = |problem| Error::Broken { pass: name, problem, function: self.func.to_string() };
            cruller_ir::verify(&self.func, self.functions, self.env.target).map_err(broken)?;
        }
        Ok(result)
    }

    /// Promotes and simplifies until no more slots yield.
    pub fn clean(&mut self) -> Result<(), Error> {
        self.promote()?;
        for _ in 0..MOST_ROUNDS {
            pass!(self, simplify);
            if !self.promote()? {
                break;
            }
        }
        self.tidy_branches()
    }

    fn promote(&mut self) -> Result<bool, Error> {
        if self.env.checks {
            pass!(self, drop_needless_watches);
        }
        Ok(pass!(self, promote))
    }

    pub fn tidy_branches(&mut self) -> Result<(), Error> {
        if !self.func[Function::ENTRY].terminator.edges().is_empty() {
            pass!(self, simplify_branches);
            pass!(self, simplify);
        }
        Ok(())
    }

    pub fn inline(&mut self, chosen: impl Fn(FuncId) -> bool) -> Result<(), Error> {
        let functions = self.functions;
        let growth = growth(&self.func, functions, &chosen, MOST_INSTRUCTIONS);
        if self.func.size() + growth > MOST_INSTRUCTIONS {
            return Err(Error::TooLarge(self.func.name.clone()));
        }
        if growth > 0 {
            self.run("inline_calls", |func, _| inline_calls(func, functions, chosen))?;
        }
        Ok(())
    }
}

/// Optimises each function that a kernel reaches, and inlines what is worth it.
pub fn optimise(module: &mut Module, settings: Settings) -> Result<(), Error> {
    let kernels = module.kernels.iter().map(|kernel| kernel.function);
    let roots: Vec<FuncId> = kernels.clone().chain(helpers(module).into_iter().flatten()).collect();
    module.functions.values_mut().filter(|func| func.is_defined()).for_each(|func| {
        // Calls in unreachable code must not count.
        if func.blocks.len() > 1 {
            remove_dead_code(func);
        }
    });
    let graph = CallGraph::new(&module.functions, roots.iter().copied())?;
    // Probes name their work-group.
    if !settings.target.has(Target::CHECKS) {
        groups::mark_kernels(module, &graph.order);
    }
    let mut serves = SecondaryMap::new();
    module.kernels.iter().for_each(|kernel| serves[kernel.function] = Some(&kernel.info));
    let mut is_link = SecondaryMap::<FuncId, bool>::new();
    for &id in &graph.order {
        is_link[id] = graph.calls[id] == 1 && module.functions[id].inline != Inline::Never;
    }
    roots.iter().for_each(|&id| is_link[id] = false);
    let mut calls = SecondaryMap::<FuncId, Calls>::new();
    let mut total = 0;
    for &id in &graph.order {
        let env = Env::new(settings, &module.globals, serves[id].filter(|_| graph.calls[id] == 0));
        let lifts = |callee| if let Calls::Inlined(lifts) = calls[callee] { lifts + 1 } else { 0 };
        let lifts = callees(&module.functions[id]).map(lifts).max().unwrap_or(0);
        let waits = |callee| is_link[id] && calls[callee] == Calls::Deferred;
        let inlined = |callee| calls[callee] != Calls::Kept && !waits(callee);
        Runner::on(&mut module.functions, id, &env, |runner| optimise_function(runner, inlined, waits))?;
        count_instructions(&mut total, &module.functions[id])?;
        let func = &module.functions[id];
        calls[id] = match is_link[id] {
            true if lifts >= MOST_LIFTS => Calls::Deferred,
            true => Calls::Inlined(lifts),
            false if is_worthwhile(func, graph.calls[id]) => Calls::Inlined(0),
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
        promote(func, &env);
        func.resolve_aliases();
        remove_dead_code(func);
    }
}

/// Inlines the callees that are `inlined`. Those that wait are inlined into a caller of this function.
fn optimise_function(
    runner: &mut Runner,
    inlined: impl Fn(FuncId) -> bool,
    waits: impl Fn(FuncId) -> bool,
) -> Result<(), Error> {
    runner.run("the front end", |_, _| ())?;
    if runner.env.checks {
        let functions = runner.functions;
        runner.run("watch", |func, env| watch(func, functions, env))?;
    }
    pass!(runner, expand_copies);
    runner.inline(inlined)?;
    runner.clean()?;
    // Unrolling must see what a loop will hold.
    if runner.env.optimise && !callees(&runner.func).any(waits) {
        for _ in 0..MOST_ROUNDS {
            if !pass!(runner, unroll) {
                break;
            }
            runner.clean()?;
        }
        // Last, since unrolling may have made the indices constant.
        if pass!(runner, index_by_select) {
            runner.clean()?;
        }
    }
    runner.run("compact", |func, _| compact(func))
}
