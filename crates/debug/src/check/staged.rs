//! The values of a write, which probes bring ahead of it where equal ones would make a race harmless.

use cruller_ir::Sameness;
use cruller_softgpu::Probe;

use super::probe::item_of;

/// A store moves at most 16 values of 8 bytes.
const MOST_DWORDS: usize = 32;
/// In the widest thread.
const MOST_LANES: usize = 32;

/// What a work-item writes, where others are bound to write the same.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub dwords: &'a [u32],
    pub sameness: Sameness,
}

/// The values that each work-item of the running thread is about to write.
pub(super) struct Staged {
    dwords: [[u32; MOST_DWORDS]; MOST_LANES],
    counts: [usize; MOST_LANES],
    /// A bit for each lane that has any.
    lanes: u32,
    sameness: Sameness,
}

impl Staged {
    pub fn new() -> Staged {
        Staged { dwords: [[0; _]; _], counts: [0; _], lanes: 0, sameness: Sameness::Launch }
    }

    pub fn push(&mut self, item: u16, dwords: [u32; 4], sameness: Sameness) {
        let lane = usize::from(item) % MOST_LANES;
        self.dwords[lane][self.counts[lane]..][..dwords.len()].copy_from_slice(&dwords);
        self.counts[lane] += dwords.len();
        (self.lanes, self.sameness) = (self.lanes | 1 << lane, sameness);
    }

    #[inline]
    pub fn of(&self, item: u16) -> Option<Written<'_>> {
        let lane = usize::from(item) % MOST_LANES;
        let written = || Written { dwords: &self.dwords[lane][..self.counts[lane]], sameness: self.sameness };
        (self.lanes >> lane & 1 != 0).then(written)
    }

    /// The probe's work-items have written their values.
    #[inline]
    pub fn clear(&mut self, probe: &Probe) {
        if self.lanes != 0 {
            for lane in probe.each_lane().map(|lane| usize::from(item_of(probe, lane)) % MOST_LANES) {
                (self.counts[lane], self.lanes) = (0, self.lanes & !(1 << lane));
            }
        }
    }
}
