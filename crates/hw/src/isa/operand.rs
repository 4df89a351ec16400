//! Sources and destinations.

use super::{Arf, Flag, GRF_BYTES, GenType, Grf, Reg};

/// Where an operand's first element lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// `offset` bytes into a register.
    Direct { reg: Reg, offset: u8 },
    /// In the general registers, at the byte address in word `addr` of `a0`, plus `offset` bytes.
    Indirect { addr: u8, offset: i16 },
    /// As `Indirect`, with one word of `a0` for each row of the region, from word `addr` on. The vertical stride is
    /// unused. This is Vx1 addressing, and VxH when the width is 1. Sources only.
    IndirectRows { addr: u8, offset: i16 },
}

impl Place {
    pub const NULL: Place = Place::arf(Arf::Null, 0);

    pub const fn arf(arf: Arf, offset: u8) -> Place {
        Place::Direct { reg: Reg::Arf(arf), offset }
    }

    /// The place at a byte address in the register file.
    ///
    /// # Panics
    /// If the address is past `r127`.
    pub const fn grf_at(address: u32) -> Place {
        Place::Direct { reg: Reg::Grf(Grf::new(address / GRF_BYTES)), offset: (address % GRF_BYTES) as u8 }
    }

    /// The byte address in the register file, if this is a general register, directly addressed.
    pub const fn grf_address(self) -> Option<u32> {
        match self {
            Place::Direct { reg: Reg::Grf(grf), offset } => Some(grf.address() + offset as u32),
            _ => None,
        }
    }

    pub const fn as_grf(self) -> Option<Grf> {
        match self {
            Place::Direct { reg: Reg::Grf(grf), .. } => Some(grf),
            _ => None,
        }
    }

    pub const fn as_arf(self) -> Option<Arf> {
        match self {
            Place::Direct { reg: Reg::Arf(arf), .. } => Some(arf),
            _ => None,
        }
    }

    pub const fn is_null(self) -> bool {
        matches!(self.as_arf(), Some(Arf::Null))
    }

    pub const fn is_direct(self) -> bool {
        matches!(self, Place::Direct { .. })
    }
}

impl From<Grf> for Place {
    fn from(grf: Grf) -> Place {
        Place::grf_at(grf.address())
    }
}

impl From<Arf> for Place {
    fn from(arf: Arf) -> Place {
        Place::arf(arf, 0)
    }
}

impl From<Flag> for Place {
    fn from(flag: Flag) -> Place {
        Place::arf(Arf::Flag(flag.register()), flag.word() * 2)
    }
}

/// How lanes map to a source's elements: rows of `width` lanes. Strides count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub vstride: u8,
    pub width: u8,
    pub hstride: u8,
}

impl Region {
    /// Every lane reads the same element.
    pub const SCALAR: Region = Region::new(0, 1, 0);
    /// Consecutive elements, as Align16 instructions state them.
    pub const VEC4: Region = Region::new(4, 4, 1);

    pub const fn new(vstride: u8, width: u8, hstride: u8) -> Region {
        Region { vstride, width, hstride }
    }

    /// Lanes `stride` elements apart: `<stride;1,0>`, which is legal at every execution size and offset.
    pub const fn strided(stride: u8) -> Region {
        Region::new(stride, 1, 0)
    }

    /// How a three-source instruction's evenly spaced lanes are stated here, whichever rows its bits name.
    pub const fn of_three_source(stride: u8) -> Region {
        if stride == 1 { Region::VEC4 } else { Region::strided(stride) }
    }

    /// The element that a lane reads.
    pub const fn element(self, lane: u32) -> u32 {
        let width = self.width as u32;
        lane / width * self.vstride as u32 + lane % width * self.hstride as u32
    }

    /// The distance between neighbouring lanes' elements, if it is the same throughout `lanes` lanes.
    pub const fn stride(self, lanes: u32) -> Option<u32> {
        let (vstride, width, hstride) = (self.vstride as u32, self.width as u32, self.hstride as u32);
        if lanes == 1 {
            Some(0)
        } else if width == 1 {
            Some(vstride)
        } else if lanes <= width || vstride == width * hstride {
            Some(hstride)
        } else {
            None
        }
    }

