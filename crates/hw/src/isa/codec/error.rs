//! Why bytes are no instruction, or an instruction has no bytes.

use crate::isa::MAX_CODE_BYTES;

/// Bytes that are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{value:#x} is not a valid {field}")]
    Reserved { field: &'static str, value: u32 },
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    #[error("the code exceeds the limit of {} MiB", MAX_CODE_BYTES >> 20)]
    TooLong,
}

/// An instruction that has no encoding on a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("the {0} cannot be encoded")]
    Field(&'static str),
    #[error("{0}")]
    Form(&'static str),
    #[error("the branch does not reach its target")]
    BranchTooFar,
}
