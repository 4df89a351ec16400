//! What each command waits for, by its queue and its events, and what the host has waited for.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use cruller_runtime::{Event, Order, Queue};
use rustc_hash::FxHashMap;

use super::command::Node;
use super::past::{Past, Ticket, WINDOW};

#[derive(Default)]
struct Line {
    /// It keeps the queue's address from going to another.
    _queue: Weak<Queue>,
    issued: u64,
    /// At the end of all its commands, and at the end of its latest barrier.
    all: Past,
    barrier: Past,
}

#[derive(Default)]
pub(super) struct Graph {
    /// By the queue's address.
    lines: FxHashMap<u64, Line>,
    /// By queue: the latest commands that the host has not seen end.
    open: BTreeMap<u64, VecDeque<Arc<Node>>>,
    /// By the event's address: what is complete when it is.
    events: FxHashMap<usize, (Weak<Event>, Past)>,
    /// How many events were alive when the dead were last dropped.
    survivors: usize,
}

fn key(queue: &Arc<Queue>) -> u64 {
    Arc::as_ptr(queue).addr() as u64
}

impl Graph {
    /// A new command's ticket, and what is complete when it ends.
    pub fn issue(&mut self, queue: &Arc<Queue>, order: Order, wait_list: &[Arc<Event>]) -> (Ticket, Past) {
        let mut past = Past::default();
        for event in wait_list {
            past.join(&self.past_of(event));
            past.is_gated |= event.queue().is_none();
        }
        let line =
            self.lines.entry(key(queue)).or_insert_with(|| Line { _queue: Arc::downgrade(queue), ..Line::default() });
        let follows_all = queue.is_in_order() || order != Order::Free && wait_list.is_empty();
        past.join(if follows_all { &line.all } else { &line.barrier });
        past.keep_queues(|queue| self.open.contains_key(&queue));
        line.all.keep_queues(|queue| self.open.contains_key(&queue));
        line.issued += 1;
        let ticket = Ticket { queue: key(queue), number: line.issued };
        past.add(ticket);
        line.all.join(&past);
        if order == Order::Barrier {
            line.barrier = past.clone();
        }
        (ticket, past)
    }

    /// The commands that may be running along with one.
    pub fn beside(&self, past: &Past) -> Vec<Arc<Node>> {
        self.open.values().flatten().filter(|node| !past.has(node.ticket)).cloned().collect()
    }

    /// Whether the host has yet to see one of these commands end.
    pub fn has_open(&self, past: &Past) -> bool {
        self.open.values().flatten().any(|node| past.has(node.ticket))
    }

    pub fn open(&mut self, node: Arc<Node>) {
        let open = self.open.entry(node.ticket.queue).or_default();
        if open.len() == WINDOW {
            open.pop_front();
        }
        open.push_back(node);
    }

    pub fn name(&mut self, event: &Arc<Event>, past: Past) {
        if self.events.len() > 2 * self.survivors + WINDOW {
            self.events.retain(|_, (event, _)| event.strong_count() > 0);
            self.survivors = self.events.len();
        }
        self.events.insert(Arc::as_ptr(event).addr(), (Arc::downgrade(event), past));
    }

    pub fn past_of(&self, event: &Event) -> Past {
        self.events.get(&std::ptr::from_ref(event).addr()).map(|(_, past)| past.clone()).unwrap_or_default()
    }

    /// At the end of all the commands of a queue, or of every queue.
    pub fn past_of_all(&self, queue: Option<&Arc<Queue>>) -> Past {
        let keys = queue.map_or_else(|| self.open.keys().copied().collect(), |queue| vec![key(queue)]);
        let mut past = Past::default();
        keys.iter().filter_map(|key| self.lines.get(key)).for_each(|line| past.join(&line.all));
        past
    }

    /// The host knows that these commands are complete, so all that it enqueues from now on follows them.
    pub fn close(&mut self, past: &Past) {
        self.open.retain(|_, open| {
            open.iter().filter(|node| past.has(node.ticket)).for_each(|node| node.note_seen());
            open.retain(|node| !past.has(node.ticket));
            !open.is_empty()
        });
    }
}
