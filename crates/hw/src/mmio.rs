//! The registers that a batch can read and write.
//!
//! Sources: Mesa's `genxml/gen{7,75,8,9}.xml` and Linux's `i915_cmd_parser.c`.

use crate::Gen;
use crate::layout::Field;

/// A register's offset in the GPU's memory-mapped range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u32);

impl Register {
    /// The low dword of the render engine's 36-bit clock.
    pub const TIMESTAMP: Self = Self(0x2358);
    /// From Gen8: the clock of the running context.
    pub const CONTEXT_TIMESTAMP: Self = Self(0x23a8);
    /// The low dwords of `MI_PREDICATE`'s 64-bit operands.
    pub const PREDICATE_SOURCES: [Self; 2] = [Self(0x2400), Self(0x2408)];
    /// The group counts of a walker with indirect dimensions.
    pub const DISPATCH_DIMENSIONS: [Self; 3] = [Self(0x2500), Self(0x2504), Self(0x2508)];
    /// The low dword of the first of sixteen 64-bit registers for `MI_MATH`, from Gen7.5.
    pub const GENERAL_PURPOSE: Self = Self(0x2600);
    /// Gen7 and 7.5: the L3's queue credits, and which clients bypass it.
    pub const L3_SQC1: Self = Self(0xb010);
    /// Gen7 and 7.5: the L3's ways for local memory, the URB and shared clients.
    pub const L3_CONTROL2: Self = Self(0xb020);
    /// Gen7 and 7.5: the L3's ways for instructions, constants and textures.
    pub const L3_CONTROL3: Self = Self(0xb024);
    /// From Gen8: how the L3 is divided.
    pub const L3_CONTROL: Self = Self(0x7034);
    /// Gen7.5: bit 27 turns L3 atomics off.
    pub const SCRATCH1: Self = Self(0xb038);
    /// Gen7.5: bit 6 turns L3 atomics off. The upper half says which bits a write changes.
    pub const ROW_CHICKEN3: Self = Self(0xe49c);
    /// From Gen9: where a batch may be pre-empted. It holds a [`Preemption`].
    pub const PREEMPTION: Self = Self(0x2580);
    /// Gemini Lake: bit 7 gives the barriers to hull shaders. The upper half says which bits a write changes.
    pub const BARRIER_MODE: Self = Self(0x731c);

    /// The register that divides the L3. Its bit 0 carves local memory out, unless that is a unit of its own.
    pub const fn local_memory_switch(generation: Gen) -> Self {
        match generation {
            Gen::Gen7 | Gen::Gen75 => Self::L3_CONTROL2,
            Gen::Gen8 | Gen::Gen9 | Gen::Gen11 => Self::L3_CONTROL,
        }
    }

    /// The upper dword of a 64-bit register.
    pub const fn upper(self) -> Self {
        Self(self.0 + 4)
    }
}

/// The bit of [`Register::L3_CONTROL`] that stops the GPU at an error which the L3 cannot correct.
pub const L3_HANG_ON_ERROR: u32 = 1 << 9;

/// The value of [`Register::BARRIER_MODE`] that gives the barriers to the GPGPU pipeline.
pub const GPGPU_BARRIERS: u32 = 1 << (16 + 7);

/// The places at which GPGPU work can give way to another context. Source: `GEN9_PREEMPT_GPGPU_LEVEL` in Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preemption {
    MidThread = 0,
    /// A walker starts no more groups, and waits for those that are running.
    BetweenGroups = 1,
    /// What Linux gives a new context.
    BetweenCommands = 2,
}

impl Preemption {
    /// What to write to [`Register::PREEMPTION`], whose upper half says which bits change.
    pub const fn value(self) -> u32 {
        (3 << 16 | self as u32) << 1
    }
}

impl Field for Register {
    #[inline]
    fn to_bits(self, _: Gen) -> u64 {
        self.0.into()
    }

    #[inline]
    fn from_bits(bits: u64, _: Gen) -> Option<Self> {
        Some(Self(bits as u32))
    }
}
