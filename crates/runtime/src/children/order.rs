//! Which of the commands that kernels enqueued may run, by their device-side events.

use std::collections::HashMap;
use std::time::Instant;

use super::nursery::damaged;
use super::record::{Call, Capture, Command, EventId, Note, Record};
use crate::DeviceQueue;
use crate::device::Failure;

/// A command, and the event that cannot complete before it has run: its own, or else its nearest ancestor's.
pub(super) struct Task {
    pub command: Command,
    pub owner: Option<EventId>,
}

#[derive(Default)]
struct Event {
    references: u32,
    is_user: bool,
    /// Its command and that command's descendants, while they are not over. A user event counts itself.
    open: u32,
    /// The event that counts this one among its open ones.
    owner: Option<EventId>,
    has_failed: bool,
    /// Keys of [`Order::blocked`].
    waiters: Vec<u64>,
    /// When its own command started and ended.
    ran: Option<[Instant; 2]>,
    capture: Option<Capture>,
}

/// What the nursery has to be told.
pub(super) enum Change {
    /// The event has completed, this many nanoseconds from its command's start to its end and to now.
    Times(EventId, [u64; 2]),
    /// Such times are to be stored before anything else runs.
    Store(Call),
    Freed(EventId),
}

#[derive(Default)]
pub(super) struct Order {
    events: HashMap<EventId, Event>,
    /// Each with the number of events that it still waits for.
    blocked: HashMap<u64, (usize, Task)>,
    submitted: u64,
    /// The next is last. Newer generations come first, which keeps the queues of a recursion short.
    ready: Vec<Task>,
    /// Those that became ready since one was last taken, oldest first.
    newly_ready: Vec<Task>,
    pub changes: Vec<Change>,
}

fn misuse(what: &str) -> Failure {
    Failure::Fault(format!("a kernel {what}"))
}

fn failed_wait() -> Failure {
    misuse("enqueued a command that waits for a user event with a negative status")
}

impl Order {
    pub fn next(&mut self) -> Result<Option<Task>, Failure> {
        self.ready.extend(self.newly_ready.drain(..).rev());
        match self.ready.pop() {
            None if !self.blocked.is_empty() => {
                Err(misuse("enqueued a command that waits for an event that never completes"))
            }
            task => Ok(task),
        }
    }

    /// The events that kernels never released.
    pub fn leftovers(self) -> impl Iterator<Item = EventId> {
        self.events.into_keys()
    }

    /// Takes a record of a kernel that `owner` waits for.
    pub fn add(&mut self, record: Record, owner: Option<EventId>) -> Result<(), Failure> {
        match record {
            Record::Command(command) => self.submit(command, owner),
            Record::Note(id, note) => self.note(id, note),
        }
    }

    /// A task has run, and its records have been added.
    pub fn finish(&mut self, task: &Task, ran: [Instant; 2]) -> Result<(), Failure> {
        if let Some(own) = task.command.event {
            self.event(own)?.ran = Some(ran);
        }
        self.close(task.owner)
    }

    fn event(&mut self, id: EventId) -> Result<&mut Event, Failure> {
        self.events.get_mut(&id).ok_or_else(|| misuse("used an event after its last release"))
    }

    fn create(&mut self, id: EventId, event: Event) -> Result<(), Failure> {
        let is_new = self.events.insert(id, Event { references: 1, open: 1, ..event }).is_none();
        if is_new && (1..=DeviceQueue::MAX_EVENTS).contains(&id) { Ok(()) } else { Err(damaged()) }
    }

    fn submit(&mut self, command: Command, owner: Option<EventId>) -> Result<(), Failure> {
        self.submitted += 1;
        let (key, mut blockers) = (self.submitted, 0);
        for &id in &command.waits {
            let event = self.event(id)?;
            if event.has_failed {
                return Err(failed_wait());
            }
            if event.open != 0 {
                event.waiters.push(key);
                blockers += 1;
            }
        }
        if let Some(owner) = owner {
            self.event(owner)?.open += 1;
        }
        if let Some(own) = command.event {
            self.create(own, Event { owner, ..Event::default() })?;
        }
        let task = Task { owner: command.event.or(owner), command };
        if blockers == 0 {
            self.newly_ready.push(task);
        } else {
            self.blocked.insert(key, (blockers, task));
        }
        Ok(())
    }

    fn note(&mut self, id: EventId, note: Note) -> Result<(), Failure> {
        match note {
            Note::Create => self.create(id, Event { is_user: true, ..Event::default() })?,
            Note::Retain => self.event(id)?.references += 1,
            Note::Release => {
                let event = self.event(id)?;
                event.references = event.references.saturating_sub(1);
                self.free_if_unused(id);
            }
            Note::Capture(capture) => self.event(id)?.capture = Some(capture),
            Note::SetStatus(status) => {
                let event = self.event(id)?;
                if !event.is_user || event.open == 0 || status > 0 {
                    return Ok(());
                }
                event.has_failed = status < 0;
                if event.has_failed && !event.waiters.is_empty() {
                    return Err(failed_wait());
                }
                self.close(Some(id))?;
            }
        }
        Ok(())
    }

    /// Takes one from what an event waits for. If that completes it, the same goes for its owner.
    fn close(&mut self, mut next: Option<EventId>) -> Result<(), Failure> {
        while let Some(id) = next {
            let event = self.event(id)?;
            event.open -= 1;
            if event.open != 0 {
                break;
            }
            next = event.owner;
            let (waiters, capture, ran) = (std::mem::take(&mut event.waiters), event.capture, event.ran);
            if let Some([start, end]) = ran {
                let times = [end - start, start.elapsed()].map(|time| (time.as_nanos() as u64).max(1));
                self.changes.push(Change::Times(id, times));
                self.changes.extend(capture.map(|capture| Change::Store(capture.call(times))));
            }
            waiters.into_iter().for_each(|key| self.unblock(key));
            self.free_if_unused(id);
        }
        Ok(())
    }

    fn unblock(&mut self, key: u64) {
        let Some((blockers, _)) = self.blocked.get_mut(&key) else { return };
        *blockers -= 1;
        if *blockers == 0 {
            self.newly_ready.extend(self.blocked.remove(&key).map(|(_, task)| task));
        }
    }

    /// A user event that is released before it is set can never complete, and neither can its waiters.
    fn free_if_unused(&mut self, id: EventId) {
        if self.events.get(&id).is_some_and(|event| event.references == 0 && (event.open == 0 || event.is_user)) {
            self.events.remove(&id);
            self.changes.push(Change::Freed(id));
        }
    }
}
