//! Stops a launch that does not end, and finds out where it is.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use cruller_softgpu::Cancel;
use parking_lot::Mutex;

use super::stamp::Actor;
use crate::alarm::with_alarm;

/// How long a late launch gets for one of its loops to speak up.
const GRACE: Duration = Duration::from_millis(250);

pub(super) struct Timer {
    pub cancel: Cancel,
    is_late: AtomicBool,
    /// Who was first seen in a loop once the launch was late.
    pub looping: Mutex<Option<Actor>>,
}

impl Timer {
    pub fn new() -> Timer {
        Timer { cancel: Cancel::new(), is_late: false.into(), looping: Mutex::default() }
    }

    /// Cancels the launch if `run` takes longer than `limit`.
    pub fn run<T>(&self, limit: Duration, run: impl FnOnce() -> T) -> T {
        let run = || with_alarm(limit.saturating_add(GRACE), || self.cancel.cancel(), run);
        with_alarm(limit, || self.is_late.store(true, Relaxed), run)
    }

    /// A work-item has gone round a loop many times.
    pub fn note_loop(&self, actor: Actor) {
        if self.is_late.load(Relaxed) {
            self.looping.lock().get_or_insert(actor);
            self.cancel.cancel();
        }
    }
}
