//! The pieces that messages are described with.

use crate::Gen;
use crate::isa::{GRF_BYTES, coded_enum};

/// Which dword of a header holds what.
pub mod header {
    /// In `r0`, as a thread starts: its group's id along each axis.
    pub const GROUP_ID: [u32; 3] = [1, 6, 7];
    /// Block and scattered messages: the offset into the surface.
    pub const OFFSET: u32 = 2;
    /// Sampler: bits 15:12 mask off alpha, blue, green and red; bits 11:0 are texel offsets for u, v and r.
    pub const SAMPLER_CONTROL: u32 = 2;
    /// Sampler: where the table of sampler states starts, as in `r0.3`.
    pub const SAMPLER_STATES: u32 = 3;
    /// Scratch and 32-bit stateless messages: bits 31:10 are a base that is added to every address, as in `r0.5`.
    pub const BASE: u32 = 5;
    /// Typed and untyped messages: bits 15:0 enable the lanes, together with the execution mask.
    pub const SAMPLE_MASK: u32 = 7;
}

/// The bits of `r0.2` that name the thread's barrier. Source: Beignet, commit 8df73eb2; Mesa's `brw_fs_nir.cpp`.
pub const fn barrier_id_mask(generation: Gen) -> u32 {
    match generation {
        Gen::Gen7 | Gen::Gen75 | Gen::Gen8 => 0x0f00_0000,
        Gen::Gen9 => 0x8f00_0000,
        Gen::Gen11 => 0x7f00_0000,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
}

/// An index into the binding table, or one of the special values at its top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bti(pub u8);

impl Bti {
    /// The table's entries have indices below this.
    pub const TABLE_ENTRIES: u8 = 240;
    /// Reserved on silicon. The software GPU passes the writes that a checking build sends here to the checker.
    pub const PROBE: Bti = Bti(Bti::TABLE_ENTRIES);
    /// As `STATELESS`, without snooping the processor's caches. From Gen7.5 on.
    pub const STATELESS_NON_COHERENT: Bti = Bti(253);
    /// The work-group's shared local memory.
    pub const LOCAL: Bti = Bti(254);
    /// No surface: 32-bit addresses count from the general state base.
    pub const STATELESS: Bti = Bti(255);

    pub const fn is_stateless(self) -> bool {
        matches!(self, Bti::STATELESS | Bti::STATELESS_NON_COHERENT)
    }
}

/// What a message's addresses refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// 32-bit offsets, through the data cache.
    Surface(Bti),
    /// 32-bit offsets, through the read-only constant cache. Block reads and dword gathers only.
    Constant(Bti),
    /// 64-bit virtual addresses, from Gen8 on.
    A64 { coherent: bool },
}

impl Space {
    pub const LOCAL: Space = Space::Surface(Bti::LOCAL);
    /// The form of A64 that Intel's compiler uses.
    pub const GLOBAL: Space = Space::A64 { coherent: true };

    pub const fn address_bytes(self) -> u32 {
        if self.is_a64() { 8 } else { 4 }
    }

    pub const fn is_a64(self) -> bool {
        matches!(self, Space::A64 { .. })
    }

    /// The descriptor's binding table index.
    pub const fn bti(self) -> Bti {
        match self {
            Space::Surface(bti) | Space::Constant(bti) => bti,
            Space::A64 { coherent: true } => Bti::STATELESS,
            Space::A64 { coherent: false } => Bti::STATELESS_NON_COHERENT,
        }
    }
}

/// The lanes that a payload is laid out for. The `send` itself may have fewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Simd {
    Simd8,
    Simd16,
}

impl Simd {
    /// The narrowest form that holds `lanes` lanes.
    pub const fn holding(lanes: u32) -> Simd {
        if lanes <= 8 { Simd::Simd8 } else { Simd::Simd16 }
    }

    pub const fn lanes(self) -> u32 {
        8 << self as u32
    }

    /// Registers in a part with `bytes` bytes a lane.
    pub const fn regs(self, bytes: u32) -> u32 {
        self.lanes() * bytes / GRF_BYTES
    }
}

/// Which half of a header's 16-bit sample mask a typed message uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SlotGroup {
    Low,
    High,
}

/// The channels that take part: bit 0 is X or red, and bit 3 is W or alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channels(pub u8);

impl Channels {
    pub const XYZW: Channels = Channels(15);

    /// The first 1 to 4 channels.
    pub const fn first(count: u32) -> Channels {
        Channels(((1u32 << count) - 1) as u8)
    }

    pub const fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The channel numbers, in the order of their parts.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..4).filter(move |channel| (self.0 >> channel) & 1 == 1)
    }
}

