//! Which thread runs a queue's commands, and when.
//!
//! A queue runs one [`Run`] of commands at a time. A thread that waits for the queue runs them itself, which saves waking one
//! thread to start the work and another to report its end. Work that nobody waits for goes to the [`crew`]. A thread
//! that only enqueues runs nothing, since it may hold a lock that a callback wants.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cruller_guest::Process;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Event;
use super::crew::{self, When};
use super::event::in_callback;
use super::run::{MOST_COMMANDS, Run};
use crate::device::Failure;

/// With more commands pending than this, enqueueing waits for half of them. That bounds the memory of a long chain.
const BACKLOG: usize = 4096;
/// If no command ends in this time, the queue may be waiting for the thread that enqueues, so the backlog may double.
const PATIENCE: Duration = Duration::from_millis(250);
/// How long commands that keep coming are left to make a longer batch.
const GATHERING: Duration = Duration::from_millis(1);

/// What the crew is doing about a queue.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Help {
    #[default]
    None,
    Called(When),
    /// One of its threads runs the queue's commands, and looks for more before it leaves.
    Present,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// The number of the newest command. The first is 1.
    newest: u64,
    /// Commands that are not over, or whose callbacks are not.
    pub pending: BTreeMap<u64, Arc<Event>>,
    /// The newest command that waits for all before it.
    pub last_after_all: u64,
    /// The newest command that all after it wait for.
    pub last_barrier: u64,
    ready: VecDeque<Arc<Event>>,
    /// The numbers of the commands that some thread has claimed.
    running: Option<RangeInclusive<u64>>,
    /// How many runs have left `pending`.
    ended: u64,
    help: Help,
    /// Counts the calls to the crew. Only the last is answered.
    calls: u64,
    /// Whether the crew is to skip its grace period.
    flushed: bool,
    /// How often [`BACKLOG`] has doubled since the queue was last empty.
    doublings: u32,
    /// The process whose threads these fields tell of.
    process: Process,
}

impl Schedule {
    pub fn next_number(&mut self) -> u64 {
        self.newest += 1;
        self.newest
    }

    fn has_work(&self) -> bool {
        self.running.is_none() && !self.ready.is_empty()
    }

    /// Claims the first ready command whose number is at most `last`, and what can join it up to `limit`.
    fn claim(&mut self, last: u64, limit: u64) -> Option<Run> {
        let index = self.ready.iter().position(|event| event.number <= last).filter(|_| self.running.is_none())?;
        let first = self.ready.remove(index)?;
        let number = first.number;
        // Most devices take no batches, so the search for what follows is put off until it is wanted.
        let following = std::iter::once_with(|| self.pending.range(number..=limit).skip(1)).flatten();
        let run = Run::new(first, following.map(|(_, event)| event));
        self.running = Some(number..=number + run.0.len() as u64 - 1);
        Some(run)
    }

    /// Whether the device takes batches, and the next would be short.
    fn wants_more(&self) -> bool {
        let batches = |event: &Arc<Event>| event.own_queue().device().batcher().is_some();
        !self.flushed && self.pending.len() < MOST_COMMANDS && self.ready.front().is_some_and(batches)
    }

    fn backlog(&self) -> usize {
        BACKLOG << self.doublings
    }

    /// Whether enqueueing has nothing more to wait for.
    fn has_room(&self) -> bool {
        self.pending.len() <= self.backlog() / 2 || self.running.is_none() && self.ready.is_empty()
    }

    /// After a fork, gives up on what the parent's other threads were doing.
    fn adopt(&mut self) {
        (self.process, self.help) = (Process::current(), Help::None);
        self.pending.retain(|_, event| !event.is_over());
        for event in self.running.take().into_iter().flatten().rev().filter_map(|number| self.pending.get(&number)) {
            event.doom(Failure::Fault("the process forked while the command ran".into()));
            self.ready.push_front(event.clone());
        }
    }
}

type Locked<'a> = MutexGuard<'a, Schedule>;

/// It is apart from its queue so that a call to the crew keeps neither the queue nor its context alive.
#[derive(Default)]
pub(super) struct Scheduler {
    schedule: Mutex<Schedule>,
    /// Signalled for threads that wait for commands, when one ends or becomes ready.
    progress: Condvar,
    /// Signalled for threads that wait to enqueue more.
    room: Condvar,
}

/// A queue's request for a thread.
pub(super) struct Call {
    scheduler: Arc<Scheduler>,
    number: u64,
    /// The newest command at that time.
    seen: u64,
    /// When the commands that have not run began to come.
    since: Instant,
}

