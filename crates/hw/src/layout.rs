//! Structures that the GPU reads as dwords. One table of fields gives each both its packer and its unpacker.

use crate::Gen;

/// The longest structure, in dwords.
pub(crate) const MAX_DWORDS: usize = 22;

/// Why some dwords are not a valid command or state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    #[error("{structure} needs {expected} dwords and has {found}")]
    Length { structure: &'static str, expected: usize, found: usize },
    #[error("{structure} has the reserved or unsupported value {bits:#x} in `{field}`")]
    Value { structure: &'static str, field: &'static str, bits: u64 },
    #[error("{header:#010x} starts no {generation} command")]
    Header { generation: Gen, header: u32 },
}

/// A command or state whose fields lie at fixed bits.
///
/// A field that a generation lacks is not packed, and unpacks as its type's default.
pub trait Layout: Sized {
    const NAME: &'static str;

    /// The size in dwords; 0 where the generation has no such structure.
    fn dwords(generation: Gen) -> usize;

    /// Sets the fields' bits in `dwords`, which start as zeros.
    ///
    /// # Panics
    /// If a value does not fit its field.
    fn pack(&self, generation: Gen, dwords: &mut [u32]);

    fn unpack(generation: Gen, dwords: &[u32]) -> Result<Self, LayoutError>;

    fn bytes(generation: Gen) -> usize {
        4 * Self::dwords(generation)
    }

    /// Packs into the start of `bytes`.
    fn write(&self, generation: Gen, bytes: &mut [u8]) {
        let mut dwords = [0; MAX_DWORDS];
        self.pack(generation, &mut dwords);
        for (chunk, dword) in bytes[..Self::bytes(generation)].as_chunks_mut().0.iter_mut().zip(dwords) {
            *chunk = dword.to_le_bytes();
        }
    }

    /// Unpacks from the start of `bytes`.
    fn read(generation: Gen, bytes: &[u8]) -> Result<Self, LayoutError> {
        let mut dwords = [0; MAX_DWORDS];
        let count = Self::dwords(generation).min(bytes.len() / 4);
        for (dword, chunk) in dwords[..count].iter_mut().zip(bytes.as_chunks().0) {
            *dword = u32::from_le_bytes(*chunk);
        }
        Self::unpack(generation, &dwords[..count])
    }
}

/// A type that a field can hold.
pub(crate) trait Field: Copy + Default {
    fn to_bits(self, generation: Gen) -> u64;
    fn from_bits(bits: u64, generation: Gen) -> Option<Self>;
}

macro_rules! integer_fields {
    ($($ty:ty),*) => {$(
        impl Field for $ty {
            #[inline]
            fn to_bits(self, _: Gen) -> u64 {
                self.into()
            }

            #[inline]
            fn from_bits(bits: u64, _: Gen) -> Option<Self> {
                bits.try_into().ok()
            }
        }
    )*};
}

integer_fields!(u8, u32, u64);

impl Field for bool {
    #[inline]
    fn to_bits(self, _: Gen) -> u64 {
        self.into()
    }

    #[inline]
    fn from_bits(bits: u64, _: Gen) -> Option<Self> {
        Some(bits != 0)
    }
}

/// Where a field lies on one generation. It may run on into the next dword.
#[derive(Clone, Copy)]
pub(crate) struct Bits {
    dword: u8,
    low: u8,
    width: u8,
    /// The value's low bits, which must be zero and are not stored.
    shift: u8,
    /// Taken off the value before it is stored.
    bias: u8,
}

/// Bits `high` down to `low`, counted from the start of `dword`.
pub(crate) const fn bits(dword: u8, high: u8, low: u8) -> Bits {
    Bits { dword, low, width: high + 1 - low, shift: 0, bias: 0 }
}

pub(crate) const fn bit(dword: u8, bit: u8) -> Bits {
    bits(dword, bit, bit)
}

/// An aligned address or offset, whose bits keep their positions.
pub(crate) const fn aligned(dword: u8, high: u8, low: u8) -> Bits {
    bits(dword, high, low).in_units_of(1 << low)
}

pub(crate) const ABSENT: Bits = Bits { dword: 0, low: 0, width: 0, shift: 0, bias: 0 };

impl Bits {
    /// A count that is stored as one less.
    pub(crate) const fn minus_one(self) -> Bits {
        Bits { bias: 1, ..self }
    }

