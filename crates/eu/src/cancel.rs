//! How a batch is stopped.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::fault::FaultKind;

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
    pub fn word(&self) -> &AtomicU32 {
        &self.0
    }

    pub fn check(&self) -> Result<(), FaultKind> {
        if self.word().load(Ordering::Relaxed) == 0 { Ok(()) } else { Err(FaultKind::Cancelled) }
    }

    /// Stops the other workers of a launch that has faulted: they may be waiting for the group that did.
    pub fn begin_abort(&self) {
        self.0.fetch_or(Self::BY_FAULT, Ordering::Relaxed);
    }

    pub fn end_abort(&self) {
        self.0.fetch_and(!Self::BY_FAULT, Ordering::Relaxed);
    }
}
