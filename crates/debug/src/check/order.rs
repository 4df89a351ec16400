//! Which accesses are sure to happen before which others.
//!
//! A clock ticks at each synchronisation, and accesses carry their group's latest tick. An access is then ordered
//! before a later one by a barrier between them, or by a fence and an atomic after it and an atomic before the other,
//! if [`Links`] lead from the one to the other.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cruller_ir::{Checks, Fence};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::links::Links;
use super::objects::Domain;

pub(super) const MOST_ITEMS: usize = 1 << Checks::ITEM_BITS;

/// A time for each [`Domain`].
type Times = [u32; 3];

fn advance(times: &mut Times, fence: Fence, now: u32) {
    // Before OpenCL C 2.0, the global flag is the only one for images.
    let ordered = [fence.local, fence.global, fence.global || fence.image];
    times.iter_mut().zip(ordered).filter(|(_, ordered)| *ordered).for_each(|(time, _)| *time = now);
}

/// Who made an access, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    /// The linear id.
    pub group: u32,
    pub time: u32,
    /// The linear local id. Its share of an asynchronous copy counts as the work of another, [`MOST_ITEMS`] further on.
    pub item: u16,
}

/// The work-items in one probe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Items {
    /// That of lane 0.
    pub first: u16,
    pub lanes: u32,
}

impl Items {
    fn contains(self, item: u16) -> bool {
        item.checked_sub(self.first).and_then(|lane| self.lanes.checked_shr(lane.into())).unwrap_or(0) & 1 != 0
    }
}

/// A fence, which hands earlier accesses on through the next atomic.
struct Release {
    time: u32,
    items: Items,
    /// Up to when it covers those work-items' own accesses, and all of their group's.
    own: Times,
    group: Times,
    /// The time of that atomic.
    published: u32,
}

/// What the groups of a launch share.
#[derive(Default)]
pub(super) struct Timeline {
    clock: AtomicU32,
    /// Each group's, in order of time.
    releases: Mutex<FxHashMap<u32, Vec<Release>>>,
    pub links: Mutex<Links>,
    /// Only in a kernel that has both atomics and fences.
    pub atomics_order: bool,
}

impl Timeline {
    pub fn new(atomics_order: bool) -> Timeline {
        Timeline { atomics_order, ..Timeline::default() }
    }
}

/// One running group's view.
pub(super) struct Order {
    group: u32,
    now: u32,
    /// The logarithm of a sub-group's size.
    sub_group_bits: u32,
    barrier: Times,
    sub_group_barriers: Vec<Times>,
    /// When each work-item last used an atomic, and the latest of those that a barrier has shared.
    acquired: Vec<u32>,
    acquired_by_all: u32,
    is_united: bool,
    /// Indices of the releases that wait for their atomic.
    unpublished: Vec<(Items, usize)>,
    /// The fences since the group's last access. Repeating one, as a spinning loop does, adds nothing.
    settled: Vec<(Items, Fence)>,
}

impl Order {
    pub fn new(group: u32, items: usize, sub_group_size: u32) -> Order {
        Order {
            group,
            now: 0,
            sub_group_bits: sub_group_size.ilog2(),
            barrier: [0; _],
            sub_group_barriers: Vec::new(),
            acquired: vec![0; items],
            acquired_by_all: 0,
            is_united: false,
            unpublished: Vec::new(),
            settled: Vec::new(),
        }
    }

    pub fn stamp(&self, item: u16) -> Stamp {
        Stamp { group: self.group, time: self.now, item }
    }

    fn tick(&mut self, timeline: &Timeline) -> u32 {
        self.now = timeline.clock.fetch_add(1, Relaxed).wrapping_add(1);
        self.now
    }

    fn sub_group(&self, item: u16) -> usize {
        (item >> self.sub_group_bits).into()
    }

    /// Any barrier may pass on what a work-item has heard, so from then on the group counts as one.
    fn unite(&mut self, timeline: &Timeline) {
        if timeline.atomics_order && !std::mem::replace(&mut self.is_united, true) {
            let users = self.acquired.iter().zip(0..).filter(|&(&time, _)| time != 0).map(|(_, item)| item);
            timeline.links.lock().unite_group(self.group, users);
        }
    }