impl Call {
    /// Runs the commands that are due. While more keep coming it asks for another visit, which spares them a wake-up.
    pub fn answer(self) -> Option<Call> {
        let scheduler = &self.scheduler;
        let mut schedule = scheduler.lock();
        if schedule.calls != self.number {
            return None;
        }
        schedule.help = Help::Present;
        // Newer commands get a grace period of their own, unless older ones show that nobody is waiting.
        let mut last = if schedule.flushed { u64::MAX } else { self.seen };
        let mut since = self.since;
        while !(schedule.wants_more() && schedule.newest != self.seen && since.elapsed() < GATHERING)
            && let Some(run) = schedule.claim(last, u64::MAX)
        {
            if run.0[0].own_queue().device().batcher().is_some() {
                since = Instant::now();
            }
            // A thread that was waiting takes over, so that it is not woken again after every command.
            if scheduler.execute(&mut schedule, &run) {
                break;
            }
            last = schedule.newest;
        }
        (schedule.flushed, schedule.help) = (false, Help::None);
        let is_lively = schedule.newest != self.seen || schedule.has_work();
        let since = if schedule.has_work() { since } else { Instant::now() };
        is_lively.then(|| Call { since, ..scheduler.call(&mut schedule, When::AfterGrace) })
    }
}

impl Scheduler {
    pub fn lock(&self) -> Locked<'_> {
        let mut schedule = self.schedule.lock();
        if !schedule.process.is_current() {
            schedule.adopt();
        }
        schedule
    }

    pub fn flush(self: &Arc<Self>) {
        self.rouse(&mut self.lock(), When::Now);
    }

    /// Gives the number of the last command that it waited for.
    pub fn finish(self: &Arc<Self>) -> u64 {
        let mut schedule = self.lock();
        let last = schedule.newest;
        self.work_until(&mut schedule, last, |schedule| {
            schedule.pending.range(..=last).all(|(_, event)| in_callback() && event.is_over())
        });
        last
    }

    pub fn wait_for(self: &Arc<Self>, event: &Event) {
        self.work_until(&mut self.lock(), event.number, |schedule| {
            !schedule.pending.contains_key(&event.number) || in_callback() && event.is_over()
        });
    }

    /// Lets a command start, now that it is linked to all that it waits for.
    pub fn admit(self: &Arc<Self>, event: &Arc<Event>) {
        let ready = event.unblock(false);
        let mut schedule = self.lock();
        if ready {
            schedule.ready.push_back(event.clone());
            self.progress.notify_all();
        }
        self.rouse(&mut schedule, When::AfterGrace);
        if schedule.pending.len() > schedule.backlog() && !in_callback() {
            self.wait_for_room(&mut schedule);
        }
    }

    fn wait_for_room(self: &Arc<Self>, schedule: &mut Locked) {
        while !schedule.has_room() {
            self.rouse(schedule, When::Now);
            let ended = schedule.ended;
            if self.room.wait_for(schedule, PATIENCE).timed_out() && schedule.ended == ended {
                if !schedule.has_room() {
                    schedule.doublings += 1;
                }
                return;
            }
        }
    }

    /// Takes a command whose last blocker has ended.
    pub fn make_ready(self: &Arc<Self>, event: Arc<Event>) {
        let mut schedule = self.lock();
        schedule.ready.push_back(event);
        if schedule.running.is_none() {
            self.progress.notify_all();
            self.rouse(&mut schedule, When::Now);
        }
    }

    /// Runs commands up to number `last`, or waits for others to, until `done`.
    fn work_until(self: &Arc<Self>, schedule: &mut Locked, last: u64, done: impl Fn(&Schedule) -> bool) {
        while !done(schedule) {
            match schedule.claim(last, last) {
                Some(run) => drop(self.execute(schedule, &run)),
                None => {
                    self.rouse(schedule, When::Now);
                    self.progress.wait(schedule);
                }
            }
        }
        self.rouse(schedule, When::Now);
    }

    /// Sees to it that the crew will find any ready command.
    fn rouse(self: &Arc<Self>, schedule: &mut Schedule, when: When) {
        if !schedule.has_work() {
            return;
        }
        schedule.flushed |= when == When::Now;
        if matches!((schedule.help, when), (Help::None, _) | (Help::Called(When::AfterGrace), When::Now)) {
            crew::post(self.call(schedule, when), when);
        }
    }

    fn call(self: &Arc<Self>, schedule: &mut Schedule, when: When) -> Call {
        schedule.help = Help::Called(when);
        schedule.calls += 1;
        Call { scheduler: self.clone(), number: schedule.calls, seen: schedule.newest, since: Instant::now() }
    }

    /// Runs claimed commands, then their callbacks. The queue is free for other threads during the callbacks.
    /// Tells whether it woke a thread that waits for a command.
    fn execute(self: &Arc<Self>, schedule: &mut Locked, run: &Run) -> bool {
        MutexGuard::unlocked(schedule, || run.perform());
        schedule.running = None;
        for event in &run.0 {
            if event.has_callbacks() {
                self.progress.notify_all();
                self.rouse(schedule, When::AfterGrace);
                MutexGuard::unlocked(schedule, || event.run_callbacks());
            }
            schedule.pending.remove(&event.number);
        }
        schedule.ended += 1;
        if schedule.pending.is_empty() {
            schedule.doublings = 0;
        }
        if schedule.has_room() {
            self.room.notify_all();
        }
        self.progress.notify_all() != 0
    }
}
