//! The commands of a batch, with the waits that the hardware needs between them.
//!
//! A batch assumes nothing of the one before it, so a context that was reset needs no repair. The sequence is that of
//! Mesa's `crocus_state.c`, which quotes the manuals for each wait, with what `cruller_hw::errata` adds.

use cruller_hw::Layout;
use cruller_hw::abi::Binding;
use cruller_hw::cache::{self, L3Use};
use cruller_hw::cmd::{
    self, ColorCalcStatePointers, CurbeLoad, Emit, InterfaceDescriptorLoad, LoadRegisterImm, MediaStateFlush,
    PipeControl, PipeFlags, Pipeline, PipelineSelect, PostSync, StateBaseAddress, VfeState, Walker, WalkerSimd,
};
use cruller_hw::errata::{self, Erratum};
use cruller_hw::isa::GRF_BYTES;
use cruller_hw::mmio::{GPGPU_BARRIERS, Preemption, Register};
use cruller_hw::state::{InterfaceDescriptor, LocalMemorySize};
use cruller_runtime::device::Failure;

use super::builder::{Builder, Slot};
use super::grid::Piece;
use super::payload;
use super::tables::Tables;

/// Waits for all work and writes its data back. A stall may not come alone, and the flush is its companion.
const DRAIN: PipeFlags = PipeFlags::STALL.with(PipeFlags::FLUSH_DATA);

/// The same for work of the 3D pipeline too.
const DRAIN_ALL: PipeFlags = DRAIN.with(PipeFlags::FLUSH_RENDER_TARGET).with(PipeFlags::FLUSH_DEPTH);

/// Never sent with a flush, but after one: it takes effect at once, not when a flush beside it has finished.
const INVALIDATE: PipeFlags = PipeFlags::INVALIDATE_STATE
    .with(PipeFlags::INVALIDATE_CONSTANT)
    .with(PipeFlags::INVALIDATE_TEXTURE)
    .with(PipeFlags::INVALIDATE_INSTRUCTION);

