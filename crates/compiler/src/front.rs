//! From an input to a module.

use cruller_clc as clc;
use cruller_ir::{Module, Target};
use cruller_spirv as spirv;

use crate::options::Switches;
use crate::{Failure, Options};

#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// OpenCL C without a file name.
    Source(&'a [u8]),
    /// OpenCL C from a file, which diagnostics name and beside which includes are found.
    File { path: &'a str, text: &'a [u8] },
    /// A SPIR-V module, with the ids and bytes of the specialisation constants that were set.
    SpirV { module: &'a [u8], constants: &'a [(u32, Vec<u8>)] },
}

/// An input that has been read as far as the cache needs.
pub enum Front<'a> {
    Source(Box<clc::Preprocessed<'a>>),
    SpirV { module: &'a [u8], options: spirv::Options<'a>, uniform_groups: bool, target: &'a Target },
}

impl<'a> Front<'a> {
    pub fn read(input: Input<'a>, options: &'a clc::Options, target: &'a Target) -> Result<Front<'a>, Failure> {
        Ok(match input {
            Input::Source(text) | Input::File { text, .. } => {
                Front::Source(Box::new(clc::preprocess(text, options, target)?))
            }
            Input::SpirV { module, constants } => {
                let correctly_rounded_divide = options.correctly_rounded_divide_sqrt;
                let (uniform_groups, options) =
                    (options.uniform_work_groups, spirv::Options { constants, correctly_rounded_divide });
                Front::SpirV { module, options, uniform_groups, target }
            }
        })
    }

    /// The warnings so far.
    pub fn log(&self) -> String {
        match self {
            Front::Source(source) => source.log(),
            Front::SpirV { .. } => String::new(),
        }
    }

    pub fn translate(self, log: &mut String) -> Result<Module, Failure> {
        match self {
            Front::Source(source) => {
                let compiled = source.compile()?;
                log.push_str(&compiled.log);
                Ok(compiled.module)
            }
            Front::SpirV { module, options, uniform_groups, target } => {
                let mut module = spirv::translate(module, target, options).map_err(Failure::new)?;
                module.kernels.iter_mut().for_each(|kernel| kernel.info.uniform_work_groups = uniform_groups);
                Ok(module)
            }
        }
    }
}

impl From<clc::Error> for Failure {
    fn from(error: clc::Error) -> Failure {
        Failure(error.log)
    }
}

impl Options {
    pub(crate) fn for_front_end(&self, input: Input) -> clc::Options {
        clc::Options {
            macros: self.macros.clone(),
            include_dirs: self.include_dirs.clone(),
            source_path: if let Input::File { path, .. } = input {
                Some(path.into())
            } else {
                self.source_path.clone()
            },
            silenced: self.silenced.clone(),
            version: self.version.unwrap_or_default(),
            warnings: match () {
                () if self.has(Switches::NO_WARNINGS) => clc::Warnings::Hidden,
                () if self.has(Switches::WARNINGS_ARE_ERRORS) => clc::Warnings::AsErrors,
                () => clc::Warnings::Shown,
            },
            single_precision_constants: self.has(Switches::SINGLE_PRECISION_CONSTANTS),
            fast_relaxed_math: self.has(Switches::FAST_MATH),
            unsafe_math: self.has(Switches::UNSAFE_MATH),
            finite_math: self.has(Switches::FINITE_MATH),
            correctly_rounded_divide_sqrt: self.has(Switches::CORRECTLY_ROUNDED_DIVIDE_SQRT),
            uniform_work_groups: self.has(Switches::UNIFORM_WORK_GROUPS),
            ..clc::Options::default()
        }
    }
}
