//! The render engine's queue. Batches run in order on a thread of their own, so a driver that forgets to wait is wrong
//! here as on hardware.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cruller_softgpu::{AddressSpace, Cancel, Gpu};
use parking_lot::{Condvar, Mutex};

use crate::bans::{ClientRecord, ContextRecord};
use crate::faults::Faults;
use crate::limits::{Limits, Overrun};
use crate::object::Object;
use crate::{Result, report, require};

/// A GEM context.
#[derive(Default)]
pub struct Context {
    hardware: Mutex<cruller_softgpu::Context>,
    /// Stops the batch that is running.
    running: Mutex<Arc<Cancel>>,
    /// Whether a reset bans the context, instead of giving it a blank state.
    pub unrecoverable: AtomicBool,
    /// Whether its batches are cancelled when it is destroyed.
    pub transient: AtomicBool,
    pub banned: AtomicBool,
    /// Those that it caused, and those that it suffered.
    pub resets: AtomicU32,
    pub innocent_resets: AtomicU32,
    record: Mutex<ContextRecord>,
    client: Arc<Mutex<ClientRecord>>,
}

impl Context {
    pub fn new(client: &Arc<Mutex<ClientRecord>>) -> Arc<Context> {
        Arc::new(Context { client: Arc::clone(client), ..Context::default() })
    }

    fn blame(&self) {
        let banned = self.record.lock().blame() || self.unrecoverable.load(Relaxed);
        self.client.lock().blame(banned);
        self.banned.store(banned, Relaxed);
        self.resets.fetch_add(1, Relaxed);
    }

    pub fn destroy(&self) {
        if self.transient.load(Relaxed) {
            self.banned.store(true, Relaxed);
            self.running.lock().cancel();
        }
    }
}

pub struct Batch {
    pub context: Arc<Context>,
    pub objects: Vec<Arc<Object>>,
    pub space: AddressSpace,
    pub start: u64,
    pub drops_register_writes: bool,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Batch>,
    /// Batches are numbered from 1.
    submitted: u64,
    finished: u64,
}

#[derive(Default)]
pub struct Ring {
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl Ring {
    /// Gives the batch's number.
    pub fn submit(&'static self, gpu: &'static Gpu, faults: &'static Faults, batch: Batch) -> Result<u64> {
        let mut queue = self.queue.lock();
        if queue.submitted == 0 {
            let started = std::thread::Builder::new().name("vi915-ring".into()).spawn(|| self.serve(gpu, faults));
            require(started.is_ok(), libc::ENOMEM)?;
        }
        queue.submitted += 1;
        batch.objects.iter().for_each(|object| object.last_batch.store(queue.submitted, Relaxed));
        queue.waiting.push_back(batch);
        self.changed.notify_all();
        Ok(queue.submitted)
    }

    /// Waits for a batch and those before it. With no `timeout` it waits for ever.
    pub fn wait(&self, batch: u64, timeout: Option<Duration>) -> Result {
        let (mut queue, pending) = (self.queue.lock(), |queue: &mut Queue| queue.finished < batch);
        match timeout.and_then(|timeout| Instant::now().checked_add(timeout)) {
            Some(deadline) => _ = self.changed.wait_while_until(&mut queue, pending, deadline),
            None => self.changed.wait_while(&mut queue, pending),
        }
        require(!pending(&mut queue), libc::ETIME)
    }

    pub fn wait_idle(&self, object: &Object) -> Result {
        self.wait(object.last_batch.load(Relaxed), None)
    }

    fn serve(&self, gpu: &Gpu, faults: &Faults) {
        loop {
            let mut queue = self.queue.lock();
            self.changed.wait_while(&mut queue, |queue| queue.waiting.is_empty());
            let batch = queue.waiting.pop_front();
            drop(queue);
            batch.inspect(|batch| run(gpu, faults, batch));
            self.queue.lock().finished += 1;
            self.changed.notify_all();
        }
    }
}

/// Whatever stops the software GPU counts as a hang: the batch is abandoned and its context is reset.
fn run(gpu: &Gpu, faults: &Faults, batch: &Batch) {
    let (context, cancel) = (&batch.context, Arc::new(Cancel::new()));
    *context.running.lock() = Arc::clone(&cancel);
    if context.banned.load(Relaxed) || faults.cancel.once() {
        return;
    }
    if faults.victim.once() {
        context.innocent_resets.fetch_add(1, Relaxed);
        return;
    }
    if faults.hang.once() {
        cancel.cancel();
    }
    let mut hardware = context.hardware.lock();
    hardware.drops_register_writes = batch.drops_register_writes;
    hardware.scrutiny = Some(faults.scrutiny);
    let model = gpu.config().part.model;
    let (limits, chances) = (Limits::of(model, faults), Arc::new(AtomicU64::new(0)));
    hardware.chances_to_preempt = (limits.is_some() && model.has_preemption()).then(|| chances.clone());
    let mut work = || gpu.run(&mut hardware, &batch.space, batch.start, &cancel);
    let (result, overrun) = match limits {
        Some(limits) => limits.enforce(&chances, &cancel, work),
        None => (work(), None),
    };
    let Some(fault) = result.err().filter(|_| !context.banned.load(Relaxed)) else { return };
    match overrun {
        Some(Overrun::Cancelled) => return report("a batch ran too long, and was cancelled"),
        Some(Overrun::Reset) => report("GPU reset: a batch ran too long without giving way"),
        None => report(format_args!("GPU reset: {fault}")),
    }
    *hardware = cruller_softgpu::Context::new();
    context.blame();
}
