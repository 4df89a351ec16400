//! The GPU's clock.

use std::time::Instant;

use cruller_hw::Model;

pub struct Timer {
    started: Instant,
    hertz: u128,
}

impl Timer {
    pub fn start(model: Model) -> Timer {
        Timer { started: Instant::now(), hertz: model.timestamp_hz().into() }
    }

    /// The 36-bit count, which ticks at the model's rate.
    pub fn timestamp(&self) -> u64 {
        (self.started.elapsed().as_nanos() * self.hertz / 1_000_000_000) as u64 & ((1 << 36) - 1)
    }
}
