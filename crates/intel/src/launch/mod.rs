//! Turns launches into batches.
//!
//! Everything that a batch is made of lies in one object, the heap: the commands, then a segment of states and payloads
//! for each launch. While a launch runs, its surface and dynamic state share a base, a page before its segment.

mod builder;
mod commands;
mod grid;
mod payload;
mod private;
mod tables;
#[cfg(test)]
mod tests;

use std::time::Duration;

use cruller_hw::abi;
use cruller_hw::cmd::ScratchSize;
use cruller_runtime::device::{Failure, Launch};
use cruller_softgpu::Observer;
use smallvec::SmallVec;

use self::builder::{Builder, Staging};
use self::grid::Piece;
pub(crate) use self::payload::max_payload_threads;
use self::private::Shares;
pub(crate) use self::private::max_private_threads;
use crate::device::Shared;
use crate::program::Kernel;
use crate::transport::{Object, PAGE, Purpose};

/// The memory that a batch needs for itself. It only grows, so a batch like an earlier one allocates nothing.
#[derive(Default)]
pub(crate) struct Workspace {
    heap: Option<Object>,
    scratch: Option<Object>,
    private: Option<Object>,
    timestamps: Option<Object>,
    staging: Staging,
}

/// What a [`Workspace`] provides for one batch.
#[derive(Clone, Copy)]
struct Resources<'a> {
    heap: &'a Object,
    scratch: Option<&'a Object>,
    private: Option<&'a Object>,
    /// Two `u64`s: the clock before the work and after it.
    timestamps: Option<&'a Object>,
}

/// A launch, or a part of one, with what it needs of a batch.
pub(crate) struct Job<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    pieces: SmallVec<[Piece; 1]>,
    /// For each thread, if the kernel spills.
    scratch: Option<ScratchSize>,
    shares: Shares,
}

impl<'a> Job<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch<'a>) -> Result<Job<'a>, Failure> {
        let (abi, part) = (kernel.abi(), &kernel.program.device.part);
        let too_much = || Failure::OutOfResources(format!("kernel `{}` needs too much scratch", kernel.info().name));
        let scratch = ScratchSize::at_least(part.generation(), abi.scratch_bytes).ok_or_else(too_much)?;
        Ok(Job {
            kernel,
            launch,
            pieces: grid::pieces(&launch.range, abi.simd_width)?,
            scratch: (abi.scratch_bytes != 0).then_some(scratch),
            shares: Shares::by_thread_id(abi, part.thread_ids()),
        })
    }

    fn is_cut(&self) -> bool {
        abi::has_large_private(self.kernel.info().private_size)
            && self.shares.are_wasteful(self.kernel.abi(), &self.pieces)
    }

    /// One that may reach all shared memory does not, since it brings too many objects to sort out.
    pub fn shares_batches(&self) -> bool {
        !self.is_cut() && self.launch.indirect.is_empty()
    }

    fn scratch_bytes(&self) -> usize {
        let part = &self.kernel.program.device.part;
        self.scratch.map_or(0, |size| size.bytes(part.generation()) as usize * part.thread_ids() as usize)
    }
}

impl Workspace {
    /// Runs one launch, in as many batches as its private memory asks for.
    pub fn run(&mut self, job: &Job<'_>, observer: Option<Observer>) -> Result<Option<Duration>, Failure> {
        if !job.is_cut() {
            return self.run_batch(std::slice::from_ref(job), observer);
        }
        let (abi, mut total) = (job.kernel.abi(), Some(Duration::ZERO));
        for part in job.pieces.iter().flat_map(|&piece| private::parts(abi, piece)) {
            let job = Job { pieces: [part].into(), shares: Shares::by_place(abi, &part), ..*job };
            let time = self.run_batch(&[job], observer.clone())?;
            total = total.zip(time).map(|(total, time)| total + time);
        }
        Ok(total)
    }

    /// There is at least one job. They take turns with the scratch and the private memory.
    pub fn run_batch(&mut self, jobs: &[Job<'_>], observer: Option<Observer>) -> Result<Option<Duration>, Failure> {
        let device = &*jobs[0].kernel.program.device;
        let heap_bytes: usize = jobs.iter().map(builder::heap_bound).sum();
        let most = |bytes: fn(&Job<'_>) -> usize| jobs.iter().map(bytes).max().unwrap_or(0);
        let resources = Resources {
            heap: reserve(device, &mut self.heap, heap_bytes.next_power_of_two())?.expect("a heap is never empty"),
            scratch: reserve(device, &mut self.scratch, most(|job| job.scratch_bytes()))?,
            private: reserve(device, &mut self.private, most(|job| job.shares.bytes))?,
            timestamps: reserve(device, &mut self.timestamps, if device.traits.has_clock { PAGE } else { 0 })?,
        };
        let told = Builder::build(jobs, resources, &mut self.staging)?.submit(observer)?;
        Ok(resources.timestamps.map(|timestamps| elapsed(device, timestamps)).or(told))
    }
}

/// An object of at least `size` bytes in `slot`, unless `size` is 0.
fn reserve<'a>(device: &Shared, slot: &'a mut Option<Object>, size: usize) -> Result<Option<&'a Object>, Failure> {
    if size == 0 {
        return Ok(None);
    }
    if slot.as_ref().is_none_or(|object| object.host.len() < size) {
        // The old one goes first: both may not fit.
        *slot = None;
        *slot = Some(device.allocate(size, Purpose::Driver)?);
    }
    Ok(slot.as_ref())
}

fn elapsed(device: &Shared, timestamps: &Object) -> Duration {
    /// The clock has 36 bits. Source: `TIMESTAMP_BITS` in Mesa's `crocus_query.c`.
    const CLOCK_MASK: u64 = (1 << 36) - 1;
    let [start, end] = [0, 8].map(|offset| {
        let mut bytes = [0; 8];
        timestamps.host.read(offset, &mut bytes);
        u64::from_le_bytes(bytes)
    });
    Duration::from_secs_f64((end.wrapping_sub(start) & CLOCK_MASK) as f64 / device.part.model.timestamp_hz() as f64)
}
