//! How to read a probe. [`Checks`] describes its form.

use std::ops::Range;

use cruller_ir::{AccessKind, Checks};
use cruller_softgpu::Probe;

use super::fault::{Fault, Faults, Problem};
use super::launch::Launch;
use super::stamp::{Actor, MOST_ITEMS, Stamp};

#[inline]
pub(super) fn item_of(probe: &Probe, lane: usize) -> u16 {
    (probe.addresses[lane] % MOST_ITEMS as u32) as u16
}

pub(super) fn site_of(probe: &Probe) -> u32 {
    probe.addresses[probe.lanes.trailing_zeros() as usize] >> Checks::ITEM_BITS
}

/// The bytes of the values that the channels of an [`Event::Taints`] stand for.
pub(super) fn value_bytes(first: u8, size: u8) -> impl Iterator<Item = Range<usize>> {
    let size = usize::from(size);
    (usize::from(first)..).map(move |index| index * size..(index + 1) * size)
}

/// Each active lane, with its work-item.
#[inline]
pub(super) fn items(probe: &Probe) -> impl Iterator<Item = (usize, u16)> {
    probe.each_lane().map(|lane| (lane, item_of(probe, lane)))
}

/// A lane's root, and its offset or index.
#[inline]
pub(super) fn pointer(probe: &Probe, lane: usize) -> (u64, i64) {
    let qword = |low: usize| u64::from(probe.channels[low][lane]) | u64::from(probe.channels[low + 1][lane]) << 32;
    (qword(0), qword(2) as i64)
}

/// A probe that has arrived, with what every check needs to judge it.
#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub launch: &'a Launch,
    pub faults: &'a Faults,
    pub probe: &'a Probe,
    pub site: u32,
    /// That of the group's first work-item.
    pub stamp: Stamp,
}

impl Arrival<'_> {
    #[inline]
    pub fn actor(&self, item: u16) -> Actor {
        Actor { site: self.site, stamp: Stamp { item, ..self.stamp } }
    }

    #[cold]
    pub fn report(&self, problem: Problem, object: Option<usize>, item: u16) {
        self.faults.report(Fault::new(problem, object, self.actor(item)));
    }
}

/// What some lanes of a probe do, within the bounds of one object.
pub(super) struct Run {
    pub kind: AccessKind,
    pub size: u32,
    pub object: usize,
    pub lanes: u32,
    /// The work-item in lane 0.
    pub first_item: u16,
    pub offsets: [i64; Probe::LANES],
}

pub(super) fn each_lane(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

#[inline]
pub(super) fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..Probe::LANES).fold(0, |lanes, lane| lanes | if test(lane) { 1 << lane } else { 0 })
}

impl Run {
    /// From its first byte to its last.
    pub fn extent(&self) -> Range<i64> {
        let starts = each_lane(self.lanes).map(|lane| self.offsets[lane]);
        let (low, high) = starts.fold((i64::MAX, 0), |(low, high), at| (at.min(low), at.max(high)));
        low..high + i64::from(self.size)
    }

    /// Each stretch of bytes that neighbouring lanes cover end to end, with its first work-item.
    #[inline]
    pub fn spans(&self) -> impl Iterator<Item = (u16, Range<i64>)> {
        let (size, mut left) = (i64::from(self.size), self.lanes);
        let follows = lanes_where(|lane| lane > 0 && self.offsets[lane] == self.offsets[lane - 1].wrapping_add(size));
        std::iter::from_fn(move || {
            let first = (left != 0).then(|| left.trailing_zeros())?;
            let count = 1 + ((left & follows) >> (first + 1)).trailing_ones();
            left &= u32::MAX << (first + count);
            let start = self.offsets[first as usize];
            Some((self.first_item + first as u16, start..start + size * i64::from(count)))
        })
    }
}
