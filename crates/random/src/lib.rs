//! Random, well-defined kernels, compared across Cruller's models and with gcc.
//!
//! A kernel is written so that it reads as OpenCL C and, after another header, as GNU C. It mixes arithmetic of all
//! widths, vectors, structs, unions, private arrays, a by-value argument, calls, nested and irreducible control flow,
//! barriers, shuffles and atomics. Each has a launch shape of its own, so most run as a variant.

#![forbid(unsafe_code)]

mod expressions;
mod kernel;
mod reference;
mod scope;
mod shape;
mod statements;
mod tree;

use std::ops::Range;
use std::{fmt, io};

use cruller_compiler::Input;
use cruller_runtime::WorkSize;
use cruller_testkit::{Engine, Model, Program, Setup};
pub use kernel::Kernel;
use kernel::SLOTS;
pub use shape::Shape;

/// The SIMD width, and whether to optimise. All but the first differ. A model that cannot have 32 lanes gets 16.
const TURNS: [(u32, bool); 6] = [(8, true), (32, true), (8, true), (16, true), (8, false), (16, false)];

/// Where each kernel runs.
#[derive(Clone, Copy)]
pub enum Coverage {
    /// Every model on both engines. The width and the optimiser's switch take turns among the models.
    EveryModel,
    /// Every model, engine, width and switch.
    Everything,
    /// The first NVIDIA GPU, optimised and not.
    Nvidia,
}

impl Coverage {
    fn setups(self, kernel: &Kernel) -> Vec<Setup> {
        let variant = |model: Model, turn: u64| {
            let (width, optimise) = TURNS[turn as usize % TURNS.len()];
            Setup { optimise, ..Setup::new(model, Engine::Interpret).simd(width) }
        };
        let models =
            Model::ALL.into_iter().filter(|&model| !kernel.has_doubles || variant(model, 0).has("cl_khr_fp64"));
        match self {
            Coverage::EveryModel => models.zip(kernel.seed % 6..).map(|(model, turn)| variant(model, turn)).collect(),
            Coverage::Everything => models.flat_map(|model| (1..6).map(move |turn| variant(model, turn))).collect(),
            Coverage::Nvidia => vec![Setup::nvidia(), Setup::nvidia().unoptimised()],
        }
    }
}

/// How a setup's results differ from `expected`, if they do.
fn problem(kernel: &Kernel, setup: Setup, expected: &[u64]) -> Option<String> {
    let program = match setup.try_build(Input::Source(kernel.source().as_bytes()), kernel.options()) {
        Ok(program) => program,
        // Gen7 has little scratch memory, so a width that the compiler would not have chosen may be refused.
        Err(log) if setup.simd_width > Some(8) && log.contains("bytes of scratch memory") => {
            return problem(kernel, setup.simd(8), expected);
        }
        Err(log) => return Some(format!("the build failed: {log}")),
    };
    let on_jit =
        |engine| difference(kernel, &program.on(engine), expected).map(|text| format!("on {engine:?} only, {text}"));
    let engines = if setup.on_nvidia { &[][..] } else { &[Engine::Jit, Engine::Avx2] };
    difference(kernel, &program, expected).or_else(|| engines.iter().copied().find_map(on_jit))
}

fn difference(kernel: &Kernel, program: &Program, expected: &[u64]) -> Option<String> {
    let (out, totals) = (program.buffer(&vec![0u64; expected.len() - 1]), program.buffer(&[0u64]));
    let table: Vec<u8> = kernel.inputs.iter().flat_map(|word| word.to_le_bytes()).take(kernel.table_bytes).collect();
    let Shape { dimensions, global, local, offset } = &kernel.shape;
    let [global, local, offset] = [global, local, offset].map(|sizes| &sizes[..*dimensions]);
    let size = WorkSize { global, local: Some(local), offset: Some(offset) };
    let args: [&dyn cruller_testkit::Arg; 5] = [&out, &program.buffer(&kernel.inputs), &totals, &kernel.salt(), &table];
    if let Err(error) = program.try_run(&format!("k{}", kernel.seed), size, &args) {
        return Some(format!("the launch failed: {error}"));
    }
    let found = [out.read(), totals.read()].concat();
    let at = found.iter().zip(expected).position(|(found, expected)| found != expected)?;
    Some(format!(
        "results differ: work-item {} slot {} is {:#x}, not {:#x}",
        at / SLOTS,
        at % SLOTS,
        found[at],
        expected[at]
    ))
}

pub struct Disagreement {
    pub kernel: Kernel,
    setup: Setup,
    problem: String,
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {} in {:?} on {}: {}", self.kernel.seed, self.kernel.shape, self.setup, self.problem)
    }
}

impl Disagreement {
    /// Cuts the kernel down as far as the same kind of problem remains.
    pub fn shrink(&mut self) {
        let kind = |problem: &str| problem.split(':').next().map(str::to_owned);
        let (mut trial, mut code) = (self.kernel.clone(), self.kernel.code.clone());
        code.shrink(|code| {
            trial.code = code.clone();
            let expected = reference::results(std::slice::from_ref(&trial)).ok();
            let problem = expected.and_then(|expected| problem(&trial, self.setup, &expected[0]));
            problem
                .filter(|problem| kind(problem) == kind(&self.problem))
                .map(|problem| self.problem = problem)
                .is_some()
        });
        self.kernel.code = code;
    }
}

/// Tries the kernels of these seeds. The error is gcc's.
pub fn check(seeds: Range<u64>, coverage: Coverage) -> io::Result<Vec<Disagreement>> {
    let kernels: Vec<Kernel> = seeds.map(Kernel::generate).collect();
    let results = reference::results(&kernels)?;
    let first_problem = |(kernel, expected): (Kernel, Vec<u64>)| {
        let mut setups = coverage.setups(&kernel).into_iter();
        let (setup, problem) = setups.find_map(|setup| Some((setup, problem(&kernel, setup, &expected)?)))?;
        Some(Disagreement { kernel, setup, problem })
    };
    Ok(kernels.into_iter().zip(results).filter_map(first_problem).collect())
}