    pub const fn is_scalar(self) -> bool {
        self.vstride == 0 && (self.width == 1 || self.hstride == 0)
    }
}

/// Align16: which of its group of four each lane reads, two bits a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(pub u8);

impl Swizzle {
    /// No rearrangement, as in every Align1 instruction.
    pub const XYZW: Swizzle = Swizzle(0b11_10_01_00);

    /// The lane whose element `lane` reads.
    pub const fn apply(self, lane: u32) -> u32 {
        (lane & !3) | ((self.0 as u32 >> (lane % 4 * 2)) & 3)
    }
}

/// Align16: which lanes of each group of four are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WriteMask(pub u8);

impl WriteMask {
    /// All of them, as in every Align1 instruction.
    pub const XYZW: WriteMask = WriteMask(0b1111);

    pub const fn writes(self, lane: u32) -> bool {
        (self.0 >> (lane % 4)) & 1 == 1
    }
}

super::coded_enum! {
    /// The accumulator that extends an operand of `madm`, `math.invm` or `math.rsqtm`.
    pub enum SpecialAcc {
        Acc2 = 0, "mme0";
        Acc3 = 1, "mme1";
        Acc4 = 2, "mme2";
        Acc5 = 3, "mme3";
        Acc6 = 4, "mme4";
        Acc7 = 5, "mme5";
        Acc8 = 6, "mme6";
        Acc9 = 7, "mme7";
        NoAcc = 8, "nomme";
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dst {
    pub place: Place,
    pub ty: GenType,
    /// Elements between lanes: 1, 2 or 4.
    pub stride: u8,
    pub write_mask: WriteMask,
    pub acc: SpecialAcc,
}

impl Dst {
    /// Consecutive elements from `place` on.
    pub fn new(place: impl Into<Place>, ty: GenType) -> Dst {
        Dst { place: place.into(), ty, stride: 1, write_mask: WriteMask::XYZW, acc: SpecialAcc::NoAcc }
    }

    pub fn null(ty: GenType) -> Dst {
        Dst::new(Place::NULL, ty)
    }

    pub fn with_stride(self, stride: u8) -> Dst {
        Dst { stride, ..self }
    }

    pub fn with_acc(self, acc: SpecialAcc) -> Dst {
        Dst { acc, ..self }
    }

    /// Bytes from `place` to the element that a lane writes.
    pub const fn lane_offset(&self, lane: u32) -> u32 {
        lane * self.stride as u32 * self.ty.bytes()
    }
}

/// A source in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegSrc {
    pub place: Place,
    pub ty: GenType,
    pub region: Region,
    /// Applied after `abs`. On a logic operation from Gen8 on, it inverts the bits instead.
    pub negate: bool,
    pub abs: bool,
    pub swizzle: Swizzle,
    pub acc: SpecialAcc,
}

impl RegSrc {
    pub fn new(place: impl Into<Place>, region: Region, ty: GenType) -> RegSrc {
        let (swizzle, acc) = (Swizzle::XYZW, SpecialAcc::NoAcc);
        RegSrc { place: place.into(), ty, region, negate: false, abs: false, swizzle, acc }
    }

    pub fn negated(self) -> RegSrc {
        RegSrc { negate: !self.negate, ..self }
    }

    pub fn absolute(self) -> RegSrc {
        RegSrc { abs: true, negate: false, ..self }
    }

    pub fn with_acc(self, acc: SpecialAcc) -> RegSrc {
        RegSrc { acc, ..self }
    }

    /// Bytes from `place` to the element that a lane reads, in either access mode. With
    /// [`Place::IndirectRows`], whose vertical stride is 0, they count from the address of the lane's row.
    pub const fn lane_offset(&self, lane: u32) -> u32 {
        self.region.element(self.swizzle.apply(lane)) * self.ty.bytes()
    }
}

/// An immediate. `bits` is zero above the type's size; a vector type fills 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Imm {
    pub ty: GenType,
    pub bits: u64,
}

