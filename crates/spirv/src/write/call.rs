//! A call to a built-in that SPIR-V has an instruction for.

use cruller_ir::{SourceType, Type};

use crate::binary::Id;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub params: &'a [SourceType],
    /// One for each parameter, with the type that OpenCL C gives it.
    pub args: &'a [Id],
    /// The result's lanes.
    pub results: &'a [Type],
    /// The bits of the first argument, if it is a constant.
    pub first_constant: Option<u64>,
}

/// What writing a call gives if it has no result.
pub const NO_RESULT: Id = 0;
