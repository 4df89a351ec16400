//! A compiled kernel, as the code generator describes it and the driver launches it.
//!
//! # A thread's registers at entry
//!
//! | registers | contents |
//! |---|---|
//! | `r0` | the hardware's header |
//! | the next [`Block::registers`] | [`Kernel::cross_thread`] |
//! | the next [`Kernel::per_thread_registers`] | the local ids |
//!
//! This is the order in which constant data (the CURBE) arrives. Ivy Bridge and Bay Trail have no cross-thread block,
//! so there the driver repeats it in front of each thread's local ids, and the registers look the same.
//!
//! Lane `l` of a group's thread `t` is the work-item with the linear local id `t * simd_width + l`.

mod payload;

use serde::{Deserialize, Serialize};

pub use payload::{Block, Buffer, Field, ImageProperty, Source};

/// The bits of `r0.5` that number a thread among all that can run at once. They are below
/// [`Part::thread_ids`](crate::Part::thread_ids). Beignet's `emitStackPointer` finds its stack by them too.
pub const THREAD_ID_MASK: u32 = 0x3ff;

/// Whether a share of [`Binding::Private`] for every thread id would be too much, at this many bytes a work-item. The
/// driver then says where each share lies, by [`Source::PrivateStride`], and may cut a launch into parts.
pub const fn has_large_private(private_size: u32) -> bool {
    private_size > 16 << 10
}

/// Whether a kernel adds [`Source::GroupOffset`] to its groups' ids, so that a range may take several dispatches.
pub const fn takes_group_offset(uniform_work_groups: bool, private_size: u32) -> bool {
    !uniform_work_groups || has_large_private(private_size)
}

/// Entries that a binding table may have. The indices above them name special memory.
pub const MAX_BINDINGS: usize = 240;

/// The most of [`Kernel::cross_thread`]. It leaves room for the local ids and some registers to compute in.
pub const MAX_CROSS_THREAD_BYTES: u32 = 104 * crate::isa::GRF_BYTES;

/// The most of [`Kernel::scratch_bytes`]: what the model has, and the offset in a scratch message reaches.
pub fn max_spill_bytes(model: crate::Model) -> u32 {
    model.max_scratch_bytes().min(4096 * crate::isa::GRF_BYTES)
}

/// Samplers that a message descriptor can name.
pub const MAX_SAMPLERS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    /// The instructions, entered at the first. The driver leaves 128 mapped bytes after them for the prefetcher.
    pub code: Vec<u8>,
    /// Work-items in a thread: 8, 16 or 32.
    pub simd_width: u32,
    /// What every thread finds from `r1` on. It may be empty.
    pub cross_thread: Block,
    /// The dimensions whose local ids follow the cross-thread block. Each takes whole registers, with a `u16` a lane.
    pub local_ids: [bool; 3],
    /// What did not fit in registers. The driver puts it in a buffer, bound as [`Binding::Overflow`].
    pub overflow: Block,
    /// The binding table.
    pub bindings: Vec<Binding>,
    /// The sampler state table.
    pub samplers: Vec<Sampler>,
    /// Scratch memory that each thread needs for spilled registers, before any rounding up.
    pub scratch_bytes: u32,
    /// Bytes that each thread takes of [`Binding::Private`], from its thread id ([`THREAD_ID_MASK`]) times this.
    /// Dword `d` of lane `l`'s private memory is dword `d * simd_width + l` of that piece. Arrays of smaller elements
    /// are interleaved by element. The piece ends with any spilled registers that scratch memory has no room for.
    pub private_bytes: u32,
    pub uses_barrier: bool,
    /// Whether it reaches global memory by flat addresses, so that any buffer it was given may be read or written.
    pub uses_flat_addresses: bool,
    /// In order of offset. An entry holds until the next.
    pub lines: Vec<Line>,
}

impl Kernel {
    /// Registers of local ids.
    pub fn per_thread_registers(&self) -> u32 {
        self.local_ids.iter().filter(|&&used| used).count() as u32 * self.local_id_registers()
    }

    /// Registers of one dimension's local ids.
    pub fn local_id_registers(&self) -> u32 {
        (2 * self.simd_width).div_ceil(crate::isa::GRF_BYTES)
    }

    /// The source line of the instruction at this byte offset, if it has one.
    pub fn line_at(&self, offset: u32) -> Option<Line> {
        let after = self.lines.partition_point(|line| line.offset <= offset);
        self.lines[..after].last().copied().filter(|line| line.line != 0)
    }
}

/// What an entry of the binding table describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    /// A raw buffer surface.
    Buffer(Buffer),
    /// A raw buffer surface of [`Kernel::private_bytes`] for each thread id.
    Private,
    /// A raw buffer surface that holds [`Kernel::overflow`].
    Overflow,
    /// This image argument, for the sampler.
    SampledImage(u16, View),
    /// This image argument, for typed writes.
    TypedImage(u16, View),
    /// [`SurfaceState::all_memory`](crate::state::SurfaceState::all_memory), for flat addresses of 32 bits.
    AllMemory,
}

/// Which format an image's surface has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum View {
    /// The image's own.
    Colours,
    /// The unsigned one of the same size that has the fewest channels.
    Bits,
}

/// What an entry of the sampler state table describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sampler {
    /// These `CLK_` bits.
    Literal(u16),
    /// This sampler argument.
    Arg(u16),
}

/// The source of the instructions from a byte offset on. Line 0 means nowhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub offset: u32,
    /// An index into the program's list of file names.
    pub file: u16,
    pub line: u32,
    pub column: u16,
}
