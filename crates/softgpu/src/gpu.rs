//! The GPU as its users see it.

use cruller_eu::clock::Timer;
use cruller_eu::quirks::Defect;

use crate::config::Config;

/// A software GPU. Many batches can run on it at once.
pub struct Gpu {
    pub(crate) config: Config,
    pub(crate) timer: Timer,
}

impl Gpu {
    /// This is cheap, and starts no thread.
    pub fn new(config: Config) -> Self {
        let start = if config.stats.is_some() { Timer::modelled } else { Timer::start };
        Self { timer: start(config.part.model), config }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The command streamer's 36-bit clock, which ticks at the model's rate.
    pub fn timestamp(&self) -> u64 {
        self.timer.timestamp() * if self.config.quirks.has(Defect::Clock) { 4 } else { 1 }
    }
}
