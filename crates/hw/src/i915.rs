//! The requests of Linux's i915 driver: their numbers, arguments and constants.
//!
//! Sources: the kernel's `drm.h` and `i915_drm.h`, whose field names are kept. Pointers are `u64`.

/// The argument of an `ioctl`. It is plain data without implicit padding, and any bytes make a valid one.
pub trait Request: Copy + Default {
    /// The command byte, which alone tells requests apart.
    const COMMAND: u8;
    /// The whole request number.
    const NUMBER: u32;
}

/// The major number of DRM's character devices. Source: Linux's `devices.txt`.
pub const DRM_MAJOR: u32 = 226;

const WRITE: u32 = 1;
const READ: u32 = 2;
const READ_WRITE: u32 = 3;
/// Where a driver's own commands start.
const I915: u8 = 0x40;

macro_rules! structs {
    ($($(#[$doc:meta])* $name:ident $(($direction:ident, $command:expr))? { $($field:ident: $ty:ty),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(C)]
        pub struct $name {
            $(pub $field: $ty),*
        }

        const _: () = assert!(size_of::<$name>() == 0 $(+ size_of::<$ty>())*);

        $(impl Request for $name {
            const COMMAND: u8 = $command;
            const NUMBER: u32 =
                $direction << 30 | (size_of::<Self>() as u32) << 16 | (b'd' as u32) << 8 | Self::COMMAND as u32;
        })?
    )*};
}

structs! {
    Version(READ_WRITE, 0x00) {
        major: i32, minor: i32, patch: i32, pad: u32,
        name_len: u64, name: u64, date_len: u64, date: u64, desc_len: u64, desc: u64
    }
    GemClose(WRITE, 0x09) { handle: u32, pad: u32 }
    GemFlink(READ_WRITE, 0x0a) { handle: u32, name: u32 }
    GemOpen(READ_WRITE, 0x0b) { name: u32, handle: u32, size: u64 }
    GetCap(READ_WRITE, 0x0c) { capability: u64, value: u64 }
    PrimeHandleToFd(READ_WRITE, 0x2d) { handle: u32, flags: u32, fd: i32 }
    PrimeFdToHandle(READ_WRITE, 0x2e) { handle: u32, flags: u32, fd: i32 }
    SyncobjCreate(READ_WRITE, 0xbf) { handle: u32, flags: u32 }
    SyncobjDestroy(READ_WRITE, 0xc0) { handle: u32, pad: u32 }
    SyncobjWait(READ_WRITE, 0xc3) {
        handles: u64, timeout_nsec: i64, count_handles: u32, flags: u32, first_signaled: u32, pad: u32
    }

    /// `value` points at an `i32`.
    GetParam(READ_WRITE, I915 + 0x06) { param: i32, pad: u32, value: u64 }
    GemBusy(READ_WRITE, I915 + 0x17) { handle: u32, busy: u32 }
    GemCreate(READ_WRITE, I915 + 0x1b) { size: u64, handle: u32, pad: u32 }
    GemMmap(READ_WRITE, I915 + 0x1e) { handle: u32, pad: u32, offset: u64, size: u64, addr_ptr: u64, flags: u64 }
    GemSetDomain(WRITE, I915 + 0x1f) { handle: u32, read_domains: u32, write_domain: u32 }
    GemSetTiling(READ_WRITE, I915 + 0x21) { handle: u32, tiling_mode: u32, stride: u32, swizzle_mode: u32 }
    GemGetTiling(READ_WRITE, I915 + 0x22) { handle: u32, tiling_mode: u32, swizzle_mode: u32, phys_swizzle_mode: u32 }
    GemGetAperture(READ, I915 + 0x23) { aper_size: u64, aper_available_size: u64 }
    /// The older `GEM_MMAP_GTT` has the same command and only the first three fields.
    GemMmapOffset(READ_WRITE, I915 + 0x24) { handle: u32, pad: u32, offset: u64, flags: u64, extensions: u64 }
    GemMadvise(READ_WRITE, I915 + 0x26) { handle: u32, madv: u32, retained: u32 }
    /// `rsvd1` is the context. `buffers_ptr` points at [`ExecObject`]s.
    Execbuffer(WRITE, I915 + 0x29) {
        buffers_ptr: u64, buffer_count: u32, batch_start_offset: u32, batch_len: u32, dr1: u32, dr4: u32,
        num_cliprects: u32, cliprects_ptr: u64, flags: u64, rsvd1: u64, rsvd2: u64
    }
    /// A negative time-out waits for ever. On return it holds the time left.
    GemWait(READ_WRITE, I915 + 0x2c) { bo_handle: u32, flags: u32, timeout_ns: i64 }
    /// The extended form has the same command, flags in `pad`, and a pointer to extensions after it.
    ContextCreate(READ_WRITE, I915 + 0x2d) { ctx_id: u32, pad: u32 }
    ContextDestroy(WRITE, I915 + 0x2e) { ctx_id: u32, pad: u32 }
    GemSetCaching(WRITE, I915 + 0x2f) { handle: u32, caching: u32 }
    GemGetCaching(READ_WRITE, I915 + 0x30) { handle: u32, caching: u32 }
    RegRead(READ_WRITE, I915 + 0x31) { offset: u64, val: u64 }
    /// `batch_active` counts the resets that the context caused, and `batch_pending` those that it suffered.
    ResetStats(READ_WRITE, I915 + 0x32) {
        ctx_id: u32, flags: u32, reset_count: u32, batch_active: u32, batch_pending: u32, pad: u32
    }
    GemUserptr(READ_WRITE, I915 + 0x33) { user_ptr: u64, user_size: u64, flags: u32, handle: u32 }
    ContextGetParam(READ_WRITE, I915 + 0x34) { ctx_id: u32, size: u32, param: u64, value: u64 }
    ContextSetParam(READ_WRITE, I915 + 0x35) { ctx_id: u32, size: u32, param: u64, value: u64 }
    Query(READ_WRITE, I915 + 0x39) { num_items: u32, flags: u32, items_ptr: u64 }

    /// One buffer of an [`Execbuffer`]. The kernel writes its address back to `offset`.
    ExecObject {
        handle: u32, relocation_count: u32, relocs_ptr: u64, alignment: u64, offset: u64, flags: u64,
        pad_to_size: u64, rsvd2: u64
    }
    /// Unless the target is at `presumed_offset`, the kernel writes its address plus `delta` at `offset`: four bytes
    /// before Gen8, and eight from then on.
    Relocation {
        target_handle: u32, delta: u32, offset: u64, presumed_offset: u64, read_domains: u32, write_domain: u32
    }
    ExecFence { handle: u32, flags: u32 }
    /// A negative `length` on return is an error number.
    QueryItem { query_id: u64, length: i32, flags: u32, data_ptr: u64 }
    /// The masks of slices, subslices and EUs follow it, and the offsets count from its end.
    TopologyInfo {
        flags: u16, max_slices: u16, max_subslices: u16, max_eus_per_subslice: u16,
        subslice_offset: u16, subslice_stride: u16, eu_offset: u16, eu_stride: u16
    }
}

/// An address as [`ExecObject`] and [`Relocation`] hold it: sign-extended from bit 47.
pub const fn canonical(address: u64) -> u64 {
    ((address << 16) as i64 >> 16) as u64
}

/// How many bits a context's GPU addresses have. Source: `ppgtt_size` in the kernel's `i915_pci.c`.
pub const fn address_bits(model: crate::Model) -> u32 {
    use crate::Model::{Bdw, Bxt, Byt, Chv, Ehl, Hsw, Icl, Ivb, Skl};
    match model {
        Ivb | Byt | Hsw => 31,
        Chv => 32,
        Ehl => 36,
        Bdw | Skl | Bxt | Icl => 48,
    }
}

/// Brackets the processor's access to a dma-buf. It is sent to the dma-buf's own descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct DmaBufSync {
    pub flags: u64,
}

