//! Runs of commands: one that is ready, and those after it that wait for nothing else, as one submission.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use cruller_guest::allowing_forks;
use smallvec::{SmallVec, smallvec};

use super::Event;
use super::blockers::Route;
use super::event::Timing;
use crate::device::Passed;
use crate::work::{MOST_STEPS, Submitted, Work};

pub(super) type Events = SmallVec<[Arc<Event>; 1]>;

/// Consecutive commands of one queue, which one thread has claimed.
pub(super) struct Run {
    events: Events,
    /// Only the stream takes more than one command.
    route: Route,
}

/// A run that the device has started.
pub(super) struct Flight {
    events: Events,
    works: Vec<Work>,
    submitted: Submitted,
}

/// What came of starting a run. Commands that did not start have gone back to their queue.
pub(super) enum Progress {
    Ended(Events),
    UnderWay(Flight),
}

fn numbers(events: &Events) -> RangeInclusive<u64> {
    events[0].number..=events[events.len() - 1].number
}

impl Run {
    /// `following` are the commands after `first`. One that is next in `ready` too may join.
    pub fn new<'a>(
        first: Arc<Event>,
        following: impl Iterator<Item = &'a Arc<Event>>,
        ready: &mut VecDeque<Arc<Event>>,
    ) -> Run {
        let (limits, cost) = (first.executor().limits, first.cost());
        let mut events: Events = smallvec![first];
        let Some((limits, mut time)) = limits.zip(cost) else { return Run { events, route: Route::Blocking } };
        // For each later command, how many of its blockers are in the run.
        let mut links = BTreeMap::new();
        for next in following.take(MOST_STEPS - 1) {
            let last = &events[events.len() - 1];
            time = next.cost().map_or(Duration::MAX, |cost| time.saturating_add(cost));
            let joins = next.number == last.number + 1
                && time <= limits.run_time
                && last.count_dependents(&mut links)
                && match links.remove(&next.number) {
                    Some(blockers) => next.join_run(blockers),
                    None => ready.pop_front_if(|front| Arc::ptr_eq(front, next) && next.is_free()).is_some(),
                };
            if !joins {
                break;
            }
            events.push(next.clone());
        }
        Run { events, route: Route::Stream }
    }

    pub fn numbers(&self) -> RangeInclusive<u64> {
        numbers(&self.events)
    }

    /// Leaves the callbacks for the commands' ends to the caller.
    pub fn start(self) -> Progress {
        let Run { mut events, route } = self;
        if route == Route::Blocking {
            // It may have been offered early, and have lost its place on the stream since.
            if events[0].is_free() {
                events[0].perform();
            } else {
                events.remove(0).withdraw(None, Route::Blocking);
            }
            return Progress::Ended(events);
        }
        let first = events[0].clone();
        let (executor, after) = (first.executor(), first.fences());
        let mut works: Vec<Work> = events.iter().map(|event| event.submit()).collect();
        let is_queued = executor.most_in_flight() != 0;
        if !is_queued {
            first.note_running();
        }
        let submit = || first.guarded(|| Ok(Submitted::new(&works, executor, &after, executor.profiling())));
        let submitted = allowing_forks(submit).ok().flatten();

        let started = submitted.as_ref().map_or(0, |submitted| submitted.steps);
        for (index, (event, work)) in events.drain(started..).zip(works.drain(started..)).enumerate() {
            // A blocking call can tell why the stream refuses the very first.
            event.withdraw(Some(work), if started + index == 0 { Route::Blocking } else { Route::Stream });
        }
        let Some(submitted) = submitted else { return Progress::Ended(events) };
        if !is_queued {
            return Progress::Ended(Flight { events, works, submitted }.land());
        }
        // The commands that wait for these may now follow them to the device.
        events.iter().for_each(|event| event.announce(&submitted.fence));
        Progress::UnderWay(Flight { events, works, submitted })
    }
}

impl Flight {
    pub fn numbers(&self) -> RangeInclusive<u64> {
        numbers(&self.events)
    }

    /// Its commands must not end before those that they wait for, which other queues may not have ended yet.
    pub fn may_land(&self) -> bool {
        self.events[0].is_free()
    }

    /// Waits for the device, and ends the commands. It leaves their callbacks to the caller.
    pub fn land(self) -> Events {
        let Flight { events, works, submitted } = self;
        let first = &events[0];
        let limits = first.executor().limits.expect("only a stream makes a flight");
        first.note_running();
        let Passed { times, failure } = match allowing_forks(|| first.guarded(|| Ok(submitted.wait(&works, &limits)))) {
            Ok(passed) => passed,
            Err(error) => {
                events.iter().for_each(|event| event.end(Err(error.clone())));
                return events;
            }
        };
        drop(works);
        let failure = failure.map(|(step, failure)| (step, first.context().report(failure)));
        for (index, event) in events.iter().enumerate() {
            event.end(match &failure {
                Some((step, error)) if *step <= index => Err(error.clone()),
                _ => Ok(times.get(index).map_or(Timing::Host, |&time| Timing::FromEarliest(time))),
            });
        }
        events
    }
}
