//! Fills and copies as launches of the driver's own kernels, so that they can share a batch with the application's.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cruller_compiler::{Compiler, Input, Machine, Options};
use cruller_runtime::device::{Arg, BufferRange, DeviceBuffer, Launch, NdRange, Side, Step};

use crate::buffer::Buffer;
use crate::gpu::Gpu;
use crate::launch::Job;
use crate::program::{Kernel, Program};

const SOURCE: &[u8] = include_bytes!("transfers.cl");
const ITEM_BYTES: usize = 16;
const GROUP: usize = 64;
/// More is left to the host. At a byte a nanosecond, which the slowest GPU manages, this still makes a short batch.
const MOST_BYTES: usize = 32 << 20;

pub(crate) struct TransferKernels {
    machine: Machine,
    /// `copy` and `fill`, built on first use.
    kernels: OnceLock<Option<[Kernel; 2]>>,
}

/// A transfer of whole dwords.
pub(crate) struct Transfer<'a> {
    to: BufferRange<'a>,
    source: Source<'a>,
    dwords: [u8; 4],
}

enum Source<'a> {
    Buffer(BufferRange<'a>),
    Pattern([u8; ITEM_BYTES]),
}

/// Someone else's memory may be read-only, and needs the host's calls around its use.
fn reachable(buffer: &dyn DeviceBuffer, offset: usize, size: usize) -> Option<BufferRange<'_>> {
    let suits = (offset | size).is_multiple_of(4) && size <= MOST_BYTES && Buffer::of(buffer).object.dma_buf.is_none();
    suits.then_some(BufferRange::new(buffer, offset, size))
}

impl<'a> Transfer<'a> {
    pub fn new(step: &Step<'a>) -> Option<Transfer<'a>> {
        let (to, source) = match *step {
            Step::Fill { buffer, ref range, pattern } if pattern.len() <= ITEM_BYTES => {
                let repeated = std::array::from_fn(|at| pattern[at % pattern.len()]);
                (reachable(buffer, range.start, range.len())?, Source::Pattern(repeated))
            }
            Step::Copy { to: Side::Buffer(to, at), from: Side::Buffer(from, start), extent: [size, 1, 1] } => {
                (reachable(to, at.offset, size)?, Source::Buffer(reachable(from, start.offset, size)?))
            }
            _ => return None,
        };
        Some(Transfer { to, source, dwords: (to.size as u32 / 4).to_le_bytes() })
    }

    pub fn args(&self) -> [Arg<'_>; 3] {
        let source = match &self.source {
            Source::Buffer(range) => Arg::Buffer(Some(*range)),
            Source::Pattern(bytes) => Arg::Value(bytes),
        };
        [Arg::Buffer(Some(self.to)), source, Arg::Value(&self.dwords)]
    }

    pub fn launch<'b>(&self, args: &'b [Arg<'b>]) -> Launch<'b> {
        let items = self.to.size.div_ceil(ITEM_BYTES).next_multiple_of(GROUP);
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [items, 1, 1], local: [GROUP, 1, 1] };
        Launch { range, args, grants: &[], local_size: 0, indirect: &[], printf: None, timed: false }
    }
}

impl TransferKernels {
    pub fn new(machine: Machine) -> TransferKernels {
        TransferKernels { machine, kernels: OnceLock::new() }
    }

    /// `launch` is that of `transfer`.
    pub fn job<'a>(&'a self, gpu: &Arc<Gpu>, transfer: &Transfer, launch: &'a Launch<'a>) -> Option<Job<'a>> {
        let [copy, fill] = self.kernels.get_or_init(|| self.build(gpu)).as_ref()?;
        let kernel = if let Source::Buffer(_) = transfer.source { copy } else { fill };
        Some(Job::new(kernel, launch).ok()?.taking(Duration::from_nanos(transfer.to.size as u64)))
    }

    fn build(&self, gpu: &Arc<Gpu>) -> Option<[Kernel; 2]> {
        let outcome = Compiler::new(self.machine.clone()).build(Input::Source(SOURCE), &Options::default());
        debug_assert!(outcome.program.is_some(), "{}", outcome.log);
        let program = Program::load(gpu.clone(), outcome.program?.executable()?.clone()).ok()?;
        Some([program.kernel(0).ok()?, program.kernel(1).ok()?])
    }
}
