//! Commands that the 3D and GPGPU pipelines share: selection, base addresses and synchronisation.

use crate::Gen::{self, Gen8, Gen9};
use crate::layout::{ABSENT, Field, Places, aligned, all, bit, bits, field_enum, layout, moved, since};

const GENERAL: Places = moved(aligned(1, 31, 12), aligned(1, 47, 12));
const SURFACE: Places = moved(aligned(2, 31, 12), aligned(4, 47, 12));
const DYNAMIC: Places = moved(aligned(3, 31, 12), aligned(6, 47, 12));
const INDIRECT: Places = moved(aligned(4, 31, 12), aligned(8, 47, 12));
const INSTRUCTION: Places = moved(aligned(5, 31, 12), aligned(10, 47, 12));
const POST_SYNC_ADDRESS: Places = moved(aligned(2, 31, 2), aligned(2, 47, 2));

layout! {
    /// Chooses the pipeline that later commands go to.
    PipelineSelect "PIPELINE_SELECT" [1, 1, 1, 1, 1] {
        pipeline: Pipeline = all(bits(0, 1, 0)),
        media_sampler_clock_gating: bool = since(Gen9, bit(0, 4)),
        /// Gen9 changes only those of bits 7:0 whose bit is set here. The pipeline needs 3.
        mask: u8 = since(Gen9, bits(0, 15, 8)),
    }

    /// Sets the addresses that offsets in other commands and states count from.
    ///
    /// A base or limit changes only if its `set_` flag is on. Before Gen8 a limit is the address where access ends,
    /// and 0 means no limit. From Gen8 it is a size in bytes.
    StateBaseAddress "STATE_BASE_ADDRESS" [10, 10, 16, 19, 22] {
        /// Scratch, and stateless accesses with 32-bit addresses.
        general: u64 = GENERAL,
        set_general: bool = all(bit(1, 0)),
        general_mocs: u8 = moved(bits(1, 11, 8), bits(1, 10, 4)),
        stateless_mocs: u8 = moved(bits(1, 7, 4), bits(3, 22, 16)),
        /// Binding tables and surface states.
        surface: u64 = SURFACE,
        set_surface: bool = moved(bit(2, 0), bit(4, 0)),
        surface_mocs: u8 = moved(bits(2, 11, 8), bits(4, 10, 4)),
        /// Interface descriptors, samplers, border colours and the CURBE.
        dynamic: u64 = DYNAMIC,
        set_dynamic: bool = moved(bit(3, 0), bit(6, 0)),
        dynamic_mocs: u8 = moved(bits(3, 11, 8), bits(6, 10, 4)),
        /// The walker's indirect data.
        indirect: u64 = INDIRECT,
        set_indirect: bool = moved(bit(4, 0), bit(8, 0)),
        indirect_mocs: u8 = moved(bits(4, 11, 8), bits(8, 10, 4)),
        /// Kernels.
        instruction: u64 = INSTRUCTION,
        set_instruction: bool = moved(bit(5, 0), bit(10, 0)),
        instruction_mocs: u8 = moved(bits(5, 11, 8), bits(10, 10, 4)),
        general_limit: u32 = moved(aligned(6, 31, 12), aligned(12, 31, 12)),
        set_general_limit: bool = moved(bit(6, 0), bit(12, 0)),
        dynamic_limit: u32 = moved(aligned(7, 31, 12), aligned(13, 31, 12)),
        set_dynamic_limit: bool = moved(bit(7, 0), bit(13, 0)),
        indirect_limit: u32 = moved(aligned(8, 31, 12), aligned(14, 31, 12)),
        set_indirect_limit: bool = moved(bit(8, 0), bit(14, 0)),
        instruction_limit: u32 = moved(aligned(9, 31, 12), aligned(15, 31, 12)),
        set_instruction_limit: bool = moved(bit(9, 0), bit(15, 0)),
        bindless_surface: u64 = since(Gen9, aligned(16, 47, 12)),
        set_bindless_surface: bool = since(Gen9, bit(16, 0)),
    }

    /// Waits, flushes and invalidates caches, and then may write to memory.
    PipeControl "PIPE_CONTROL" [5, 5, 6, 6, 6] {
        flags: PipeFlags = all(bits(1, 31, 0)),
        post_sync: PostSync = all(bits(1, 15, 14)),
        address: u64 = POST_SYNC_ADDRESS,
        value: u64 = moved(bits(3, 63, 0), bits(4, 63, 0)),
    }

    /// Points at the colour-calculator state, which must be invalid when Gen8 or Gen9 turns to GPGPU.
    ColorCalcStatePointers "3DSTATE_CC_STATE_POINTERS" [2, 2, 2, 2, 2] {
        valid: bool = moved(ABSENT, bit(1, 0)),
        offset: u32 = all(aligned(1, 31, 6)),
    }
}

