//! Failed commands that the application has yet to hear of.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::device::Failure;

/// A queue's, by command number. The next blocking call that covers one reports it, since few programs look at events.
#[derive(Default)]
pub(super) struct Failures(Mutex<BTreeMap<u64, Failure>>);

impl Failures {
    pub fn add(&self, number: u64, failure: Failure) {
        self.0.lock().insert(number, failure);
    }

    /// The first among the commands up to `last`.
    pub fn first(&self, last: u64) -> Option<Failure> {
        self.0.lock().range(..=last).next().map(|(_, failure)| failure.clone())
    }

    /// The same with its command's number. All of those then count as reported.
    pub fn take(&self, last: u64) -> Option<(u64, Failure)> {
        self.0.lock().extract_if(..=last, |_, _| true).reduce(|first, _| first)
    }
}
