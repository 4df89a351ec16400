//! The memory that generated code works in: a context for the host thread, and a frame for each hardware thread.

use std::mem::offset_of;

use cruller_hw::message::Bti;

use super::images::Geometry;
use super::ssa::{Access, Address, AtomicOp, LANES, Lanes, Runs, Surface, Window};
use super::variant::Variant;
use cruller_eu::memory::Span;
use cruller_eu::thread::{GRF_BYTES, Thread};

/// Offsets into local memory wrap at 64 KiB.
pub(super) const LOCAL_OFFSET_BITS: u32 = 0xffff;

/// Slices of eight channels in the widest thread.
pub(super) const SLICES: usize = 4;

/// The start of a context. The [`Bounds`] and the copies for windows follow it.
#[repr(C, align(64))]
pub(super) struct Context {
    /// The operands of a slow path. The data is also its result.
    pub offsets: Lanes,
    pub mask: Lanes,
    pub data: Lanes,
    pub high: Lanes,
    /// What each lane of a compare-and-exchange expects.
    pub expected: Lanes,
    /// `r0`, but for the dword that differs between threads.
    pub header: Lanes,
    pub first_frame: *mut Frame,
    pub helper: *const (),
    /// What the helper works with.
    pub environment: *mut (),
    pub cancelled: *const u32,
    pub stack: u64,
    pub host_mode: u32,
    pub threads: u32,
    /// The threads of this group that have not ended.
    pub running: u32,
    pub groups_left: u32,
    /// The threads at the current barrier, and the barriers so far, if the kernel has to count them.
    pub arrived: u32,
    pub barriers: u32,
    /// The turns that loops which may be waiting have left before one yields.
    pub patience: u32,
    pub general_base: [u32; 2],
    pub scratch_base: u32,
    /// The entry point, from the instruction base.
    pub kernel: u32,
    /// Registers for the interpreter and for indirect reads. It holds only what they are about to use.
    pub thread: Thread,
    /// The cross-thread payload, where it lies in the register file.
    pub payload: [u8; GRF_BYTES],
}

/// The start of a frame. The thread's own payload and its spill slots follow it.
#[repr(C, align(32))]
pub(super) struct Frame {
    pub dispatch_mask: [Lanes; SLICES],
    pub next: *mut Frame,
    /// Where the thread goes on, as an offset into the code.
    pub resume: u32,
    /// The number of the barrier that the thread waits at.
    pub awaited: u32,
    /// `r0.5`.
    pub header: u32,
    /// `sr0`.
    pub state: [u32; 4],
}

pub(super) const SLOW_OFFSETS: Address = Address::context(offset_of!(Context, offsets));
pub(super) const SLOW_MASK: Address = Address::context(offset_of!(Context, mask));
pub(super) const SLOW_DATA: Address = Address::context(offset_of!(Context, data));
pub(super) const SLOW_HIGH: Address = Address::context(offset_of!(Context, high));
pub(super) const EXPECTED: Address = Address::context(offset_of!(Context, expected));
pub(super) const HEADER: Address = Address::context(offset_of!(Context, header));
pub(super) const GROUP_X: Address = HEADER.plus(4);
pub(super) const THREAD: Address = Address::context(offset_of!(Context, thread));

/// A surface as generated code checks it. Each pair is for reading, then for writing.
#[repr(C, align(32))]
pub(super) struct Bounds {
    /// In every lane, the number of offsets from which a dword lies inside.
    pub room: [Lanes; 2],
    /// In every lane, the low and then the high half of the GPU address that stateless offsets count from.
    pub address: [Lanes; 2],
    pub host: *const u8,
    pub len: [u64; 2],
    pub span: Span,
    /// The bits of an offset that count. Generated code takes an offset with others for one that is outside.
    pub significant: u32,
}

impl Bounds {
    pub fn new(span: Span, address: u64) -> Bounds {
        /// A gather reads offset 0 for its disabled lanes, even if the surface is empty.
        static NOTHING: u32 = 0;
        let len = [span.len(), span.writable_len()].map(|len| if len < 4 { 0 } else { len.min(u32::MAX.into()) });
        Bounds {
            room: len.map(|len| [len.saturating_sub(3) as u32; _]),
            address: [[address as u32; _], [(address >> 32) as u32; _]],
            host: if len[0] == 0 { (&raw const NOTHING).cast() } else { span.host() },
            len,
            span,
            significant: u32::MAX,
        }
    }

    pub fn room(surface: Surface, write: bool) -> Address {
        surface.0.plus(offset_of!(Bounds, room) + usize::from(write) * size_of::<Lanes>())
    }
}

/// Where the [`Runs`] of one access were last found.
#[repr(C)]
pub(super) struct Located {
    /// The surface's start, or `copy`.
    pub base: *const u8,
    pub copy: [[[u8; 4]; 4]; LANES],
}

/// What a [`Bounds`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    Table(Bti),
    Local,
    /// That of all threads.
    Scratch,
    /// [`Context::thread`].
    Registers,
    /// [`Context::payload`].
    Payload,
    /// The buffer that one instruction last reached by a GPU address.
    Stateless,
}

/// Something that generated code leaves to Rust.
#[derive(Clone, Copy, Debug)]
pub(super) enum Site {
    /// Fills the copy at this address.
    Window(Window, Address),
    Gather {
        access: Access,
        stateless: bool,
    },
    Scatter {
        access: Access,
        stateless: bool,
    },
    Atomic {
        access: Access,
        stateless: bool,
        op: AtomicOp,
    },
    /// Fills the copy of the runs.
    Runs(Runs),
    Interpret(u32),
    Trap(u32),
}

/// What one compiled kernel keeps where.
pub(super) struct Layout {
    pub context_bytes: usize,
    pub frame_bytes: usize,
    pub surfaces: Vec<(Memory, Surface)>,
    /// The [`Geometry`] of each of the variant's images, and the border colour of each of its samplers.
    pub geometries: Vec<Address>,
    pub borders: Vec<Address>,
    pub sites: Vec<Site>,
}

impl Layout {
    pub fn new(variant: &Variant) -> Layout {
        let (surfaces, geometries, borders, sites) = Default::default();
        let frame_bytes = variant.base_address(variant.bases.len()).offset as usize;
        let mut layout =
            Layout { context_bytes: size_of::<Context>(), frame_bytes, surfaces, geometries, borders, sites };
        layout.geometries =
            variant.forms.images.iter().map(|_| layout.reserve_context(size_of::<Geometry>())).collect();
        layout.borders = variant.forms.samplers.iter().map(|_| layout.reserve_context(size_of::<[u32; 4]>())).collect();
        layout
    }

    pub fn reserve_context(&mut self, bytes: usize) -> Address {
        let address = Address::context(self.context_bytes);
        self.context_bytes += bytes.next_multiple_of(align_of::<Bounds>());
        address
    }

    pub fn surface(&mut self, memory: Memory) -> Surface {
        if memory != Memory::Stateless
            && let Some(&(_, surface)) = self.surfaces.iter().find(|(known, _)| *known == memory)
        {
            return surface;
        }
        let surface = Surface(self.reserve_context(size_of::<Bounds>()));
        self.surfaces.push((memory, surface));
        surface
    }
}
