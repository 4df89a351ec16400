//! Cruller's compiler driver: build options, the pipeline, linking, program binaries and the cache.
//!
//! [`Compiler`] is the way in. Its calls never panic, and run on a stack of their own.

#![forbid(unsafe_code)]

mod back;
mod binary;
mod cache;
mod check;
mod dump;
mod early;
mod export;
mod forms;
mod front;
mod link;
mod migrate;
mod options;
mod program;
mod shape;
mod stored;
mod threads;
mod unit;
mod unsupported;
mod variant;

use std::path::PathBuf;
use std::sync::Arc;

pub use binary::InvalidBinary;
pub use cache::{Cache, cache_directory};
pub use cruller_spirv::offered as spirv_offered;
use front::Front;
use options::Switch;
pub use options::{Options, OptionsError, Stage};
pub use program::{Backend, BinaryType, Code, Executable, Input, Kernel, Machine, Program};
pub use shape::{Plan, Shape};
pub use threads::panic_text;
use unit::Unit;
pub use variant::Origins;

/// Tells this build of the compiler from every other.
pub const BUILD: &str = env!("CRULLER_BUILD");

/// A program, if there were no errors, and the build log.
#[derive(Debug)]
pub struct Outcome {
    pub program: Option<Program>,
    pub log: String,
}

/// The text that ends a failed build's log.
struct Failure(String);

impl Failure {
    fn new(message: impl std::fmt::Display) -> Failure {
        Failure(format!("error: {message}\n"))
    }
}

/// Compiles for one machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiler {
    pub machine: Machine,
    /// Forces the SIMD width of kernels that do not require one. Before Gen8, 32 gives 16.
    pub simd_width: Option<u32>,
    /// Checks the IR after each pass, the register allocation and the machine code.
    pub verify: bool,
    /// Where executables are remembered.
    pub cache: Option<PathBuf>,
}

impl Compiler {
    /// A compiler with the user's cache. It verifies in debug builds, and where `CRULLER_VERIFY` is `1`.
    /// `CRULLER_SIMD_WIDTH` can force a width.
    pub fn new(machine: Machine) -> Compiler {
        let verify = cfg!(debug_assertions) || std::env::var_os("CRULLER_VERIFY").is_some_and(|value| value == "1");
        let forced = std::env::var("CRULLER_SIMD_WIDTH").ok().and_then(|width| width.parse().ok());
        let simd_width = forced.filter(|width| [8, 16, 32].contains(width));
        Compiler { machine, simd_width, verify, cache: cache_directory().map(|root| root.join("programs")) }
    }

    /// `clBuildProgram` from source or SPIR-V.
    pub fn build(&self, input: Input, options: &Options) -> Outcome {
        outcome(|log| {
            let front_options = options.for_front_end(input, &[], false);
            let front = Front::read(input, &front_options, &self.machine.target)?;
            let unit = Unit::new(&front, options);
            let cache = self.cache.as_deref().map(|folder| Cache::entry(folder, self, &(&unit, front.log())));
            let executable = match cache.as_ref().and_then(Cache::load) {
                Some((warnings, executable)) => {
                    *log = warnings;
                    executable
                }
                None => {
                    let executable = self.executable(front.translate(log)?, options, log)?;
                    cache.inspect(|cache| cache.store(log, &executable));
                    executable
                }
            };
            Ok(self.program(BinaryType::Executable, vec![Arc::new(unit)], Some(executable)))
        })
    }

    /// `clCompileProgram`: gives an object. `headers` are names and contents.
    pub fn compile(&self, input: Input, headers: &[(String, Vec<u8>)], options: &Options) -> Outcome {
        outcome(|log| {
            let front_options = options.for_front_end(input, headers, true);
            let front = Front::read(input, &front_options, &self.machine.target)?;
            let mut unit = Unit::new(&front, options);
            unit.is_for_linking = true;
            unit.module = Some(front.translate(log)?);
            Ok(self.program(BinaryType::Object, vec![Arc::new(unit)], None))
        })
    }

