//! The process's helper threads. They start on first use, sleep when idle, and are never joined.
//!
//! Groups may wait for each other, so a launch must get its helpers in the end: also one that looked too short to wake
//! them, and one that finds them busy with another. A watchman sees to that.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use cruller_guest::PerProcess;

use crate::worker::Worker;

/// A launch that claims no group from one of the watchman's rounds to the next has stalled.
const ROUND: Duration = Duration::from_millis(4);
/// He sleeps after this many rounds with nothing to watch.
const QUIET_ROUNDS: u32 = 16;
/// A helper waits so long for the next launch before it sleeps. Waking it again takes about as long.
const LINGER: Duration = Duration::from_micros(100);

/// How many host threads a launch can use, the calling one included.
pub fn host_threads() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// Work that several threads can do at once.
pub(crate) trait Task: Sync {
    /// Must not panic.
    fn help(&self, worker: &mut Worker);

    /// How many pieces nobody has begun.
    fn unclaimed(&self) -> u64;
}

struct Job<'a> {
    task: &'a dyn Task,
    /// Helpers inside the task.
    inside: AtomicUsize,
}

/// A job that helpers may still join. The lifetime is a lie that [`Posted`] makes harmless.
struct Offer {
    job: &'static Job<'static>,
    seats_left: usize,
    is_open: bool,
    /// What was unclaimed at the watchman's last round.
    seen: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Watchman {
    #[default]
    Absent,
    Asleep,
    /// With the rounds that he has made since there was anything to watch.
    Awake(u32),
}

#[derive(Default)]
struct State {
    offers: Vec<Offer>,
    helpers: usize,
    /// Helpers inside a task.
    busy: usize,
    /// Threads that wait on [`Pool::left`].
    outwaiting: usize,
    watchman: Watchman,
}

#[derive(Default)]
struct Pool {
    state: Mutex<State>,
    /// Counts the offers that were opened.
    openings: AtomicUsize,
    offered: Condvar,
    left: Condvar,
    alarm: Condvar,
}

static POOL: PerProcess<Pool> = PerProcess::new();
const NO_PANIC: &str = "nothing panics with the pool locked";

/// Lets as many as `helpers` threads join `task` while `own_part` runs. Their workers get the seats from 1 on.
/// They come once `own_part` makes the call that it is given, or once the task stalls.
pub(crate) fn share(helpers: usize, task: &dyn Task, own_part: impl FnOnce(&dyn Fn())) {
    if helpers == 0 {
        return own_part(&|| ());
    }
    let job = Job { task, inside: AtomicUsize::new(0) };
    let posted = Posted::new(&job, helpers);
    own_part(&|| posted.open(helpers));
}

/// Does `count` pieces of plain work on as many threads, or on fewer. `piece` must not panic.
pub fn in_parallel(count: usize, piece: impl Fn(usize) + Sync) {
    let pieces = Pieces { piece, count, next: 0.into() };
    share(count.min(host_threads()).saturating_sub(1), &pieces, |call_helpers| {
        call_helpers();
        pieces.work();
    });
}

struct Pieces<F> {
    piece: F,
    count: usize,
    next: AtomicUsize,
}

impl<F: Fn(usize)> Pieces<F> {
    fn work(&self) {
        let claims = std::iter::repeat_with(|| self.next.fetch_add(1, Ordering::Relaxed));
        claims.take_while(|&index| index < self.count).for_each(&self.piece);
    }
}

impl<F: Fn(usize) + Sync> Task for Pieces<F> {
    fn help(&self, _: &mut Worker) {
        self.work();
    }

    fn unclaimed(&self) -> u64 {
        self.count.saturating_sub(self.next.load(Ordering::Relaxed)) as u64
    }
}

/// Keeps a job on offer. Dropping it withdraws the offer and waits for the helpers inside.
struct Posted<'a>(&'static Pool, &'a Job<'a>);

impl<'a> Posted<'a> {
    fn new(job: &'a Job<'a>, seats: usize) -> Self {
        let pool = POOL.get();
        let mut state = pool.lock();
        // SAFETY: other threads reach the job only while it is on offer, and `drop` outwaits those that entered it.
        let offered = unsafe { std::mem::transmute::<&Job, &'static Job<'static>>(job) };
        state.offers.push(Offer { job: offered, seats_left: seats, is_open: false, seen: None });
        match std::mem::replace(&mut state.watchman, Watchman::Awake(0)) {
            Watchman::Absent if !spawn("cruller-watch", || pool.watch()) => state.watchman = Watchman::Absent,
            Watchman::Asleep => pool.alarm.notify_one(),
            _ => {}
        }
        Self(pool, job)
    }

    fn open(&self, helpers: usize) {
        let mut state = self.0.lock();
        state.offers.iter_mut().filter(|offer| self.owns(offer)).for_each(|offer| offer.is_open = true);
        self.0.hire(&mut state, helpers);
        drop(state);
        self.0.openings.fetch_add(1, Ordering::Relaxed);
        if helpers + 1 == host_threads() {
            self.0.offered.notify_all();
        } else {
            (0..helpers).for_each(|_| self.0.offered.notify_one());
        }
    }

