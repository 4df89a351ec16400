//! The hardware's types for the IR's.

use cruller_hw::isa::GenType;
use cruller_ir::{Op, Type};

use crate::error::Error;

/// The type by which a value's operand is known. A boolean is a dword of zeros or of ones.
pub fn gen_type(ty: Type) -> GenType {
    match ty {
        Type::I8 => GenType::UB,
        Type::I16 => GenType::UW,
        Type::I1 | Type::I32 => GenType::UD,
        Type::I64 | Type::Ptr(_) => GenType::UQ,
        Type::F16 => GenType::HF,
        Type::F32 => GenType::F,
        Type::F64 => GenType::DF,
    }
}

/// The type that a value is copied into. Small integers take a dword, as messages want them.
pub fn storage_type(ty: Type) -> GenType {
    match ty {
        Type::F16 => GenType::UW,
        _ if ty.bits() == 64 => GenType::UQ,
        _ => GenType::UD,
    }
}

pub fn not_lowered(op: Op) -> Error {
    Error::Internal(format!("`{}` was not lowered", op.name()))
}
