//! Works that run in order as one command, any number of times.

use std::collections::VecDeque;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Work;
use super::launch::Prepared;
use super::submission::{MOST_STEPS, Submitted, as_steps};
use crate::Queue;
use crate::device::{Failure, Recording, StreamLimits};

pub(crate) struct Sequence {
    works: Vec<Work>,
    was_enqueued: AtomicBool,
    /// With how long it is expected to take.
    recording: OnceLock<Option<(Box<dyn Recording>, Duration)>>,
}

impl Sequence {
    pub fn new(works: Vec<Work>) -> Sequence {
        Sequence { works, was_enqueued: false.into(), recording: OnceLock::new() }
    }

    pub(super) fn works(&self) -> &[Work] {
        &self.works
    }

    /// Has the device record it the second time: one that is changed before each run would never repay that.
    pub(super) fn note_enqueue(&self, queue: &Queue) {
        if self.was_enqueued.swap(true, Ordering::Relaxed) {
            self.recording.get_or_init(|| self.record(queue));
        }
    }

    fn record(&self, queue: &Queue) -> Option<(Box<dyn Recording>, Duration)> {
        let (stream, limits) = (queue.stream.as_deref()?, queue.limits?);
        let time = self.works.iter().map(|work| step_cost(work, &limits)).sum::<Option<Duration>>()?;
        let (recording, _) = as_steps(&self.works, queue.device, false, |steps| {
            (steps.len() == self.works.len()).then(|| stream.record(steps))?
        });
        Some((recording?, time))
    }

    /// One of its launches that may reach all shared memory, and so stands for the others.
    pub(super) fn pointer_follower(&self) -> Option<&Prepared> {
        self.works.iter().filter_map(Work::as_launch).find(|launch| launch.code().follows_pointers())
    }

    pub(super) fn recording(&self) -> Option<&dyn Recording> {
        self.recording.get()?.as_ref().map(|(recording, _)| &**recording)
    }

    pub(super) fn expected(&self, limits: &StreamLimits) -> Duration {
        self.recording.get().and_then(Option::as_ref).map_or(limits.run_time, |&(_, time)| time)
    }

    /// Submits the works in as few runs as they allow. It stops at the first failure.
    pub(super) fn run(&self, queue: &Queue) -> Result<(), Failure> {
        let Some(limits) = queue.limits else {
            return self.works.iter().try_for_each(|work| work.run(queue).map(drop));
        };
        let mut flights = Flights { under_way: VecDeque::new(), limits };
        let mut rest = &self.works[..];
        while let [first, others @ ..] = rest {
            match Submitted::new(&rest[..fitting(rest, &limits)], queue, &[], false) {
                Some(submitted) => {
                    let started;
                    (started, rest) = rest.split_at(submitted.steps);
                    flights.under_way.push_back((submitted, started));
                    flights.wait_until_at_most(limits.in_flight.saturating_sub(1))?;
                }
                None => {
                    flights.wait_until_at_most(0)?;
                    first.run(queue)?;
                    rest = others;
                }
            }
        }
        flights.wait_until_at_most(0)
    }
}

fn step_cost(work: &Work, limits: &StreamLimits) -> Option<Duration> {
    work.cost_within(limits).filter(|_| work.uses.is_empty())
}

/// How many of the first works make one submission.
fn fitting(works: &[Work], limits: &StreamLimits) -> usize {
    let mut time = Duration::ZERO;
    let costs = works.iter().take(MOST_STEPS).map_while(|work| step_cost(work, limits));
    let fits = |&(index, cost): &(usize, Duration)| {
        time = time.saturating_add(cost);
        index == 0 || time <= limits.run_time
    };
    costs.enumerate().take_while(fits).count()
}

struct Flights<'a> {
    under_way: VecDeque<(Submitted, &'a [Work])>,
    limits: StreamLimits,
}

impl Flights<'_> {
    /// After a failure it waits for all, since the device may still be using their memory.
    fn wait_until_at_most(&mut self, count: usize) -> Result<(), Failure> {
        let mut failure = None;
        while (self.under_way.len() > count || failure.is_some())
            && let Some((submitted, works)) = self.under_way.pop_front()
        {
            failure = failure.or(submitted.wait(works, &self.limits).failure);
        }
        failure.map_or(Ok(()), |(_, failure)| Err(failure))
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} commands", self.works.len())?;
        self.works.iter().try_for_each(|work| write!(f, "\n    {work}"))
    }
}
