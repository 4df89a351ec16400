//! What every stage of one build shares.

use cruller_ir::Target;

use crate::diagnostic::{Diagnostics, Reported, Result};
use crate::lexer::Token;
use crate::limits;
use crate::options::{Options, Version};
use crate::source::{Loc, Sources};
use crate::stack::{Stack, on_deep_stack};
use crate::symbol::{Names, Symbol};

pub(crate) struct Session<'a> {
    pub(crate) options: &'a Options,
    pub(crate) target: &'a Target,
    pub(crate) names: Names,
    pub(crate) sources: Sources,
    pub(crate) diagnostics: Diagnostics,
    stack: Stack,
}

impl<'a> Session<'a> {
    pub(crate) fn new(options: &'a Options, target: &'a Target) -> Self {
        let mut diagnostics = Diagnostics::new(options.warnings);
        options.silenced.iter().for_each(|name| diagnostics.silence(name));
        Session { options, target, names: Names::new(), sources: Sources::default(), diagnostics, stack: Stack::Usual }
    }

    pub(crate) fn log(&self) -> String {
        self.diagnostics.render(&self.sources, &self.names)
    }

    pub(crate) fn text(&self, symbol: Symbol) -> &str {
        self.names.get(symbol)
    }

    pub(crate) fn error(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        self.diagnostics.error(loc, message)
    }

    /// An error about a name, with a note at its earlier declaration.
    #[cold]
    pub(crate) fn conflict(&mut self, name: Token, problem: &str, earlier: Loc) -> Reported {
        let reported = self.error(name.loc, format!("`{}` {problem}", self.text(name.symbol)));
        self.diagnostics.note(earlier, "the earlier one is here");
        reported
    }

    /// Whether a recursion must stop at `depth`. The caller then reports a fatal error.
    #[inline]
    pub(crate) fn is_too_deep(&mut self, depth: u32, limit: u32) -> bool {
        self.stack.stops_at(depth, limit)
    }

    /// Fails if `what`, which is `depth` levels deep, can have no more.
    #[inline]
    pub(crate) fn check_nesting(&mut self, depth: u32, what: &str, loc: Loc) -> Result<()> {
        if self.is_too_deep(depth, limits::NESTING) { Err(self.nests_too_deep(what, loc)) } else { Ok(()) }
    }

    #[cold]
    fn nests_too_deep(&mut self, what: &str, loc: Loc) -> Reported {
        self.diagnostics.fatal(loc, format!("{what} nests beyond the limit of {} levels", limits::NESTING))
    }

    /// Runs a stage here, and again on a deep stack if it outgrows this one.
    pub(crate) fn with_enough_stack<T: Send>(&mut self, stage: impl Fn(&mut Session) -> Result<T> + Sync) -> Result<T> {
        let earlier = self.diagnostics.clone();
        self.stack = Stack::Usual;
        let result = stage(self);
        if self.stack != Stack::Outgrown {
            return result;
        }
        drop(result);
        (self.diagnostics, self.stack) = (earlier, Stack::Deep);
        on_deep_stack(|| stage(self)).unwrap_or_else(|error| {
            Err(self.diagnostics.fatal(Loc::NONE, format!("no stack for so deep a program: {error}")))
        })
    }

    pub(crate) fn user_dialect(&self) -> Dialect {
        let version = self.options.version;
        let optional = |feature| version == Version::V2_0 || (version >= Version::V3_0 && self.target.has(feature));
        Dialect {
            version,
            generic_space: optional("__opencl_c_generic_address_space"),
            global_variables: optional("__opencl_c_program_scope_global_variables"),
            pipes: version >= Version::V2_0 && self.target.has("__opencl_c_pipes"),
            device_enqueue: version >= Version::V2_0 && self.target.has("__opencl_c_device_enqueue"),
            half: self.target.has("cl_khr_fp16"),
            double: self.target.has("cl_khr_fp64"),
            single_precision_constants: self.options.single_precision_constants,
            is_from_format_1: self.options.is_from_format_1,
            is_library: false,
        }
    }

    /// The library has every feature. Whether the target can run an overload is for the library to say.
    pub(crate) fn library_dialect(&self) -> Dialect {
        Dialect {
            version: Version::V3_0,
            generic_space: true,
            global_variables: true,
            pipes: false,
            device_enqueue: true,
            half: true,
            double: self.target.has("cl_khr_fp64"),
            single_precision_constants: false,
            is_from_format_1: false,
            is_library: true,
        }
    }
}

/// The language that one piece of source is read in.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) version: Version,
    pub(crate) generic_space: bool,
    pub(crate) global_variables: bool,
    pub(crate) pipes: bool,
    /// With it come blocks.
    pub(crate) device_enqueue: bool,
    pub(crate) half: bool,
    pub(crate) double: bool,
    pub(crate) single_precision_constants: bool,
    pub(crate) is_from_format_1: bool,
    pub(crate) is_library: bool,
}