/// What each lane of a scattered message moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// 1, 2 or 4 bytes at any alignment, in the low bytes of one part of dwords. A read leaves the other bytes
    /// undefined. With A64 also 8 bytes, in one part of qwords.
    Bytes(u8),
    /// Consecutive dwords, one part each: one with 32-bit addresses, and 1, 2, 4 or 8 with A64.
    Dwords(u8),
    /// 1, 2 or 4 consecutive qwords, one part of qwords each. A64 only.
    Qwords(u8),
}

impl Element {
    pub const fn parts(self) -> u32 {
        match self {
            Element::Bytes(_) => 1,
            Element::Dwords(count) | Element::Qwords(count) => count as u32,
        }
    }

    /// Bytes that a lane takes in each part.
    pub const fn register_bytes(self) -> u32 {
        if matches!(self, Element::Qwords(_) | Element::Bytes(8)) { 8 } else { 4 }
    }

    /// Bytes of memory that a lane moves for each part.
    pub const fn memory_bytes(self) -> u32 {
        match self {
            Element::Bytes(count) => count as u32,
            _ => self.register_bytes(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlockSize {
    /// 16 bytes, in the low half of a register.
    LowOword,
    /// 16 bytes, in the high half of a register.
    HighOword,
    /// 1, 2 or 4 whole registers.
    Regs(u8),
    /// A64 only: 1, 2, 4 or 8 registers, as the hardware's "hword" form.
    Hwords(u8),
}

impl BlockSize {
    pub const fn bytes(self) -> u32 {
        match self {
            BlockSize::LowOword | BlockSize::HighOword => 16,
            BlockSize::Regs(count) | BlockSize::Hwords(count) => count as u32 * GRF_BYTES,
        }
    }
}

coded_enum! {
    /// Codes from 16 on are Gen9's float operations, which have a message type of their own.
    pub enum AtomicOp {
        And = 1, "and";
        Or = 2, "or";
        Xor = 3, "xor";
        Exchange = 4, "mov";
        Inc = 5, "inc";
        Dec = 6, "dec";
        Add = 7, "add";
        Sub = 8, "sub";
        /// Stores operand − old.
        ReverseSub = 9, "revsub";
        IMax = 10, "imax";
        IMin = 11, "imin";
        UMax = 12, "umax";
        UMin = 13, "umin";
        /// Stores the second operand if the old value equals the first.
        CompareExchange = 14, "cmpwr";
        PreDec = 15, "predec";
        FMax = 17, "fmax";
        FMin = 18, "fmin";
        FCompareExchange = 19, "fcmpwr";
    }
}

impl AtomicOp {
    pub const fn operands(self) -> u32 {
        match self {
            AtomicOp::Inc | AtomicOp::Dec | AtomicOp::PreDec => 0,
            AtomicOp::CompareExchange | AtomicOp::FCompareExchange => 2,
            _ => 1,
        }
    }

    pub const fn is_float(self) -> bool {
        self.code() >= 16
    }
}

coded_enum! {
    pub enum SamplerOp {
        Sample = 0, "sample";
        SampleL = 2, "sample_l";
        /// Reads the texel at integer coordinates, with no sampler state.
        Ld = 7, "ld";
        /// Returns width, height, depth or array size, and the number of levels, as integers.
        Resinfo = 10, "resinfo";
        /// From Gen9 on.
        SampleLz = 24, "sample_lz";
        /// From Gen9 on.
        LdLz = 26, "ld_lz";
    }
}

/// A parameter of a sampler message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SamplerParam {
    U,
    V,
    R,
    /// The index into an array of cubes.
    CubeIndex,
    Lod,
}

impl SamplerOp {
    /// The parameters in payload order. An array's index is the coordinate after the image's own.
    pub const fn params(self, generation: Gen) -> &'static [SamplerParam] {
        use SamplerParam::*;
        match (self, generation) {
            (SamplerOp::Sample | SamplerOp::SampleLz, _) => &[U, V, R, CubeIndex],
            (SamplerOp::SampleL, _) => &[Lod, U, V, R, CubeIndex],
            (SamplerOp::Ld, Gen::Gen9 | Gen::Gen11) => &[U, V, Lod, R],
            (SamplerOp::Ld, _) => &[U, Lod, V, R],
            (SamplerOp::LdLz, _) => &[U, V, R],
            (SamplerOp::Resinfo, _) => &[Lod],
        }
    }
}

/// The register counts that a send's descriptors state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lengths {
    /// Registers from `src[0]` on.
    pub first: u32,
    /// Registers from `src[1]` on.
    pub second: u32,
    pub response: u32,
}

impl Lengths {
    pub const MAX_PAYLOAD: u32 = 15;
    pub const MAX_RESPONSE: u32 = 16;
}
