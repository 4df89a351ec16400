//! What a build can ask of the front end.

use std::path::PathBuf;

use cruller_ir::BuiltinKey;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `-D` and `-U`, in order.
    pub macros: Vec<MacroOption>,
    pub include_dirs: Vec<PathBuf>,
    /// The headers given to `clCompileProgram`. They are searched before any directory, and the first of a name wins.
    pub headers: Vec<Header>,
    /// The file that the source came from, which names it in the log and is where `#include "…"` looks first.
    pub source_path: Option<PathBuf>,
    pub version: Version,
    pub warnings: Warnings,
    /// What follows each `-Wno-`.
    pub silenced: Vec<String>,
    /// `-cl-single-precision-constant`.
    pub single_precision_constants: bool,
    /// `-cl-fast-relaxed-math`, which implies the next two.
    pub fast_relaxed_math: bool,
    /// `-cl-unsafe-math-optimizations`.
    pub unsafe_math: bool,
    /// `-cl-finite-math-only`.
    pub finite_math: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub correctly_rounded_divide_sqrt: bool,
    /// `-cl-uniform-work-group-size`.
    pub uniform_work_groups: bool,
    /// Compiles an object for linking: everything with external linkage is kept, and may be defined elsewhere.
    pub for_linking: bool,
    /// Picks the built-ins to leave as calls to declarations, for a module that is written out.
    pub only_declares: Option<fn(&BuiltinKey) -> bool>,
    /// Keeps variables' names and arrays' lengths, as a checking build does, for a module that may be checked later.
    pub describes_variables: bool,
    /// The source is from a program binary of format version 1, where `true` became a vector's lanes by other rules,
    /// and `vec_step` gave an `int`.
    pub is_from_format_1: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// What follows `-D`: `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(String),
    Undefine(String),
}

#[derive(Clone, Debug)]
pub struct Header {
    pub name: String,
    pub source: Vec<u8>,
}

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V1_0 = 100,
    V1_1 = 110,
    #[default]
    V1_2 = 120,
    V2_0 = 200,
    V3_0 = 300,
    V3_1 = 310,
}

impl Version {
    /// Reads the value of `-cl-std=`.
    pub fn from_std(text: &str) -> Option<Version> {
        Some(match text.to_ascii_uppercase().as_str() {
            "CL" | "CL1.0" => Version::V1_0,
            "CL1.1" => Version::V1_1,
            "CL1.2" => Version::V1_2,
            "CL2.0" => Version::V2_0,
            "CL3.0" => Version::V3_0,
            "CL3.1" => Version::V3_1,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Shown,
    /// `-w`.
    Hidden,
    /// `-Werror`.
    AsErrors,
}
