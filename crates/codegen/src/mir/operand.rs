//! Where an instruction's data lies, and in what layout.

use cruller_hw::isa::{Arf, Flag, GenType};
pub use cruller_ir::Sign;

use super::ids::Var;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Null,
    Var(Var),
    /// The start of the register file.
    File,
    /// The local ids of a dimension, whose register is known once the payload is complete.
    LocalIds(u8),
    Arf(Arf),
    Imm(Bits),
}

/// Loosely aligned, which makes every instruction a quarter smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
pub struct Bits(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub base: Base,
    /// Bytes from the base to the first lane's element.
    pub offset: u32,
    pub ty: GenType,
    /// Elements from one lane to the next; 0 for a scalar.
    pub stride: u8,
    pub negate: bool,
    pub abs: bool,
    /// Whether it has only [`REPEATED_LANES`] elements, which serve each run of that many lanes.
    pub repeats: bool,
    /// In SIMD32, whether the upper half's elements follow the lower's, rather than having a variable of their own.
    pub spans_halves: bool,
}

/// The doubles that one instruction works on.
pub const REPEATED_LANES: u32 = 8;

impl Operand {
    pub const NULL: Operand = Operand::null(GenType::UD);
    /// The thread's header.
    pub const R0: Operand = Operand::new(Base::File, GenType::UD, 1);

    pub const fn new(base: Base, ty: GenType, stride: u8) -> Operand {
        Operand { base, offset: 0, ty, stride, negate: false, abs: false, repeats: false, spans_halves: false }
    }

    pub const fn null(ty: GenType) -> Operand {
        Operand::new(Base::Null, ty, 1)
    }

    pub const fn imm(ty: GenType, bits: u64) -> Operand {
        Operand::new(Base::Imm(Bits(bits & (u64::MAX >> (64 - 8 * ty.bytes())))), ty, 0)
    }

    /// Consecutive elements from a byte address in the register file.
    pub const fn at(address: u32, ty: GenType) -> Operand {
        Operand::new(Base::File, ty, 1).plus(address)
    }

    pub fn local_ids(dimension: u8) -> Operand {
        Operand::new(Base::LocalIds(dimension), GenType::UW, 1).spanning_halves()
    }

    pub const fn arf(arf: Arf, ty: GenType) -> Operand {
        Operand::new(Base::Arf(arf), ty, 0)
    }

    pub const fn flag(flag: Flag) -> Operand {
        Operand::arf(Arf::Flag(flag.register()), GenType::UW).plus(flag.word() as u32 * 2)
    }

    pub const fn plus(self, bytes: u32) -> Operand {
        Operand { offset: self.offset + bytes, ..self }
    }

    pub fn var(self) -> Option<Var> {
        if let Base::Var(var) = self.base { Some(var) } else { None }
    }

    pub fn as_imm(self) -> Option<u64> {
        if let Base::Imm(Bits(bits)) = self.base { Some(bits) } else { None }
    }

    pub fn is_imm(self) -> bool {
        self.as_imm().is_some()
    }

    pub fn is_null(self) -> bool {
        self.base == Base::Null
    }

    pub fn is_scalar(self) -> bool {
        self.stride == 0
    }

    pub fn is_modified(self) -> bool {
        self.negate || self.abs
    }

    /// Bytes from one lane's element to the next.
    pub fn pitch(self) -> u32 {
        u32::from(self.stride) * self.ty.bytes()
    }

    /// Bytes from the first element's start to the last one's end.
    pub fn extent(self, lanes: u32) -> u32 {
        (lanes - 1) * self.pitch() + self.ty.bytes()
    }

    /// The low bytes of each element, as another type.
    pub fn retype(self, ty: GenType) -> Operand {
        self.part(ty, 0)
    }

    /// Piece number `index` of each element, in pieces of a type.
    pub fn part(self, ty: GenType, index: u32) -> Operand {
        match self.base {
            Base::Imm(Bits(bits)) => Operand::imm(ty, bits >> (8 * ty.bytes() * index)),
            _ => Operand { ty, stride: (self.pitch() / ty.bytes()) as u8, ..self.plus(index * ty.bytes()) },
        }
    }

    pub fn with_sign(self, sign: Sign) -> Operand {
        self.retype(int_type(self.ty.bytes(), sign))
    }

    /// The same bits as an unsigned integer, which no move changes.
    pub fn raw(self) -> Operand {
        self.with_sign(Sign::Unsigned)
    }

    /// The operand of an instruction that starts at a later lane.
    pub fn skip_lanes(self, lanes: u32) -> Operand {
        let lanes = if self.repeats { lanes % REPEATED_LANES } else { lanes };
        if self.is_null() { self } else { self.plus(lanes * self.pitch()) }
    }

    /// One lane's element, for all lanes.
    pub fn lane(self, lane: u32) -> Operand {
        Operand { stride: 0, ..self.skip_lanes(lane) }
    }

    pub fn negated(self) -> Operand {
        match self.as_imm() {
            Some(bits) if self.ty.is_float() => Operand::imm(self.ty, bits ^ sign_bit(self.ty)),
            Some(bits) => Operand::imm(self.ty, bits.wrapping_neg()),
            None => Operand { negate: !self.negate, ..self },
        }
    }

    pub fn absolute(self) -> Operand {
        match self.as_imm() {
            Some(bits) if bits & sign_bit(self.ty) != 0 => self.negated(),
            Some(_) => self,
            None => Operand { abs: true, negate: false, ..self },
        }
    }

    pub fn spanning_halves(self) -> Operand {
        Operand { spans_halves: true, ..self }
    }

    pub fn unmodified(self) -> Operand {
        Operand { negate: false, abs: false, ..self }
    }
}

impl From<u32> for Operand {
    fn from(number: u32) -> Operand {
        Operand::imm(GenType::UD, number.into())
    }
}

impl From<f32> for Operand {
    fn from(number: f32) -> Operand {
        Operand::imm(GenType::F, number.to_bits().into())
    }
}

pub fn sign_of(ty: GenType) -> Sign {
    if ty.is_signed_int() { Sign::Signed } else { Sign::Unsigned }
}

pub fn int_type(bytes: u32, sign: Sign) -> GenType {
    GenType::int(bytes, sign == Sign::Signed).expect("an element has 1, 2, 4 or 8 bytes")
}

pub fn sign_bit(ty: GenType) -> u64 {
    1 << (8 * ty.bytes() - 1)
}
