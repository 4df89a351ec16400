//! Atomic updates: what each does, and which of them a device does by itself.

use serde::{Deserialize, Serialize};

use crate::Type;
use crate::named_enum::named_enum;

named_enum! {
    /// Each takes one operand, except `cmpxchg`, which takes the expected value and then the new one.
    ///
    /// A load is an `or` with zero, and a store an `xchg`. Floats are loaded, stored and compared as their bits.
    AtomicOp {
        Add = "add", Sub = "sub", And = "and", Or = "or", Xor = "xor",
        MinS = "min_s", MinU = "min_u", MaxS = "max_s", MaxU = "max_u",
        Xchg = "xchg", CmpXchg = "cmpxchg",
        FAdd = "fadd", FMin = "fmin", FMax = "fmax",
    }
}

impl AtomicOp {
    pub fn is_float(self) -> bool {
        matches!(self, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax)
    }

    /// Whether it works on values of this type.
    pub fn takes(self, ty: Type) -> bool {
        if self.is_float() { ty.is_float() } else { matches!(ty, Type::I16 | Type::I32 | Type::I64) }
    }

    pub fn operand_count(self) -> usize {
        if self == AtomicOp::CmpXchg { 2 } else { 1 }
    }
}

/// The updates that a device has an instruction for, besides those of an `i32`. Lowering builds the rest from these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NativeAtomics {
    /// Those of an `i64` in local memory. In global memory, a device with 64-bit atomics has them at flat addresses.
    pub local_int64: bool,
    /// `fadd` of an `f32` or an `f64`. It may flush an `f32` denormal in global memory.
    pub float_add: bool,
    /// `fmin` and `fmax` of an `f32`.
    pub float_min_max: bool,
}
