//! The key that names one overload of a built-in function.

use std::fmt;

use crate::named_enum::named_enum;
use crate::{ImageAccess, ImageDim, Sign, Space, Target, Type};

named_enum! {
    /// OpenCL C's arithmetic types.
    Scalar {
        Bool = "bool",
        Char = "char", UChar = "uchar", Short = "short", UShort = "ushort",
        Int = "int", UInt = "uint", Long = "long", ULong = "ulong",
        Half = "half", Float = "float", Double = "double",
    }
}

impl Scalar {
    pub fn ty(self) -> Type {
        match self {
            Scalar::Bool => Type::I1,
            Scalar::Char | Scalar::UChar => Type::I8,
            Scalar::Short | Scalar::UShort => Type::I16,
            Scalar::Int | Scalar::UInt => Type::I32,
            Scalar::Long | Scalar::ULong => Type::I64,
            Scalar::Half => Type::F16,
            Scalar::Float => Type::F32,
            Scalar::Double => Type::F64,
        }
    }

    pub fn is_signed_int(self) -> bool {
        matches!(self, Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long)
    }
}

impl Sign {
    pub fn of(integer: Scalar) -> Sign {
        if integer.is_signed_int() { Sign::Signed } else { Sign::Unsigned }
    }
}

/// What a built-in's pointer parameter points to. Qualifiers are no part of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    Void,
    /// A scalar, or a vector of this many lanes.
    Number(Scalar, u8),
    Atomic(Scalar),
    Event,
}

/// A type in a built-in's signature. `size_t` and enumerations appear as the integers that they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceType {
    Void,
    /// A scalar, or a vector of this many lanes.
    Number(Scalar, u8),
    Pointer(Space, Pointee),
    Image {
        dim: ImageDim,
        access: ImageAccess,
        depth: bool,
    },
    Sampler,
    Event,
}

impl SourceType {
    /// The IR values that carry it as a parameter or result.
    pub fn flatten(self, target: &Target) -> impl Iterator<Item = Type> + use<> {
        let (ty, count) = match self {
            SourceType::Void => (Type::I1, 0),
            SourceType::Number(scalar, lanes) => (scalar.ty(), lanes),
            SourceType::Pointer(space, _) => (Type::Ptr(space), 1),
            SourceType::Image { .. } | SourceType::Sampler => (Type::I32, 1),
            SourceType::Event => (target.size_type(), 1),
        };
        std::iter::repeat_n(ty, count.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BuiltinKey {
    pub name: String,
    pub params: Vec<SourceType>,
}

impl fmt::Display for Pointee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Pointee::Void => SourceType::Void.fmt(f),
            Pointee::Number(scalar, lanes) => SourceType::Number(scalar, lanes).fmt(f),
            Pointee::Atomic(scalar) => write!(f, "atomic_{scalar}"),
            Pointee::Event => SourceType::Event.fmt(f),
        }
    }
}

/// Writes the type as OpenCL C does.
impl fmt::Display for SourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            SourceType::Void => f.write_str("void"),
            SourceType::Number(scalar, 1) => write!(f, "{scalar}"),
            SourceType::Number(scalar, lanes) => write!(f, "{scalar}{lanes}"),
            SourceType::Pointer(space, pointee) => write!(f, "{space} {pointee} *"),
            SourceType::Image { dim, access, depth } => {
                write!(f, "{access} image{dim}{}_t", if depth { "_depth" } else { "" })
            }
            SourceType::Sampler => f.write_str("sampler_t"),
            SourceType::Event => f.write_str("event_t"),
        }
    }
}

impl fmt::Display for BuiltinKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<String> = self.params.iter().map(SourceType::to_string).collect();
        write!(f, "{}({})", self.name, params.join(", "))
    }
}
