//! A type, and its qualifiers.

use cranelift_entity::entity_impl;
use cruller_ir::{ImageAccess, ImageDim, Scalar, Space};

use super::scalar::{Sign, integer, is_float};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PointerId(u32);
entity_impl!(PointerId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ArrayId(u32);
entity_impl!(ArrayId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RecordId(u32);
entity_impl!(RecordId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SignatureId(u32);
entity_impl!(SignatureId);

/// A type of pipes or of device-side enqueue that only built-ins look into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Opaque {
    Reservation,
    Queue,
    DeviceEvent,
    Range,
}

impl Opaque {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Opaque::Reservation => "reserve_id_t",
            Opaque::Queue => "queue_t",
            Opaque::DeviceEvent => "clk_event_t",
            Opaque::Range => "ndrange_t",
        }
    }

    /// The type as which the library takes it.
    pub(crate) fn carrier(self) -> Type {
        Type::Number(Scalar::ULong, if self == Opaque::Range { 16 } else { 1 })
    }
}

/// A type without qualifiers. Equal types compare equal. An enumeration is the integer type that holds it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Void,
    /// A scalar, or a vector of this many lanes.
    Number(Scalar, u8),
    /// `long long`, which has 128 bits as in Clang. It is carried as two `ulong`s, the low one first.
    Wide(Sign),
    Pointer(PointerId),
    Array(ArrayId),
    Record(RecordId),
    Atomic(Scalar),
    Image {
        dim: ImageDim,
        access: ImageAccess,
        depth: bool,
    },
    Sampler,
    Event,
    Opaque(Opaque),
    /// It is carried as its `packet`, a pointer to `global` memory.
    Pipe {
        access: ImageAccess,
        packet: PointerId,
    },
    /// A block as a declaration gives it. No value has this type: that of a block is the record of what it captures.
    Block(SignatureId),
}

impl Type {
    pub(crate) const BOOL: Type = Type::Number(Scalar::Bool, 1);
    pub(crate) const CHAR: Type = Type::Number(Scalar::Char, 1);
    pub(crate) const INT: Type = Type::Number(Scalar::Int, 1);
    pub(crate) const UINT: Type = Type::Number(Scalar::UInt, 1);
    pub(crate) const ULONG: Type = Type::Number(Scalar::ULong, 1);

    pub(crate) fn scalar(self) -> Option<Scalar> {
        match self {
            Type::Number(scalar, 1) => Some(scalar),
            _ => None,
        }
    }

    /// The scalar, if it is an integer of up to 64 bits.
    pub(crate) fn integer(self) -> Option<Scalar> {
        self.scalar().filter(|&scalar| !is_float(scalar))
    }

    pub(crate) fn is_integer(self) -> bool {
        self.integer().is_some()
    }

    /// Of an integer, or of a vector's lanes. All else counts as unsigned.
    pub(crate) fn sign(self) -> Sign {
        match self {
            Type::Number(scalar, _) => Sign::of(scalar),
            Type::Wide(sign) => sign,
            _ => Sign::Unsigned,
        }
    }

    /// The `long` or `ulong` of a wide type's sign. Any other type stays as it is.
    pub(crate) fn narrowed(self) -> Type {
        if let Type::Wide(sign) = self { Type::Number(integer(8, sign), 1) } else { self }
    }

    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Type::Wide(_))
    }

    /// Whether it is one number, of any width.
    pub(crate) fn is_arithmetic(self) -> bool {
        matches!(self, Type::Number(_, 1) | Type::Wide(_))
    }

    pub(crate) fn is_vector(self) -> bool {
        matches!(self, Type::Number(_, 2..))
    }

    pub(crate) fn is_pointer(self) -> bool {
        matches!(self, Type::Pointer(_))
    }

    /// Whether it is an opaque type that has a null value.
    pub(crate) fn is_handle(self) -> bool {
        matches!(self, Type::Opaque(Opaque::Reservation | Opaque::Queue | Opaque::DeviceEvent))
    }

    pub(crate) fn is_aggregate(self) -> bool {
        matches!(self, Type::Array(_) | Type::Record(_))
    }

    /// How many IR values carry it. An aggregate stays in memory.
    pub(crate) fn lanes(self) -> usize {
        match self {
            Type::Number(_, lanes) => lanes.into(),
            Type::Wide(_) => 2,
            Type::Opaque(opaque) => opaque.carrier().lanes(),
            Type::Void | Type::Array(_) | Type::Record(_) => 0,
            _ => 1,
        }
    }

    pub(crate) fn with(self, qualifiers: Qualifiers) -> Qualified {
        Qualified { ty: self, qualifiers }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct Qualifiers {
    pub(crate) is_const: bool,
    pub(crate) is_volatile: bool,
    pub(crate) is_restrict: bool,
    pub(crate) space: Option<Space>,
    /// The log2 of an alignment that a typedef gives in place of the type's own.
    pub(crate) align: Option<u8>,
}

impl Qualifiers {
    pub(crate) fn in_space(space: Space) -> Qualifiers {
        Qualifiers { space: Some(space), ..Qualifiers::default() }
    }

    /// The qualifiers of a part of an object that has `outer`.
    pub(crate) fn within(self, outer: Qualifiers) -> Qualifiers {
        Qualifiers {
            is_const: self.is_const || outer.is_const,
            is_volatile: self.is_volatile || outer.is_volatile,
            space: outer.space,
            ..self
        }
    }
}

/// An array carries the qualifiers of its elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Qualified {
    pub(crate) ty: Type,
    pub(crate) qualifiers: Qualifiers,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Qualified {
        ty.with(Qualifiers::default())
    }
}

impl Qualified {
    pub(crate) fn space(self) -> Space {
        self.qualifiers.space.unwrap_or(Space::Private)
    }
}

/// Whether a pointer to `from` converts to a pointer to `to` without a cast.
pub(crate) fn encloses(to: Space, from: Space) -> bool {
    to == from || (to == Space::Generic && from != Space::Constant)
}