impl Request for DmaBufSync {
    const COMMAND: u8 = 0;
    const NUMBER: u32 = WRITE << 30 | 8 << 16 | (b'b' as u32) << 8;
}

/// [`DmaBufSync::flags`].
pub mod sync {
    pub const READ_WRITE: u64 = 3;
    pub const END: u64 = 4;
}

/// How long Linux lets a batch run, unless it is told otherwise. Source: `Kconfig.profile`.
pub mod limit {
    use std::time::Duration;

    /// A batch that has not given way this long after it was asked to is reset.
    pub const PREEMPTION: Duration = Duration::from_millis(640);
    /// How often the kernel sends a request of its own, to see that the GPU still moves.
    pub const HEARTBEAT: Duration = Duration::from_millis(2500);
    /// A batch that is not done after this long is cancelled. If it gives way, no reset is counted.
    pub const REQUEST: Duration = Duration::from_secs(20);
}

pub const QUERY_TOPOLOGY_INFO: u64 = 1;

/// [`GetParam::param`].
pub mod param {
    pub const CHIPSET_ID: i32 = 4;
    pub const HAS_GEM: i32 = 5;
    pub const HAS_EXECBUF2: i32 = 9;
    pub const HAS_RELAXED_FENCING: i32 = 12;
    pub const HAS_RELAXED_DELTA: i32 = 15;
    pub const HAS_LLC: i32 = 17;
    pub const HAS_ALIASING_PPGTT: i32 = 18;
    pub const HAS_WAIT_TIMEOUT: i32 = 19;
    pub const HAS_EXEC_NO_RELOC: i32 = 25;
    pub const HAS_EXEC_HANDLE_LUT: i32 = 26;
    pub const CMD_PARSER_VERSION: i32 = 28;
    pub const MMAP_VERSION: i32 = 30;
    pub const REVISION: i32 = 32;
    pub const SUBSLICE_TOTAL: i32 = 33;
    pub const EU_TOTAL: i32 = 34;
    pub const HAS_EXEC_SOFTPIN: i32 = 37;
    pub const HAS_POOLED_EU: i32 = 38;
    pub const MMAP_GTT_VERSION: i32 = 40;
    pub const HAS_SCHEDULER: i32 = 41;
    pub const HAS_EXEC_ASYNC: i32 = 43;
    pub const HAS_EXEC_FENCE: i32 = 44;
    pub const HAS_EXEC_CAPTURE: i32 = 45;
    pub const SLICE_MASK: i32 = 46;
    pub const SUBSLICE_MASK: i32 = 47;
    pub const HAS_EXEC_BATCH_FIRST: i32 = 48;
    pub const HAS_EXEC_FENCE_ARRAY: i32 = 49;
    pub const HAS_CONTEXT_ISOLATION: i32 = 50;
    pub const CS_TIMESTAMP_FREQUENCY: i32 = 51;
    pub const HAS_USERPTR_PROBE: i32 = 56;
}

