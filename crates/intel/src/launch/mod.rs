//! Turns launches into batches.
//!
//! Everything that a batch is made of lies in one object, the heap: the commands, then a segment of states and payloads
//! for each launch. While a launch runs, its surface and dynamic state share a base, a page before its segment.

mod builder;
mod commands;
mod grid;
mod pace;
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
pub(crate) use self::pace::Pace;
use self::pace::{BATCH_TIME, Slicer};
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
    /// Its time on a GPU that limits time, if that can be foreseen.
    estimate: Option<Duration>,
}

impl<'a> Job<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch<'a>) -> Result<Job<'a>, Failure> {
        let (abi, part) = (kernel.abi(), &kernel.program.device.part);
        let too_much = || Failure::OutOfResources(format!("kernel `{}` needs too much scratch", kernel.info().name));
        let scratch = ScratchSize::at_least(part.generation(), abi.scratch_bytes).ok_or_else(too_much)?;
        let mut job = Job {
            kernel,
            launch,
            pieces: grid::pieces(&launch.range, abi.simd_width)?,
            scratch: (abi.scratch_bytes != 0).then_some(scratch),
            shares: Shares::by_thread_id(abi, part.thread_ids()),
            estimate: Some(Duration::ZERO),
        };
        if kernel.program.device.traits.limits_time {
            job.estimate = kernel.pace.lock().estimate(launch, job.threads());
        }
        Ok(job)
    }

    fn threads(&self) -> u64 {
        let threads = |piece: &Piece| piece.group_count().saturating_mul(piece.threads.into());
        self.pieces.iter().map(threads).fold(0, u64::saturating_add)
    }

    /// Whether all its groups may be running at once, and so waiting for each other.
    fn fits_at_once(&self) -> bool {
        self.threads() <= self.kernel.program.device.part.threads().into()
    }

    fn is_short(&self) -> bool {
        self.estimate.is_some_and(|time| time <= BATCH_TIME)
    }

    fn record(&self, time: Duration) {
        let device = &self.kernel.program.device;
        if device.traits.limits_time {
            self.kernel.pace.lock().record(self.launch, self.threads(), device.part.threads(), time);
        }
    }

    /// Cuts jobs into runs that can share a batch.
    pub fn batches<'j>(jobs: &'j [Job<'a>]) -> impl Iterator<Item = &'j [Job<'a>]> {
        let mut earlier = Duration::ZERO;
        jobs.chunk_by(move |last, next| {
            let time = earlier.saturating_add(last.estimate.unwrap_or_default());
            let total = time.saturating_add(next.estimate.unwrap_or_default());
            let joins = last.shares_batches() && next.shares_batches() && total <= BATCH_TIME;
            earlier = if joins { time } else { Duration::ZERO };
            joins
        })
    }

    fn is_cut(&self) -> bool {
        abi::has_large_private(self.kernel.info().private_size)
            && self.shares.are_wasteful(self.kernel.abi(), self.threads())
    }

    /// One that may reach all shared memory does not, since it brings too many objects to sort out.
    fn shares_batches(&self) -> bool {
        self.is_short() && !self.is_cut() && self.launch.indirect.is_empty()
    }

    fn scratch_bytes(&self) -> usize {
        let part = &self.kernel.program.device.part;
        self.scratch.map_or(0, |size| size.bytes(part.generation()) as usize * part.thread_ids() as usize)
    }
}

impl Workspace {
    /// Runs one launch, in as many batches as its private memory and its length ask for.
    pub fn run(&mut self, job: &Job<'_>, observer: Option<Observer>) -> Result<Duration, Failure> {
        let (abi, mut time) = (job.kernel.abi(), Duration::ZERO);
        if job.is_cut() {
            for part in job.pieces.iter().flat_map(|&piece| private::parts(abi, piece)) {
                let job = Job { pieces: [part].into(), shares: Shares::by_place(abi, &part), ..*job };
                time += self.run_in_slices(&job, observer.clone())?;
            }
        } else {
            time = self.run_in_slices(job, observer)?;
        }
        job.record(time);
        Ok(time)
    }

    /// Runs one of [`Job::batches`] that has several jobs.
    pub fn run_together(&mut self, jobs: &[Job<'_>]) -> Result<(), Failure> {
        let time = self.run_batch(jobs, None)?;
        // Only the whole is timed, so each is taken to have been as much longer than was foreseen as the others.
        let foreseen = |job: &Job<'_>| job.estimate.unwrap_or_default().max(Duration::from_nanos(1));
        let all: Duration = jobs.iter().map(foreseen).sum();
        jobs.iter().for_each(|job| job.record(time.mul_f64(foreseen(job).div_duration_f64(all))));
        Ok(())
    }

    fn run_in_slices(&mut self, job: &Job<'_>, observer: Option<Observer>) -> Result<Duration, Failure> {
        if job.is_short() || job.fits_at_once() {
            return self.run_batch(std::slice::from_ref(job), observer);
        }
        let mut total = Duration::ZERO;
        for piece in &job.pieces {
            let resident = (job.kernel.program.device.part.threads() / piece.threads).max(1);
            let (mut slicer, mut done) = (Slicer::new(piece.group_count(), resident.into()), 0);
            while done < piece.group_count() {
                let slice = piece.slice(done, slicer.groups);
                let time = self.run_batch(&[Job { pieces: [slice].into(), ..*job }], observer.clone())?;
                slicer.adapt(slice.group_count(), time);
                (done, total) = (done + slice.group_count(), total + time);
            }
        }
        Ok(total)
    }

    /// There is at least one job. They take turns with the scratch and the private memory.
    fn run_batch(&mut self, jobs: &[Job<'_>], observer: Option<Observer>) -> Result<Duration, Failure> {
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
        Ok(resources.timestamps.map(|timestamps| elapsed(device, timestamps)).or(told).unwrap_or_default())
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
    // The lower dwords span minutes, and the upper ones may be corrupt (`errata::UPPER_DWORD`).
    let [start, end] = [0, 8].map(|offset| {
        let mut bytes = [0; 4];
        timestamps.host.read(offset, &mut bytes);
        u32::from_le_bytes(bytes)
    });
    Duration::from_secs_f64(f64::from(end.wrapping_sub(start)) / device.part.model.timestamp_hz() as f64)
}
