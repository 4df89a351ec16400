//! Runs of commands: the one that is ready, and those after it that wait for nothing else, as one batch.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cruller_guest::allowing_forks;
use smallvec::{SmallVec, smallvec};

use super::Event;
use crate::command::{BATCH_TIME, Work};
use crate::device::Batcher;

pub(super) const MOST_COMMANDS: usize = 128;

/// Consecutive commands of one queue, which one thread has claimed.
pub(super) struct Run(pub SmallVec<[Arc<Event>; 1]>);

impl Run {
    /// `following` are the commands after `first`, which is ready.
    pub fn new<'a>(first: Arc<Event>, following: impl Iterator<Item = &'a Arc<Event>>) -> Run {
        let mut run = Run(smallvec![first.clone()]);
        if let Some(batcher) = first.own_queue().device().batcher() {
            run.extend(batcher, following);
        }
        run
    }

    fn extend<'a>(&mut self, batcher: &dyn Batcher, following: impl Iterator<Item = &'a Arc<Event>>) {
        let Some(mut time) = self.0[0].cost(batcher) else { return };
        // For each later command, how many of its blockers are in the run.
        let mut links = BTreeMap::new();
        for next in following.take(MOST_COMMANDS - 1) {
            let last = &self.0[self.0.len() - 1];
            time = time.saturating_add(next.cost(batcher).unwrap_or(Duration::MAX));
            let joins = next.number == last.number + 1
                && time <= BATCH_TIME
                && last.count_dependents(&mut links)
                && links.remove(&next.number).is_some_and(|blockers| next.join_run(blockers));
            if !joins {
                return;
            }
            self.0.push(next.clone());
        }
    }

    /// Leaves the callbacks for the commands' ends to the caller.
    pub fn perform(&self) {
        let [first, _, ..] = &self.0[..] else { return self.0[0].perform() };
        let queue = first.own_queue();
        let batcher = queue.device().batcher().expect("only its batcher makes a run long");
        let started = self.0.iter().map(|event| event.start().ok().flatten().expect("a command with a cost has work"));
        let works: Vec<Work> = started.collect();
        let batch = || first.guarded(|| Work::run_batch(&works, batcher, queue.device).transpose());
        match allowing_forks(batch).transpose() {
            // The device cannot tell which command went wrong.
            Some(outcome) => {
                drop(works);
                self.0.iter().for_each(|event| event.end(outcome.clone().map(|()| None)));
            }
            None => self.0.iter().zip(works).for_each(|(event, work)| event.perform_alone(work)),
        }
    }
}