field_enum! {
    Pipeline { ThreeD = 0, Media = 1, Gpgpu = 2, }
    /// The eight bytes that a [`PipeControl`] writes when it is done.
    PostSync { None = 0, Value = 1, DepthCount = 2, Timestamp = 3, }
}

impl StateBaseAddress {
    /// The largest limit that the fields hold.
    pub const NO_LIMIT: u32 = 0xffff_f000;

    /// The dwords of the general, surface, dynamic, indirect and instruction bases, for relocations.
    pub fn base_dwords(generation: Gen) -> [usize; 5] {
        [GENERAL, SURFACE, DYNAMIC, INDIRECT, INSTRUCTION].map(|places| places[generation as usize].dword())
    }
}

bitflags::bitflags! {
    /// The waits, flushes and invalidations of a [`PipeControl`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct PipeFlags: u32 {
        const FLUSH_DEPTH = 1 << 0;
        const STALL_AT_SCOREBOARD = 1 << 1;
        const INVALIDATE_STATE = 1 << 2;
        const INVALIDATE_CONSTANT = 1 << 3;
        const FLUSH_DATA = 1 << 5;
        const NOTIFY = 1 << 8;
        const INVALIDATE_TEXTURE = 1 << 10;
        const INVALIDATE_INSTRUCTION = 1 << 11;
        const FLUSH_RENDER_TARGET = 1 << 12;
        const STALL_DEPTH = 1 << 13;
        /// The command streamer waits for all earlier work.
        const STALL = 1 << 20;
        const STORE_DATA_INDEX = 1 << 21;
        /// The post-sync write goes to a register.
        const WRITE_REGISTER = 1 << 23;
        const GLOBAL_GTT = 1 << 24;
    }
}

impl Field for PipeFlags {
    #[inline]
    fn to_bits(self, _: Gen) -> u64 {
        self.bits().into()
    }

    #[inline]
    fn from_bits(bits: u64, _: Gen) -> Option<Self> {
        const POST_SYNC: u32 = 3 << 14;
        Some(Self::from_bits_retain(bits as u32 & !POST_SYNC))
    }
}

impl PipeControl {
    /// The dword of `address`, for relocations.
    pub const fn address_dword(generation: Gen) -> usize {
        POST_SYNC_ADDRESS[generation as usize].dword()
    }

    /// Through Gen8, a stall must come with a flush, another stall or a post-sync write.
    /// Source: the PRM's text for the CS stall bit, as quoted in Mesa's `crocus_state.c`.
    pub fn is_lone_stall(&self, generation: Gen) -> bool {
        use PipeFlags as F;
        let companions =
            F::FLUSH_RENDER_TARGET | F::FLUSH_DEPTH | F::FLUSH_DATA | F::STALL_AT_SCOREBOARD | F::STALL_DEPTH;
        generation <= Gen8
            && self.flags.intersects(F::STALL)
            && !self.flags.intersects(companions)
            && self.post_sync == PostSync::None
    }
}