    pub fn pass_barrier(&mut self, timeline: &Timeline, fence: Fence) {
        self.unite(timeline);
        let now = self.tick(timeline);
        advance(&mut self.barrier, fence, now);
        self.acquired_by_all = self.acquired.iter().copied().max().unwrap_or(0);
        self.settled.clear();
    }

    pub fn pass_sub_group_barrier(&mut self, timeline: &Timeline, items: Items, fence: Fence) {
        self.unite(timeline);
        let (now, index) = (self.tick(timeline), self.sub_group(items.first));
        self.sub_group_barriers.resize(self.sub_group_barriers.len().max(index + 1), [0; _]);
        advance(&mut self.sub_group_barriers[index], fence, now);
    }

    pub fn note_plain_access(&mut self) {
        self.settled.clear();
    }

    pub fn pass_fence(&mut self, timeline: &Timeline, items: Items, fence: Fence) {
        if self.settled.contains(&(items, fence)) {
            return;
        }
        let (time, mut own) = (self.tick(timeline), [0; _]);
        advance(&mut own, fence, time);
        let group = std::array::from_fn(|domain| self.barrier[domain].min(own[domain]));
        let mut releases = timeline.releases.lock();
        let releases = releases.entry(self.group).or_default();
        self.unpublished.push((items, releases.len()));
        releases.push(Release { time, items, own, group, published: u32::MAX });
        self.settled.push((items, fence));
    }

    pub fn pass_atomic(&mut self, timeline: &Timeline, items: Items) {
        let now = self.tick(timeline);
        let own = self.acquired.iter_mut().zip(0..).skip(items.first.into()).take(u32::BITS as usize);
        own.filter(|&(_, item)| items.contains(item)).for_each(|(acquired, _)| *acquired = now);
        let shares_lanes =
            |(other, _): &mut (Items, usize)| other.first == items.first && other.lanes & items.lanes != 0;
        for (_, index) in self.unpublished.extract_if(.., shares_lanes) {
            timeline.releases.lock().entry(self.group).or_default()[index].published = now;
        }
    }

    /// Whether a barrier lies between an earlier access and one by `item` now.
    #[inline]
    pub fn is_behind_barrier(&self, earlier: Stamp, item: u16, domain: Domain) -> bool {
        if earlier.group != self.group {
            // In local memory, that is what is left of a group that has ended.
            return domain == Domain::Local;
        }
        earlier.time < self.barrier[domain as usize]
            || !self.sub_group_barriers.is_empty()
                && self.sub_group(earlier.item) == self.sub_group(item)
                && self
                    .sub_group_barriers
                    .get(self.sub_group(item))
                    .is_some_and(|at| earlier.time < at[domain as usize])
    }

    /// Whether an earlier access was handed on to `item` through atomics.
    pub fn was_released(&self, timeline: &Timeline, earlier: Stamp, item: u16, domain: Domain) -> bool {
        if !timeline.atomics_order || !timeline.links.lock().are_joined(earlier, self.stamp(item)) {
            return false;
        }
        let acquired = self.acquired.get(usize::from(item)).map_or(0, |&own| own).max(self.acquired_by_all);
        let all = timeline.releases.lock();
        let Some(releases) = all.get(&earlier.group) else { return false };
        let later = &releases[releases.partition_point(|release| release.time <= earlier.time)..];
        later.iter().take_while(|release| release.time < acquired).any(|release| {
            let covered = if release.items.contains(earlier.item) { release.own } else { release.group };
            // Another host thread may have done its atomic and not yet told of it.
            earlier.time < covered[domain as usize] && (earlier.group != self.group || release.published < acquired)
        })
    }

    /// How much it takes to order two accesses: nothing, a sub-group's barrier, a group's, or more.
    #[inline]
    pub fn distance(&self, a: Stamp, b: Stamp) -> u8 {
        match () {
            () if a.group != b.group => 3,
            () if a.item == b.item => 0,
            () if self.sub_group(a.item) == self.sub_group(b.item) => 1,
            () => 2,
        }
    }
}
