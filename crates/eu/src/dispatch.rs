//! One walker's launch, as the engines see it.

use std::ops::Range;
use std::sync::OnceLock;

use cruller_hw::cmd::{StateBaseAddress, VfeState, Walker};
use cruller_hw::errata;
use cruller_hw::i915::swizzle;
use cruller_hw::message::{Bti, barrier_id_mask};
use cruller_hw::state::{BorderColor, InterfaceDescriptor, SamplerState, SurfaceKind, SurfaceState, Swizzle};
use cruller_hw::{Gen, Layout, Model, Part};

use crate::cancel::Cancel;
use crate::clock::Timer;
use crate::fault::FaultKind;
use crate::math::MathSkew;
use crate::memory::AddressSpace;
use crate::memory::{LocalMemory, Span};
use crate::observe::Observer;
use crate::program::Program;
use crate::quirks::{Defect, Quirks};
use crate::thread::{REG_BYTES, Thread};

/// Everything that the threads of a launch share.
pub struct Dispatch<'a> {
    pub part: &'a Part,
    pub timer: &'a Timer,
    pub math_skew: MathSkew,
    pub quirks: Quirks,
    pub memory: &'a AddressSpace,
    pub cancel: &'a Cancel,
    pub program: &'a Program,
    pub bases: StateBaseAddress,
    pub vfe: VfeState,
    pub descriptor: InterfaceDescriptor,
    /// With indirect dimensions filled in.
    pub walker: Walker,
    pub payload: Payload,
    /// Whether to fault on what hardware leaves undefined.
    pub strict: bool,
    /// Whether, as under i915, addresses in no buffer read as zero and drop writes. Otherwise they are a fault.
    pub ignores_strays: bool,
    /// Whether anyone wants the cycle model's figures.
    pub timed: bool,
    pub surfaces: SurfaceTable,
    pub observer: Option<&'a Observer>,
}

/// The place of one host thread in a launch, where it runs one work-group at a time.
pub struct Seat {
    /// Distinct among the host threads of a launch, and below [`Dispatch::seats`].
    pub number: usize,
    pub local: Box<LocalMemory>,
}

impl Default for Seat {
    fn default() -> Seat {
        Seat { number: 0, local: LocalMemory::new() }
    }
}

/// What each thread finds from `r1` on.
pub struct Payload {
    /// One block of `registers` registers for each thread of a group.
    pub bytes: Vec<u8>,
    pub registers: usize,
    /// The registers of a block that came as per-thread data, counted from `r1`. The others are alike in all blocks.
    pub per_thread: Range<usize>,
}

impl Payload {
    pub fn of_thread(&self, thread: u32) -> &[u8] {
        let size = self.registers * REG_BYTES;
        &self.bytes[thread as usize * size..][..size]
    }
}

/// A surface state with its memory. A buffer's span ends where the buffer does; that of a null surface, or of
/// [all memory](SurfaceState::all_memory), is empty.
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    pub state: SurfaceState,
    pub span: Span,
    /// The bits of an offset whose parity flips its bit 6.
    pub swizzled_bits: u64,
    /// As for [`errata::leaks_border_alpha`].
    pub leaks_border_alpha: bool,
}

/// Nothing says how long a binding table is, so entries are resolved when first used.
#[derive(Default)]
pub struct SurfaceTable {
    /// Most kernels have no others, and making room for all would be a good part of a short launch.
    first: [SurfaceSlot; FIRST_SURFACES],
    rest: OnceLock<Box<[SurfaceSlot]>>,
}

type SurfaceSlot = OnceLock<Box<Surface>>;
const FIRST_SURFACES: usize = 16;

impl SurfaceTable {
    fn slot(&self, index: usize) -> Option<&SurfaceSlot> {
        let rest = || (FIRST_SURFACES..Bti::TABLE_ENTRIES as usize).map(|_| OnceLock::new()).collect();
        self.first.get(index).or_else(|| self.rest.get_or_init(rest).get(index - FIRST_SURFACES))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    pub state: SamplerState,
    pub border: [u32; 4],
}

/// Reads a state from the GPU's memory, and unpacks it.
pub fn read_state<T: Layout>(generation: Gen, memory: &AddressSpace, address: u64) -> Result<T, FaultKind> {
    const MOST_DWORDS: usize = 22;
    let dwords = &mut [0; MOST_DWORDS][..T::dwords(generation)];
    memory.read_dwords(address, dwords)?;
    T::unpack(generation, dwords).map_err(|error| FaultKind::BadState(error.to_string()))
}

impl Dispatch<'_> {
    pub fn model(&self) -> Model {
        self.part.model
    }

