//! What a back end receives.

use cranelift_entity::PrimaryMap;

use crate::{FuncId, Function, KernelInfo};

/// One kernel and the subroutines that it calls, ready for a back end.
///
/// - The entry has no parameters or results: it uses `arg_read` and `query`, and so may any subroutine.
/// - There are no pointer types, slots or globals. Every access names a [`Surface`](crate::Surface), and is aligned to
///   the size of one of its values. `ptr_add`, the pointer casts, `in_space`, `copy`, `zero`, `printf`, `image_query`,
///   `sampler_bits` and `watch` are gone.
/// - An image operand is a constant: its argument's index. A sampler operand is a constant [`SamplerRef`].
/// - Integers of 8 and 16 bits are only loaded, stored, read, shuffled, selected, passed on, extended, truncated to,
///   and bitcast to and from `f16`. `f16` converts to and from `f32` only.
/// - Division, remainder and `mulhi` are on `i32` only.
/// - Without [`Target::native_int64`](crate::Target::native_int64) an `i64` is only a flat address, a query's
///   result or an atomic's value. It is made by `join`, and taken apart by `low_half` and `high_half`.
/// - Subroutines contain no barrier. Every block is reachable, but the graph may be irreducible.
#[derive(Clone, Debug)]
pub struct LoweredKernel {
    pub info: KernelInfo,
    /// Callees come before their callers, so the entry is last.
    pub functions: PrimaryMap<FuncId, Function>,
}

impl LoweredKernel {
    pub fn entry(&self) -> FuncId {
        FuncId::from_u32(self.functions.len() as u32 - 1)
    }
}