/// [`ContextGetParam::param`] and [`ContextSetParam::param`].
pub mod context_param {
    pub const GTT_SIZE: u64 = 3;
    pub const BANNABLE: u64 = 5;
    pub const PRIORITY: u64 = 6;
    pub const RECOVERABLE: u64 = 8;
    pub const ENGINES: u64 = 10;
    pub const PERSISTENCE: u64 = 11;
}

/// [`Execbuffer::flags`].
pub mod exec {
    pub const RING_MASK: u64 = 0x3f;
    pub const RENDER: u64 = 0x1;
    pub const GEN7_SOL_RESET: u64 = 0x100;
    pub const NO_RELOC: u64 = 0x800;
    pub const HANDLE_LUT: u64 = 0x1000;
    pub const BATCH_FIRST: u64 = 0x40000;
    pub const FENCE_ARRAY: u64 = 0x80000;
}

/// [`ExecObject::flags`].
pub mod object {
    pub const NEEDS_GTT: u64 = 0x2;
    pub const WRITE: u64 = 0x4;
    pub const SUPPORTS_48B_ADDRESS: u64 = 0x8;
    pub const PINNED: u64 = 0x10;
    pub const PAD_TO_SIZE: u64 = 0x20;
}

/// The caches that [`GemSetDomain`] and [`Relocation`] name.
pub mod domain {
    pub const CPU: u32 = 0x1;
    pub const RENDER: u32 = 0x2;
    pub const SAMPLER: u32 = 0x4;
    pub const COMMAND: u32 = 0x8;
    pub const INSTRUCTION: u32 = 0x10;
    pub const VERTEX: u32 = 0x20;
    pub const GTT: u32 = 0x40;
    pub const WC: u32 = 0x80;
}

