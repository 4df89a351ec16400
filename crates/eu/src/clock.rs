//! The GPU's clock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use cruller_hw::Model;

pub struct Timer {
    started: Instant,
    hertz: u128,
    /// The nanoseconds that launches have taken by the cycle model, if the clock counts only those.
    modelled: Option<AtomicU64>,
}

impl Timer {
    pub fn start(model: Model) -> Timer {
        Timer { started: Instant::now(), hertz: model.timestamp_hz().into(), modelled: None }
    }

    /// A clock that the host's speed has no effect on. So a driver that cuts long launches cuts the same ones each time.
    pub fn modelled(model: Model) -> Timer {
        Timer { modelled: Some(AtomicU64::new(0)), ..Timer::start(model) }
    }

    /// Counts a launch's modelled cycles, at one a nanosecond.
    pub fn count_cycles(&self, cycles: u64) {
        self.modelled.iter().for_each(|total| _ = total.fetch_add(cycles, Relaxed));
    }

    /// The 36-bit count, which ticks at the model's rate.
    pub fn timestamp(&self) -> u64 {
        let nanoseconds = self
            .modelled
            .as_ref()
            .map_or_else(|| self.started.elapsed().as_nanos(), |total| total.load(Relaxed).into());
        (nanoseconds * self.hertz / 1_000_000_000) as u64 & ((1 << 36) - 1)
    }
}
