//! What a command still waits for.

use std::sync::Arc;

use crate::device::Fence;

/// How a command's work reaches the device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// By calls that block, once all that it waits for is over.
    Blocking,
    /// By its queue's stream, where it may follow commands that are still under way.
    Stream,
}

/// Where a blocker was, as far as the command that it blocks knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blocker {
    Waiting,
    /// On the same device.
    UnderWay,
}

/// A command is offered to its queue's scheduler once: when nothing blocks it, or earlier if the device can do the
/// rest of the waiting.
pub(super) struct Blockers {
    /// How many earlier events are not over, and one more while the command is being enqueued.
    left: usize,
    /// How many of those are under way on this command's device.
    under_way: usize,
    /// The fences of those that came from other queues.
    pub fences: Vec<Arc<dyn Fence>>,
    pub route: Route,
    is_offered: bool,
}

impl Blockers {
    pub fn new() -> Blockers {
        Blockers { left: 1, under_way: 0, fences: Vec::new(), route: Route::Blocking, is_offered: false }
    }

    pub fn is_free(&self) -> bool {
        self.left == 0
    }

    pub fn add(&mut self) {
        self.left += 1;
    }

    /// One of them has gone to the device. `fence` is needed unless it went by the same stream.
    pub fn note_under_way(&mut self, fence: Option<&Arc<dyn Fence>>) {
        self.under_way += 1;
        self.fences.extend(fence.filter(|_| self.route == Route::Stream).cloned());
    }

    pub fn remove(&mut self, blocker: Blocker) {
        self.left -= 1;
        if blocker == Blocker::UnderWay {
            self.under_way -= 1;
        }
        if self.left == 0 {
            self.fences.clear();
        }
    }

    /// Tells whether the caller is now to offer the command.
    pub fn offer(&mut self) -> bool {
        let is_due = !self.is_offered && (self.left == 0 || self.route == Route::Stream && self.left == self.under_way);
        self.is_offered |= is_due;
        is_due
    }

    /// Takes the command without an offer, if `count` blockers are all that it has.
    pub fn take_behind(&mut self, count: usize) -> bool {
        let is_taken = !self.is_offered && self.left == count;
        self.is_offered |= is_taken;
        is_taken
    }

    /// Takes an offer back, and tells whether the caller is to make it again at once.
    pub fn withdraw(&mut self) -> bool {
        self.is_offered = false;
        self.offer()
    }
}