    /// `clLinkProgram`: gives an executable, or a library under `-create-library`.
    pub fn link(&self, parts: &[&Program], options: &Options) -> Outcome {
        outcome(|log| {
            let units: Vec<_> = parts.iter().flat_map(|part| part.units.iter().cloned()).collect();
            if units.len() > binary::MOST_UNITS {
                return Err(Failure::new(format!("the link exceeds the limit of {} units", binary::MOST_UNITS)));
            }
            let (linker, shared) = self.join(&units)?;
            if options.has(Switch::CreateLibrary) {
                return Ok(self.program(BinaryType::Library, units, None));
            }
            let executable = self.executable(linker.finish(), &shared, log)?;
            Ok(self.program(BinaryType::Executable, units, Some(executable)))
        })
    }

    /// Translates units into a linker. Also gives the options that they share.
    fn join(&self, units: &[Arc<Unit>]) -> Result<(link::Linker, Options), Failure> {
        let each = units.iter().map(|unit| unit.options()).collect::<Result<Vec<_>, _>>()?;
        let shared = each.iter().cloned().reduce(Options::shared_with).unwrap_or_default();
        let mut linker = link::Linker::default();
        for (unit, own) in units.iter().zip(&each) {
            let mut module = unit.translate(&self.machine.target)?;
            if *own != shared {
                link::keep_builtins_apart(&mut module);
            }
            linker.add(module)?;
        }
        Ok((linker, shared))
    }

    /// `clCreateProgramWithBinary`. The result may lack its executable, until [`Compiler::finish`].
    pub fn load(&self, binary: &[u8]) -> Result<Program, InvalidBinary> {
        binary::read(binary, &self.machine)
    }

    /// `clBuildProgram` from a binary: recompiles it if it came from another build or for another machine.
    pub fn finish(&self, program: &Program, options: &Options) -> Outcome {
        match program.executable {
            Some(_) => Outcome { program: Some(program.clone()), log: String::new() },
            None => self.link(&[program], options),
        }
    }

    /// The text of the IR that the back end would get, for each kernel's name. The error is the build log.
    pub fn lowered_ir(&self, input: Input, options: &Options) -> Result<Vec<(String, String)>, String> {
        self.texts(input, options, |kernel| Ok(kernel.to_string()))
    }

    /// The same for the Gen back end's machine IR, just before it gets registers.
    pub fn machine_ir(&self, input: Input, options: &Options) -> Result<Vec<(String, String)>, String> {
        let Backend::Gen(model) = self.machine.backend else { return Err("only Gen has a machine IR".into()) };
        self.texts(input, options, |kernel| {
            cruller_codegen::machine_ir(kernel, model, &self.gen_options(kernel, options)).map_err(Failure::new)
        })
    }

    fn texts(
        &self,
        input: Input,
        options: &Options,
        text: impl Fn(&cruller_ir::LoweredKernel) -> Result<String, Failure> + Sync,
    ) -> Result<Vec<(String, String)>, String> {
        let (texts, log) = threads::guarded(|log| {
            let front_options = options.for_front_end(input, &[], false);
            let module = Front::read(input, &front_options, &self.machine.target)?.translate(log)?;
            self.lower(module, options, |kernel| Ok((kernel.info.name.clone(), text(&kernel)?)))
        });
        texts.map(|(texts, _)| texts).ok_or(log)
    }

    fn program(&self, binary_type: BinaryType, units: Vec<Arc<Unit>>, executable: Option<Executable>) -> Program {
        Program { binary_type, units, executable: executable.map(Arc::new), machine: self.machine.clone() }
    }
}

fn outcome(work: impl FnOnce(&mut String) -> Result<Program, Failure> + Send) -> Outcome {
    let (program, log) = threads::guarded(work);
    Outcome { program, log }
}
