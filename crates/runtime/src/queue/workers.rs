//! The threads that run commands which nobody waits for. All queues share them, so their number follows the work that
//! is under way, and not the queues that there are.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use cruller_guest::{STACK, delaying_forks};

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

pub(super) trait Job: Send + Sized + 'static {
    /// Gives a job that is to run after another grace period, if there is more to do.
    fn run(self) -> Option<Self>;
}

pub(super) struct WorkerPool<J> {
    jobs: Mutex<Jobs<J>>,
    wakeup: Condvar,
}

struct Jobs<J> {
    urgent: VecDeque<J>,
    /// In the order in which they fall due.
    deferred: VecDeque<(Instant, J)>,
    /// Threads that are starting or waiting.
    idle: usize,
}

impl<J> Default for WorkerPool<J> {
    fn default() -> Self {
        let jobs = Jobs { urgent: VecDeque::new(), deferred: VecDeque::new(), idle: 0 };
        WorkerPool { jobs: Mutex::new(jobs), wakeup: Condvar::new() }
    }
}

impl<J> Jobs<J> {
    fn defer(&mut self, job: J) {
        self.deferred.push_back((Instant::now() + GRACE, job));
    }

    fn take_due(&mut self) -> Option<J> {
        let deferred = &mut self.deferred;
        self.urgent.pop_front().or_else(|| Some(deferred.pop_front_if(|(due, _)| *due <= Instant::now())?.1))
    }

    fn is_empty(&self) -> bool {
        self.urgent.is_empty() && self.deferred.is_empty()
    }
}

impl<J: Job> WorkerPool<J> {
    pub fn post(&'static self, job: J, when: When) {
        let mut jobs = self.lock();
        // A thread is already waiting for an earlier job to fall due.
        let is_covered = when == When::AfterGrace && !jobs.deferred.is_empty() && jobs.idle != 0;
        match when {
            When::Now => jobs.urgent.push_back(job),
            When::AfterGrace => jobs.defer(job),
        }
        if !is_covered {
            self.wake_worker(jobs);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Jobs<J>> {
        self.jobs.lock().expect("nothing panics with the jobs locked")
    }

    /// Has a thread look at the jobs.
    fn wake_worker(&'static self, mut jobs: MutexGuard<'_, Jobs<J>>) {
        if jobs.idle != 0 {
            drop(jobs);
            return self.wakeup.notify_one();
        }
        match thread::Builder::new().name("cruller-queue".into()).stack_size(STACK).spawn(|| self.serve()) {
            Ok(_) => jobs.idle += 1,
            Err(error) => log::warn!("commands will run only when they are waited for: no thread starts: {error}"),
        }
    }

    /// The life of a thread.
    fn serve(&'static self) {
        let mut jobs = self.lock();
        while jobs.idle <= MOST_IDLE || !jobs.urgent.is_empty() {
            let Some(job) = jobs.take_due() else {
                let due = jobs.deferred.front().map(|(due, _)| due.saturating_duration_since(Instant::now()));
                let (locked, wait) = self.wakeup.wait_timeout(jobs, due.unwrap_or(LINGER)).expect("as for `lock`");
                jobs = locked;
                if due.is_none() && wait.timed_out() && jobs.is_empty() {
                    break;
                }
                continue;
            };
            jobs.idle -= 1;
            // This job may take long, so any others need a thread of their own.
            if jobs.is_empty() {
                drop(jobs)
            } else {
                self.wake_worker(jobs)
            }
            let again = delaying_forks(|| job.run());
            jobs = self.lock();
            jobs.idle += 1;
            again.into_iter().for_each(|job| jobs.defer(job));
        }
        jobs.idle -= 1;
        if !jobs.is_empty() {
            self.wake_worker(jobs);
        }
    }
}
