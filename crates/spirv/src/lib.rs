//! SPIR-V 1.0 to 1.6, in the Kernel execution model, to Cruller's IR. [`write`] goes the other way.
//!
//! Every value becomes a list of scalars. Extended instructions, and others that OpenCL C has as built-ins, become
//! calls to declarations with [`Linkage::Builtin`](cruller_ir::Linkage). The input is not trusted: each result is
//! checked against its declared type, the work done is bounded by the input's size, and the IR is verified at the end.

#![forbid(unsafe_code)]

mod annotations;
mod binary;
mod body;
mod clk;
mod constant;
mod interface;
mod module;
pub mod offered;
mod types;
mod write;

use cruller_ir::{Module, Target};
pub use write::{has_instruction, write};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The ids and bytes of the specialisation constants that were set.
    pub constants: &'a [(u32, Vec<u8>)],
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub correctly_rounded_divide: bool,
}

/// Why a module is malformed, or needs something that is not offered.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with this formatted text.
macro_rules! bail {
    ($($text:tt)*) => { return Err(crate::Error(format!($($text)*))) };
}

macro_rules! ensure {
    ($rule:expr, $($text:tt)*) => {
        if !$rule {
            crate::bail!($($text)*);
        }
    };
}
pub(crate) use {bail, ensure};

pub fn translate(bytes: &[u8], target: &Target, options: Options) -> Result<Module> {
    let words = binary::words(bytes, binary::MOST_BYTES)?;
    module::translate(&binary::instructions(&words)?, target, options, module::usual_steps(words.len()))
}

/// The same for a module that a program binary holds in place of source. That source has been built, so neither the
/// module's size nor its pointers' spaces are held against it.
pub fn translate_stored(bytes: &[u8], target: &Target) -> Result<Module> {
    let (words, mut target) = (binary::words(bytes, usize::MAX)?, target.clone());
    target.features.push("__opencl_c_generic_address_space".into());
    module::translate(&binary::instructions(&words)?, &target, Options::default(), module::ample_steps(words.len()))
}

/// A constant that the application can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Specialization {
    pub id: u32,
    /// In bytes. A boolean takes one.
    pub size: usize,
}

/// Also checks that `bytes` are a sequence of instructions under a header of a known version.
pub fn specializations(bytes: &[u8]) -> Result<Vec<Specialization>> {
    let words = binary::words(bytes, binary::MOST_BYTES)?;
    constant::specializations(&binary::instructions(&words)?)
}