    pub fn generation(&self) -> Gen {
        self.model().generation()
    }

    /// Threads in a work-group.
    pub fn threads(&self) -> u32 {
        self.walker.threads_x * self.walker.threads_y * self.walker.threads_z
    }

    /// The channels that a thread of a group starts with.
    pub fn dispatch_mask(&self, thread: u32) -> u32 {
        let Walker { threads_x, threads_y, right_mask, bottom_mask, simd, .. } = self.walker;
        let right = if thread % threads_x == threads_x - 1 { right_mask } else { u32::MAX };
        let bottom = if thread / threads_x % threads_y == threads_y - 1 { bottom_mask } else { u32::MAX };
        u32::MAX >> (32 - simd.lanes()) & right & bottom
    }

    /// The ids that groups have in x, y and z.
    pub fn group_ranges(&self) -> [Range<u32>; 3] {
        let walker = &self.walker;
        [walker.start_x..walker.end_x, walker.start_y..walker.end_y, walker.start_z..walker.end_z]
    }

    pub fn groups(&self) -> u64 {
        self.group_ranges().iter().fold(1, |count, ids| count.saturating_mul(ids.len() as u64))
    }

    /// The id of the group that is launched `index`th: x runs fastest.
    pub fn group_id(&self, mut index: u64) -> [u32; 3] {
        self.group_ranges().map(|ids| {
            let id = ids.start + (index % ids.len() as u64) as u32;
            index /= ids.len() as u64;
            id
        })
    }

    pub fn local_bytes(&self) -> u32 {
        self.descriptor.local_memory.bytes()
    }

    /// How many hardware threads the launch may occupy.
    fn thread_slots(&self) -> u32 {
        self.vfe.max_threads.min(self.part.threads())
    }

    /// How many work-groups may run at once.
    pub fn seats(&self) -> usize {
        if self.program.uses_thread_id { (self.thread_slots() / self.threads()).max(1) as usize } else { usize::MAX }
    }

    /// The hardware id of a thread of the group in `seat`. Where hardware's ids are sparse, a strict launch takes
    /// the highest, so that scratch memory sized by the number of threads is caught.
    fn thread_id(&self, seat: usize, thread: u32) -> u32 {
        let sparse = self.strict && self.model().has_sparse_thread_ids();
        let first = if sparse { self.part.thread_ids() - self.thread_slots() } else { 0 };
        let first = if self.quirks.has(Defect::ThreadIds) { self.part.thread_ids() } else { first };
        first + (seat as u32 * self.threads() + thread) % self.thread_slots()
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.vfe.scratch_per_thread.bytes(self.generation())
    }

    /// Where the group's local memory lies, in units of 4 KiB. A strict launch is not the first to use it, so code
    /// for Haswell must pass this on.
    pub fn local_index(&self) -> u32 {
        if self.strict { self.local_bytes() / 4096 % 16 } else { 0 }
    }

    /// The barrier's bits of `r0.2`. Both ends of the field are set, so that too narrow a mask is caught.
    pub fn barrier_id(&self) -> u32 {
        0xc900_0000 & barrier_id_mask(self.generation())
    }

    /// A thread's `r0`. The group's id is in dwords 1, 6 and 7, and only dword 5 differs between its threads.
    /// Source: the uses of `r0` in Mesa's `elk_fs_nir.cpp` and `elk_fs_generator.cpp`.
    pub fn header(&self, seat: usize, thread: u32, [x, y, z]: [u32; 3]) -> [u32; 8] {
        let id = self.thread_id(seat, thread);
        let scratch = (self.vfe.scratch_base as u32).wrapping_add(id * self.scratch_bytes());
        let InterfaceDescriptor { samplers, binding_table, .. } = self.descriptor;
        [self.local_index() << 24, x, self.barrier_id(), samplers, binding_table, scratch | id, y, z]
    }

    /// `cr0.0` when a thread starts. It flushes denormals whatever the descriptor allows: Intel's compiler only ever
    /// sets those bits, even for `-cl-denorms-are-zero`.
    pub fn initial_control(&self) -> u32 {
        let InterfaceDescriptor { alternative_floats, rounding, .. } = self.descriptor;
        u32::from(alternative_floats) | u32::from(rounding) << 4
    }

