//! Which thread runs a queue's commands, and when.
//!
//! There are two tasks: to start a run of commands, and to wait for a flight that the device has started and end
//! its commands. A thread that waits for the queue does them itself, which saves waking one thread to start the work and
//! another to report its end. Work that nobody waits for goes to a [`WorkerPool`]. A thread that only enqueues ends
//! nothing, since it may hold a lock that a callback wants.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cruller_guest::PerProcess;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Event;
use super::callback::in_callback;
use super::run::Progress;
use super::schedule::{Help, Schedule, Task};
use super::workers::{Job, When, WorkerPool};

/// If no command ends in this time, the queue may be waiting for the thread that enqueues, so the backlog may double.
const PATIENCE: Duration = Duration::from_millis(250);
/// How long commands that keep coming are left to make a longer run.
const GATHERING: Duration = Duration::from_millis(1);

/// Whether the thread that enqueues a command may submit it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Later,
    /// It would go to a stream that does not wait, so no callback can run.
    IfIdle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Thread {
    Application,
    Worker,
}

type Locked<'a> = MutexGuard<'a, Schedule>;

/// It is apart from its queue so that a request for a worker keeps neither the queue nor its context alive.
pub(super) struct Scheduler {
    schedule: Mutex<Schedule>,
    /// Signalled for threads that wait for commands, when one ends or becomes ready.
    progress: Condvar,
    /// Signalled for threads that wait to enqueue more.
    room: Condvar,
}

/// A queue's request for a thread.
struct Request {
    scheduler: Arc<Scheduler>,
    number: u64,
    /// The newest command at that time.
    seen: u64,
    /// When the commands that have not run began to come.
    since: Instant,
}

static WORKERS: PerProcess<WorkerPool<Request>> = PerProcess::new();

impl Job for Request {
    /// Runs the commands that are due. While more keep coming it asks for another visit, which spares them a wake-up.
    fn run(self) -> Option<Request> {
        let scheduler = &self.scheduler;
        let mut schedule = scheduler.lock();
        if schedule.requests != self.number {
            return None;
        }
        schedule.help = Help::None;
        // Newer commands get a grace period of their own, unless older ones show that nobody is waiting.
        let mut last = if schedule.flushed { u64::MAX } else { self.seen };
        let mut since = self.since;
        loop {
            let is_early = schedule.newest != self.seen && since.elapsed() < GATHERING || schedule.in_flight() > 1;
            let run = if is_early && schedule.wants_more() { None } else { schedule.claim_run(last, u64::MAX) };
            if run.is_some() && schedule.most_flights != 0 {
                since = Instant::now();
            }
            let Some(task) = run.or_else(|| schedule.claim_flight(last)) else { break };
            // A thread that was waiting takes over, so that it is not woken again after every command.
            if scheduler.execute(&mut schedule, task, Thread::Worker) {
                break;
            }
            last = schedule.newest;
        }
        if schedule.help != Help::None {
            return None;
        }
        schedule.flushed = false;
        // A thread that waits for the device looks for more work afterwards.
        let is_lively = schedule.newest != self.seen || schedule.has_work() && !schedule.landing;
        let since = if schedule.has_work() { since } else { Instant::now() };
        is_lively.then(|| Request { since, ..scheduler.request(&mut schedule, When::AfterGrace) })
    }
}

impl Scheduler {
    pub fn new(most_flights: usize) -> Scheduler {
        let schedule = Mutex::new(Schedule { most_flights, ..Schedule::default() });
        Scheduler { schedule, progress: Condvar::new(), room: Condvar::new() }
    }

