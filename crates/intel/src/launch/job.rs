//! A launch, with what it needs of a batch.

use std::time::Duration;

use cruller_hw::abi;
use cruller_hw::cmd::ScratchSize;
use cruller_runtime::device::{Failure, Launch};
use smallvec::SmallVec;

use super::grid::{self, Piece};
use super::heap::{MOST_TABLE_BYTES, STATE_ALIGNMENT};
use super::private::Shares;
use crate::pace::{BATCH_TIME, Sample};
use crate::program::Kernel;

/// A launch, or a part of one, with what it needs of a batch.
pub(crate) struct Job<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) launch: &'a Launch<'a>,
    pub(super) pieces: SmallVec<[Piece; 1]>,
    /// For each thread, if the kernel spills.
    pub(super) scratch: Option<ScratchSize>,
    pub(super) shares: Shares,
    /// Its time on a GPU that limits time, if that can be foreseen.
    pub(super) estimate: Option<Duration>,
}

impl<'a> Job<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch<'a>) -> Result<Job<'a>, Failure> {
        let (abi, part) = (kernel.abi(), &kernel.gpu().part);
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
        if kernel.gpu().capabilities.limits_time {
            job.estimate = kernel.pace.lock().estimate(launch, job.threads());
        }
        Ok(job)
    }

    pub(super) fn threads(&self) -> u64 {
        let threads = |piece: &Piece| piece.group_count().saturating_mul(piece.threads.into());
        self.pieces.iter().map(threads).fold(0, u64::saturating_add)
    }

    /// Whether all its groups may be running at once, and so waiting for each other.
    pub(super) fn fits_at_once(&self) -> bool {
        self.threads() <= self.kernel.gpu().part.threads().into()
    }

    pub(super) fn is_short(&self) -> bool {
        self.estimate.is_some_and(|time| time <= BATCH_TIME)
    }

    /// For a kernel of the driver's own, whose time is known.
    pub fn taking(self, time: Duration) -> Job<'a> {
        Job { estimate: Some(time), ..self }
    }

    pub(super) fn sample(&self) -> Option<Sample> {
        let sample = || Sample::new(&self.kernel.pace, self.launch, self.threads(), self.estimate);
        self.kernel.gpu().capabilities.limits_time.then(sample)
    }

    /// The first jobs, as many as can be one batch. There are none if the first needs several.
    pub fn first_batch<'j>(jobs: &'j [Job<'a>]) -> Option<&'j [Job<'a>]> {
        let (mut time, mut tables) = (Duration::ZERO, 0);
        let fits = |job: &&Job| {
            time = time.saturating_add(job.estimate.unwrap_or(Duration::MAX));
            tables += job.table_bytes();
            time <= BATCH_TIME && tables <= MOST_TABLE_BYTES && !job.is_cut()
        };
        Some(&jobs[..jobs.iter().take_while(fits).count()]).filter(|jobs| !jobs.is_empty())
    }

    /// Whether it can use the states and the payload that `before` has loaded.
    pub(super) fn repeats(&self, before: &Job<'a>) -> bool {
        std::ptr::eq(self.kernel, before.kernel) && self.pieces.len() == 1 && self.launch == before.launch
    }

    pub(super) fn is_cut(&self) -> bool {
        abi::has_large_private(self.kernel.info().private_size)
            && self.shares.are_wasteful(self.kernel.abi(), self.threads())
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        let part = &self.kernel.gpu().part;
        self.scratch.map_or(0, |size| size.bytes(part.generation()) as usize * part.thread_ids() as usize)
    }

    pub(super) fn table_bytes(&self) -> usize {
        (4 * self.kernel.abi().bindings.len()).next_multiple_of(STATE_ALIGNMENT)
    }
}
