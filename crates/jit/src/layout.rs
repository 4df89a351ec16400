//! The memory that generated code works in: a context for the host thread, and a frame for each hardware thread.

use std::mem::offset_of;

use cruller_eu::memory::Span;
use cruller_eu::thread::{REG_FILE_BYTES, Thread};
use serde::{Deserialize, Serialize};

use crate::ssa::{Access, Address, AtomicOp, Lanes, MOST_LANES, Runs, Surface, Window};

/// Offsets into local memory wrap at 64 KiB.
pub const LOCAL_OFFSET_BITS: u32 = 0xffff;

/// Channels in the widest thread.
pub const CHANNELS: usize = 32;

/// Bytes past a copy of the registers that a vector access may touch.
pub const OVERHANG: usize = 2 * size_of::<Lanes>();

/// The start of a context. The [`Bounds`] and the copies for windows follow it.
#[repr(C, align(64))]
pub struct Context {
    /// The operands of an access by lanes. The data is also its result.
    pub offsets: Lanes,
    pub high: Lanes,
    pub data: Lanes,
    /// In place of the data, for an atomic operation on qwords.
    pub qwords: [Lanes; 2],
    /// What each lane of a compare-and-exchange expects. Qwords fill both vectors.
    pub expected: [Lanes; 2],
    /// `r0`, but for the dword that differs between threads.
    pub header: [u32; 8],
    /// The enabled lanes of the access, a bit each.
    pub mask: u32,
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
    /// Registers for the interpreter. It holds only what that is about to use.
    pub thread: Thread,
    /// The cross-thread payload, where it lies in the register file.
    pub payload: [u8; REG_FILE_BYTES + OVERHANG],
}

/// The start of a frame. The thread's own payload and its spill slots follow it.
#[repr(C, align(64))]
pub struct Frame {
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

pub const OFFSETS: Address = Address::context(offset_of!(Context, offsets));
pub const HIGH: Address = Address::context(offset_of!(Context, high));
pub const DATA: Address = Address::context(offset_of!(Context, data));
pub const QWORDS: Address = Address::context(offset_of!(Context, qwords));
pub const EXPECTED: Address = Address::context(offset_of!(Context, expected));
pub const MASK: Address = Address::context(offset_of!(Context, mask));
pub const HEADER: Address = Address::context(offset_of!(Context, header));
pub const GROUP_X: Address = HEADER.plus(4);
pub const THREAD: Address = Address::context(offset_of!(Context, thread));

/// Where an access by lanes has its data in the context.
pub fn data_of(access: Access) -> Address {
    if access.element == 8 { QWORDS } else { DATA }
}

/// A surface as generated code checks it. Each pair is for reading, then for writing.
#[repr(C, align(64))]
pub struct Bounds {
    /// In every lane, the number of offsets from which a dword lies inside.
    pub room: [Lanes; 2],
    /// The low and then the high half of the GPU address that stateless offsets count from.
    pub address: [u32; 2],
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
            address: [address as u32, (address >> 32) as u32],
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

/// A cache line, which holds any vector.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line(pub Lanes);

/// Where the [`Runs`] of one access were last found.
#[repr(C)]
pub struct Located {
    /// The surface's start, or `copy`.
    pub base: *const u8,
    pub copy: [[[u8; 4]; 4]; MOST_LANES],
    /// Those from `base`.
    pub offsets: Line,
}

/// What an access reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    /// An entry of the binding table.
    Table(u8),
    Local,
    /// That of all threads.
    Scratch,
    /// The frame's copy of the registers.
    Registers,
    /// [`Context::payload`].
    Payload,
    /// The float that each byte of an sRGB texel stands for.
    Srgb,
    /// The buffer that one instruction last reached by a GPU address.
    Stateless,
}

/// Something that generated code leaves to Rust.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Site {
    /// Fills the copy at this address.
    Window(Window, Address),
    Lanes {
        access: Access,
        action: Action,
        stateless: bool,
    },
    /// Fills the copy of the runs.
    Runs(Runs),
    Interpret(u32),
    Trap(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Read,
    Write,
    Update(AtomicOp),
}

/// What one compiled kernel keeps where.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    pub context_bytes: usize,
    pub frame_bytes: usize,
    /// Those that have [`Bounds`].
    pub surfaces: Vec<(Space, Surface)>,
    registers: Option<Surface>,
    /// The geometry of each of the variant's images, and the border colour of each of its samplers.
    pub geometries: Vec<Address>,
    pub borders: Vec<Address>,
    pub sites: Vec<Site>,
}

impl Layout {
    /// With so much of the frame already taken.
    pub fn new(frame_bytes: usize) -> Layout {
        let (surfaces, registers, geometries, borders, sites) = Default::default();
        let (context_bytes, frame_bytes) = (size_of::<Context>(), frame_bytes.next_multiple_of(align_of::<Frame>()));
        Layout { context_bytes, frame_bytes, surfaces, registers, geometries, borders, sites }
    }

    pub fn reserve_context(&mut self, bytes: usize) -> Address {
        let address = Address::context(self.context_bytes);
        self.context_bytes += bytes.next_multiple_of(align_of::<Bounds>());
        address
    }

    pub fn surface(&mut self, space: Space) -> Surface {
        match space {
            Space::Registers => {
                return *self.registers.get_or_insert_with(|| {
                    self.frame_bytes += REG_FILE_BYTES + OVERHANG;
                    Surface(Address::frame(self.frame_bytes - REG_FILE_BYTES - OVERHANG))
                });
            }
            Space::Stateless => {}
            _ => {
                let named = self.surfaces.iter().take_while(|(known, _)| *known != Space::Stateless);
                if let Some(&(_, surface)) = { named }.find(|(known, _)| *known == space) {
                    return surface;
                }
            }
        }
        let surface = Surface(self.reserve_context(size_of::<Bounds>()));
        // There is a stateless one for each instruction, so they stay behind those that are searched for.
        let place = if space == Space::Stateless { self.surfaces.len() } else { 0 };
        self.surfaces.insert(place, (space, surface));
        surface
    }
}