    pub fn lock(&self) -> Locked<'_> {
        let mut schedule = self.schedule.lock();
        if !schedule.process.is_current() {
            schedule.adopt();
        }
        schedule
    }

    pub fn flush(self: &Arc<Self>) {
        self.call_worker(&mut self.lock(), When::Now);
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

    pub fn newest(&self) -> u64 {
        self.lock().newest
    }

    /// Waits for the commands up to number `last`, but for those that wait for something else. Tells if there were any.
    pub fn settle(self: &Arc<Self>, last: u64) -> bool {
        let is_settled = |schedule: &Schedule| {
            schedule.claimed.iter().all(|numbers| *numbers.start() > last)
                && schedule.ready.iter().all(|event| event.number > last)
        };
        let mut schedule = self.lock();
        let had_work = !is_settled(&schedule);
        self.work_until(&mut schedule, last, is_settled);
        had_work
    }

    pub fn wait_for(self: &Arc<Self>, event: &Event) {
        self.work_until(&mut self.lock(), event.number, |schedule| {
            !schedule.pending.contains_key(&event.number) || in_callback() && event.is_over()
        });
    }

    /// Lets a command start, now that it is linked to all that it waits for.
    pub fn admit(self: &Arc<Self>, event: &Arc<Event>, start: Start) {
        let ready = event.admit();
        let mut schedule = self.lock();
        if ready {
            schedule.ready.push_back(event.clone());
            self.progress.notify_all();
        }
        // Nobody else knows the event yet, so it cannot gain a callback that would keep it from the stream.
        if start == Start::IfIdle
            && schedule.pending.len() == 1
            && event.cost().is_some()
            && let Some(task) = schedule.claim_run(event.number, event.number)
        {
            self.execute(&mut schedule, task, Thread::Application);
        }
        self.call_worker(&mut schedule, When::AfterGrace);
        if schedule.pending.len() > schedule.backlog() && !in_callback() {
            self.wait_for_room(&mut schedule);
        }
    }

    fn wait_for_room(self: &Arc<Self>, schedule: &mut Locked) {
        while !schedule.has_room() {
            self.call_worker(schedule, When::Now);
            let ended = schedule.ended;
            if self.room.wait_for(schedule, PATIENCE).timed_out() && schedule.ended == ended {
                if !schedule.has_room() {
                    schedule.doublings += 1;
                }
                return;
            }
        }
    }

    /// Takes a command that can start.
    pub fn make_ready(self: &Arc<Self>, event: Arc<Event>) {
        let mut schedule = self.lock();
        schedule.ready.push_back(event);
        self.find_thread(&mut schedule);
    }

    /// For when a flight may have become free to land.
    pub fn reconsider(self: &Arc<Self>) {
        self.find_thread(&mut self.lock());
    }

    fn find_thread(self: &Arc<Self>, schedule: &mut Schedule) {
        if schedule.has_work() {
            self.progress.notify_all();
            // A thread that is at work here looks for more when it is done, which is usually soon.
            let is_attended = schedule.starting != 0 || schedule.landing;
            self.call_worker(schedule, if is_attended { When::AfterGrace } else { When::Now });
        }
    }

    /// Runs commands up to number `last`, or waits for others to, until `done`.
    fn work_until(self: &Arc<Self>, schedule: &mut Locked, last: u64, done: impl Fn(&Schedule) -> bool) {
        while !done(schedule) {
            match schedule.claim_run(last, last).or_else(|| schedule.claim_flight(last)) {
                Some(task) => drop(self.execute(schedule, task, Thread::Application)),
                None => {
                    self.call_worker(schedule, When::Now);
                    self.progress.wait(schedule);
                }
            }
        }
        self.call_worker(schedule, When::Now);
    }

    /// Sees to it that a worker will find any ready command.
    fn call_worker(self: &Arc<Self>, schedule: &mut Schedule, when: When) {
        if !schedule.has_work() {
            return;
        }
        schedule.flushed |= when == When::Now;
        if matches!((schedule.help, when), (Help::None, _) | (Help::Requested(When::AfterGrace), When::Now)) {
            WORKERS.get().post(self.request(schedule, when), when);
        }
    }

    fn request(self: &Arc<Self>, schedule: &mut Schedule, when: When) -> Request {
        schedule.help = Help::Requested(when);
        schedule.requests += 1;
        Request { scheduler: self.clone(), number: schedule.requests, seen: schedule.newest, since: Instant::now() }
    }

    /// Does a task, then the callbacks of the commands that it ended. Tells whether it woke a thread that waits for one.
    fn execute(self: &Arc<Self>, schedule: &mut Locked, task: Task, thread: Thread) -> bool {
        // The task may take long, and the rest need not wait for it.
        self.call_worker(schedule, When::AfterGrace);
        let (numbers, progress) = match task {
            Task::Start(run) => {
                let outcome = (run.numbers(), MutexGuard::unlocked(schedule, || run.start()));
                schedule.starting -= 1;
                outcome
            }
            Task::Land(flight) => {
                let outcome = (flight.numbers(), Progress::Ended(MutexGuard::unlocked(schedule, || flight.land())));
                schedule.landing = false;
                outcome
            }
        };
        if let Some(index) = schedule.claimed.iter().position(|claimed| *claimed == numbers) {
            schedule.claimed.remove(index);
        }
        match progress {
            Progress::UnderWay(flight) => {
                schedule.claimed.push(flight.numbers());
                schedule.flights.push_back(flight);
            }
            Progress::Ended(events) => self.retire(schedule, &events, thread),
        }
        self.progress.notify_all() != 0
    }

    /// The queue is free for other threads during the callbacks.
    fn retire(self: &Arc<Self>, schedule: &mut Locked, events: &[Arc<Event>], thread: Thread) {
        for event in events {
            if event.has_callbacks() {
                self.progress.notify_all();
                if thread == Thread::Worker {
                    (schedule.help, schedule.requests) = (Help::InCallback, schedule.requests + 1);
                }
                self.call_worker(schedule, When::AfterGrace);
                MutexGuard::unlocked(schedule, || event.run_callbacks());
                if thread == Thread::Worker && schedule.help == Help::InCallback {
                    schedule.help = Help::None;
                }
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
    }
}
