//! The commands that are sure to be complete before some moment.

use std::collections::BTreeMap;

/// How many of a queue's latest commands are told apart. Those further back count as complete.
pub(super) const WINDOW: usize = u128::BITS as usize;

/// A command: its queue, and its place there.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub queue: u64,
    pub number: u64,
}

#[derive(Clone, Copy)]
struct Window {
    latest: u64,
    /// Bit n is for the command that is n before the latest.
    missing: u128,
}

impl Window {
    /// The same commands, counted from a later one.
    fn missing_from(self, latest: u64) -> u128 {
        let distance = u32::try_from(latest - self.latest).unwrap_or(u32::MAX);
        self.missing.unbounded_shl(distance) | !u128::MAX.unbounded_shl(distance)
    }
}

#[derive(Clone, Default)]
pub(super) struct Past {
    queues: BTreeMap<u64, Window>,
    /// Whether it waits for a user event, by which the host can add anything that it knows.
    pub is_gated: bool,
}

impl Past {
    pub fn add(&mut self, Ticket { queue, number }: Ticket) {
        self.merge(queue, Window { latest: number, missing: !1 });
    }

    pub fn join(&mut self, other: &Past) {
        other.queues.iter().for_each(|(&queue, &window)| self.merge(queue, window));
        self.is_gated |= other.is_gated;
    }

    fn merge(&mut self, queue: u64, window: Window) {
        let own = self.queues.entry(queue).or_insert(window);
        let latest = own.latest.max(window.latest);
        *own = Window { latest, missing: own.missing_from(latest) & window.missing_from(latest) };
    }

    pub fn has(&self, Ticket { queue, number }: Ticket) -> bool {
        let is_in = |window: &Window| {
            let distance = u32::try_from(window.latest.checked_sub(number)?).unwrap_or(u32::MAX);
            Some(window.missing.unbounded_shr(distance) & 1 == 0)
        };
        self.queues.get(&queue).and_then(is_in).unwrap_or(false)
    }

    pub fn keep_queues(&mut self, is_wanted: impl Fn(u64) -> bool) {
        self.queues.retain(|&queue, _| is_wanted(queue));
    }
}
