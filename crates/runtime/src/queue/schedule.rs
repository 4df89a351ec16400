//! Which thread runs a queue's commands, and when.
//!
//! A queue runs one command at a time. A thread that waits for the queue runs them itself, which saves waking one
//! thread to start the work and another to report its end. The queue's own thread is for work that nobody waits for.
//! It starts at once on a flush, and otherwise after [`GRACE`], in case the application is about to wait.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Event;
use super::event::in_callback;

const GRACE: Duration = Duration::from_micros(250);
/// How long the queue's thread outlives its last work.
const LINGER: Duration = Duration::from_millis(500);
/// With more commands pending than this, enqueueing first works some off. That bounds the memory of a long chain.
const BACKLOG: usize = 4096;
/// The application's callbacks run on the worker, and expect what a C thread has.
const STACK: usize = 8 << 20;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Worker {
    #[default]
    Absent,
    /// It looks for work only if it is woken.
    Asleep,
    /// It will look for work within [`GRACE`], or when its present command ends.
    Awake,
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
    running: bool,
    worker: Worker,
    /// Whether the worker is to skip its grace period.
    flushed: bool,
}

impl Schedule {
    pub fn next_number(&mut self) -> u64 {
        self.newest += 1;
        self.newest
    }

    fn has_work(&self) -> bool {
        !self.running && !self.ready.is_empty()
    }

    /// Claims the first ready command whose number is at most `last`.
    fn claim(&mut self, last: u64) -> Option<Arc<Event>> {
        let index = self.ready.iter().position(|event| event.number <= last).filter(|_| !self.running)?;
        self.running = true;
        self.ready.remove(index)
    }
}

type Locked<'a> = MutexGuard<'a, Schedule>;

/// It is apart from its queue so that a lingering worker keeps neither the queue nor its context alive.
#[derive(Default)]
pub(super) struct Scheduler {
    pub schedule: Mutex<Schedule>,
    /// Signalled for the application's threads, when a command ends or becomes ready.
    progress: Condvar,
    /// Signalled for the worker.
    alarm: Condvar,
}

impl Scheduler {
    pub fn flush(self: &Arc<Self>) {
        self.rouse(&mut self.schedule.lock(), true);
    }

    pub fn finish(self: &Arc<Self>) {
        let mut schedule = self.schedule.lock();
        let last = schedule.newest;
        self.work_until(&mut schedule, last, |schedule| {
            schedule.pending.range(..=last).all(|(_, event)| in_callback() && event.is_over())
        });
    }

    pub fn wait_for(self: &Arc<Self>, event: &Event) {
        self.work_until(&mut self.schedule.lock(), event.number, |schedule| {
            !schedule.pending.contains_key(&event.number) || in_callback() && event.is_over()
        });
    }

    /// Lets a command start, now that it is linked to all that it waits for.
    pub fn admit(self: &Arc<Self>, event: &Arc<Event>) {
        let ready = event.unblock(false);
        let mut schedule = self.schedule.lock();
        if ready {
            schedule.ready.push_back(event.clone());
            self.progress.notify_all();
        }
        if schedule.pending.len() > BACKLOG && !in_callback() {
            self.work_until(&mut schedule, u64::MAX, |schedule| {
                schedule.pending.len() <= BACKLOG / 2 || !schedule.running && schedule.ready.is_empty()
            });
        }
        self.rouse(&mut schedule, false);
    }

    /// Takes a command whose last blocker has ended.
    pub fn make_ready(self: &Arc<Self>, event: Arc<Event>) {
        let mut schedule = self.schedule.lock();
        schedule.ready.push_back(event);
        if !schedule.running {
            self.progress.notify_all();
            self.rouse(&mut schedule, true);
        }
    }

    /// Runs commands up to number `last`, or waits for others to, until `done`.
    fn work_until(self: &Arc<Self>, schedule: &mut Locked, last: u64, done: impl Fn(&Schedule) -> bool) {
        while !done(schedule) {
            match schedule.claim(last) {
                Some(event) => drop(self.execute(schedule, event)),
                None => {
                    self.rouse(schedule, true);
                    self.progress.wait(schedule);
                }
            }
        }
        self.rouse(schedule, true);
    }

    /// Sees to it that the worker will find any ready command.
    fn rouse(self: &Arc<Self>, schedule: &mut Schedule, at_once: bool) {
        if !schedule.has_work() {
            return;
        }
        schedule.flushed |= at_once;
        if schedule.worker == Worker::Absent {
            let scheduler = self.clone();
            // Without a thread, commands still run when they are waited for.
            if thread::Builder::new()
                .name("cruller-queue".into())
                .stack_size(STACK)
                .spawn(move || scheduler.serve())
                .is_err()
            {
                return;
            }
        } else if at_once || schedule.worker == Worker::Asleep {
            self.alarm.notify_one();
        }
        schedule.worker = Worker::Awake;
    }

    /// The life of the worker.
    fn serve(self: Arc<Self>) {
        let mut schedule = self.schedule.lock();
        while schedule.worker == Worker::Awake {
            let seen = schedule.newest;
            if !schedule.flushed {
                self.alarm.wait_for(&mut schedule, GRACE);
            }
            // Newer commands get a grace period of their own, unless older ones show that nobody is waiting.
            let mut last = if schedule.flushed { u64::MAX } else { seen };
            while let Some(event) = schedule.claim(last) {
                // A thread that was waiting takes over, so that it is not woken again after every command.
                if self.execute(&mut schedule, event) {
                    break;
                }
                last = schedule.newest;
            }
            schedule.flushed = false;
            if schedule.newest == seen && !schedule.has_work() {
                schedule.worker = Worker::Asleep;
                self.alarm.wait_for(&mut schedule, LINGER);
            }
        }
        schedule.worker = Worker::Absent;
    }

    /// Runs a claimed command, then its callbacks. The queue is free for other threads during the callbacks.
    /// Tells whether it woke a waiting thread.
    fn execute(self: &Arc<Self>, schedule: &mut Locked, event: Arc<Event>) -> bool {
        MutexGuard::unlocked(schedule, || event.perform());
        schedule.running = false;
        if event.has_callbacks() {
            self.progress.notify_all();
            self.rouse(schedule, false);
            MutexGuard::unlocked(schedule, || event.run_callbacks());
        }
        schedule.pending.remove(&event.number);
        self.progress.notify_all() != 0
    }
}
