//! Surviving `fork`. A child has all of its parent's memory, and none of the driver's threads.
//!
//! So those threads must sleep on the standard library's locks, inside a [`PerProcess`]. `parking_lot` lists its
//! sleepers in a table for the whole process, whose entries would dangle in the child.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Once, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

/// How many forks lie between the first process and this one.
static DEPTH: AtomicU32 = AtomicU32::new(0);
/// Threads inside `fork`, and threads that it waits for.
static FORKING: AtomicU32 = AtomicU32::new(0);
static DELAYING: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static FORKS: Cell<Forks> = const { Cell::new(Forks::Allowed) };
}

/// What a thread asks of the others. As a number, it is the thread's share of [`DELAYING`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Forks {
    Allowed = 0,
    Delayed = 1,
}

/// Tells a process from its ancestors, without a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    pub fn current() -> Process {
        static HANDLERS: Once = Once::new();
        // SAFETY: the handlers take no lock, and the libraries that hold them are never unloaded.
        HANDLERS.call_once(|| _ = unsafe { libc::pthread_atfork(Some(prepare), Some(in_parent), Some(in_child)) });
        Process(DEPTH.load(SeqCst))
    }

    pub fn is_current(self) -> bool {
        self.0 == DEPTH.load(SeqCst)
    }
}

impl Default for Process {
    fn default() -> Process {
        Process::current()
    }
}

extern "C" fn prepare() {
    /// A destructor of the application's may wait for a lock that the forking thread holds.
    const PATIENCE: Duration = Duration::from_secs(1);
    FORKING.fetch_add(1, SeqCst);
    let start = Instant::now();
    while DELAYING.load(SeqCst) > FORKS.get() as u32 && start.elapsed() < PATIENCE {
        thread::yield_now();
    }
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    DEPTH.fetch_add(1, SeqCst);
    FORKING.store(0, SeqCst);
    DELAYING.store(FORKS.get() as u32, SeqCst);
}

/// Gives what the thread asked before.
fn ask(forks: Forks) -> Forks {
    let before = FORKS.replace(forks);
    if (before, forks) == (Forks::Allowed, Forks::Delayed) {
        DELAYING.fetch_add(1, SeqCst);
        while FORKING.load(SeqCst) != 0 {
            DELAYING.fetch_sub(1, SeqCst);
            thread::sleep(Duration::from_micros(100));
            DELAYING.fetch_add(1, SeqCst);
        }
    } else if (before, forks) == (Forks::Delayed, Forks::Allowed) {
        DELAYING.fetch_sub(1, SeqCst);
    }
    before
}

fn asking<T>(forks: Forks, work: impl FnOnce() -> T) -> T {
    struct Restore(Forks);
    impl Drop for Restore {
        fn drop(&mut self) {
            ask(self.0);
        }
    }
    let _restore = Restore(ask(forks));
    work()
}

/// Has forks wait for `work`, so that no child finds its locks held. It is for the brief bookkeeping that a thread of
/// the driver's may still do when the application thinks it idle.
pub fn delaying_forks<T>(work: impl FnOnce() -> T) -> T {
    asking(Forks::Delayed, work)
}

/// Lifts [`delaying_forks`] for work that may take long.
pub fn allowing_forks<T>(work: impl FnOnce() -> T) -> T {
    asking(Forks::Allowed, work)
}

/// A value that starts afresh in each child.
pub struct PerProcess<T>(OnceLock<Box<(Process, T, PerProcess<T>)>>);

impl<T: Default> PerProcess<T> {
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get(&self) -> &T {
        let (process, value, of_child) =
            &**self.0.get_or_init(|| Box::new((Process::current(), T::default(), Self::new())));
        if process.is_current() { value } else { of_child.get() }
    }
}
