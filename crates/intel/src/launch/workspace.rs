//! Running batches, in memory that is kept from one to the next.

use std::time::Duration;

use cruller_runtime::device::Failure;
use cruller_softgpu::Observer;
use parking_lot::Mutex;

use super::builder::{self, Timing};
use super::heap::{END, Heap, Resources, START, Staging};
use super::job::Job;
use super::private::{self, Shares};
use crate::gpu::Gpu;
use crate::pace::{Sample, Slicer};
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

/// One for each batch that has ever run at the same time as others.
#[derive(Default)]
pub(crate) struct Workspaces(Mutex<Vec<Workspace>>);

impl Workspaces {
    /// One that is not given back is freed. That follows a failure, since a batch that would not stop may still use it.
    pub fn take(&self) -> Workspace {
        self.0.lock().pop().unwrap_or_default()
    }

    pub fn give_back(&self, workspace: Workspace) {
        self.0.lock().push(workspace);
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
        job.sample().inspect(|sample| sample.record(job.kernel.gpu().part.threads(), time));
        Ok(time)
    }

    /// Submits a [first batch](Job::first_batch). After an error nothing has run.
    pub fn start(mut self, jobs: &[Job<'_>], timing: Timing) -> Result<InFlight, Failure> {
        let gpu = jobs[0].kernel.gpu();
        let ticket = self.build(jobs, timing)?.finish(None, |batch| gpu.transport.submit(batch))?;
        let samples = jobs.iter().filter_map(Job::sample).collect();
        let timed_launches = if timing == Timing::EachLaunch { jobs.len() } else { 0 };
        Ok(InFlight { workspace: self, ticket, samples, timed_launches })
    }

    /// Shows the GPU a launch without running it.
    pub fn rehearse(&mut self, job: &Job<'_>) -> Result<(), Failure> {
        if !job.is_cut() {
            let transport = &job.kernel.gpu().transport;
            self.build(std::slice::from_ref(job), Timing::Whole)?.finish(None, |batch| transport.rehearse(batch));
        }
        Ok(())
    }

    fn run_in_slices(&mut self, job: &Job<'_>, observer: Option<Observer>) -> Result<Duration, Failure> {
        if job.is_short() || job.fits_at_once() {
            return self.run_batch(job, observer);
        }
        let mut total = Duration::ZERO;
        for piece in &job.pieces {
            let resident = (job.kernel.gpu().part.threads() / piece.threads).max(1);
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
        let gpu = job.kernel.gpu();
        let heap = self.build(std::slice::from_ref(job), Timing::Whole)?;
        let told = heap.finish(observer, |batch| gpu.transport.run(batch))?;
        Ok(self.elapsed(gpu, START, END).or(told).unwrap_or_default())
    }

    /// The time between two timestamps of the batch that has just run, if the GPU has a clock.
    fn elapsed(&self, gpu: &Gpu, start: usize, end: usize) -> Option<Duration> {
        let timestamps = self.timestamps.as_ref()?;
        // The lower dwords span minutes, and the upper ones may be corrupt (`errata::UPPER_DWORD`).
        let [start, end] = [start, end].map(|index| {
            let mut bytes = [0; 4];
            timestamps.host.read(8 * index, &mut bytes);
            u32::from_le_bytes(bytes)
        });
        Some(Duration::from_secs_f64(f64::from(end.wrapping_sub(start)) / gpu.part.timestamp_hz as f64))
    }

    /// There is at least one job. They share the scratch and the private memory.
    fn build<'a>(&'a mut self, jobs: &'a [Job<'a>], timing: Timing) -> Result<Heap<'a>, Failure> {
        let gpu = jobs[0].kernel.gpu();
        let heap_bytes: usize = jobs.iter().map(builder::heap_bound).sum();
        let most = |bytes: fn(&Job<'_>) -> usize| jobs.iter().map(bytes).max().unwrap_or(0);
        let resources = Resources {
            heap: reserve(gpu, &mut self.heap, heap_bytes.next_power_of_two())?.expect("a heap is never empty"),
            scratch: reserve(gpu, &mut self.scratch, most(|job| job.scratch_bytes()))?,
            private: reserve(gpu, &mut self.private, most(|job| job.shares.bytes))?,
            timestamps: reserve(gpu, &mut self.timestamps, if gpu.capabilities.has_clock { PAGE } else { 0 })?,
        };
        builder::build(jobs, timing, resources, &mut self.staging)
    }
}

/// A batch that was submitted, with the memory that it uses.
pub(crate) struct InFlight {
    workspace: Workspace,
    ticket: Ticket,
    samples: Vec<Sample>,
    timed_launches: usize,
}

impl InFlight {
    /// The launch that failed, if the batch has run already. Those after it have not begun.
    pub fn stopped(&self) -> Option<(usize, Failure)> {
        let Ticket::Stopped(offset, failure) = &self.ticket else { return None };
        Some((self.workspace.staging.launch_at(*offset), failure.clone()))
    }

    /// Gives the time of each launch, if they were timed.
    pub fn wait(self, gpu: &Gpu, workspaces: &Workspaces) -> Result<Vec<Duration>, Failure> {
        let InFlight { workspace, ticket, samples, timed_launches } = self;
        ticket.wait()?;
        // Each launch is taken to have been as much longer than was foreseen as the others.
        let foreseen: Duration = samples.iter().map(|sample| sample.foreseen).sum();
        let time = workspace.elapsed(gpu, START, END).unwrap_or_default();
        for sample in samples {
            sample.record(gpu.part.threads(), time.mul_f64(sample.foreseen.div_duration_f64(foreseen)));
        }
        let end_of = |launch: usize| if launch + 1 == timed_launches { END } else { START + launch + 1 };
        let times = (0..timed_launches).filter_map(|launch| workspace.elapsed(gpu, START + launch, end_of(launch)));
        let times = times.collect();
        workspaces.give_back(workspace);
        Ok(times)
    }
}

/// An object of at least `size` bytes in `slot`, unless `size` is 0.
fn reserve<'a>(gpu: &Gpu, slot: &'a mut Option<Object>, size: usize) -> Result<Option<&'a Object>, Failure> {
    if size == 0 {
        return Ok(None);
    }
    if slot.as_ref().is_none_or(|object| object.host.len() < size) {
        // The old one goes first: both may not fit.
        *slot = None;
        *slot = Some(gpu.allocate(size, Purpose::Driver)?);
    }
    Ok(slot.as_ref())
}
