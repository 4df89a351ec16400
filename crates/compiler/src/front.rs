//! From an input to a module, and to the lasting form of that input.

use cruller_clc as clc;
use cruller_ir::{Module, Target};
use cruller_spirv as spirv;
use serde::{Deserialize, Serialize};

use crate::options::Switch;
use crate::{Failure, Input, Options, Stage};

/// A translation unit as program binaries keep it: enough for any later build to compile it again.
///
/// This is part of the binary format, so it may only gain variants, at the end.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unit {
    input: StoredInput,
    /// Build options, as text.
    options: String,
    /// Spares linking a second translation.
    #[serde(skip)]
    pub module: Option<Module>,
}

#[derive(Debug, Serialize, Deserialize)]
enum StoredInput {
    Preprocessed(String),
    SpirV { module: Vec<u8>, constants: Vec<(u32, Vec<u8>)> },
}

impl Unit {
    pub fn options(&self) -> Result<Options, Failure> {
        Options::parse(&self.options, Stage::Compile).map_err(Failure::new)
    }

    pub fn rewrite_source(&mut self, rewrite: fn(&str) -> String) {
        if let StoredInput::Preprocessed(text) = &mut self.input {
            *text = rewrite(text);
        }
    }

    /// Its warnings were shown when it was first compiled, and must not fail it now.
    pub fn translate(&self, target: &Target, for_linking: bool) -> Result<Module, Failure> {
        if let Some(module) = &self.module {
            return Ok(module.clone());
        }
        let input = match &self.input {
            StoredInput::Preprocessed(text) => Input::Source(text.as_bytes()),
            StoredInput::SpirV { module, constants } => Input::SpirV { module, constants },
        };
        let options =
            clc::Options { warnings: clc::Warnings::Hidden, ..self.options()?.for_front_end(input, &[], for_linking) };
        Front::read(input, &options, target)?.translate(&mut String::new())
    }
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

    pub fn unit(&self, options: &Options) -> Unit {
        let input = match self {
            Front::Source(source) => StoredInput::Preprocessed(source.text()),
            Front::SpirV { module, options, .. } => {
                StoredInput::SpirV { module: module.to_vec(), constants: options.constants.to_vec() }
            }
        };
        Unit { input, options: options.lasting(), module: None }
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
    pub(crate) fn for_front_end(&self, input: Input, headers: &[(String, Vec<u8>)], for_linking: bool) -> clc::Options {
        clc::Options {
            macros: self.macros.clone(),
            include_dirs: self.include_dirs.clone(),
            headers: headers.iter().cloned().map(|(name, source)| clc::Header { name, source }).collect(),
            source_path: if let Input::File { path, .. } = input {
                Some(path.into())
            } else {
                self.source_path.clone()
            },
            silenced: self.silenced.clone(),
            version: self.version.unwrap_or_default(),
            warnings: match () {
                () if self.has(Switch::NoWarnings) => clc::Warnings::Hidden,
                () if self.has(Switch::WarningsAreErrors) => clc::Warnings::AsErrors,
                () => clc::Warnings::Shown,
            },
            single_precision_constants: self.has(Switch::SinglePrecisionConstants),
            fast_relaxed_math: self.has(Switch::FastMath),
            unsafe_math: self.has(Switch::UnsafeMath),
            finite_math: self.has(Switch::FiniteMath),
            correctly_rounded_divide_sqrt: self.has(Switch::CorrectlyRoundedDivideSqrt),
            uniform_work_groups: self.has(Switch::UniformWorkGroups),
            for_linking,
        }
    }
}
