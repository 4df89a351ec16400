//! The threads that run commands which nobody waits for. All queues share them, so their number follows the work that
//! is under way, and not the queues that there are.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use cruller_guest::{PerProcess, STACK, delaying_forks};

use super::scheduler::Call;

/// How long work that was not flushed is left, in case the application is about to wait for it.
const GRACE: Duration = Duration::from_micros(250);
/// How long a thread outlives its last work.
const LINGER: Duration = Duration::from_millis(500);
const MOST_IDLE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    Now,
    AfterGrace,
}

#[derive(Default)]
struct Crew {
    roster: Mutex<Roster>,
    bell: Condvar,
}

#[derive(Default)]
struct Roster {
    urgent: VecDeque<Call>,
    /// In the order in which they fall due.
    deferred: VecDeque<(Instant, Call)>,
    /// Threads that are starting or waiting.
    idle: usize,
}

static CREW: PerProcess<Crew> = PerProcess::new();

pub(super) fn post(call: Call, when: When) {
    let crew = CREW.get();
    let mut roster = crew.lock();
    // A thread is already waiting for an earlier call to fall due.
    let is_covered = when == When::AfterGrace && !roster.deferred.is_empty() && roster.idle != 0;
    match when {
        When::Now => roster.urgent.push_back(call),
        When::AfterGrace => roster.defer(call),
    }
    if !is_covered {
        crew.summon(roster);
    }
}

impl Roster {
    fn defer(&mut self, call: Call) {
        self.deferred.push_back((Instant::now() + GRACE, call));
    }

    fn take_due(&mut self) -> Option<Call> {
        let deferred = &mut self.deferred;
        self.urgent.pop_front().or_else(|| Some(deferred.pop_front_if(|(due, _)| *due <= Instant::now())?.1))
    }

    fn is_empty(&self) -> bool {
        self.urgent.is_empty() && self.deferred.is_empty()
    }
}

impl Crew {
    fn lock(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().expect("nothing panics with the roster locked")
    }

    /// Has a thread look at the roster.
    fn summon(&'static self, mut roster: MutexGuard<'_, Roster>) {
        if roster.idle != 0 {
            drop(roster);
            return self.bell.notify_one();
        }
        match thread::Builder::new().name("cruller-queue".into()).stack_size(STACK).spawn(|| self.serve()) {
            Ok(_) => roster.idle += 1,
            Err(error) => log::warn!("commands will run only when they are waited for: no thread starts: {error}"),
        }
    }

    /// The life of a thread.
    fn serve(&'static self) {
        let mut roster = self.lock();
        while roster.idle <= MOST_IDLE || !roster.urgent.is_empty() {
            let Some(call) = roster.take_due() else {
                let due = roster.deferred.front().map(|(due, _)| due.saturating_duration_since(Instant::now()));
                let (locked, wait) = self.bell.wait_timeout(roster, due.unwrap_or(LINGER)).expect("as for `lock`");
                roster = locked;
                if due.is_none() && wait.timed_out() && roster.is_empty() {
                    break;
                }
                continue;
            };
            roster.idle -= 1;
            // This call may take long, so any others need a thread of their own.
            if roster.is_empty() {
                drop(roster)
            } else {
                self.summon(roster)
            }
            let again = delaying_forks(|| call.answer());
            roster = self.lock();
            roster.idle += 1;
            again.into_iter().for_each(|call| roster.defer(call));
        }
        roster.idle -= 1;
        if !roster.is_empty() {
            self.summon(roster);
        }
    }
}
