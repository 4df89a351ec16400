//! Cruller's compiler driver: build options, the pipeline, linking, program binaries and the cache.
//!
//! [`Compiler`] is the way in. Its calls never panic, and run on a stack of their own.

#![forbid(unsafe_code)]

mod options;
mod program;

pub use options::{LanguageVersion, Options, OptionsError, Stage};
pub use program::{Backend, BinaryType, Code, Executable, Input, Kernel, Machine, Program};

/// A program, if there were no errors, and the build log.
#[derive(Debug)]
pub struct Outcome {
    pub program: Option<Program>,
    pub log: String,
}

/// Why bytes are not a program binary for this machine.
#[derive(Debug, thiserror::Error)]
#[error("not a usable program binary: {0}")]
pub struct InvalidBinary(String);

/// Compiles for one machine.
#[derive(Clone, Debug)]
pub struct Compiler {
    pub machine: Machine,
    /// Forces the SIMD width of kernels that do not require one.
    pub simd_width: Option<u32>,
    /// Checks the IR after each pass, and the register allocation. On in debug builds.
    pub verify: bool,
    /// Where executables are remembered.
    pub cache: Option<std::path::PathBuf>,
}

impl Compiler {
    /// A compiler with the user's cache.
    pub fn new(machine: Machine) -> Compiler {
        Compiler { machine, simd_width: None, verify: cfg!(debug_assertions), cache: None }
    }

    /// `clBuildProgram` from source or SPIR-V.
    pub fn build(&self, _input: Input, _options: &Options) -> Outcome {
        Outcome { program: None, log: "the pipeline is not connected yet".into() }
    }

    /// `clCompileProgram`: gives an object. `headers` are names and contents.
    pub fn compile(&self, input: Input, _headers: &[(String, Vec<u8>)], options: &Options) -> Outcome {
        self.build(input, options)
    }

    /// `clLinkProgram`: gives an executable, or a library under `-create-library`.
    pub fn link(&self, _parts: &[&Program], options: &Options) -> Outcome {
        self.build(Input::Source(&[]), options)
    }

    /// `clCreateProgramWithBinary`. The result may lack its executable, until [`Compiler::finish`].
    pub fn load(&self, _binary: &[u8]) -> Result<Program, InvalidBinary> {
        Err(InvalidBinary(String::new()))
    }

    /// `clBuildProgram` from a binary: recompiles it if it came from another build or for another machine.
    pub fn finish(&self, program: &Program, options: &Options) -> Outcome {
        self.link(&[program], options)
    }

    /// The text of the IR that the back end would get, for each kernel's name. The error is the build log.
    pub fn lowered_ir(&self, _input: Input, _options: &Options) -> Result<Vec<(String, String)>, String> {
        Err(String::new())
    }
}
