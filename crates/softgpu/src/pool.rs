//! The process's helper threads. They start on first use, sleep when idle, and are never joined.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::worker::Worker;

/// How many host threads a launch can use, the calling one included.
pub fn host_threads() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

struct Job<'a> {
    work: &'a (dyn Fn(&mut Worker) + Sync),
    /// Helpers inside `work`.
    inside: AtomicUsize,
}

/// A job that helpers may still join. The lifetime is a lie that [`Posted`] makes harmless.
struct Offer {
    job: &'static Job<'static>,
    seats_left: usize,
}

struct Pool {
    offers: Vec<Offer>,
    helpers: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { offers: Vec::new(), helpers: 0 });
static OFFERED: Condvar = Condvar::new();
static LEFT: Condvar = Condvar::new();

/// Calls `work` on this thread, and on as many as `helpers` others if they are free before it returns.
/// Their workers get the seats from 1 on. `work` must not panic.
pub(crate) fn share(helpers: usize, worker: &mut Worker, work: &(dyn Fn(&mut Worker) + Sync)) {
    let job = Job { work, inside: AtomicUsize::new(0) };
    let _posted = Posted::new(&job, helpers);
    work(worker);
}

/// Keeps a job on offer. Dropping it withdraws the offer and waits for the helpers inside.
struct Posted<'a>(&'a Job<'a>);

impl<'a> Posted<'a> {
    fn new(job: &'a Job<'a>, helpers: usize) -> Self {
        let mut pool = POOL.lock();
        // If the system refuses a thread, the launch goes on with fewer.
        while pool.helpers < helpers && std::thread::Builder::new().name("cruller-eu".into()).spawn(help).is_ok() {
            pool.helpers += 1;
        }
        if helpers > 0 {
            // SAFETY: helpers enter the job only while it is on offer, and `drop` outwaits those that did.
            let job = unsafe { std::mem::transmute::<&Job, &'static Job<'static>>(job) };
            pool.offers.push(Offer { job, seats_left: helpers });
        }
        drop(pool);
        for _ in 0..helpers {
            OFFERED.notify_one();
        }
        Self(job)
    }
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        /// Helpers are in their last, short run by now, so a brief spin usually saves a sleep.
        const SPINS: u32 = 2000;
        POOL.lock().offers.retain(|offer| !std::ptr::addr_eq(offer.job, self.0));
        let busy = || self.0.inside.load(Ordering::Acquire) != 0;
        for _ in (0..SPINS).take_while(|_| busy()) {
            std::hint::spin_loop();
        }
        LEFT.wait_while(&mut POOL.lock(), |_| busy());
    }
}

fn help() {
    block_signals();
    let _floats = DefaultFloatState::enter();
    let mut worker = Worker::default();
    let mut pool = POOL.lock();
    loop {
        let Some(offer) = pool.offers.iter_mut().find(|offer| offer.seats_left > 0) else {
            OFFERED.wait(&mut pool);
            continue;
        };
        let job = offer.job;
        worker.seat.number = offer.seats_left;
        offer.seats_left -= 1;
        job.inside.fetch_add(1, Ordering::Relaxed);
        MutexGuard::unlocked(&mut pool, || (job.work)(&mut worker));
        job.inside.fetch_sub(1, Ordering::Release);
        LEFT.notify_all();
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
