//! Turns launches into batches.
//!
//! Everything that a batch is made of lies in one object, the heap: the commands, the binding tables, then the other states
//! and the payloads of each launch. Surface and dynamic state share a base, a page before the end of the commands.

mod builder;
mod commands;
mod grid;
mod hazards;
mod pace;
mod payload;
mod private;
mod tables;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use cruller_hw::abi;
use cruller_hw::cmd::ScratchSize;
use cruller_runtime::device::{Failure, Launch};
use cruller_softgpu::Observer;
use smallvec::SmallVec;

use self::builder::{Builder, Staging, Timing};
use self::grid::Piece;
pub(crate) use self::pace::Pace;
use self::pace::{BATCH_TIME, Lesson, Slicer};
pub(crate) use self::payload::max_payload_threads;
use self::private::Shares;
pub(crate) use self::private::max_private_threads;
use crate::device::Shared;
use crate::program::Kernel;
use crate::transport::{Object, PAGE, Purpose, Ticket};

/// The memory that a batch needs for itself. It only grows, so a batch like an earlier one allocates nothing.
#[derive(Default)]
pub(crate) struct Workspace {
    heap: Option<Object>,
    scratch: Option<Object>,
    private: Option<Object>,
    timestamps: Option<Object>,
    staging: Staging,
}

/// Places among a batch's timestamps. Those of its later launches follow the start.
const END: usize = 0;
const START: usize = 1;

/// What a [`Workspace`] provides for one batch.
#[derive(Clone, Copy)]
struct Resources<'a> {
    heap: &'a Object,
    scratch: Option<&'a Object>,
    private: Option<&'a Object>,
    /// `u64`s: the clock after the work, and before each launch that is timed.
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

    /// For a kernel of the driver's own, whose time is known.
    pub fn taking(self, time: Duration) -> Job<'a> {
        Job { estimate: Some(time), ..self }
    }

    fn lesson(&self) -> Option<Lesson> {
        let lesson = || Lesson::new(&self.kernel.pace, self.launch, self.threads(), self.estimate);
        self.kernel.program.device.traits.limits_time.then(lesson)
    }

    /// The first jobs, as many as can be one batch. There are none if the first needs several.
    pub fn first_batch<'j>(jobs: &'j [Job<'a>]) -> Option<&'j [Job<'a>]> {
        let (mut time, mut tables) = (Duration::ZERO, 0);
        let fits = |job: &&Job| {
            time = time.saturating_add(job.estimate.unwrap_or(Duration::MAX));
            tables += builder::table_bytes(job);
            time <= BATCH_TIME && tables <= builder::MOST_TABLE_BYTES && !job.is_cut()
        };
        Some(&jobs[..jobs.iter().take_while(fits).count()]).filter(|jobs| !jobs.is_empty())
    }

    /// Whether it can use the states and the payload that `before` has loaded.
    fn repeats(&self, before: &Job<'a>) -> bool {
        std::ptr::eq(self.kernel, before.kernel) && self.pieces.len() == 1 && self.launch == before.launch
    }

    fn is_cut(&self) -> bool {
        abi::has_large_private(self.kernel.info().private_size)
            && self.shares.are_wasteful(self.kernel.abi(), self.threads())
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
        job.lesson().inspect(|lesson| lesson.learn(job.kernel.program.device.part.threads(), time));
        Ok(time)
    }

    /// Submits a [first batch](Job::first_batch). After an error nothing has run.
    pub fn start(mut self, jobs: &[Job<'_>], timed: bool) -> Result<UnderWay, Failure> {
        let (device, timing) =
            (jobs[0].kernel.program.device.clone(), if timed { Timing::EachLaunch } else { Timing::Whole });
        let ticket = self.build(jobs, timing)?.finish(None, |batch| device.transport.submit(batch))?;
        let lessons = jobs.iter().filter_map(Job::lesson).collect();
        Ok(UnderWay { device, workspace: self, ticket, lessons, timed_launches: if timed { jobs.len() } else { 0 } })
    }

    fn run_in_slices(&mut self, job: &Job<'_>, observer: Option<Observer>) -> Result<Duration, Failure> {
        if job.is_short() || job.fits_at_once() {
            return self.run_batch(job, observer);
        }
        let mut total = Duration::ZERO;
        for piece in &job.pieces {
            let resident = (job.kernel.program.device.part.threads() / piece.threads).max(1);
            let (mut slicer, mut done) = (Slicer::new(piece.group_count(), resident.into()), 0);
            while done < piece.group_count() {
                let slice = piece.slice(done, slicer.groups);
                let time = self.run_batch(&Job { pieces: [slice].into(), ..*job }, observer.clone())?;
                slicer.adapt(slice.group_count(), time);
                (done, total) = (done + slice.group_count(), total + time);
            }
        }
        Ok(total)
    }

    fn run_batch(&mut self, job: &Job<'_>, observer: Option<Observer>) -> Result<Duration, Failure> {
        let device = &*job.kernel.program.device;
        let builder = self.build(std::slice::from_ref(job), Timing::Whole)?;
        let told = builder.finish(observer, |batch| device.transport.run(batch))?;
        Ok(self.elapsed(device, START, END).or(told).unwrap_or_default())
    }

    /// The time between two timestamps of the batch that has just run, if the GPU has a clock.
    fn elapsed(&self, device: &Shared, start: usize, end: usize) -> Option<Duration> {
        let timestamps = self.timestamps.as_ref()?;
        // The lower dwords span minutes, and the upper ones may be corrupt (`errata::UPPER_DWORD`).
        let [start, end] = [start, end].map(|index| {
            let mut bytes = [0; 4];
            timestamps.host.read(8 * index, &mut bytes);
            u32::from_le_bytes(bytes)
        });
        Some(Duration::from_secs_f64(f64::from(end.wrapping_sub(start)) / device.part.timestamp_hz as f64))
    }

    /// There is at least one job. They share the scratch and the private memory.
    fn build<'a>(&'a mut self, jobs: &'a [Job<'a>], timing: Timing) -> Result<Builder<'a>, Failure> {
        let device = &*jobs[0].kernel.program.device;
        let heap_bytes: usize = jobs.iter().map(builder::heap_bound).sum();
        let most = |bytes: fn(&Job<'_>) -> usize| jobs.iter().map(bytes).max().unwrap_or(0);
        let resources = Resources {
            heap: reserve(device, &mut self.heap, heap_bytes.next_power_of_two())?.expect("a heap is never empty"),
            scratch: reserve(device, &mut self.scratch, most(|job| job.scratch_bytes()))?,
            private: reserve(device, &mut self.private, most(|job| job.shares.bytes))?,
            timestamps: reserve(device, &mut self.timestamps, if device.traits.has_clock { PAGE } else { 0 })?,
        };
        Builder::build(jobs, timing, resources, &mut self.staging)
    }
}

