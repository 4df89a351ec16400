//! Why a program cannot be compiled, and the limits behind that.

use cruller_ir::{Function, VerifyError};

/// The most instructions that a function may have after inlining.
pub const MOST_INSTRUCTIONS: usize = 2_000_000;
/// The same for all of a program's functions together, and for all of its kernels with their subroutines.
const MOST_PROGRAM_INSTRUCTIONS: usize = 8_000_000;
/// The most blocks that a program's kernels may enqueue, all together.
pub const MOST_CHILDREN: usize = 4096;

/// Adds a function to a total for the program.
pub fn count_instructions(total: &mut usize, func: &Function) -> Result<(), Error> {
    *total += func.size();
    if *total > MOST_PROGRAM_INSTRUCTIONS { Err(Error::ProgramTooLarge) } else { Ok(()) }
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
    #[error("the program's kernels together pass the limit of {MOST_CHILDREN} blocks to enqueue")]
    TooManyChildren,
    #[error("`{0}` cannot be enqueued: it must take its captures and `local` pointers, and give no result")]
    BadBlock(String),
    #[error("internal error after the pass `{pass}`: {problem}\n{function}")]
    Broken { pass: &'static str, problem: VerifyError, function: String },
}
