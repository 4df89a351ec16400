//! The words that the [`pipeline`](crate::pipeline) is written in, and the means to run it.

use cruller_ir::{FuncId, Function};

use crate::call_graph::Functions;
use crate::lower::KernelState;
use crate::{Env, Error};

/// A pass on one function, which may read the others. It says whether it changed anything.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub run: fn(&mut Function, &Functions, &Env) -> Result<bool, Error>,
}

/// One line of the work on a function.
#[derive(Clone, Copy)]
pub enum Step {
    /// A pass, and the steps that follow only if it changed anything.
    Run(Pass, &'static [Step]),
    All(&'static [Step]),
    When(fn(&Function, &Env) -> bool, &'static [Step]),
    /// Runs the steps until the last one changes nothing, but at most as often as the function says.
    Repeat(fn(&Env) -> u32, &'static [Step]),
    /// Blames a broken function on what this names.
    Verify(&'static str),
}

impl Step {
    /// Gives a pass the steps that follow if it changed anything.
    pub const fn then(self, steps: &'static [Step]) -> Step {
        let Step::Run(pass, []) = self else { panic!("only a bare pass can be given steps") };
        Step::Run(pass, steps)
    }
}

/// One line of the work on a kernel.
pub enum KernelStep {
    /// A pass that needs all of the kernel's functions at once, and its name.
    Run(&'static str, fn(&mut KernelState) -> Result<(), Error>),
    EachFunction(&'static [Step]),
}

/// What a pass may return. One that does not say whether it changed anything is taken to have.
pub trait Outcome {
    fn changed(self) -> Result<bool, Error>;
}

impl Outcome for () {
    fn changed(self) -> Result<bool, Error> {
        Ok(true)
    }
}

impl Outcome for bool {
    fn changed(self) -> Result<bool, Error> {
        Ok(self)
    }
}

impl<T: Outcome> Outcome for Result<T, Error> {
    fn changed(self) -> Result<bool, Error> {
        self?.changed()
    }
}

/// The step for a `fn(&mut Function, &Env)`.
macro_rules! pass {
    ($pass:ident) => {{
        use $crate::steps::{Outcome, Pass, Step};
        Step::Run(Pass { name: stringify!($pass), run: |func, _, env| $pass(func, env).changed() }, &[])
    }};
}

/// The step for a `fn(&mut Function, &Functions, &Env)`.
macro_rules! pass_with_callees {
    ($pass:ident) => {{
        use $crate::steps::{Outcome, Pass, Step};
        Step::Run(Pass { name: stringify!($pass), run: |func, callees, env| $pass(func, callees, env).changed() }, &[])
    }};
}

/// The step for a `fn(&mut KernelState)`.
macro_rules! kernel_pass {
    ($pass:ident) => {{
        use $crate::steps::{KernelStep, Outcome};
        KernelStep::Run(stringify!($pass), |kernel| $pass(kernel).changed().map(drop))
    }};
}

pub(crate) use {kernel_pass, pass, pass_with_callees};

pub fn run_on_kernel(steps: &[KernelStep], kernel: &mut KernelState) -> Result<(), Error> {
    steps.iter().try_for_each(|step| match *step {
        KernelStep::Run(name, pass) => {
            pass(kernel)?;
            kernel.functions.values().try_for_each(|func| verify(name, func, &kernel.functions, kernel.env))
        }
        KernelStep::EachFunction(steps) => run_on_each(steps, &mut kernel.functions, kernel.env),
    })
}

pub fn run_on_each(steps: &[Step], functions: &mut Functions, env: &Env) -> Result<(), Error> {
    functions.keys().try_for_each(|id| run_on(steps, functions, id, env))
}

pub fn run_on(steps: &[Step], functions: &mut Functions, id: FuncId, env: &Env) -> Result<(), Error> {
    // The function leaves its list, so that its callees can be read meanwhile.
    let mut func = std::mem::take(&mut functions[id]);
    let result = run(steps, &mut func, functions, env);
    functions[id] = func;
    result.map(drop)
}

/// Says whether the last step changed anything.
fn run(steps: &[Step], func: &mut Function, callees: &Functions, env: &Env) -> Result<bool, Error> {
    steps.iter().try_fold(false, |_, &step| match step {
        Step::Run(pass, then) => {
            let changed = (pass.run)(func, callees, env)?;
            verify(pass.name, func, callees, env)?;
            if changed {
                run(then, func, callees, env)?;
            }
            Ok(changed)
        }
        Step::All(steps) => run(steps, func, callees, env),
        Step::When(holds, steps) => Ok(holds(func, env) && run(steps, func, callees, env)?),
        Step::Repeat(most, steps) => {
            for rounds_left in (0..most(env)).rev() {
                if !run(steps, func, callees, &Env { rounds_left, ..*env })? {
                    break;
                }
            }
            Ok(true)
        }
        Step::Verify(name) => verify(name, func, callees, env).map(|()| false),
    })
}

fn verify(pass: &'static str, func: &Function, callees: &Functions, env: &Env) -> Result<(), Error> {
    if !env.verify {
        return Ok(());
    }
    let broken = |problem| Error::Broken { pass, problem, function: func.to_string() };
    cruller_ir::verify(func, callees, env.target).map_err(broken)
}
