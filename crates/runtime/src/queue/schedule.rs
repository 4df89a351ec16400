//! A queue's commands by their progress, and which of them a thread may claim.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;

use cruller_guest::Process;

use super::Event;
use super::run::{Flight, Run};
use super::workers::When;
use crate::device::Failure;
use crate::work::MOST_STEPS;

/// With more commands pending than this, enqueueing waits for half of them. That bounds the memory of a long chain.
const BACKLOG: usize = 4096;

pub(super) enum Task {
    Start(Run),
    Land(Flight),
}

/// What the worker threads are doing about a queue.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Help {
    #[default]
    None,
    Requested(When),
    /// One of them is in a callback, and looks for more afterwards. So callbacks keep their order.
    InCallback,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// The number of the newest command. The first is 1.
    pub newest: u64,
    /// Commands that are not over, or whose callbacks are not.
    pub pending: BTreeMap<u64, Arc<Event>>,
    /// The newest command that waits for all before it.
    pub last_after_all: u64,
    /// The newest command that all after it wait for.
    pub last_barrier: u64,
    pub ready: VecDeque<Arc<Event>>,
    /// The numbers of the commands that are being started, under way or being ended.
    pub claimed: Vec<RangeInclusive<u64>>,
    /// How many threads are starting runs, and how many may.
    pub starting: usize,
    pub width: usize,
    /// The oldest is first.
    pub flights: VecDeque<Flight>,
    /// Whether a thread has taken the oldest flight.
    pub landing: bool,
    /// How many flights the device takes.
    pub most_flights: usize,
    /// How many runs have left `pending`.
    pub ended: u64,
    pub help: Help,
    /// Counts the requests for a worker. Only the last is served.
    pub requests: u64,
    /// Whether a worker is to skip its grace period.
    pub flushed: bool,
    /// How often [`BACKLOG`] has doubled since the queue was last empty.
    pub doublings: u32,
    /// The process whose threads these fields tell of.
    pub process: Process,
}

impl Schedule {
    pub fn next_number(&mut self) -> u64 {
        self.newest += 1;
        self.newest
    }

    pub fn in_flight(&self) -> usize {
        self.flights.len() + usize::from(self.landing)
    }

    fn can_start(&self) -> bool {
        !self.ready.is_empty() && self.starting < self.width && self.in_flight() < self.most_flights.max(1)
    }

    fn can_land(&self) -> bool {
        !self.landing && self.flights.front().is_some_and(Flight::may_land)
    }

    pub fn has_work(&self) -> bool {
        self.can_start() || self.can_land()
    }

    /// Claims the first ready command whose number is at most `last`, and what can join it up to `limit`.
    pub fn claim_run(&mut self, last: u64, limit: u64) -> Option<Task> {
        let index = self.can_start().then(|| self.ready.iter().position(|event| event.number <= last))??;
        let first = self.ready.remove(index)?;
        let number = first.number;
        // Many commands go alone, so the search for what follows is put off until it is wanted.
        let following = std::iter::once_with(|| self.pending.range(number..=limit).skip(1)).flatten();
        let run = Run::new(first, following.map(|(_, event)| event), &mut self.ready);
        self.claimed.push(run.numbers());
        self.starting += 1;
        Some(Task::Start(run))
    }

    /// Claims the oldest flight, if any holds a command whose number is at most `last`.
    pub fn claim_flight(&mut self, last: u64) -> Option<Task> {
        let is_wanted = self.can_land() && self.flights.iter().any(|flight| *flight.numbers().start() <= last);
        let flight = self.flights.pop_front_if(|_| is_wanted)?;
        self.landing = true;
        Some(Task::Land(flight))
    }

    /// Whether the next run would be short, on a device where a submission is dear.
    pub fn wants_more(&self) -> bool {
        let claimed: u64 = self.claimed.iter().map(|numbers| numbers.end() - numbers.start() + 1).sum();
        !self.flushed && self.most_flights != 0 && self.pending.len() < MOST_STEPS + claimed as usize
    }

    pub fn backlog(&self) -> usize {
        BACKLOG << self.doublings
    }

    /// Whether enqueueing has nothing more to wait for.
    pub fn has_room(&self) -> bool {
        self.pending.len() <= self.backlog() / 2 || self.claimed.is_empty() && self.ready.is_empty()
    }

    /// After a fork, gives up on what the parent's other threads were doing.
    pub fn adopt(&mut self) {
        (self.process, self.help) = (Process::current(), Help::None);
        self.pending.retain(|_, event| !event.is_over());
        (self.starting, self.landing) = (0, false);
        self.flights.clear();
        for event in self.claimed.drain(..).flatten().rev().filter_map(|number| self.pending.get(&number)) {
            if event.fail_later(Failure::Fault("the process forked while the command ran".into())) {
                self.ready.push_front(event.clone());
            }
        }
    }
}
