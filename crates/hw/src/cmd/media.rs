//! The GPGPU pipeline's commands.

use crate::Gen::{self, Gen8};
use crate::layout::{ABSENT, Field, Places, aligned, all, bit, bits, field_enum, layout, moved, since};

const SCRATCH_BASE: Places = moved(aligned(1, 31, 10), aligned(1, 47, 10));

layout! {
    /// Sets up the thread dispatcher: scratch, and its share of the URB, where payloads wait.
    VfeState "MEDIA_VFE_STATE" [8, 8, 9, 9, 9] {
        scratch_per_thread: ScratchSize = all(bits(1, 3, 0)),
        /// From the general state base.
        scratch_base: u64 = SCRATCH_BASE,
        gpgpu_mode: bool = moved(bit(2, 2), ABSENT),
        bypass_gateway: bool = [bit(2, 6), bit(2, 6), bit(3, 6), ABSENT, ABSENT],
        reset_gateway_timer: bool = [bit(2, 7), bit(2, 7), bit(3, 7), bit(3, 7), ABSENT],
        urb_entries: u32 = moved(bits(2, 15, 8), bits(3, 15, 8)),
        max_threads: u32 = moved(bits(2, 31, 16).minus_one(), bits(3, 31, 16).minus_one()),
        /// Room for the CURBE, in registers.
        curbe_registers: u32 = moved(bits(4, 15, 0), bits(5, 15, 0)),
        urb_entry_registers: u32 = moved(bits(4, 31, 16), bits(5, 31, 16)),
    }

    /// Loads the payload that each work-group's threads share out.
    CurbeLoad "MEDIA_CURBE_LOAD" [4, 4, 4, 4, 4] {
        bytes: u32 = all(bits(2, 16, 0)),
        /// From the dynamic state base.
        offset: u32 = all(bits(3, 31, 0)),
    }

    /// Loads a table of interface descriptors.
    InterfaceDescriptorLoad "MEDIA_INTERFACE_DESCRIPTOR_LOAD" [4, 4, 4, 4, 4] {
        bytes: u32 = all(bits(2, 16, 0)),
        /// From the dynamic state base.
        offset: u32 = all(bits(3, 31, 0)),
    }

    /// Waits until the walker before it no longer needs its descriptor and CURBE.
    MediaStateFlush "MEDIA_STATE_FLUSH" [2, 2, 2, 2, 2] {
        descriptor: u32 = all(bits(1, 5, 0)),
        watermark: bool = [bit(1, 6), bit(1, 6), bit(1, 6), bit(1, 6), ABSENT],
    }

    /// Launches a grid of work-groups.
    ///
    /// Group ids run from `start` up to `end`, x fastest. Where later rows begin is in doubt: see
    /// [`WALKER_ROWS`](crate::errata::WALKER_ROWS).
    Walker "GPGPU_WALKER" [11, 11, 15, 15, 15] {
        predicated: bool = all(bit(0, 8)),
        /// The ends come from the dispatch dimension registers.
        indirect_dimensions: bool = all(bit(0, 10)),
        descriptor: u32 = [bits(1, 4, 0), bits(1, 5, 0), bits(1, 5, 0), bits(1, 5, 0), bits(1, 5, 0)],
        /// When not 0, the payload comes from here instead of the CURBE.
        indirect_bytes: u32 = since(Gen8, bits(2, 16, 0)),
        /// From the indirect object base.
        indirect_offset: u32 = since(Gen8, aligned(3, 31, 6)),
        threads_x: u32 = moved(bits(2, 5, 0).minus_one(), bits(4, 5, 0).minus_one()),
        threads_y: u32 = moved(bits(2, 13, 8).minus_one(), bits(4, 13, 8).minus_one()),
        threads_z: u32 = moved(bits(2, 21, 16).minus_one(), bits(4, 21, 16).minus_one()),
        simd: WalkerSimd = moved(bits(2, 31, 30), bits(4, 31, 30)),
        start_x: u32 = moved(bits(3, 31, 0), bits(5, 31, 0)),
        end_x: u32 = moved(bits(4, 31, 0), bits(7, 31, 0)),
        start_y: u32 = moved(bits(5, 31, 0), bits(8, 31, 0)),
        end_y: u32 = moved(bits(6, 31, 0), bits(10, 31, 0)),
        start_z: u32 = moved(bits(7, 31, 0), bits(11, 31, 0)),
        end_z: u32 = moved(bits(8, 31, 0), bits(12, 31, 0)),
        /// The lanes of a group's last thread in x.
        right_mask: u32 = moved(bits(9, 31, 0), bits(13, 31, 0)),
        /// The lanes of a group's last threads in y.
        bottom_mask: u32 = moved(bits(10, 31, 0), bits(14, 31, 0)),
    }
}

field_enum! {
    /// How many work-items each thread carries.
    WalkerSimd { Simd8 = 0, Simd16 = 1, Simd32 = 2, }
}

impl WalkerSimd {
    pub const fn lanes(self) -> u32 {
        8 << self as u32
    }

    pub fn from_lanes(lanes: u32) -> Option<Self> {
        [Self::Simd8, Self::Simd16, Self::Simd32].into_iter().find(|simd| simd.lanes() == lanes)
    }
}

impl VfeState {
    /// The dword of `scratch_base`, for relocations.
    pub const fn scratch_dword(generation: Gen) -> usize {
        SCRATCH_BASE[generation as usize].dword()
    }
}

/// The scratch memory of each thread. The field cannot say "none": a kernel without scratch leaves it at its least.
///
/// Gen7 counts KiB up to 12. Later generations count doublings up to 2 MiB, from 2 KiB on Gen7.5 and else from 1 KiB.
/// Sources: Mesa's `crocus_state.c` and Beignet's `intel_gpgpu.c`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ScratchSize(u8);

impl ScratchSize {
    /// The least size that holds `bytes`, if there is one.
    pub fn at_least(generation: Gen, bytes: u32) -> Option<Self> {
        (0..16).map_while(|code| Self::from_bits(code, generation)).find(|size| size.bytes(generation) >= bytes)
    }

    pub const fn bytes(self, generation: Gen) -> u32 {
        match generation {
            Gen::Gen7 => (self.0 as u32 + 1) << 10,
            Gen::Gen75 => 2048 << self.0,
            _ => 1024 << self.0,
        }
    }
}

impl Field for ScratchSize {
    #[inline]
    fn to_bits(self, _: Gen) -> u64 {
        self.0.into()
    }

    #[inline]
    fn from_bits(bits: u64, generation: Gen) -> Option<Self> {
        (bits <= if generation == Gen::Gen75 { 10 } else { 11 }).then_some(Self(bits as u8))
    }
}
