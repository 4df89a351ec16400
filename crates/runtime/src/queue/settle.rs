//! Waiting for all the queues of a context.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::callback::in_callback;
use super::scheduler::Scheduler;
use crate::Context;

#[derive(Default)]
pub(super) struct Queues(Mutex<Vec<Weak<Scheduler>>>);

impl Queues {
    pub(super) fn add(&self, scheduler: &Arc<Scheduler>) {
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|queue| queue.strong_count() != 0);
        }
        all.push(Arc::downgrade(scheduler));
    }
}

impl Context {
    /// Waits for the commands enqueued so far, but for those that a user event holds back: the caller may be the one to
    /// complete it. For the same reason, an event's callback waits for nothing.
    pub fn settle(&self) {
        if in_callback() {
            return;
        }
        let queues: Vec<_> = self.state::<Queues>().0.lock().iter().filter_map(Weak::upgrade).collect();
        let newest: Vec<_> = queues.iter().map(|queue| queue.newest()).collect();
        // A command that ends may set free one of a queue that was passed already.
        while queues.iter().zip(&newest).filter(|&(queue, &last)| queue.settle(last)).count() != 0 {}
    }
}
