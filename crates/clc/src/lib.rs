//! OpenCL C to Cruller's IR, and the built-in library.
//!
//! [`preprocess`] turns source into tokens. [`Preprocessed::compile`] parses and checks them in one pass, then lowers
//! what the kernels reach. Built-ins are compiled from the library as they are called.
//!
//! | stage | its job |
//! |---|---|
//! | `source`, `lexer` | bytes to tokens, and the way back to a file and line |
//! | `preprocess` | directives and macros |
//! | `parse` | the grammar: it reads the tokens, and hands each construct to `check` |
//! | `check` | the rules: names, types and conversions. It builds the tree of `ast`, and reads no tokens |
//! | `fold`, `constant` | the values of constant expressions |
//! | `lower` | the tree to IR |
//! | `library` | the overloads of built-ins, and their bodies |
//!
//! Every entry point needs a stack of [`STACK_BYTES`].

#![forbid(unsafe_code)]

mod ast;
mod attribute;
mod check;
mod constant;
mod diagnostic;
mod fold;
mod intrinsic;
mod lexer;
mod library;
mod limits;
mod lint;
mod literal;
mod lower;
mod operator;
mod options;
mod parse;
mod preprocess;
mod session;
mod source;
mod stack;
mod symbol;
mod types;

use cruller_ir::{BuiltinKey, Module, Target};

pub use options::{Header, MacroOption, Options, Version, Warnings};
use session::Session;
pub use stack::STACK_BYTES;

/// A program that is wrong.
#[derive(Clone, Debug)]
pub struct Error {
    /// Its errors and warnings, for the build log.
    pub log: String,
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.log)
    }
}

impl std::error::Error for Error {}

#[derive(Debug)]
pub struct Compiled {
    /// Holds the built-ins that it calls, with `Linkage::Builtin`.
    pub module: Module,
    /// All warnings, the preprocessor's included.
    pub log: String,
}

/// A program's tokens, with what diagnostics need to show the user's own lines and macros.
pub struct Preprocessed<'a> {
    session: Session<'a>,
    tokens: Vec<lexer::Token>,
}

pub fn preprocess<'a>(source: &[u8], options: &'a Options, target: &'a Target) -> Result<Preprocessed<'a>, Error> {
    let mut session = Session::new(options, target);
    let read = |session: &mut Session| {
        session.sources = source::Sources::default();
        preprocess::user_tokens(session, source)
    };
    match session.with_enough_stack(read) {
        Ok(tokens) => Ok(Preprocessed { session, tokens }),
        Err(_) => Err(Error { log: session.log() }),
    }
}

impl Preprocessed<'_> {
    /// Source that compiles to the same program, with the same file names and line numbers. It ignores the options'
    /// macros and needs no header; the other options still apply.
    pub fn text(&self) -> String {
        preprocess::write_text(&self.session, &self.tokens)
    }

    /// The preprocessor's warnings.
    pub fn log(&self) -> String {
        self.session.log()
    }

    pub fn compile(self) -> Result<Compiled, Error> {
        let Preprocessed { mut session, tokens } = self;
        let translate = |session: &mut Session| {
            let mut unit = ast::Unit::new(session.target, tokens.len());
            parse::program(session, &mut unit, &tokens)?;
            lower::program(session, &mut unit)
        };
        match session.with_enough_stack(translate) {
            Ok(module) => Ok(Compiled { module, log: session.log() }),
            Err(_) => Err(Error { log: session.log() }),
        }
    }
}

/// Preprocesses and compiles.
pub fn compile(source: &[u8], options: &Options, target: &Target) -> Result<Compiled, Error> {
    preprocess(source, options, target)?.compile()
}

/// A module that defines each of these built-ins, and those that they call, with `Linkage::Builtin`.
///
/// Only the options about floating-point arithmetic matter. A key that names no overload is an error.
pub fn compile_builtins(keys: &[BuiltinKey], options: &Options, target: &Target) -> Result<Module, Error> {
    let mut session = Session::new(options, target);
    lower::builtins(&mut session, &mut ast::Unit::new(target, 0), keys).map_err(|_| Error { log: session.log() })
}

/// Defines the built-ins that [`Options::only_declares`] left out of a module.
pub fn define_builtins(module: Module, options: &Options, target: &Target) -> Result<Module, Error> {
    let mut session = Session::new(options, target);
    lower::define_builtins(&mut session, &mut ast::Unit::new(target, 0), module)
        .map_err(|_| Error { log: session.log() })
}

/// The target's built-in whose key is written like this: `fmax(float4, float)`.
pub fn builtin_spelled(spelling: &str, target: &Target) -> Option<BuiltinKey> {
    let overloads = library::overloads(spelling.split_once('(')?.0, target);
    overloads.iter().map(library::Overload::key).find(|key| key.to_string() == spelling)
}