impl Builder<'_> {
    pub fn commands(&mut self, pieces: &[Piece], tables: Tables) -> Result<(), Failure> {
        let local_memory = LocalMemorySize::at_least(self.generation, self.launch.local_size)
            .ok_or_else(|| Failure::OutOfResources("the kernel needs more than 64 KiB of local memory".to_owned()))?;
        let l3 = if local_memory.bytes() == 0 { L3Use::Compute } else { L3Use::ComputeWithLocalMemory };
        let before = self.l3.replace(l3);
        if before != Some(l3) {
            if before.is_none() {
                self.select_pipeline()
            } else {
                self.settle()
            }
            self.divide_l3(l3);
        }
        // Its drain and invalidation also let this launch see what the one before wrote.
        self.set_bases();
        self.allow_preemption();
        if before.is_none() {
            self.drain_and_time(0)
        } else {
            self.wait(DRAIN_ALL)
        }
        self.set_up_dispatcher(pieces);
        for piece in pieces {
            self.walk(piece, tables, local_memory);
        }
        Ok(())
    }

    pub fn end_commands(&mut self) {
        self.drain_and_time(1);
        if self.generation.leaks_l3_division() {
            // The division outlives the context here, and would make the desktop flicker (Beignet, commit a3abcd37).
            self.invalidate();
            self.divide_l3(L3Use::Graphics);
        }
        let commands = &mut self.staging.commands;
        commands.push(cmd::BATCH_BUFFER_END);
        commands.resize(commands.len().next_multiple_of(2), cmd::NOOP);
    }

    /// Appends a command, and gives its offset in the heap.
    fn emit(&mut self, command: &impl Emit) -> usize {
        let offset = 4 * self.staging.commands.len();
        command.emit(self.generation, &mut self.staging.commands);
        offset
    }

    fn has(&self, erratum: &Erratum) -> bool {
        erratum.affects(&self.device.part)
    }

    fn wait(&mut self, flags: PipeFlags) {
        self.emit(&PipeControl { flags, ..PipeControl::default() });
    }

    /// Invalidating the state cache needs a stall. So every `PIPE_CONTROL` here has one, which also satisfies
    /// Ivy Bridge, where every fourth must.
    fn invalidate(&mut self) {
        let companion =
            if self.generation.needs_stall_companion() { PipeFlags::STALL_AT_SCOREBOARD } else { PipeFlags::NONE };
        if self.has(&errata::SCOREBOARD_BEFORE_INVALIDATE) {
            self.wait(PipeFlags::STALL | PipeFlags::STALL_AT_SCOREBOARD);
        }
        self.wait(INVALIDATE | PipeFlags::STALL | companion);
    }

    /// Drains the pipeline, and then stores the clock as this timestamp, if the launch is timed.
    fn drain_and_time(&mut self, index: u64) {
        // On Gen9 a post-sync write must follow a separate stall (Mesa's `iris_state.c`), and the dispatcher's set-up
        // a full flush (`preamble_gen9.cpp` in Intel's compute runtime).
        self.wait(DRAIN_ALL);
        let Some(timestamps) = self.resources.timestamps else { return };
        let slot = self.include(timestamps, true);
        let address = self.address(slot) + 8 * index;
        let offset =
            self.emit(&PipeControl { flags: PipeFlags::STALL, post_sync: PostSync::Timestamp, address, value: 0 });
        self.relocate(offset + 4 * PipeControl::address_dword(self.generation), slot);
    }

    fn settle(&mut self) {
        self.wait(DRAIN_ALL);
        self.invalidate();
    }

    fn select_pipeline(&mut self) {
        if self.generation.clears_color_calc_before_select() {
            self.emit(&ColorCalcStatePointers::default());
        }
        self.settle();
        self.emit(&PipelineSelect { pipeline: Pipeline::Gpgpu, media_sampler_clock_gating: true, mask: 0x13 });
        if self.has(&errata::DISPATCHER_AFTER_SELECT) {
            self.emit(&self.idle_dispatcher());
        }
        if self.has(&errata::BARRIER_MODE) {
            self.emit(&LoadRegisterImm { register: Register::BARRIER_MODE, value: GPGPU_BARRIERS });
        }
    }

    /// A pre-empted walker starts no more groups until the running ones are done. That would be never, if those
    /// waited for later groups, as they may where all fit the GPU at once. Samplers have an erratum.
    fn allow_preemption(&mut self) {
        if self.generation.has_preemption() {
            let is_image = |binding: &Binding| matches!(binding, Binding::SampledImage(..) | Binding::TypedImage(..));
            let must_go_on = self.job.fits_at_once()
                || (self.has(&errata::SAMPLER_PREEMPTION) && self.abi.bindings.iter().any(is_image));
            let level = if must_go_on { Preemption::BetweenCommands } else { Preemption::BetweenGroups };
            self.emit(&LoadRegisterImm { register: Register::PREEMPTION, value: level.value() });
        }
    }

    /// The caches must have been drained and invalidated. The last wait is for the invalidation.
    fn divide_l3(&mut self, purpose: L3Use) {
        self.wait(DRAIN);
        for write in cache::l3_writes(&self.device.part, purpose, self.device.traits.sets_l3_atomics) {
            self.emit(&write);
        }
    }

    /// The general base stays 0, so that scratch and stateless accesses take plain addresses.
    fn set_bases(&mut self) {
        self.wait(DRAIN_ALL);
        let code = self.include(&self.kernel.code, false);
        let (heap, mocs, limit) =
            (self.address(Slot::HEAP) + self.base() as u64, cache::mocs(self.generation), StateBaseAddress::NO_LIMIT);
        let offset = self.emit(&StateBaseAddress {
            surface: heap,
            dynamic: heap,
            instruction: self.address(code),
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
        let [_, surface, dynamic, _, instruction] = StateBaseAddress::base_dwords(self.generation);
        for (dword, slot) in [(surface, Slot::HEAP), (dynamic, Slot::HEAP), (instruction, code)] {
            self.relocate(offset + 4 * dword, slot);
        }
        // The state and instruction caches are keyed by offsets from the old bases.
        self.invalidate();
    }

    /// The dispatcher's state for kernels with no scratch and no payload.
    fn idle_dispatcher(&self) -> VfeState {
        let urb_entries = payload::urb_entries(self.generation);
        VfeState {
            gpgpu_mode: true,
            bypass_gateway: true,
            reset_gateway_timer: true,
            urb_entries,
            urb_entry_registers: urb_entries,
            max_threads: self.device.part.threads(),
            ..VfeState::default()
        }
    }

    /// The pipeline must have been drained.
    fn set_up_dispatcher(&mut self, pieces: &[Piece]) {
        let threads = pieces.iter().map(|piece| piece.threads).max().unwrap_or(0);
        let scratch =
            self.resources.scratch.zip(self.job.scratch).map(|(object, size)| (self.include(object, true), size));
        let offset = self.emit(&VfeState {
            scratch_per_thread: scratch.map(|(_, size)| size).unwrap_or_default(),
            scratch_base: scratch.map_or(0, |(slot, _)| self.address(slot)),
            curbe_registers: payload::registers(self.generation, self.abi, threads),
            ..self.idle_dispatcher()
        });
        if let Some((slot, _)) = scratch {
            self.relocate(offset + 4 * VfeState::scratch_dword(self.generation), slot);
        }
    }

    fn walk(&mut self, piece: &Piece, tables: Tables, local_memory: LocalMemorySize) {
        let bytes = payload::registers(self.generation, self.abi, piece.threads) * GRF_BYTES;
        if bytes != 0 {
            let offset = self.curbe(piece) as u32;
            self.emit(&CurbeLoad { bytes, offset });
            if self.has(&errata::STALL_AFTER_CURBE) {
                self.wait(DRAIN);
            }
        }
        let (cross_thread_registers, per_thread_registers) = payload::split(self.generation, self.abi);
        let descriptor = self.push(&InterfaceDescriptor {
            retain_denormals: true,
            samplers: tables.samplers,
            binding_table: tables.bindings,
            cross_thread_registers,
            per_thread_registers,
            threads: piece.threads,
            local_memory,
            barrier: self.abi.uses_barrier,
            ..InterfaceDescriptor::default()
        });
        let bytes = InterfaceDescriptor::bytes(self.generation) as u32;
        self.emit(&InterfaceDescriptorLoad { bytes, offset: descriptor as u32 });

        let last_lanes = piece.items() - (piece.threads - 1) * self.abi.simd_width;
        let [start_x, start_y, start_z] = piece.start;
        let [end_x, end_y, end_z] = std::array::from_fn(|axis| piece.start[axis] + piece.groups[axis]);
        self.emit(&Walker {
            simd: WalkerSimd::from_lanes(self.abi.simd_width).expect("kernels are SIMD8, 16 or 32"),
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
        self.emit(&MediaStateFlush::default());
        if self.has(&errata::SECOND_STATE_FLUSH) {
            self.emit(&MediaStateFlush::default());
        }
    }
}
