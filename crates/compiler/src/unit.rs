//! A translation unit as a program keeps it: enough for any later build to compile it again.

use std::sync::OnceLock;

use cruller_clc as clc;
use cruller_ir::{Module, Target};
use serde::{Deserialize, Serialize};

use crate::forms::Forms;
use crate::front::Front;
use crate::{Failure, Input, Options, Stage, migrate, threads};

#[derive(Debug, Serialize, Deserialize)]
pub struct Unit {
    input: KeptInput,
    /// Build options, as text.
    options: String,
    /// Whether other units may use its names.
    #[serde(skip)]
    pub is_for_linking: bool,
    /// Spares linking a second translation.
    #[serde(skip)]
    pub module: Option<Module>,
    /// What stands for source in a binary. It is made when one is first asked for.
    #[serde(skip)]
    replacement: OnceLock<KeptInput>,
}

/// This is part of the binary format, so the first three keep their places.
#[derive(Debug, Serialize, Deserialize)]
enum KeptInput {
    /// Preprocessed source, in the language of format version 1.
    SourceOfVersion1(String),
    /// What the application gave, with the specialisation constants that it set.
    SpirV { module: Vec<u8>, constants: Vec<(u32, Vec<u8>)> },
    /// Source, as SPIR-V.
    Compiled(Forms),
    /// Preprocessed source. No binary holds it.
    #[serde(skip_deserializing)]
    Source(String),
}

impl Unit {
    pub fn new(front: &Front, options: &Options) -> Unit {
        let input = match front {
            Front::Source(source) => KeptInput::Source(source.text()),
            Front::SpirV { module, options, .. } => {
                KeptInput::SpirV { module: module.to_vec(), constants: options.constants.to_vec() }
            }
        };
        Unit { input, options: options.lasting(), is_for_linking: false, module: None, replacement: OnceLock::new() }
    }

    pub fn options(&self) -> Result<Options, Failure> {
        Options::parse(&self.options, Stage::Compile).map_err(Failure::new)
    }

    /// Its warnings were shown when it was first compiled, and must not fail it now.
    fn front_options(&self) -> Result<clc::Options, Failure> {
        Ok(clc::Options {
            warnings: clc::Warnings::Hidden,
            is_from_format_1: matches!(self.input, KeptInput::SourceOfVersion1(_)),
            for_linking: self.is_for_linking,
            ..self.options()?.for_front_end(Input::Source(&[]))
        })
    }

    pub fn translate(&self, target: &Target) -> Result<Module, Failure> {
        if let Some(module) = &self.module {
            return Ok(module.clone());
        }
        let options = self.front_options()?;
        let read = |input: Input| Front::read(input, &options, target)?.translate(&mut String::new());
        match &self.input {
            KeptInput::SourceOfVersion1(text) => read(Input::Source(migrate::source_of_version_1(text).as_bytes())),
            KeptInput::SpirV { module, constants } => read(Input::SpirV { module, constants }),
            KeptInput::Compiled(forms) => forms.open(&options, target),
            KeptInput::Source(text) => read(Input::Source(text.as_bytes())),
        }
    }

    /// Does the work of [`Unit::for_binary`] ahead of time, on one of the compiler's threads.
    pub fn prepare_binary(&self, target: &Target) {
        if let (KeptInput::Source(text), Ok(options)) = (&self.input, self.front_options()) {
            self.replacement.get_or_init(|| KeptInput::Compiled(Forms::compile(text, options, target)));
        }
    }

    /// The unit without its source, in the same encoding.
    pub fn for_binary(&self, target: &Target) -> impl Serialize {
        let compile = |text: &str| threads::guarded(|_| Ok(Forms::compile(text, self.front_options()?, target))).0;
        let input = match &self.input {
            KeptInput::Source(text) => {
                self.replacement.get_or_init(|| KeptInput::Compiled(compile(text).unwrap_or_default()))
            }
            // A program that this device cannot compile goes out as it came in.
            KeptInput::SourceOfVersion1(text) => self.replacement.get_or_init(|| {
                let forms = compile(&migrate::source_of_version_1(text)).filter(|forms| forms.suit(target));
                forms.map_or_else(|| KeptInput::SourceOfVersion1(text.clone()), KeptInput::Compiled)
            }),
            kept => kept,
        };
        (input, &self.options)
    }
}
