//! A run of launches, in as few batches as they allow.

use std::sync::Arc;
use std::time::Duration;

use cruller_runtime::device::{self, Failure, Passed, Started, Step, StreamLimits, Submission, Transfers};

use crate::device::Shared;
use crate::launch::Job;
use crate::program::Kernel;

pub(crate) struct Stream(pub Arc<Shared>);

impl device::Stream for Stream {
    fn limits(&self) -> StreamLimits {
        // A GPU that is held for seconds is reset.
        let run_time = Duration::from_millis(20);
        StreamLimits { run_time, in_flight: 1, transfers: Transfers::None, times_steps: false }
    }

    fn submit(&self, submission: &Submission<'_>) -> Option<Started> {
        let jobs = submission.steps.iter().map_while(|step| match step {
            Step::Launch(kernel, launch) => Job::new(Kernel::of(*kernel), launch).ok(),
            _ => None,
        });
        let jobs: Vec<_> = jobs.collect();
        let jobs = Job::batches(&jobs).next()?;
        let outcome = self.0.with_workspace(|workspace| match jobs {
            [job] => workspace.run(job, None).map(drop),
            _ => workspace.run_together(jobs),
        });
        // Nothing has run, and the buffers of each launch may fit where those of all did not.
        if jobs.len() > 1 && outcome == Err(Failure::OutOfDeviceMemory) {
            return None;
        }
        Some(Started { steps: jobs.len(), fence: Arc::new(Passed::together(outcome.map(|()| Vec::new()))) })
    }
}
