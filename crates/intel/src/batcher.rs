//! A run of launches, in as few batches as they allow.

use cruller_runtime::device::{Batcher, Failure, Step};

use crate::device::Shared;
use crate::launch::Job;
use crate::program::Kernel;

impl Batcher for Shared {
    /// The host makes them, in memory that it shares with the GPU.
    fn takes_transfers(&self) -> bool {
        false
    }

    fn run(&self, steps: &[Step<'_>]) -> Result<(), Failure> {
        let jobs = steps.iter().map(|step| match step {
            Step::Launch(kernel, launch) => Job::new(Kernel::of(*kernel), launch),
            _ => unreachable!("this device takes no transfers"),
        });
        let jobs = jobs.collect::<Result<Vec<_>, _>>()?;
        jobs.chunk_by(|first, second| first.shares_batches() && second.shares_batches())
            .try_for_each(|jobs| self.run_jobs(jobs))
    }
}

impl Shared {
    fn run_jobs(&self, jobs: &[Job<'_>]) -> Result<(), Failure> {
        if let [job] = jobs {
            return self.with_workspace(|workspace| workspace.run(job, None)).map(drop);
        }
        match self.with_workspace(|workspace| workspace.run_batch(jobs, None)) {
            // Nothing has run, and the buffers of each launch may fit where those of all did not.
            Err(Failure::OutOfDeviceMemory) => jobs.chunks(1).try_for_each(|job| self.run_jobs(job)),
            outcome => outcome.map(drop),
        }
    }
}
