//! Failures and harsher machines on request, to test how a driver copes.

use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cruller_hw::errata::Scrutiny;
use cruller_softgpu::{Defect, Quirks};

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
    /// This batch is cancelled before it does anything, as by the limit on a request's time. No reset is counted.
    pub cancel: Trigger,
    /// This batch is lost in a reset that another client caused.
    pub victim: Trigger,
    /// A batch that runs longer counts as hung.
    pub watchdog: Option<Duration>,
    /// Gen7's command parser is absent, as before Linux 3.15, so that no batch can write a register.
    pub no_parser: bool,
    /// Linux's time limits hold, at this share of their lengths.
    pub timeouts_percent: Option<u32>,
    /// Another client always wants the GPU. The time limits then hold even if they were not asked for.
    pub compositor: bool,
    /// Execution units are fused off, down to this many in a subslice.
    pub eus_per_subslice: Option<u32>,
    pub scrutiny: Scrutiny,
    pub quirks: Quirks,
}

const EXPECTED: &str = "interrupt=N (2 or more), memory=N, hang=N, cancel=N, victim=N, watchdog=MILLISECONDS, parser=0, timeouts=PERCENT, \
    compositor=1, eus=N, swizzle=1, errata=all or defect=PROBE";

impl Faults {
    fn set(&mut self, name: &str, value: &str) -> Option<()> {
        match (name, value) {
            ("interrupt", _) => self.interrupt.number = value.parse().ok().filter(|&period| period >= 2)?,
            ("memory", _) => self.memory.number = value.parse().ok()?,
            ("hang", _) => self.hang.number = value.parse().ok()?,
            ("cancel", _) => self.cancel.number = value.parse().ok()?,
            ("victim", _) => self.victim.number = value.parse().ok()?,
            ("watchdog", _) => self.watchdog = Some(Duration::from_millis(value.parse().ok()?)),
            ("parser", "0") => self.no_parser = true,
            ("timeouts", _) => self.timeouts_percent = Some(value.parse().ok().filter(|&percent| percent > 0)?),
            ("compositor", "1") => self.compositor = true,
            ("eus", _) => self.eus_per_subslice = Some(value.parse().ok().filter(|&eus| eus > 0)?),
            ("swizzle", "1") => self.quirks.swizzles_tiles = true,
            ("errata", "all") => self.scrutiny = Scrutiny::Full,
            ("defect", _) => self.quirks.defect = Some(Defect::NAMED.iter().find(|(name, _)| *name == value)?.1),
            _ => return None,
        }
        Some(())
    }
}

impl FromStr for Faults {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut faults = Self::default();
        for item in text.split(',').filter(|item| !item.is_empty()) {
            item.split_once('=')
                .and_then(|(name, value)| faults.set(name, value))
                .ok_or_else(|| format!("CRULLER_I915_FAULTS has `{item}`: expected {EXPECTED}"))?;
        }
        Ok(faults)
    }
}
