//! Stops a launch that does not end, and finds out where it is.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use cruller_runtime::device::Failure;

use super::Checker;
use super::fault::{Actor, Fault, Problem};

/// How long a late launch gets for one of its loops to speak up.
const GRACE: Duration = Duration::from_millis(250);

impl Checker {
    pub fn run_within<T>(&self, limit: Duration, run: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        let (running, ended) = mpsc::channel::<()>();
        let outlasts = move |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let outcome = std::thread::scope(|scope| {
            scope.spawn(move || {
                if outlasts(limit) {
                    self.is_late.store(true, Relaxed);
                    if outlasts(GRACE) {
                        self.cancel.cancel();
                    }
                }
            });
            let _running = running;
            run()
        });
        if outcome.is_ok() || self.cancel.check().is_ok() {
            return outcome;
        }
        let latest =
            || self.seats.iter().filter_map(|seat| seat.lock().as_ref()?.latest).max_by_key(|it| it.stamp.group);
        if let Some(actor) = self.looping.lock().or_else(latest) {
            self.report(Fault::new(Problem::Timeout(limit), None, actor));
        }
        Err(Failure::Fault(format!("it was stopped after {limit:?}")))
    }

    /// A work-item has gone round a loop many times.
    pub(super) fn note_loop(&self, actor: Actor) {
        if self.is_late.load(Relaxed) {
            self.looping.lock().get_or_insert(actor);
            self.cancel.cancel();
        }
    }
}
