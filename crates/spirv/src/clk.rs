//! OpenCL C's `CLK_` numbers, where SPIR-V has others.

/// `CLK_FILTER_NEAREST`, which `CLK_FILTER_LINEAR` is twice.
pub const FILTER_NEAREST: u32 = 0x10;
/// `CLK_R` and `CLK_SNORM_INT8`. SPIR-V counts orders and types from 0, in the same sequence.
pub const FIRST_ORDER: u64 = 0x10b0;
pub const FIRST_TYPE: u64 = 0x10d0;
