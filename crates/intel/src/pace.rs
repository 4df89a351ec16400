//! How long a kernel's launches take, and how to cut one so that no batch takes long.
//!
//! Linux resets a batch that does not give way in time (`cruller_hw::i915::limit`), and the desktop stands still until
//! then. So a launch runs whole only if earlier ones show that it will be short. Any other runs in slices, each
//! sized by the time that the one before took.

use std::sync::Arc;
use std::time::Duration;

use cruller_runtime::device::{Arg, Launch};
use parking_lot::Mutex;
use smallvec::SmallVec;

/// The time that a batch is meant to take at most. Linux's tightest limit is more than ten times as long.
pub(crate) const BATCH_TIME: Duration = Duration::from_millis(50);

/// A slice is at most this many times as large as the one before.
const GROWTH: u64 = 8;

/// Nor is it more than one of this many parts of its grid, since later groups may do far more than the first.
const LEAST_PARTS: u64 = 32;

/// How much of what is known survives each launch. Costs and arguments fade together, so they stay in step.
const MEMORY: f64 = 0.875;

/// What a kernel's recent launches took, at worst.
#[derive(Default)]
pub(crate) struct Pace {
    seconds_per_thread: f64,
    /// For as many threads as ran at once: fewer may be no quicker.
    least_seconds: f64,
    /// The largest of each of [`magnitudes`], once there was a launch.
    largest: Vec<f64>,
}

/// The numbers that a kernel's loops may count to: its sizes, and each dword of the values that it is given.
fn magnitudes<'a>(launch: &'a Launch<'_>) -> impl Iterator<Item = f64> + 'a {
    let values = launch.args.iter().filter_map(|arg| if let Arg::Value(bytes) = arg { Some(*bytes) } else { None });
    let dwords = values.flat_map(|bytes| bytes.chunks(4)).map(|bytes| {
        let mut dword = [0; 4];
        dword[..bytes.len()].copy_from_slice(bytes);
        f64::from(i32::from_le_bytes(dword).unsigned_abs())
    });
    launch.range.global.iter().map(|&size| size as f64).chain(dwords)
}

impl Pace {
    /// The time that a launch of so many threads should take, unless it is unlike those before.
    pub(crate) fn estimate(&self, launch: &Launch<'_>, threads: u64) -> Option<Duration> {
        let is_familiar = !self.largest.is_empty()
            && magnitudes(launch).zip(&self.largest).all(|(now, &largest)| now <= 2.0 * (largest + 1.0));
        let seconds = self.least_seconds.max(self.seconds_per_thread * threads as f64);
        Duration::try_from_secs_f64(seconds).ok().filter(|_| is_familiar)
    }
}

/// A launch whose time is to be added to its kernel's pace. It outlasts the launch's arguments.
pub(crate) struct Sample {
    pace: Arc<Mutex<Pace>>,
    magnitudes: SmallVec<[f64; 8]>,
    threads: u64,
    /// Never 0.
    pub foreseen: Duration,
}

impl Sample {
    pub fn new(pace: &Arc<Mutex<Pace>>, launch: &Launch<'_>, threads: u64, foreseen: Option<Duration>) -> Sample {
        let foreseen = foreseen.unwrap_or_default().max(Duration::from_nanos(1));
        Sample { pace: pace.clone(), magnitudes: magnitudes(launch).collect(), threads, foreseen }
    }

    /// Notes the launch's time, on a GPU that runs `resident` threads at once.
    pub fn record(&self, resident: u32, time: Duration) {
        let mut pace = self.pace.lock();
        let keep_worst = |known: &mut f64, now: f64| *known = now.max(*known * MEMORY);
        let per_thread = time.as_secs_f64() / self.threads as f64;
        keep_worst(&mut pace.seconds_per_thread, per_thread);
        keep_worst(&mut pace.least_seconds, per_thread * self.threads.min(resident.into()) as f64);
        for (index, &now) in self.magnitudes.iter().enumerate() {
            match pace.largest.get_mut(index) {
                Some(largest) => keep_worst(largest, now),
                None => pace.largest.push(now),
            }
        }
    }
}

/// Chooses how many groups each slice of a grid gets.
///
/// It is never fewer than can run at once. So groups that wait for each other, because they all fit the GPU, are never
/// parted. Those of a larger grid can wait only for earlier ones, and slices keep their order.
pub(crate) struct Slicer {
    resident: u64,
    most: u64,
    pub groups: u64,
}

impl Slicer {
    pub fn new(grid: u64, resident: u64) -> Slicer {
        Slicer { resident, most: grid / LEAST_PARTS, groups: resident }
    }

    /// Takes the time of the last slice, which may have had fewer groups than were asked for.
    pub fn adapt(&mut self, groups: u64, time: Duration) {
        let affordable = (groups as f64 * BATCH_TIME.div_duration_f64(time)) as u64;
        let wanted = affordable.min(groups.saturating_mul(GROWTH)).min(self.most);
        // Whole waves leave no part of the GPU idle.
        self.groups = (wanted / self.resident).max(1) * self.resident;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_grow_until_they_take_their_time_and_shrink_to_one_wave() {
        let mut slicer = Slicer::new(1 << 20, 10);
        let mut run = |micros_per_group: u64| {
            slicer.adapt(slicer.groups, Duration::from_micros(micros_per_group * slicer.groups));
            slicer.groups
        };
        assert_eq!([0, 12, 12, 12, 1, 1, 100_000].map(&mut run), [80, 640, 4160, 4160, 32_760, 32_760, 10]);
    }
}
