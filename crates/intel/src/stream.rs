//! A queue's runs of commands, each as one batch that is not waited for.
//!
//! All of a device's batches go through one ring, in order. So a fence of another stream needs no wait of its own.

use std::sync::Arc;
use std::time::Duration;

use cruller_runtime::device::{self, Failure, Fence, Passed, Started, Step, StreamLimits, Submission, Transfers};
use parking_lot::Mutex;

use crate::device::Shared;
use crate::launch::{Job, UnderWay};
use crate::movers::{Move, Movers};
use crate::program::Kernel;

pub(crate) struct Stream {
    device: Arc<Shared>,
    movers: Arc<Movers>,
    /// Each fence holds it too, so its count tells whether the stream is idle.
    token: Arc<()>,
}

struct Flight(Mutex<Option<(UnderWay, Arc<()>)>>);

impl Stream {
    pub fn new(device: Arc<Shared>, movers: Arc<Movers>) -> Stream {
        Stream { device, movers, token: Arc::default() }
    }

    /// Transfers that follow no work on the GPU and precede none are over sooner on the host, which shares the memory.
    fn suits_host(&self, submission: &Submission<'_>) -> bool {
        let is_idle = Arc::strong_count(&self.token) == 1 && submission.after.is_empty();
        is_idle && !submission.steps.iter().any(|step| matches!(step, Step::Launch(..)))
    }
}

impl device::Stream for Stream {
    fn limits(&self) -> StreamLimits {
        if self.device.traits.queues_batches {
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
        let transfers = submission.steps.iter().filter(|step| !matches!(step, Step::Launch(..)));
        let moves: Vec<Move> = transfers.map_while(Move::new).collect();
        let args: Vec<_> = moves.iter().map(Move::args).collect();
        let launches: Vec<_> = moves.iter().zip(&args).map(|(each, args)| each.launch(args)).collect();
        let mut moves = moves.iter().zip(&launches);
        let jobs = submission.steps.iter().map_while(|step| match step {
            Step::Launch(kernel, launch) => Job::new(Kernel::of(*kernel), launch).ok(),
            _ => moves.next().and_then(|(each, launch)| self.movers.job(&self.device, each, launch)),
        });
        let jobs: Vec<Job> = jobs.collect();
        let jobs = Job::first_batch(&jobs)?;
        let batch = self.device.take_workspace().start(jobs, submission.timed).ok()?;
        if let Some((job, failure)) = batch.stopped() {
            let passed = Passed { times: Vec::new(), failure: Some((job, failure)) };
            return Some(Started { steps: job + 1, fence: Arc::new(passed) });
        }
        Some(Started { steps: jobs.len(), fence: Arc::new(Flight(Mutex::new(Some((batch, self.token.clone()))))) })
    }
}

impl Fence for Flight {
    fn wait(&self) -> Passed {
        let batch = self.0.lock().take().ok_or_else(|| Failure::Fault("a fence was waited for twice".into()));
        Passed::together(batch.and_then(|(batch, _token)| batch.wait()))
    }
}
