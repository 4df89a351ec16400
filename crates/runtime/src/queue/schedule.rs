//! Which thread runs a queue's commands, and when.
//!
//! There are two tasks: to start a [`Run`] of commands, and to wait for a [`Flight`] that the device has started and end
//! its commands. A thread that waits for the queue does them itself, which saves waking one thread to start the work and
//! another to report its end. Work that nobody waits for goes to the [`crew`]. A thread that only enqueues ends
//! nothing, since it may hold a lock that a callback wants.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cruller_guest::Process;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Event;
use super::crew::{self, When};
use super::event::in_callback;
use super::run::{Flight, Progress, Run};
use crate::command::MOST_STEPS;
use crate::device::Failure;

/// With more commands pending than this, enqueueing waits for half of them. That bounds the memory of a long chain.
const BACKLOG: usize = 4096;
/// If no command ends in this time, the queue may be waiting for the thread that enqueues, so the backlog may double.
const PATIENCE: Duration = Duration::from_millis(250);
/// How long commands that keep coming are left to make a longer run.
const GATHERING: Duration = Duration::from_millis(1);

/// What the crew is doing about a queue.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Help {
    #[default]
    None,
    Called(When),
    /// One of its threads is in a callback, and looks for more afterwards. So callbacks keep their order.
    InCallback,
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
    /// The numbers of the commands that are being started, under way or being ended.
    claimed: Vec<RangeInclusive<u64>>,
    /// How many threads are starting runs, and how many may.
    starting: usize,
    pub width: usize,
    /// The oldest is first.
    flights: VecDeque<Flight>,
    /// Whether a thread has taken the oldest flight.
    landing: bool,
    /// How many flights the device takes.
    most_flights: usize,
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

    fn in_flight(&self) -> usize {
        self.flights.len() + usize::from(self.landing)
    }

    fn can_start(&self) -> bool {
        !self.ready.is_empty() && self.starting < self.width && self.in_flight() < self.most_flights.max(1)
    }

    fn can_land(&self) -> bool {
        !self.landing && self.flights.front().is_some_and(Flight::may_land)
    }

    fn has_work(&self) -> bool {
        self.can_start() || self.can_land()
    }

    /// Claims the first ready command whose number is at most `last`, and what can join it up to `limit`.
    fn claim_run(&mut self, last: u64, limit: u64) -> Option<Task> {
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
    fn claim_flight(&mut self, last: u64) -> Option<Task> {
        let is_wanted = self.can_land() && self.flights.iter().any(|flight| *flight.numbers().start() <= last);
        let flight = self.flights.pop_front_if(|_| is_wanted)?;
        self.landing = true;
        Some(Task::Land(flight))
    }

    /// Whether the next run would be short, on a device where a submission is dear.
    fn wants_more(&self) -> bool {
        let claimed: u64 = self.claimed.iter().map(|numbers| numbers.end() - numbers.start() + 1).sum();
        !self.flushed && self.most_flights != 0 && self.pending.len() < MOST_STEPS + claimed as usize
    }

    fn backlog(&self) -> usize {
        BACKLOG << self.doublings
    }

    /// Whether enqueueing has nothing more to wait for.
    fn has_room(&self) -> bool {
        self.pending.len() <= self.backlog() / 2 || self.claimed.is_empty() && self.ready.is_empty()
    }

    /// After a fork, gives up on what the parent's other threads were doing.
    fn adopt(&mut self) {
        (self.process, self.help) = (Process::current(), Help::None);
        self.pending.retain(|_, event| !event.is_over());
        (self.starting, self.landing) = (0, false);
        self.flights.clear();
        for event in self.claimed.drain(..).flatten().rev().filter_map(|number| self.pending.get(&number)) {
            if event.doom(Failure::Fault("the process forked while the command ran".into())) {
                self.ready.push_front(event.clone());
            }
        }
    }
}

/// Whether the thread that enqueues a command may submit it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Later,
    /// It would go to a stream that does not wait, so no callback can run.
    IfIdle,
}

enum Task {
    Start(Run),
    Land(Flight),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Thread {
    Application,
    Crew,
}

type Locked<'a> = MutexGuard<'a, Schedule>;

/// It is apart from its queue so that a call to the crew keeps neither the queue nor its context alive.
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
            if scheduler.execute(&mut schedule, task, Thread::Crew) {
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
        is_lively.then(|| Call { since, ..scheduler.call(&mut schedule, When::AfterGrace) })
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
            self.rouse(schedule, if is_attended { When::AfterGrace } else { When::Now });
        }
    }

    /// Runs commands up to number `last`, or waits for others to, until `done`.
    fn work_until(self: &Arc<Self>, schedule: &mut Locked, last: u64, done: impl Fn(&Schedule) -> bool) {
        while !done(schedule) {
            match schedule.claim_run(last, last).or_else(|| schedule.claim_flight(last)) {
                Some(task) => drop(self.execute(schedule, task, Thread::Application)),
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

    /// Does a task, then the callbacks of the commands that it ended. Tells whether it woke a thread that waits for one.
    fn execute(self: &Arc<Self>, schedule: &mut Locked, task: Task, thread: Thread) -> bool {
        // The task may take long, and the rest need not wait for it.
        self.rouse(schedule, When::AfterGrace);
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
                if thread == Thread::Crew {
                    (schedule.help, schedule.calls) = (Help::InCallback, schedule.calls + 1);
                }
                self.rouse(schedule, When::AfterGrace);
                MutexGuard::unlocked(schedule, || event.run_callbacks());
                if thread == Thread::Crew && schedule.help == Help::InCallback {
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
