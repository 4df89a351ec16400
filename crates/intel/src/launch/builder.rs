//! Puts a batch together: the states and the commands of each launch in turn.

use cruller_hw::cmd::CurbeLoad;
use cruller_hw::isa::GRF_BYTES;
use cruller_hw::state::{InterfaceDescriptor, LocalMemorySize};
use cruller_runtime::device::Failure;
use smallvec::SmallVec;

use super::commands::{CommandWriter, PieceStates};
use super::grid::Piece;
use super::heap::{COMMAND_BYTES, Heap, Resources, STATE_ALIGNMENT, Staging};
use super::job::Job;
use super::payload;
use super::states::StateWriter;
use super::tables::Tables;
use crate::transport::{PAGE, Usage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    Whole,
    EachLaunch,
}

/// No less than the bytes of heap that a launch takes.
pub(super) fn heap_bound(Job { kernel, pieces, .. }: &Job<'_>) -> usize {
    let (generation, abi) = (kernel.gpu().part.generation(), kernel.abi());
    let tables = (abi.bindings.len() + abi.samplers.len()) * (STATE_ALIGNMENT + 4) + abi.overflow.size as usize;
    let payloads: u32 = pieces.iter().map(|piece| payload::registers(generation, abi, piece.threads) * GRF_BYTES).sum();
    // One page covers the border colour, the descriptors and the padding.
    COMMAND_BYTES + (PAGE + tables + payloads as usize).next_multiple_of(PAGE)
}

/// There is at least one job.
pub(super) fn build<'a>(
    jobs: &'a [Job<'a>],
    timing: Timing,
    resources: Resources<'a>,
    staging: &'a mut Staging,
) -> Result<Heap<'a>, Failure> {
    let table_bytes = jobs.iter().map(Job::table_bytes).sum();
    let mut commands = CommandWriter::new(Heap::new(jobs[0].kernel.gpu(), resources, staging, jobs.len(), table_bytes));
    commands.begin(jobs);
    for (index, job) in jobs.iter().enumerate() {
        if index != 0 {
            commands.heap.next_launch();
        }
        if index != 0 && job.repeats(&jobs[index - 1]) {
            commands.launch(job, None);
        } else {
            let states = StateWriter::new(&mut commands.heap, &mut commands.hazards, job).write()?;
            commands.launch(job, Some(&states));
        }
        if timing == Timing::EachLaunch && index + 1 != jobs.len() {
            commands.time_start_of(index + 1);
        }
    }
    commands.end();
    Ok(commands.heap)
}

impl StateWriter<'_, '_> {
    fn write(mut self) -> Result<SmallVec<[PieceStates; 1]>, Failure> {
        let pieces = &self.job.pieces;
        let tables = self.tables(&pieces[0]);
        let states = pieces.iter().map(|piece| self.piece_states(piece, tables)).collect::<Result<_, _>>()?;
        if self.abi.uses_flat_addresses {
            self.include_indirect();
        }
        Ok(states)
    }

    /// Appends a piece's payload and descriptor to the states.
    fn piece_states(&mut self, piece: &Piece, tables: Tables) -> Result<PieceStates, Failure> {
        let local_memory = LocalMemorySize::at_least(self.heap.generation, self.launch.local_size)
            .ok_or_else(|| Failure::OutOfResources("the kernel needs more than 64 KiB of local memory".to_owned()))?;
        let bytes = payload::registers(self.heap.generation, self.abi, piece.threads) * GRF_BYTES;
        let curbe = CurbeLoad { bytes, offset: if bytes == 0 { 0 } else { self.curbe(piece) as u32 } };
        let code = self.include(&self.kernel.code, Usage::Read);
        let (cross_thread_registers, per_thread_registers) = payload::split(self.heap.generation, self.abi);
        let descriptor = self.heap.push(&InterfaceDescriptor {
            kernel: self.heap.address(code),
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
        // The kernel's address is the first dword.
        self.heap.relocate(self.heap.base() + descriptor, code);
        Ok(PieceStates { curbe, descriptor: descriptor as u32 })
    }
}
