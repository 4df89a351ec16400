//! Doing work by calls that block.

use std::collections::VecDeque;
use std::time::Duration;

use super::transfer::{copy, fetch, publish, repeat};
use super::{Action, Executor, MOST_STEPS, Profiling, Resolved, Sequence, Submitted, Work};
use crate::device::{Failure, StreamLimits};

impl Work {
    /// Gives the time that the device measured, if it did.
    pub fn run(&self, executor: &Executor) -> Result<Option<Duration>, Failure> {
        let device = executor.device;
        let _leases = self.uses.iter().map(|storage| storage.lease(device)).collect::<Result<Vec<_>, _>>()?;
        let done = match &self.action {
            Action::Launch(launch) => return launch.run(device, executor.profiling()),
            Action::Copy { to, from } => copy(to.resolve_target(device)?, from.resolve(device)?, to.extent),
            Action::Fill { place, pattern } => match place.resolve_target(device)? {
                Resolved::Buffer(buffer, layout) if place.format().is_none() => {
                    buffer.fill(layout.span(place.extent), pattern)
                }
                resolved => repeat(resolved, place.extent, pattern),
            },
            Action::Map(mapping, place) => fetch(mapping, place, device),
            Action::Unmap(mapping, place) => publish(mapping, place, device),
            Action::MapShared(pointer, size, _) => {
                pointer.storage.buffer(device)?.sync_to_host(pointer.offset..pointer.offset + size)
            }
            Action::UnmapShared(pointer) => {
                pointer.storage.buffer(device)?.sync_to_device(pointer.offset..pointer.offset + pointer.rest())
            }
            Action::Migrate => Ok(()),
            Action::Sequence(sequence) => sequence.run(executor),
            Action::Call(function) => {
                let function = function.lock().take();
                function.map_or(Ok(()), |function| function(device))
            }
        };
        done.map(|()| None)
    }
}

impl Sequence {
    /// Submits the works in as few runs as they allow. It stops at the first failure.
    fn run(&self, executor: &Executor) -> Result<(), Failure> {
        let Some(limits) = executor.limits else {
            return self.works.iter().try_for_each(|work| work.run(executor).map(drop));
        };
        let mut flights = Flights { under_way: VecDeque::new(), limits };
        let mut rest = &self.works[..];
        while let [first, others @ ..] = rest {
            match Submitted::new(&rest[..fitting(rest, &limits)], executor, &[], Profiling::Off) {
                Some(submitted) => {
                    let started;
                    (started, rest) = rest.split_at(submitted.steps);
                    flights.under_way.push_back((submitted, started));
                    flights.wait_until_at_most(limits.in_flight.saturating_sub(1))?;
                }
                None => {
                    flights.wait_until_at_most(0)?;
                    first.run(executor)?;
                    rest = others;
                }
            }
        }
        flights.wait_until_at_most(0)
    }
}

/// How many of the first works make one submission.
fn fitting(works: &[Work], limits: &StreamLimits) -> usize {
    let mut time = Duration::ZERO;
    let costs = works.iter().take(MOST_STEPS).map_while(|work| work.cost_within(limits));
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
