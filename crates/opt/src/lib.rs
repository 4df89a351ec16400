//! Cruller's optimisation and lowering passes.
//!
//! [`optimise`] works on a linked module, callees first. [`Lowering`] then makes of each kernel what a back end takes.

#![forbid(unsafe_code)]

mod bit_fields;
mod call_graph;
mod children;
mod edit;
mod env;
mod groups;
mod lower;
mod passes;
mod pipeline;
mod rewrite;
#[cfg(test)]
mod tests;
mod variant;

pub use children::add_children;
use cruller_ir::Target;
pub use edit::expand;
use env::Env;
pub use lower::{Lowering, declare_helpers};
pub use pipeline::{optimise, promote_variables};
pub use rewrite::evaluate;
pub use variant::rearrange;

/// The most instructions that a function may have after inlining.
pub const MOST_INSTRUCTIONS: usize = 2_000_000;
/// The same for all of a program's functions together, and for all of its kernels with their subroutines.
const MOST_PROGRAM_INSTRUCTIONS: usize = 8_000_000;

/// Adds a function to a total for the program.
fn count_instructions(total: &mut usize, func: &cruller_ir::Function) -> Result<(), Error> {
    *total += func.size();
    if *total > MOST_PROGRAM_INSTRUCTIONS { Err(Error::ProgramTooLarge) } else { Ok(()) }
}

#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    pub target: &'a Target,
    /// Without this, only the passes that a back end needs are run.
    pub optimise: bool,
    /// Checks the IR after each pass.
    pub verify: bool,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("`{0}` is recursive, which OpenCL does not allow")]
    Recursion(String),
    #[error("`{0}` is used but never defined")]
    Undefined(String),
    #[error("`{0}` passes the limit of {MOST_INSTRUCTIONS} instructions after inlining")]
    TooLarge(String),
    #[error("the program passes the limit of {MOST_PROGRAM_INSTRUCTIONS} instructions after inlining")]
    ProgramTooLarge,
    #[error("the {0} pass the limit of {1} bytes")]
    TooMuchMemory(String, u32),
    #[error("in `{0}`, an image or sampler is not a kernel argument or a constant")]
    UnknownHandle(String),
    #[error("the program's kernels together pass the limit of {} blocks to enqueue", children::MOST_CHILDREN)]
    TooManyChildren,
    #[error("`{0}` cannot be enqueued: it must take its captures and `local` pointers, and give no result")]
    BadBlock(String),
    #[error("internal error after the pass `{pass}`: {problem}\n{function}")]
    Broken { pass: &'static str, problem: cruller_ir::VerifyError, function: String },
}
