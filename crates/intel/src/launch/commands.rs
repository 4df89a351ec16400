//! The commands of a batch, with the waits that the hardware needs between them.
//!
//! A batch assumes nothing of the one before it, so a context that was reset needs no repair. The sequence is that of
//! Mesa's `crocus_state.c`, which quotes the manuals for each wait, with what `cruller_hw::errata` adds. Within a
//! batch, state is sent only when it changes, and a launch waits only for those whose objects it shares.

use cruller_hw::Layout;
use cruller_hw::abi::Binding;
use cruller_hw::cache::{self, L3Use};
use cruller_hw::cmd::{
    ColorCalcStatePointers, CurbeLoad, InterfaceDescriptorLoad, LoadRegisterImm, MediaStateFlush, PipeControl,
    PipeFlags, Pipeline, PipelineSelect, PostSync, StateBaseAddress, VfeState, Walker, WalkerSimd,
};
use cruller_hw::errata::{self, Erratum};
use cruller_hw::mmio::{GPGPU_BARRIERS, Preemption, Register};
use cruller_hw::state::InterfaceDescriptor;

use super::grid::Piece;
use super::hazards::Hazards;
use super::heap::{END, Heap, START, Slot};
use super::job::Job;
use super::payload;
use crate::transport::Usage;

/// Waits for all work and writes its data back. A stall may not come alone, and the flush is its companion.
const DRAIN: PipeFlags = PipeFlags::STALL.union(PipeFlags::FLUSH_DATA);

/// The same for work of the 3D pipeline too.
const DRAIN_ALL: PipeFlags = DRAIN.union(PipeFlags::FLUSH_RENDER_TARGET).union(PipeFlags::FLUSH_DEPTH);

/// Never sent with a flush, but after one: it takes effect at once, not when a flush beside it has finished.
const INVALIDATE_DATA: PipeFlags = PipeFlags::INVALIDATE_CONSTANT.union(PipeFlags::INVALIDATE_TEXTURE);

/// The same for states and code too.
const INVALIDATE: PipeFlags =
    INVALIDATE_DATA.union(PipeFlags::INVALIDATE_STATE).union(PipeFlags::INVALIDATE_INSTRUCTION);

/// The offsets from the base of what one walker loads.
pub(super) struct PieceStates {
    pub curbe: CurbeLoad,
    pub descriptor: u32,
}

pub(super) struct CommandWriter<'a> {
    pub heap: Heap<'a>,
    pub hazards: Hazards,
    /// What the batch has set so far.
    l3: Option<L3Use>,
    preemption: Option<Preemption>,
}

fn l3_use(job: &Job<'_>) -> L3Use {
    if job.launch.local_size == 0 { L3Use::Compute } else { L3Use::ComputeWithLocalMemory }
}

impl<'a> CommandWriter<'a> {
    pub fn new(heap: Heap<'a>) -> Self {
        CommandWriter { heap, hazards: Hazards::default(), l3: None, preemption: None }
    }

