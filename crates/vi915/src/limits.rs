//! How long Linux lets a batch run.
//!
//! Sources: `intel_engine_heartbeat.c`, `set_preempt_timeout` in `intel_execlists_submission.c`, and the watchdog in
//! `i915_request.c`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use cruller_hw::Model;
use cruller_hw::i915::limit;
use cruller_softgpu::Cancel;

use crate::faults::Faults;

const POLL: Duration = Duration::from_millis(2);

/// The heartbeat's priority is raised this often before it gives up, where there are priorities.
const PROMOTIONS: u32 = 3;

/// What stopped a batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overrun {
    /// It would not give way, and the GPU is reset.
    Reset,
    /// It gave way, and was not let back.
    Cancelled,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// From the last chance to pre-empt it, or from its start where there are none.
    without_giving_way: Duration,
    until_cancelled: Duration,
    until_reset: Duration,
}

impl Limits {
    /// There are none unless asked for, since the software GPU is far slower than the one that they were made for.
    pub fn of(model: Model, faults: &Faults) -> Option<Limits> {
        let percent = faults.timeouts_percent.or(faults.compositor.then_some(100));
        let scaled = |limit: Duration| percent.map_or(Duration::MAX, |percent| limit * percent / 100);
        let without_giving_way = match (model.has_preemption(), faults.compositor) {
            (true, true) => limit::PREEMPTION,
            (true, false) => limit::HEARTBEAT + limit::PREEMPTION,
            (false, _) if model.has_scheduler() => limit::HEARTBEAT * (1 + PROMOTIONS),
            (false, _) => limit::HEARTBEAT,
        };
        (percent.is_some() || faults.watchdog.is_some()).then(|| Limits {
            without_giving_way: scaled(without_giving_way),
            until_cancelled: scaled(limit::REQUEST),
            until_reset: faults.watchdog.unwrap_or(Duration::MAX),
        })
    }

    /// Does `work`, and stops it through `cancel` if it passes a limit. It counts the `chances` to pre-empt it.
    pub fn enforce<T>(self, chances: &AtomicU64, cancel: &Cancel, work: impl FnOnce() -> T) -> (T, Option<Overrun>) {
        std::thread::scope(|scope| {
            let (working, done) = mpsc::channel::<()>();
            let guard = scope.spawn(move || {
                let started = Instant::now();
                let (mut seen, mut gave_way) = (0, started);
                while done.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    let now = chances.load(Relaxed);
                    if now != seen {
                        (seen, gave_way) = (now, Instant::now());
                    }
                    if let Some(overrun) = self.judge(started.elapsed(), gave_way.elapsed()) {
                        cancel.cancel();
                        return Some(overrun);
                    }
                }
                None
            });
            let result = work();
            drop(working);
            (result, guard.join().unwrap_or(None))
        })
    }

    fn judge(self, running: Duration, stubborn: Duration) -> Option<Overrun> {
        if stubborn > self.without_giving_way || running > self.until_reset {
            Some(Overrun::Reset)
        } else {
            (running > self.until_cancelled).then_some(Overrun::Cancelled)
        }
    }
}