/// A batch that was submitted, with the memory that it uses.
pub(crate) struct UnderWay {
    device: Arc<Shared>,
    workspace: Workspace,
    ticket: Ticket,
    lessons: Vec<Lesson>,
    timed_launches: usize,
}

impl UnderWay {
    /// The launch that failed, if the batch has run already. Those after it have not begun.
    pub fn stopped(&self) -> Option<(usize, Failure)> {
        let Ticket::Stopped(offset, failure) = &self.ticket else { return None };
        Some((self.workspace.staging.launch_at(*offset), failure.clone()))
    }

    /// Gives the time of each launch, if they were timed.
    pub fn wait(self) -> Result<Vec<Duration>, Failure> {
        let UnderWay { device, workspace, ticket, lessons, timed_launches } = self;
        ticket.wait()?;
        // Each launch is taken to have been as much longer than was foreseen as the others.
        let foreseen: Duration = lessons.iter().map(|lesson| lesson.foreseen).sum();
        let time = workspace.elapsed(&device, START, END).unwrap_or_default();
        for lesson in lessons {
            lesson.learn(device.part.threads(), time.mul_f64(lesson.foreseen.div_duration_f64(foreseen)));
        }
        let end_of = |launch: usize| if launch + 1 == timed_launches { END } else { START + launch + 1 };
        let times = (0..timed_launches).filter_map(|launch| workspace.elapsed(&device, START + launch, end_of(launch)));
        let times = times.collect();
        device.give_back(workspace);
        Ok(times)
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