    fn owns(&self, offer: &Offer) -> bool {
        std::ptr::addr_eq(offer.job, self.1)
    }
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        /// Helpers are in their last, short run by now, so a brief spin usually saves a sleep.
        const SPINS: u32 = 2000;
        self.0.lock().offers.retain(|offer| !self.owns(offer));
        let busy = || self.1.inside.load(Ordering::Acquire) != 0;
        for _ in (0..SPINS).take_while(|_| busy()) {
            std::hint::spin_loop();
        }
        if busy() {
            let mut state = self.0.lock();
            state.outwaiting += 1;
            self.0.left.wait_while(state, |_| busy()).expect(NO_PANIC).outwaiting -= 1;
        }
    }
}

/// If the system refuses a thread, launches go on with fewer.
fn spawn(name: &str, life: impl FnOnce() + Send + 'static) -> bool {
    let spawned = std::thread::Builder::new().name(name.into()).spawn(|| {
        block_signals();
        life();
    });
    spawned.inspect_err(|error| log::warn!("the software GPU gets no further thread: {error}")).is_ok()
}

impl Pool {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(NO_PANIC)
    }

    fn hire(&'static self, state: &mut State, total: usize) {
        while state.helpers < total && spawn("cruller-eu", || self.help()) {
            state.helpers += 1;
        }
    }

    /// The life of a helper. Those that the watchman added end when they have nothing to do.
    fn help(&self) {
        let _floats = DefaultFloatState::enter();
        let mut worker = Worker::default();
        let (mut state, mut has_worked) = (self.lock(), false);
        loop {
            let Some(offer) = state.offers.iter_mut().find(|offer| offer.is_open && offer.seats_left > 0) else {
                if state.helpers >= host_threads() {
                    state.helpers -= 1;
                    return;
                }
                state = match std::mem::take(&mut has_worked) {
                    true => self.linger(state),
                    false => self.offered.wait(state).expect(NO_PANIC),
                };
                continue;
            };
            let job = offer.job;
            worker.seat.number = offer.seats_left;
            offer.seats_left -= 1;
            job.inside.fetch_add(1, Ordering::Relaxed);
            state.busy += 1;
            drop(state);
            job.task.help(&mut worker);
            (state, has_worked) = (self.lock(), true);
            state.busy -= 1;
            job.inside.fetch_sub(1, Ordering::Release);
            if state.outwaiting != 0 {
                self.left.notify_all();
            }
        }
    }

    fn linger(&self, state: MutexGuard<State>) -> MutexGuard<'_, State> {
        let (seen, started) = (self.openings.load(Ordering::Relaxed), Instant::now());
        drop(state);
        while self.openings.load(Ordering::Relaxed) == seen && started.elapsed() < LINGER {
            std::thread::yield_now();
        }
        self.lock()
    }

    /// The life of the watchman.
    fn watch(&'static self) {
        let (mut state, mut round) = (self.lock(), ROUND);
        loop {
            state = self.alarm.wait_while(state, |state| state.watchman == Watchman::Asleep).expect(NO_PANIC);
            state = self.alarm.wait_timeout(state, round).expect(NO_PANIC).0;
            let helpers = state.helpers;
            let mut wanting = state.offers.iter_mut().filter(|offer| offer.seats_left > 0);
            let Some(offer) = wanting.find(|offer| offer.job.task.unclaimed() > 0) else {
                round = ROUND;
                state.watchman = match state.watchman {
                    Watchman::Awake(quiet @ ..QUIET_ROUNDS) => Watchman::Awake(quiet + 1),
                    _ => Watchman::Asleep,
                };
                continue;
            };
            let unclaimed = Some(offer.job.task.unclaimed());
            if std::mem::replace(&mut offer.seen, unclaimed) == unclaimed {
                offer.is_open = true;
                let total = offer.seats_left + state.busy;
                self.hire(&mut state, total);
                self.offered.notify_all();
            }
            // Long groups look like a stall too, so further threads come ever more slowly.
            if state.helpers > helpers {
                round *= 2;
            }
        }
    }
}

/// The application's signals belong on the application's threads.
fn block_signals() {
    let mut signals = std::mem::MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read, and only this thread's mask changes.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        for synchronous in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE] {
            libc::sigdelset(signals.as_mut_ptr(), synchronous);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}

/// While this lives, the thread rounds to nearest, keeps denormals and traps nothing, whatever the application chose.
pub struct DefaultFloatState(u32);

impl DefaultFloatState {
    pub fn enter() -> Self {
        Self(swap_float_state(if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 }))
    }
}

impl Drop for DefaultFloatState {
    fn drop(&mut self) {
        swap_float_state(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
fn swap_float_state(new: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both pointers are to live dwords, and `new` is the default or a value that MXCSR held before.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
    old
}

#[cfg(target_arch = "aarch64")]
fn swap_float_state(new: u32) -> u32 {
    let old: u64;
    // SAFETY: `new` is the default or a value that FPCR held before.
    unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) u64::from(new)) };
    old as u32
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn swap_float_state(new: u32) -> u32 {
    new
}