/// [`GemMmapOffset::flags`].
pub mod mmap_offset {
    pub const GTT: u64 = 0;
    pub const WC: u64 = 1;
    pub const WB: u64 = 2;
}

/// [`GemUserptr::flags`].
pub mod userptr {
    pub const READ_ONLY: u32 = 0x1;
    pub const PROBE: u32 = 0x2;
    pub const UNSYNCHRONIZED: u32 = 0x80000000;
}

/// [`GemSetCaching::caching`].
pub mod caching {
    pub const NONE: u32 = 0;
    pub const CACHED: u32 = 1;
    pub const DISPLAY: u32 = 2;
}

/// [`GemGetTiling::tiling_mode`].
pub mod tiling {
    use crate::state::Tiling;

    pub const NONE: u32 = 0;
    pub const X: u32 = 1;
    pub const Y: u32 = 2;

    pub const fn mode(layout: Tiling) -> u32 {
        match layout {
            Tiling::Linear => NONE,
            Tiling::X => X,
            Tiling::Y => Y,
        }
    }

    pub const fn layout(mode: u32) -> Option<Tiling> {
        match mode {
            NONE => Some(Tiling::Linear),
            X => Some(Tiling::X),
            Y => Some(Tiling::Y),
            _ => None,
        }
    }
}

/// [`GemGetTiling::swizzle_mode`]: which higher address bits flip bit 6 in a tiled buffer.
pub mod swizzle {
    use crate::state::Tiling;

    pub const NONE: u32 = 0;
    pub const BIT_9: u32 = 1;
    pub const BITS_9_10: u32 = 2;
    pub const UNKNOWN: u32 = 5;

    /// The mode of a tiling on a machine that swizzles. Source: `detect_bit_6_swizzle` in `intel_ggtt_fencing.c`.
    pub const fn of(tiling: Tiling) -> u32 {
        match tiling {
            Tiling::X => BITS_9_10,
            Tiling::Y => BIT_9,
            _ => NONE,
        }
    }

    /// Where the byte at an offset lies, when the parity of these of its bits flips bit 6.
    pub const fn apply(bits: u64, offset: u64) -> u64 {
        offset ^ ((offset & bits).count_ones() as u64 % 2) << 6
    }

    /// The address bits whose parity flips bit 6, as the processor sees the buffer.
    pub const fn bits(mode: u32) -> u64 {
        match mode {
            BIT_9 => 1 << 9,
            BITS_9_10 => 1 << 9 | 1 << 10,
            3 => 1 << 9 | 1 << 11,
            4 => 1 << 9 | 1 << 10 | 1 << 11,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected numbers are what a C compiler makes of the kernel's headers.
    #[test]
    fn request_numbers_match_the_headers() {
        assert_eq!(Version::NUMBER, 0xc040_6400);
        assert_eq!(GemClose::NUMBER, 0x4008_6409);
        assert_eq!(PrimeFdToHandle::NUMBER, 0xc00c_642e);
        assert_eq!(GetParam::NUMBER, 0xc010_6446);
        assert_eq!(GemCreate::NUMBER, 0xc010_645b);
        assert_eq!(GemMmap::NUMBER, 0xc028_645e);
        assert_eq!(GemSetDomain::NUMBER, 0x400c_645f);
        assert_eq!(GemGetTiling::NUMBER, 0xc010_6462);
        assert_eq!(GemGetAperture::NUMBER, 0x8010_6463);
        assert_eq!(GemMmapOffset::NUMBER, 0xc020_6464);
        assert_eq!(Execbuffer::NUMBER, 0x4040_6469);
        assert_eq!(GemWait::NUMBER, 0xc010_646c);
        assert_eq!(ContextCreate::NUMBER, 0xc008_646d);
        assert_eq!(ContextDestroy::NUMBER, 0x4008_646e);
        assert_eq!(GemSetCaching::NUMBER, 0x4008_646f);
        assert_eq!(ResetStats::NUMBER, 0xc018_6472);
        assert_eq!(GemUserptr::NUMBER, 0xc018_6473);
        assert_eq!(ContextGetParam::NUMBER, 0xc018_6474);
        assert_eq!(ContextSetParam::NUMBER, 0xc018_6475);
        assert_eq!(Query::NUMBER, 0xc010_6479);
    }
}
