//! The CURBE: what a group's threads find in their registers.

use cruller_hw::abi::{self, Block, Source};
use cruller_hw::isa::GRF_BYTES;
use cruller_hw::state::InterfaceDescriptor;
use cruller_hw::{Gen, Part};
use cruller_runtime::device::Arg;

use super::grid::Piece;
use super::states::StateWriter;

const REGISTER: usize = GRF_BYTES as usize;

/// How many entries of the URB the dispatcher gets, and how many registers each has. A walker needs none, but later
/// generations forbid 0.
pub(super) fn urb_entries(generation: Gen) -> u32 {
    if generation.forbids_zero_counts() { 2 } else { 0 }
}

/// The registers that a group's threads share, and those that each has for itself.
pub(super) fn split(generation: Gen, abi: &abi::Kernel) -> (u32, u32) {
    let (cross_thread, per_thread) = (abi.cross_thread.registers(), abi.per_thread_registers());
    if InterfaceDescriptor::has_cross_thread_data(generation) {
        (cross_thread, per_thread)
    } else {
        (0, cross_thread + per_thread)
    }
}

/// The size of a group's CURBE, which is loaded in pairs of registers.
pub(super) fn registers(generation: Gen, abi: &abi::Kernel, threads: u32) -> u32 {
    let (shared, own) = split(generation, abi);
    (shared + own * threads).next_multiple_of(2)
}

/// The most threads whose payloads fit the CURBE together.
pub(super) fn max_payload_threads(part: &Part, abi: &abi::Kernel) -> u32 {
    let (shared, own) = split(part.generation(), abi);
    (part.max_curbe_registers() - urb_entries(part.generation()).pow(2) - shared).checked_div(own).unwrap_or(u32::MAX)
}

impl StateWriter<'_, '_> {
    /// Appends a piece's CURBE to the states, and gives its offset.
    pub fn curbe(&mut self, piece: &Piece) -> usize {
        let abi = self.abi;
        let (shared, own) = split(self.heap.generation, abi);
        let start = self.heap.reserve(registers(self.heap.generation, abi, piece.threads) as usize * REGISTER);
        let stride = own as usize * REGISTER;
        for copy in 0..if shared == 0 { piece.threads as usize } else { 1 } {
            self.fill(&abi.cross_thread, start + copy * stride, piece);
        }
        write_local_ids(abi, piece, stride, self.heap.state_at(start + abi.cross_thread.size as usize));
        start
    }

    /// Writes a block's fields at this offset from the base.
    pub fn fill(&mut self, block: &Block, start: usize, piece: &Piece) {
        for field in &block.fields {
            let (offset, size) = (start + field.offset as usize, field.size as usize);
            if let Source::ArgBytes { arg, start } = field.source {
                let Arg::Value(bytes) = self.launch.args[arg as usize] else {
                    unreachable!("argument {arg} is a value")
                };
                // A field is whole dwords, and so may reach past a small argument.
                let bytes = bytes.get(start as usize..).unwrap_or_default();
                let size = size.min(bytes.len());
                self.heap.state_at(offset)[..size].copy_from_slice(&bytes[..size]);
            } else {
                let number = self.number(field.source, offset, piece);
                self.heap.state_at(offset)[..size].copy_from_slice(&number.to_le_bytes()[..size]);
            }
        }
    }

    /// The value of a field that will lie at this offset from the base.
    fn number(&mut self, source: Source, offset: usize, piece: &Piece) -> u64 {
        let (range, info) = (&self.launch.range, self.kernel.info());
        match source {
            Source::ArgBytes { .. } => unreachable!("an argument's bytes are not a number"),
            Source::Address(abi::Buffer::Arg(arg)) if let Arg::Address(address) = self.launch.args[arg as usize] => {
                address
            }
            Source::Address(buffer) => self.window(buffer).map_or(0, |window| {
                self.heap.relocate(self.heap.base() + offset, window.slot);
                self.heap.address(window.slot) + (window.start + window.pointer) as u64
            }),
            Source::ArgOffset(arg) => match self.launch.args[arg as usize] {
                Arg::Local(offset) => offset.into(),
                _ => self.window(abi::Buffer::Arg(arg)).map_or(0, |window| window.pointer as u64),
            },
            Source::LocalSize(axis) => piece.local[axis as usize].into(),
            Source::GroupOffset(axis) => piece.first_group[axis as usize].into(),
            Source::EnqueuedLocalSize(axis) => range.local[axis as usize] as u64,
            Source::NumGroups(axis) => range.global[axis as usize].div_ceil(range.local[axis as usize]) as u64,
            Source::GlobalSize(axis) => range.global[axis as usize] as u64,
            // Code that takes no group offset gets several pieces only if it ignores its groups.
            Source::GlobalOffset(axis) if !abi::takes_group_offset(info.uniform_work_groups, info.private_size) => {
                let axis = axis as usize;
                (range.offset[axis] + piece.first_group[axis] as usize * range.local[axis]) as u64
            }
            Source::GlobalOffset(axis) => range.offset[axis as usize] as u64,
            Source::WorkDim => range.dimensions.into(),
            Source::Image(arg, property) => self.image_arg(arg).property(property),
            Source::SamplerBits(arg) => self.sampler_arg(arg).bits().into(),
            Source::PrivateStride(term) => self.job.shares.strides[term as usize].into(),
            Source::Constant(number) => number,
        }
    }
}

/// Writes the local ids of each thread, `stride` bytes apart. Lanes past the group's end go on counting.
fn write_local_ids(abi: &abi::Kernel, piece: &Piece, stride: usize, bytes: &mut [u8]) {
    let (mut register, mut period) = (0, 1);
    for axis in 0..3 {
        if abi.local_ids[axis] {
            // The id steps after each `period` lanes, and the slowest that steps at all never wraps. Where
            // none does, x goes on, so that the software GPU finds the pattern of larger groups.
            let wrap = if period * piece.local[axis] == piece.items() && (piece.local[axis] > 1 || axis == 0) {
                0
            } else {
                piece.local[axis]
            };
            let (mut id, mut left) = (0u16, period);
            for thread in 0..piece.threads as usize {
                let lanes = &mut bytes[thread * stride + register * REGISTER..][..2 * abi.simd_width as usize];
                for lane in lanes.as_chunks_mut().0 {
                    *lane = id.to_le_bytes();
                    left -= 1;
                    if left == 0 {
                        (id, left) = (if u32::from(id) + 1 == wrap { 0 } else { id + 1 }, period);
                    }
                }
            }
            register += abi.local_id_registers() as usize;
        }
        period *= piece.local[axis];
    }
}