    /// `sr0` when a thread starts: its place in the GPU, then the dispatch mask twice.
    pub fn initial_state(&self, seat: usize, thread: u32) -> [u32; 4] {
        let part = self.part;
        let id = self.thread_id(seat, thread) % part.threads();
        let (eu, slot) = (id / part.threads_per_eu, id % part.threads_per_eu);
        let mask = self.dispatch_mask(thread);
        [slot | (eu % part.eus_per_subslice) << 8 | (eu / part.eus_per_subslice) << 12, 0, mask, mask]
    }

    /// Loads what hardware loads when it starts a thread, and leaves the other registers as they are.
    pub fn start_thread(&self, state: &mut Thread, seat: usize, thread: u32, group: [u32; 3]) {
        let payload = self.payload.of_thread(thread);
        state.grf[..REG_BYTES].copy_from_slice(self.header(seat, thread, group).map(u32::to_le_bytes).as_flattened());
        state.grf[REG_BYTES..][..payload.len()].copy_from_slice(payload);
        state.control = u128::from(self.initial_control()).to_le_bytes();
        state.state.copy_from_slice(self.initial_state(seat, thread).map(u32::to_le_bytes).as_flattened());
        state.enabled = self.dispatch_mask(thread);
        (state.next, state.parked, state.at_barrier) = (0, 0, false);
        state.seat = seat;
    }

    /// An entry of the binding table.
    pub fn surface(&self, bti: Bti) -> Result<&Surface, FaultKind> {
        let slot = self.surfaces.slot(bti.0.into());
        let slot = slot.ok_or_else(|| FaultKind::Unsupported(format!("this message with surface index {}", bti.0)))?;
        if let Some(surface) = slot.get() {
            return Ok(surface);
        }
        let surface = self.resolve_surface(bti)?;
        Ok(slot.get_or_init(|| Box::new(surface)))
    }

    fn resolve_surface(&self, bti: Bti) -> Result<Surface, FaultKind> {
        let mut entry = [0];
        let table = self.bases.surface + u64::from(self.descriptor.binding_table);
        self.memory.read_dwords(table + 4 * u64::from(bti.0), &mut entry)?;
        let alignment = 4 * SurfaceState::dwords(self.generation()) as u32;
        let address = self.bases.surface + u64::from(entry[0] & !(alignment - 1));
        let mut state: SurfaceState = read_state(self.generation(), self.memory, address)?;
        let memory = self.memory.span_from(state.address);
        let span = match state.kind {
            SurfaceKind::Null => Span::EMPTY,
            _ if state.is_all_memory() => Span::EMPTY,
            _ if self.strict && memory.is_empty() => return Err(FaultKind::BadAddress(state.address)),
            SurfaceKind::Buffer | SurfaceKind::StructuredBuffer => {
                memory.slice(0, state.buffer_elements() * u64::from(state.pitch))
            }
            _ => memory,
        };
        let swizzled_bits = match self.quirks {
            Quirks { defect: Some(Defect::ImageLayout), .. } => swizzle::bits(swizzle::BIT_9),
            Quirks { swizzles_tiles: true, .. } => swizzle::bits(swizzle::of(state.tiling)),
            _ => 0,
        };
        let mut leaks_border_alpha = errata::leaks_border_alpha(self.part, state.format);
        if self.quirks.has(Defect::Border) {
            (leaks_border_alpha, state.swizzle) = (true, Swizzle::IDENTITY);
        }
        Ok(Surface { state, span, swizzled_bits, leaks_border_alpha })
    }

    /// Entry `index` of the sampler table at `table`, which is the descriptor's unless a header names another.
    pub fn sampler(&self, table: u32, index: u8) -> Result<Sampler, FaultKind> {
        let address = self.bases.dynamic + u64::from(table) + 16 * u64::from(index);
        let state: SamplerState = read_state(self.generation(), self.memory, address)?;
        // Drivers leave the pointer unset when no address mode needs the colour.
        let color = read_state(self.generation(), self.memory, self.bases.dynamic + u64::from(state.border_color));
        let BorderColor { red, green, blue, alpha } = color.unwrap_or_default();
        Ok(Sampler { state, border: [red, green, blue, alpha] })
    }
}
