//! The GPU as its users see it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use crate::program::ProgramCache;
use crate::{AddressSpace, Config, Context, Fault, FaultKind, streamer};

/// A software GPU. It keeps the kernels it has seen, decoded and compiled. Many batches can run on it at once.
pub struct Gpu {
    pub(crate) config: Config,
    pub(crate) programs: ProgramCache,
    started: Instant,
}

impl Gpu {
    /// This is cheap, and starts no thread.
    pub fn new(config: Config) -> Self {
        Self { config, programs: ProgramCache::default(), started: Instant::now() }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The command streamer's 36-bit clock, which ticks at the model's rate.
    pub fn timestamp(&self) -> u64 {
        let hertz = u128::from(self.config.part.model.timestamp_hz());
        (self.started.elapsed().as_nanos() * hertz / 1_000_000_000) as u64 & ((1 << 36) - 1)
    }

    /// Runs the batch at GPU address `batch` to its end. The calling thread takes part in each launch.
    pub fn run(&self, context: &mut Context, memory: &AddressSpace, batch: u64, cancel: &Cancel) -> Result<(), Fault> {
        contain_panic(|| streamer::run(self, context, memory, batch, cancel))
    }
}

/// Turns a bug in the software GPU into a fault of the batch.
pub(crate) fn contain_panic(work: impl FnOnce() -> Result<(), Fault>) -> Result<(), Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(FaultKind::Internal(text.unwrap_or("panic").to_owned()).into())
    })
}

/// Stops a running batch from another thread, even inside an endless loop. It serves one batch at a time.
#[derive(Debug, Default)]
pub struct Cancel(AtomicU32);

impl Cancel {
    const BY_USER: u32 = 1;
    const BY_FAULT: u32 = 2;

    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Makes the batch that uses this, and every later one, end with [`FaultKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.fetch_or(Self::BY_USER, Ordering::Relaxed);
    }

    /// Not zero when work must stop.
    pub(crate) fn word(&self) -> &AtomicU32 {
        &self.0
    }

    pub(crate) fn check(&self) -> Result<(), FaultKind> {
        if self.word().load(Ordering::Relaxed) == 0 { Ok(()) } else { Err(FaultKind::Cancelled) }
    }

    /// Stops the other workers of a launch that has faulted: they may be waiting for the group that did.
    pub(crate) fn begin_abort(&self) {
        self.0.fetch_or(Self::BY_FAULT, Ordering::Relaxed);
    }

    pub(crate) fn end_abort(&self) {
        self.0.fetch_and(!Self::BY_FAULT, Ordering::Relaxed);
    }
}