impl Imm {
    /// Keeps as many low bits as the type holds.
    pub const fn new(ty: GenType, bits: u64) -> Imm {
        let bytes = if ty.is_vector() { 4 } else { ty.bytes() };
        Imm { ty, bits: bits & (u64::MAX >> (64 - 8 * bytes)) }
    }

    /// The bits that a lane reads, as a value of type `ty.element()`.
    pub const fn lane(self, lane: u32) -> u64 {
        let nibble = (self.bits >> (lane % 8 * 4)) & 15;
        match self.ty {
            GenType::UV => nibble,
            GenType::V => (nibble ^ 8).wrapping_sub(8) & 0xffff,
            GenType::VF => {
                // A sign, 3 bits of exponent with bias 3, and 4 bits of fraction. Only zero lacks the leading one.
                let byte = self.bits >> (lane % 4 * 8);
                let (sign, magnitude) = ((byte & 0x80) << 24, byte & 0x7f);
                if magnitude == 0 { sign } else { sign | ((magnitude << 19) + ((127 - 3) << 23)) }
            }
            _ => self.bits,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Src {
    Reg(RegSrc),
    Imm(Imm),
}

impl Src {
    /// What stands in the source slots that an instruction does not use.
    pub const NULL: Src = Src::Reg(RegSrc {
        place: Place::NULL,
        ty: GenType::UD,
        region: Region::SCALAR,
        negate: false,
        abs: false,
        swizzle: Swizzle::XYZW,
        acc: SpecialAcc::NoAcc,
    });

    pub fn reg(place: impl Into<Place>, region: Region, ty: GenType) -> Src {
        Src::Reg(RegSrc::new(place, region, ty))
    }

    /// One element for all lanes.
    pub fn scalar(place: impl Into<Place>, ty: GenType) -> Src {
        Src::reg(place, Region::SCALAR, ty)
    }

    /// One element a lane, each at the address in its own word of `a0` (VxH).
    pub fn per_lane_indirect(ty: GenType) -> Src {
        Src::reg(Place::IndirectRows { addr: 0, offset: 0 }, Region::SCALAR, ty)
    }

    pub const fn imm(ty: GenType, bits: u64) -> Src {
        Src::Imm(Imm::new(ty, bits))
    }

    pub const fn ty(&self) -> GenType {
        match self {
            Src::Reg(reg) => reg.ty,
            Src::Imm(imm) => imm.ty,
        }
    }

    pub const fn as_reg(&self) -> Option<&RegSrc> {
        match self {
            Src::Reg(reg) => Some(reg),
            Src::Imm(_) => None,
        }
    }

    pub const fn is_imm(&self) -> bool {
        matches!(self, Src::Imm(_))
    }

    pub const fn is_null(&self) -> bool {
        matches!(self, Src::Reg(reg) if reg.place.is_null())
    }
}

impl From<RegSrc> for Src {
    fn from(reg: RegSrc) -> Src {
        Src::Reg(reg)
    }
}

impl From<Imm> for Src {
    fn from(imm: Imm) -> Src {
        Src::Imm(imm)
    }
}

macro_rules! immediates_from_integers {
    ($($rust:ty => $ty:ident),*) => {$(
        impl From<$rust> for Src {
            fn from(value: $rust) -> Src {
                Src::imm(GenType::$ty, value as u64)
            }
        }
    )*};
}
immediates_from_integers!(u16 => UW, i16 => W, u32 => UD, i32 => D, u64 => UQ, i64 => Q);

impl From<f32> for Src {
    fn from(value: f32) -> Src {
        Src::imm(GenType::F, value.to_bits().into())
    }
}

impl From<f64> for Src {
    fn from(value: f64) -> Src {
        Src::imm(GenType::DF, value.to_bits())
    }
}
