//! Runs the compiler on threads of its own, so that neither its depth nor a panic can reach the application.

use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};

use crate::Failure;

/// The compiler's threads in this process.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Counts as one of [`RUNNING`] until it is dropped.
struct Seat;

impl Seat {
    fn take() -> Seat {
        RUNNING.fetch_add(1, Ordering::Relaxed);
        Seat
    }

    /// A thread costs a stack and a heap of address space, so builds that run at once share the cores.
    fn spare(cores: usize) -> Option<Seat> {
        let one_more = |running| (running < cores).then_some(running + 1);
        RUNNING.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).ok().map(|_| Seat)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::Relaxed);
    }
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    seat: Seat,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>, Failure> {
    let builder = thread::Builder::new().name("cruller-compile".into()).stack_size(cruller_clc::STACK_BYTES);
    let seated = move || {
        let _seat = seat;
        work()
    };
    builder.spawn_scoped(scope, seated).map_err(|error| Failure::new(format!("cannot start the compiler: {error}")))
}

fn join<T>(handle: ScopedJoinHandle<T>) -> Result<T, Failure> {
    handle.join().map_err(|panic| Failure::new(format!("internal compiler error: {}", panic_text(&*panic))))
}

/// The message of a caught panic.
pub fn panic_text(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied()).unwrap_or("no message")
}

/// Gives what `work` made, if it succeeded, and its log.
pub fn guarded<T: Send>(work: impl FnOnce(&mut String) -> Result<T, Failure> + Send) -> (Option<T>, String) {
    let mut log = String::new();
    match thread::scope(|scope| join(spawn(scope, Seat::take(), || work(&mut log))?)?) {
        Ok(made) => (Some(made), log),
        Err(Failure(text)) => (None, log + &text),
    }
}

/// Does `work` while another thread does a job that can be done without: nothing is said if that one fails.
pub fn beside<T>(side_job: Option<impl FnOnce() + Send>, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let other = side_job.and_then(|job| spawn(scope, Seat::take(), job).ok());
        let result = work();
        _ = other.map(join);
        result
    })
}

/// `work` for each index below `count`, shared among the processor's cores. The lowest index's failure wins.
pub fn map_parallel<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T, Failure> + Sync,
) -> Result<Vec<T>, Failure> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns.take_while(|&index| index < count).map(|index| (index, work(index))).collect::<Vec<_>>()
    };
    let cores = if count > 1 { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    let mut results = thread::scope(|scope| {
        // If no more threads can be had, this one does it all.
        let others: Vec<_> = (1..count).map_while(|_| spawn(scope, Seat::spare(cores)?, take_turns).ok()).collect();
        let mut results = take_turns();
        for other in others.into_iter().map(join).collect::<Vec<_>>() {
            results.extend(other?);
        }
        Ok::<_, Failure>(results)
    })?;
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
