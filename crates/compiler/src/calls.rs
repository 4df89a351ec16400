//! OpenCL's calls that build, compile and link.

use std::sync::Arc;

use cruller_clc as clc;
use cruller_ir::Function;

use crate::failure::MOST_UNITS;
use crate::front::Front;
use crate::options::Switches;
use crate::unit::Unit;
use crate::{BinaryType, Cache, Compiler, Executable, Failure, Input, InvalidBinary, Options, Program};
use crate::{binary, link, threads};

/// A larger program's binary is written after its build, so that the two do not need their memory at once.
const MOST_INSTRUCTIONS_TO_OVERLAP: usize = 100_000;

/// A program, if there were no errors, and the build log.
#[derive(Debug)]
pub struct Outcome {
    pub program: Option<Program>,
    pub log: String,
}

impl Compiler {
    /// `clBuildProgram` from source or SPIR-V.
    pub fn build(&self, input: Input, options: &Options) -> Outcome {
        outcome(|log| {
            let front_options = options.for_front_end(input);
            let front = Front::read(input, &front_options, &self.machine.target)?;
            let unit = Unit::new(&front, options);
            let cache = self.cache_entry(&(&unit, front.log()));
            let executable = match cache.as_ref().and_then(Cache::load) {
                Some((warnings, executable)) => {
                    *log = warnings;
                    executable
                }
                None => {
                    let module = front.translate(log)?;
                    let size: usize = module.functions.values().map(Function::size).sum();
                    let prepare = || unit.prepare_binary(&self.machine.target);
                    let side_job = (self.expects_binary && size <= MOST_INSTRUCTIONS_TO_OVERLAP).then_some(prepare);
                    let executable = threads::beside(side_job, || self.executable(module, options, log))?;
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
            let headers = headers.iter().cloned().map(|(name, source)| clc::Header { name, source }).collect();
            let front_options = clc::Options { headers, for_linking: true, ..options.for_front_end(input) };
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
            if units.len() > MOST_UNITS {
                return Err(Failure::new(format!("the link exceeds the limit of {} units", MOST_UNITS)));
            }
            let (linker, shared) = self.join(&units)?;
            if options.has(Switches::CREATE_LIBRARY) {
                return Ok(self.program(BinaryType::Library, units, None));
            }
            let executable = self.executable(linker.finish(), &shared, log)?;
            Ok(self.program(BinaryType::Executable, units, Some(executable)))
        })
    }

    /// Translates units into a linker. Also gives the options that they share.
    pub(crate) fn join(&self, units: &[Arc<Unit>]) -> Result<(link::Linker, Options), Failure> {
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

    fn program(&self, binary_type: BinaryType, units: Vec<Arc<Unit>>, executable: Option<Executable>) -> Program {
        Program { binary_type, units, executable: executable.map(Arc::new), machine: self.machine.clone() }
    }
}

fn outcome(work: impl FnOnce(&mut String) -> Result<Program, Failure> + Send) -> Outcome {
    let (program, log) = threads::guarded(work);
    Outcome { program, log }
}
