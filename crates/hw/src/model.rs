//! The GPU models and their generations.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The bits of a graphics address that count, where they are [wide](Gen::has_wide_addresses).
pub const WIDE_ADDRESS_BITS: u32 = 48;
/// Keeps those bits. Drivers may sign-extend an address beyond them.
pub const ADDRESS_MASK: u64 = (1 << WIDE_ADDRESS_BITS) - 1;

/// A generation of the architecture. Later generations compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Gen {
    Gen7,
    Gen75,
    Gen8,
    Gen9,
    Gen11,
}

impl Gen {
    pub const ALL: [Gen; 5] = [Gen::Gen7, Gen::Gen75, Gen::Gen8, Gen::Gen9, Gen::Gen11];

    /// The parts of its number, before and after the point.
    pub const fn number(self) -> (u32, u32) {
        [(7, 0), (7, 5), (8, 0), (9, 0), (11, 0)][self as usize]
    }

    /// The width of a kernel's pointers and of `size_t`.
    pub const fn pointer_bits(self) -> u32 {
        if self.has_wide_addresses() { 64 } else { 32 }
    }
}

impl fmt::Display for Gen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["Gen7", "Gen7.5", "Gen8", "Gen9", "Gen11"][*self as usize])
    }
}

/// A family of GPUs that run the same machine code under the same rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Model {
    /// Ivy Bridge.
    Ivb,
    /// Bay Trail.
    Byt,
    /// Haswell.
    Hsw,
    /// Broadwell.
    Bdw,
    /// Cherry Trail and Braswell.
    Chv,
    /// Skylake, and its relatives from Kaby Lake to Comet Lake.
    #[default]
    Skl,
    /// Broxton, Apollo Lake and Gemini Lake.
    Bxt,
    /// Ice Lake.
    Icl,
    /// Elkhart Lake and Jasper Lake.
    Ehl,
}

impl Model {
    pub const ALL: [Model; 9] =
        [Model::Ivb, Model::Byt, Model::Hsw, Model::Bdw, Model::Chv, Model::Skl, Model::Bxt, Model::Icl, Model::Ehl];

    /// The three-letter name that the command line and `CRULLER_MODEL` take.
    pub const fn name(self) -> &'static str {
        ["ivb", "byt", "hsw", "bdw", "chv", "skl", "bxt", "icl", "ehl"][self as usize]
    }

    pub const fn generation(self) -> Gen {
        match self {
            Model::Ivb | Model::Byt => Gen::Gen7,
            Model::Hsw => Gen::Gen75,
            Model::Bdw | Model::Chv => Gen::Gen8,
            Model::Skl | Model::Bxt => Gen::Gen9,
            Model::Icl | Model::Ehl => Gen::Gen11,
        }
    }

    /// Ticks of the command streamer's timestamp in a second. On Gen11 that depends on the board's crystal, and only the
    /// kernel knows it.
    /// Source: `timestamp_frequency` in Mesa's `intel_device_info.c`.
    pub const fn timestamp_hz(self) -> u64 {
        match self {
            Model::Skl | Model::Icl | Model::Ehl => 12_000_000,
            Model::Bxt => 19_200_000,
            _ => 12_500_000,
        }
    }

    /// The most scratch memory that one thread can have, in bytes.
    /// Source: the range of `MEDIA_VFE_STATE`'s field, as used in Mesa's `crocus_state.c`.
    pub const fn max_scratch_bytes(self) -> u32 {
        match self.generation() {
            Gen::Gen7 => 12 << 10,
            _ => 2 << 20,
        }
    }

    /// The most shared local memory that one work-group can have, in bytes.
    pub const fn local_memory_bytes(self) -> u32 {
        64 << 10
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