    pub(crate) const fn in_units_of(self, unit: u32) -> Bits {
        Bits { shift: unit.ilog2() as u8, ..self }
    }

    #[inline]
    pub(crate) const fn dword(self) -> usize {
        self.dword as usize
    }

    #[inline]
    const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    #[inline]
    pub(crate) fn put<T: Field>(self, name: &str, value: T, generation: Gen, dwords: &mut [u32]) {
        if self.width == 0 {
            return;
        }
        let value = value.to_bits(generation).wrapping_sub(self.bias.into());
        assert!(value & !(self.mask() << self.shift) == 0, "{value:#x} does not fit `{name}` on {generation}");
        let placed = value >> self.shift << self.low;
        dwords[self.dword()] |= placed as u32;
        if self.low + self.width > 32 {
            dwords[self.dword() + 1] |= (placed >> 32) as u32;
        }
    }

    /// The field's value, or the bits that are not one.
    #[inline]
    pub(crate) fn get<T: Field>(self, generation: Gen, dwords: &[u32]) -> Result<T, u64> {
        if self.width == 0 {
            return Ok(T::default());
        }
        let upper = if self.low + self.width > 32 { dwords[self.dword() + 1] } else { 0 };
        let stored = (u64::from(upper) << 32 | u64::from(dwords[self.dword()])) >> self.low & self.mask();
        T::from_bits((stored << self.shift) + u64::from(self.bias), generation).ok_or(stored)
    }
}

/// A field's place on each generation, in the order of [`Gen`].
pub(crate) type Places = [Bits; Gen::ALL.len()];

pub(crate) const fn all(place: Bits) -> Places {
    [place; Gen::ALL.len()]
}

/// One place before Gen8, and another from then on.
pub(crate) const fn moved(early: Bits, late: Bits) -> Places {
    [early, early, late, late, late]
}

pub(crate) const fn since(first: Gen, place: Bits) -> Places {
    let mut places = [ABSENT; Gen::ALL.len()];
    let mut index = first as usize;
    while index < places.len() {
        places[index] = place;
        index += 1;
    }
    places
}

/// Declares a struct and its [`Layout`]. The brackets hold its size in dwords on each generation.
macro_rules! layout {
    ($(
        $(#[$doc:meta])*
        $name:ident $title:literal $dwords:tt {
            $($(#[$field_doc:meta])* $field:ident: $ty:ty = $places:expr,)*
        }
    )*) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\n`", $title, "` in Intel's manuals.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        impl $crate::Layout for $name {
            const NAME: &'static str = $title;

            #[inline]
            fn dwords(generation: $crate::Gen) -> usize {
                const DWORDS: [usize; $crate::Gen::ALL.len()] = $dwords;
                DWORDS[generation as usize]
            }

            #[inline]
            fn pack(&self, generation: $crate::Gen, dwords: &mut [u32]) {
                $((const { &$places } as &$crate::layout::Places)[generation as usize].put(stringify!($field), self.$field, generation, dwords);)*
            }

            #[inline]
            fn unpack(generation: $crate::Gen, dwords: &[u32]) -> Result<Self, $crate::LayoutError> {
                let (structure, expected, found) = ($title, Self::dwords(generation), dwords.len());
                if found < expected {
                    return Err($crate::LayoutError::Length { structure, expected, found });
                }
                Ok(Self {$(
                    $field: const { &$places }[generation as usize]
                        .get(generation, dwords)
                        .map_err(|bits| $crate::LayoutError::Value { structure, field: stringify!($field), bits })?,
                )*})
            }
        }
    )*};
}

/// Declares an enum that a field holds by its discriminant. The first variant is the default.
macro_rules! field_enum {
    ($(
        $(#[$doc:meta])*
        $name:ident { $first:ident = $first_code:literal, $($variant:ident = $code:literal,)* }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            #[default]
            $first = $first_code,
            $($variant = $code,)*
        }

        impl $crate::layout::Field for $name {
            #[inline]
            fn to_bits(self, _: $crate::Gen) -> u64 {
                self as u64
            }

            #[inline]
            fn from_bits(bits: u64, _: $crate::Gen) -> Option<Self> {
                match bits {
                    $first_code => Some(Self::$first),
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

pub(crate) use {field_enum, layout};
