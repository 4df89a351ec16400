//! How fast a kernel has been, which decides how many launches share a batch.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::group_size::items;

/// Picoseconds for each work-item, or 0 before the first launch.
#[derive(Default)]
pub(crate) struct Pace(AtomicU64);

fn per_item(items: u64, time: Duration) -> u64 {
    (time.as_nanos() as u64).saturating_mul(1000).div_ceil(items).max(1)
}

impl Pace {
    pub fn time_for(&self, global: [usize; 3]) -> Option<Duration> {
        let pace = self.0.load(Relaxed);
        (pace != 0).then(|| Duration::from_nanos(pace.saturating_mul(items(global) as u64) / 1000))
    }

    pub fn set(&self, global: [usize; 3], time: Duration) {
        self.0.store(per_item(items(global) as u64, time), Relaxed);
    }

    /// Notes that so many work-items took no longer than `time`.
    pub fn limit(&self, items: u64, time: Duration) {
        self.0.fetch_min(per_item(items, time), Relaxed);
    }
}
