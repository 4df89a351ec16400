//! Failures on request, to test how a driver recovers.

use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// Counts events, and picks some by their number. The first has number 1, so 0 picks none.
#[derive(Debug, Default)]
pub struct Trigger {
    number: u64,
    seen: AtomicU64,
}

impl Trigger {
    fn count(&self) -> u64 {
        self.seen.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn once(&self) -> bool {
        self.count() == self.number
    }

    pub fn periodically(&self) -> bool {
        self.count().is_multiple_of(self.number)
    }
}

/// What `CRULLER_I915_FAULTS` asks for, as in `interrupt=3,hang=2`.
#[derive(Debug, Default)]
pub struct Faults {
    /// Every such request fails with `EINTR`.
    pub interrupt: Trigger,
    /// This one of the requests that allocate fails with `ENOMEM`.
    pub memory: Trigger,
    /// This batch hangs before it does anything, and the GPU is reset.
    pub hang: Trigger,
    /// A batch that runs longer counts as hung.
    pub watchdog: Option<Duration>,
    /// Gen7's command parser is absent, as before Linux 3.15, so that no batch can write a register.
    pub no_parser: bool,
}

impl FromStr for Faults {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut faults = Self::default();
        for item in text.split(',').filter(|item| !item.is_empty()) {
            match item.split_once('=').and_then(|(name, number)| Some((name, number.parse().ok()?))) {
                Some(("interrupt", number @ 2..)) => faults.interrupt.number = number,
                Some(("memory", number)) => faults.memory.number = number,
                Some(("hang", number)) => faults.hang.number = number,
                Some(("watchdog", millis)) => faults.watchdog = Some(Duration::from_millis(millis)),
                Some(("parser", 0)) => faults.no_parser = true,
                _ => {
                    let expected = "interrupt=N (2 or more), memory=N, hang=N, watchdog=MILLISECONDS or parser=0";
                    return Err(format!("CRULLER_I915_FAULTS has `{item}`: expected {expected}"));
                }
            }
        }
        Ok(faults)
    }
}