    /// What all the launches share.
    pub fn begin(&mut self, jobs: &[Job<'_>]) {
        self.select_pipeline();
        self.divide_l3(l3_use(&jobs[0]));
        self.set_bases();
        self.allow_preemption(&jobs[0]);
        self.time_start_of(0);
        self.set_up_dispatcher(jobs);
    }

    /// Without `states`, the launch uses those of the one before.
    pub fn launch(&mut self, job: &Job<'_>, states: Option<&[PieceStates]>) {
        let divides_l3 = self.l3 != Some(l3_use(job));
        if divides_l3 || self.preemption != self.preemption_for(job) {
            self.settle();
            self.hazards.drain();
        } else if self.hazards.must_wait() {
            // No state or code has changed since the batch began.
            self.wait(DRAIN);
            self.wait(INVALIDATE_DATA | PipeFlags::STALL | self.stall_companion());
            self.hazards.drain();
        }
        if divides_l3 {
            self.divide_l3(l3_use(job));
        }
        self.allow_preemption(job);
        for (index, piece) in job.pieces.iter().enumerate() {
            if let Some(states) = states {
                self.load(&states[index]);
            }
            self.walk(piece, job.kernel.abi().simd_width);
        }
        self.hazards.start_launch();
    }

    pub fn time_start_of(&mut self, launch: usize) {
        self.drain_and_time(START + launch);
    }

    pub fn end(&mut self) {
        self.drain_and_time(END);
        if self.heap.generation.leaks_l3_division() {
            // The division outlives the context here, and would make the desktop flicker (Beignet, commit a3abcd37).
            self.invalidate();
            self.divide_l3(L3Use::Graphics);
        }
        self.heap.end_commands();
    }

    fn has(&self, erratum: &Erratum) -> bool {
        erratum.affects(&self.heap.gpu.part)
    }

    fn wait(&mut self, flags: PipeFlags) {
        self.heap.emit(&PipeControl { flags, ..PipeControl::default() });
    }

    /// Invalidating the state cache needs a stall. So every `PIPE_CONTROL` here has one, which also satisfies
    /// Ivy Bridge, where every fourth must.
    fn invalidate(&mut self) {
        if self.has(&errata::SCOREBOARD_BEFORE_INVALIDATE) {
            self.wait(PipeFlags::STALL | PipeFlags::STALL_AT_SCOREBOARD);
        }
        self.wait(INVALIDATE | PipeFlags::STALL | self.stall_companion());
    }

    fn stall_companion(&self) -> PipeFlags {
        if self.heap.generation.needs_stall_companion() { PipeFlags::STALL_AT_SCOREBOARD } else { PipeFlags::empty() }
    }

    /// Drains the pipeline, and then stores the clock as this timestamp, if the GPU has a clock.
    fn drain_and_time(&mut self, index: usize) {
        // On Gen9 a post-sync write must follow a separate stall (Mesa's `iris_state.c`), and the dispatcher's set-up
        // a full flush (`preamble_gen9.cpp` in Intel's compute runtime).
        self.wait(DRAIN_ALL);
        let Some(timestamps) = self.heap.resources.timestamps else { return };
        let slot = self.heap.list(timestamps, Usage::Write);
        let address = self.heap.address(slot) + 8 * index as u64;
        let offset =
            self.heap.emit(&PipeControl { flags: PipeFlags::STALL, post_sync: PostSync::Timestamp, address, value: 0 });
        self.heap.relocate(offset + 4 * PipeControl::address_dword(self.heap.generation), slot);
    }

    fn settle(&mut self) {
        self.wait(DRAIN_ALL);
        self.invalidate();
    }

    fn select_pipeline(&mut self) {
        if self.heap.generation.clears_color_calc_before_select() {
            self.heap.emit(&ColorCalcStatePointers::default());
        }
        self.settle();
        self.heap.emit(&PipelineSelect { pipeline: Pipeline::Gpgpu, media_sampler_clock_gating: true, mask: 0x13 });
        if self.has(&errata::DISPATCHER_AFTER_SELECT) {
            self.heap.emit(&self.idle_dispatcher());
        }
        if self.has(&errata::BARRIER_MODE) {
            self.heap.emit(&LoadRegisterImm { register: Register::BARRIER_MODE, value: GPGPU_BARRIERS });
        }
    }

    /// A pre-empted walker starts no more groups until the running ones are done. That would be never, if those
    /// waited for later groups, as they may where all fit the GPU at once. Samplers have an erratum.
    fn preemption_for(&self, job: &Job<'_>) -> Option<Preemption> {
        let is_image = |binding: &Binding| matches!(binding, Binding::SampledImage(..) | Binding::TypedImage(..));
        let must_go_on = job.fits_at_once()
            || (self.has(&errata::SAMPLER_PREEMPTION) && job.kernel.abi().bindings.iter().any(is_image));
        let level = if must_go_on { Preemption::BetweenCommands } else { Preemption::BetweenGroups };
        self.heap.generation.has_preemption().then_some(level)
    }

    fn allow_preemption(&mut self, job: &Job<'_>) {
        if let Some(level) = self.preemption_for(job).filter(|&level| self.preemption != Some(level)) {
            self.preemption = Some(level);
            self.heap.emit(&LoadRegisterImm { register: Register::PREEMPTION, value: level.value() });
        }
    }

    /// The caches must have been drained and invalidated. The last wait is for the invalidation.
    fn divide_l3(&mut self, purpose: L3Use) {
        self.l3 = Some(purpose);
        self.wait(DRAIN);
        for write in cache::l3_writes(&self.heap.gpu.part, purpose, self.heap.gpu.capabilities.l3_atomics) {
            self.heap.emit(&write);
        }
    }

    /// The general and instruction bases stay 0, so that scratch, stateless accesses and kernels have plain addresses.
    fn set_bases(&mut self) {
        self.wait(DRAIN_ALL);
        let (heap, mocs, limit) = (
            self.heap.address(Slot::HEAP) + self.heap.base() as u64,
            cache::mocs(self.heap.generation),
            StateBaseAddress::NO_LIMIT,
        );
        let offset = self.heap.emit(&StateBaseAddress {
            surface: heap,
            dynamic: heap,
            set_general: true,
            set_surface: true,
            set_dynamic: true,
            set_indirect: true,
            set_instruction: true,
            set_bindless_surface: true,
            general_mocs: mocs,
            stateless_mocs: mocs,
            surface_mocs: mocs,
            dynamic_mocs: mocs,
            indirect_mocs: mocs,
            instruction_mocs: mocs,
            general_limit: limit,
            dynamic_limit: limit,
            indirect_limit: limit,
            instruction_limit: limit,
            set_general_limit: true,
            set_dynamic_limit: true,
            set_indirect_limit: true,
            set_instruction_limit: true,
            ..StateBaseAddress::default()
        });
        let [_, surface, dynamic, ..] = StateBaseAddress::base_dwords(self.heap.generation);
        for dword in [surface, dynamic] {
            self.heap.relocate(offset + 4 * dword, Slot::HEAP);
        }
        // The state and instruction caches are keyed by offsets from the old bases.
        self.invalidate();
    }

    /// The dispatcher's state for kernels with no scratch and no payload.
    fn idle_dispatcher(&self) -> VfeState {
        let urb_entries = payload::urb_entries(self.heap.generation);
        VfeState {
            gpgpu_mode: true,
            bypass_gateway: true,
            reset_gateway_timer: true,
            urb_entries,
            urb_entry_registers: urb_entries,
            max_threads: self.heap.gpu.part.threads(),
            ..VfeState::default()
        }
    }

    /// With room for the largest of the launches. The pipeline must have been drained.
    fn set_up_dispatcher(&mut self, jobs: &[Job<'_>]) {
        let generation = self.heap.generation;
        let registers = |job: &Job<'_>| {
            job.pieces.iter().map(|piece| payload::registers(generation, job.kernel.abi(), piece.threads)).max()
        };
        let size = jobs.iter().filter_map(|job| job.scratch).max_by_key(|size| size.bytes(generation));
        // Threads have their own shares of it, so it makes no launch wait for another.
        let scratch =
            self.heap.resources.scratch.zip(size).map(|(object, size)| (self.heap.list(object, Usage::Write), size));
        let offset = self.heap.emit(&VfeState {
            scratch_per_thread: scratch.map(|(_, size)| size).unwrap_or_default(),
            scratch_base: scratch.map_or(0, |(slot, _)| self.heap.address(slot)),
            curbe_registers: jobs.iter().filter_map(registers).max().unwrap_or(0),
            ..self.idle_dispatcher()
        });
        if let Some((slot, _)) = scratch {
            self.heap.relocate(offset + 4 * VfeState::scratch_dword(self.heap.generation), slot);
        }
    }

    fn load(&mut self, states: &PieceStates) {
        if states.curbe.bytes != 0 {
            self.heap.emit(&states.curbe);
            if self.has(&errata::STALL_AFTER_CURBE) {
                self.wait(DRAIN);
            }
        }
        let bytes = InterfaceDescriptor::bytes(self.heap.generation) as u32;
        self.heap.emit(&InterfaceDescriptorLoad { bytes, offset: states.descriptor });
    }

    fn walk(&mut self, piece: &Piece, simd_width: u32) {
        let last_lanes = piece.items() - (piece.threads - 1) * simd_width;
        let [start_x, start_y, start_z] = piece.start;
        let [end_x, end_y, end_z] = std::array::from_fn(|axis| piece.start[axis] + piece.groups[axis]);
        self.heap.emit(&Walker {
            simd: WalkerSimd::from_lanes(simd_width).expect("kernels are SIMD8, 16 or 32"),
            threads_x: piece.threads,
            threads_y: 1,
            threads_z: 1,
            start_x,
            start_y,
            start_z,
            end_x,
            end_y,
            end_z,
            right_mask: u32::MAX >> (32 - last_lanes),
            bottom_mask: u32::MAX,
            ..Walker::default()
        });
        self.heap.emit(&MediaStateFlush::default());
        if self.has(&errata::SECOND_STATE_FLUSH) {
            self.heap.emit(&MediaStateFlush::default());
        }
    }
}
