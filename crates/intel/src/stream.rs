//! A queue's runs of commands, each as one batch that is not waited for.
//!
//! All of a device's batches go through one ring, in order. So a fence of another stream needs no wait of its own.

use std::sync::Arc;
use std::time::Duration;

use cruller_runtime::device::{self, Failure, Fence, Passed, Started, Step, StreamLimits, Submission, Transfers};
use parking_lot::Mutex;

use crate::launch::{InFlight, Job, Timing};
use crate::launcher::Launcher;
use crate::program::Kernel;
use crate::transfers::{Transfer, TransferKernels};

pub(crate) struct Stream {
    launcher: Arc<Launcher>,
    transfer_kernels: Arc<TransferKernels>,
    /// Each fence holds it too, so its count tells whether the stream is idle.
    token: Arc<()>,
}

struct BatchFence {
    launcher: Arc<Launcher>,
    /// With the stream's token. Waiting takes both.
    batch: Mutex<Option<(InFlight, Arc<()>)>>,
}

impl Stream {
    pub fn new(launcher: Arc<Launcher>, transfer_kernels: Arc<TransferKernels>) -> Stream {
        Stream { launcher, transfer_kernels, token: Arc::default() }
    }

    /// Transfers that follow no work on the GPU and precede none are over sooner on the host, which shares the memory.
    fn suits_host(&self, submission: &Submission<'_>) -> bool {
        let is_idle = Arc::strong_count(&self.token) == 1 && submission.after.is_empty();
        is_idle && !submission.steps.iter().any(|step| matches!(step, Step::Launch(..)))
    }
}

impl device::Stream for Stream {
    fn limits(&self) -> StreamLimits {
        if self.launcher.gpu.capabilities.queues_batches {
            let (run_time, transfers) = (Duration::from_millis(20), Transfers::OnDevice);
            return StreamLimits { run_time, in_flight: 3, transfers, times_steps: true, is_cheap: false };
        }
        // Only launches that are about as short as their own set-up gain from sharing a batch.
        let (run_time, transfers) = (Duration::from_micros(500), Transfers::None);
        StreamLimits { run_time, in_flight: 0, transfers, times_steps: false, is_cheap: false }
    }

    fn submit(&self, submission: &Submission<'_>) -> Option<Started> {
        if self.suits_host(submission) {
            return None;
        }
        let others = submission.steps.iter().filter(|step| !matches!(step, Step::Launch(..)));
        let transfers: Vec<Transfer> = others.map_while(Transfer::new).collect();
        let args: Vec<_> = transfers.iter().map(Transfer::args).collect();
        let launches: Vec<_> = transfers.iter().zip(&args).map(|(each, args)| each.launch(args)).collect();
        let mut transfers = transfers.iter().zip(&launches);
        let jobs = submission.steps.iter().map_while(|step| match step {
            Step::Launch(kernel, launch) => Job::new(Kernel::of(*kernel), launch).ok(),
            _ => {
                transfers.next().and_then(|(each, launch)| self.transfer_kernels.job(&self.launcher.gpu, each, launch))
            }
        });
        let jobs: Vec<Job> = jobs.collect();
        let jobs = Job::first_batch(&jobs)?;
        let timing = if submission.timed { Timing::EachLaunch } else { Timing::Whole };
        let batch = self.launcher.workspaces.take().start(jobs, timing).ok()?;
        if let Some((job, failure)) = batch.stopped() {
            let passed = Passed { times: Vec::new(), failure: Some((job, failure)) };
            return Some(Started { steps: job + 1, fence: Arc::new(passed) });
        }
        let fence =
            BatchFence { launcher: self.launcher.clone(), batch: Mutex::new(Some((batch, self.token.clone()))) };
        Some(Started { steps: jobs.len(), fence: Arc::new(fence) })
    }
}

impl Fence for BatchFence {
    fn wait(&self) -> Passed {
        let batch = self.batch.lock().take().ok_or_else(|| Failure::Fault("a fence was waited for twice".into()));
        Passed::together(batch.and_then(|(batch, _token)| batch.wait(&self.launcher.gpu, &self.launcher.workspaces)))
    }
}
