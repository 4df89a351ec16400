//! What the checker keeps of the work-group that a host thread is running.

use cruller_ir::Sameness;
use cruller_runtime::device::NdRange;
use cruller_softgpu::Probe;

use super::copies::Copies;
use super::item_of;
use super::order::{Order, Timeline};

/// A store moves at most 16 values of 8 bytes.
const MOST_DWORDS: usize = 32;
/// In the widest thread.
const MOST_LANES: usize = 32;

pub(super) struct Group {
    pub id: [u32; 3],
    pub order: Order,
    /// The site of the barrier at which each work-item waits, or 0.
    pub waiting: Vec<u32>,
    pub waiters: usize,
    pub copies: Copies,
}

impl Group {
    pub fn new(id: [u32; 3], range: &NdRange, sub_group_size: u32, timeline: &Timeline) -> Group {
        let (counts, wide) = (group_counts(range), id.map(|id| id as usize));
        let linear = wide[0] + counts[0] * (wide[1] + counts[1] * wide[2]);
        let items = group_size(range, wide).iter().product();
        Group {
            id,
            order: Order::new(timeline, linear as u32, items, sub_group_size),
            waiting: vec![0; items],
            waiters: 0,
            copies: Copies::default(),
        }
    }
}

pub(super) fn group_counts(range: &NdRange) -> [usize; 3] {
    std::array::from_fn(|axis| range.global[axis].div_ceil(range.local[axis]))
}

/// A group at the far edge of the range may be smaller than the others.
pub(super) fn group_size(range: &NdRange, id: [usize; 3]) -> [usize; 3] {
    std::array::from_fn(|axis| range.local[axis].min(range.global[axis] - id[axis] * range.local[axis]))
}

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
