//! The types of values.

use std::fmt;

use crate::named_enum::named_enum;

named_enum! {
    /// An OpenCL address space.
    Space {
        Private = "private",
        Global = "global",
        Constant = "constant",
        Local = "local",
        Generic = "generic",
    }
}

/// How an operation reads an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    /// That of C's usual arithmetic conversions, for two integers of one width.
    pub fn common(self, other: Sign) -> Sign {
        if self == other { self } else { Sign::Unsigned }
    }
}

/// Integers have no sign: each operation says how it reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    I1,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    Ptr(Space),
}

impl Type {
    /// The integer type of this many bits, if there is one.
    pub fn int(bits: u32) -> Option<Type> {
        [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64].into_iter().find(|ty| ty.bits() == bits)
    }

    /// A pointer counts as 64 bits here; [`Target::size_of`](crate::Target::size_of) knows its size in memory.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Type::I1 => 1,
            Type::I8 => 8,
            Type::I16 | Type::F16 => 16,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 | Type::Ptr(_) => 64,
        }
    }

    /// All of the type's bits, set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Reads `bits` as a signed number of this width.
    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    #[inline]
    pub fn is_int(self) -> bool {
        matches!(self, Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F32 | Type::F64)
    }

    /// The address space, for a pointer.
    #[inline]
    pub fn space(self) -> Option<Space> {
        match self {
            Type::Ptr(space) => Some(space),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Ptr(space) => write!(f, "ptr.{space}"),
            _ => write!(f, "{}{}", if self.is_float() { 'f' } else { 'i' }, self.bits()),
        }
    }
}
