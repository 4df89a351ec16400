//! Which accesses are sure to happen before which others.
//!
//! A clock ticks at each synchronisation, and accesses carry their group's latest tick. An access is then ordered
//! before a later one by a barrier between them, or by a chain of atomics, which [`Links`] finds.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cruller_ir::{Checks, Event, Fence, Site, SyncKind};
use parking_lot::Mutex;

use super::links::{Atomic, Links, Spot};
use super::stamp::{Domain, MOST_ITEMS, Stamp, Times, View, advance};

/// The directions in which a fence orders.
#[derive(Clone, Copy)]
pub(super) struct Directions {
    acquires: bool,
    releases: bool,
}

impl Directions {
    pub fn of(memory_order: u32) -> Directions {
        Directions { acquires: memory_order != Checks::RELEASE, releases: memory_order != Checks::ACQUIRE }
    }
}

/// What the groups of a launch share.
#[derive(Default)]
pub(super) struct Timeline {
    clock: AtomicU32,
    links: Mutex<Links>,
    /// Only in a kernel that has both atomics and fences.
    pub atomics_order: bool,
    has_fences: bool,
}

impl Timeline {
    pub fn new(sites: &[Site]) -> Timeline {
        let atomics_order = sites.iter().any(|site| site.event == Event::BeforeAtomic);
        let has_fences = sites.iter().any(|site| matches!(site.event, Event::Sync(SyncKind::Fence, _)));
        Timeline { atomics_order, has_fences, ..Timeline::default() }
    }
}

/// What a work-item has done towards a chain of atomics.
#[derive(Clone, Copy, Default)]
struct Member {
    /// As of its latest releasing fence.
    released: Option<View>,
    /// What it had released when the group last met at a barrier, whichever memories that named.
    shared: Times,
    latest: Option<Atomic>,
}

/// One running group's place in time.
pub(super) struct Order {
    group: u32,
    now: u32,
    /// The logarithm of a sub-group's size.
    sub_group_bits: u32,
    barrier: Times,
    /// When it last waited for its asynchronous copies. No other barrier orders those.
    waited: u32,
    /// The times of the copies that it has left out of its waits.
    left_out: Vec<u32>,
    /// When it last met at a barrier.
    met: u32,
    sub_group_barriers: Vec<Times>,
    /// For each work-item, if the kernel has fences.
    members: Vec<Member>,
    /// As [`Atomic::turn`], with the spot of that turn's atomics if it has had any.
    turn: (u32, Option<Spot>),
}

impl Order {
    pub fn new(timeline: &Timeline, group: u32, items: usize, sub_group_size: u32) -> Order {
        Order {
            group,
            now: 0,
            sub_group_bits: sub_group_size.ilog2(),
            barrier: [0; _],
            waited: 0,
            left_out: Vec::new(),
            met: 0,
            sub_group_barriers: Vec::new(),
            members: vec![Member::default(); if timeline.has_fences { items } else { 0 }],
            turn: (0, None),
        }
    }

    #[inline]
    pub fn stamp(&self, item: u16) -> Stamp {
        Stamp { group: self.group, time: self.now, item }
    }

    fn tick(&mut self, timeline: &Timeline) -> u32 {
        self.now = timeline.clock.fetch_add(1, Relaxed).wrapping_add(1);
        self.now
    }

    #[inline]
    fn sub_group(&self, item: u16) -> usize {
        (item >> self.sub_group_bits).into()
    }

    fn view(&self, item: u16, own: Times) -> View {
        let sub_group = self.sub_group_barriers.get(self.sub_group(item)).copied().unwrap_or_default();
        View { group: self.group, item, sub_group_bits: self.sub_group_bits, own, sub_group, all: self.barrier }
    }

    pub fn pass_barrier(&mut self, timeline: &Timeline, fence: Fence) {
        let now = self.tick(timeline);
        advance(&mut self.barrier, fence, now);
        self.met = now;
        for member in &mut self.members {
            member.shared = member.released.map_or([0; _], |view| view.own);
        }
        self.end_turn();
    }

    /// A copy's accesses get a time of their own, by which a wait can tell them from another's.
    pub fn begin_copy(&mut self, timeline: &Timeline) {
        self.tick(timeline);
    }

    /// The barrier that it has just passed was a wait, for all copies but those of some times.
    pub fn end_copies(&mut self, left_out: Vec<u32>) {
        (self.waited, self.left_out) = (self.now, left_out);
    }

    pub fn pass_sub_group_barrier(&mut self, timeline: &Timeline, item: u16, fence: Fence) {
        let (now, index) = (self.tick(timeline), self.sub_group(item));
        self.sub_group_barriers.resize(self.sub_group_barriers.len().max(index + 1), [0; _]);
        advance(&mut self.sub_group_barriers[index], fence, now);
        self.end_turn();
    }

    /// The group does something that a spinning loop would not.
    pub fn end_turn(&mut self) {
        self.turn.1 = None;
    }

    pub fn pass_fence(&mut self, timeline: &Timeline, items: impl Iterator<Item = (u16, Directions)>, fence: Fence) {
        let (now, mut links) = (self.tick(timeline), timeline.links.lock());
        for (item, Directions { acquires, releases }) in items {
            if acquires {
                links.acquire(self.group, item, now);
            }
            if releases {
                let mut own = self.members[usize::from(item)].released.map_or([0; _], |view| view.own);
                advance(&mut own, fence, now);
                self.members[usize::from(item)].released = Some(self.view(item, own));
            }
        }
    }

    pub fn begin_atomics(&mut self, timeline: &Timeline, atomics: impl Iterator<Item = (u16, Option<Spot>)>) {
        let (started, mut links) = (self.tick(timeline), timeline.links.lock());
        for (item, spot) in atomics {
            if std::mem::replace(&mut self.turn.1, spot) != spot {
                self.turn.0 += 1;
            }
            let member = &mut self.members[usize::from(item)];
            member.latest = spot.map(|spot| Atomic { started, ended: started, item, spot, turn: self.turn.0 });
            if let (Some(atomic), Some(view)) = (member.latest, member.released) {
                links.begin_telling(atomic, view);
            }
        }
    }

    pub fn note_atomic_reads(&self, timeline: &Timeline, items: impl Iterator<Item = u16>) {
        let mut links = timeline.links.lock();
        items.for_each(|item| links.cancel_telling(self.group, item));
    }

    pub fn note_atomic_writes(&self, timeline: &Timeline, items: impl Iterator<Item = u16>) {
        let mut links = timeline.links.lock();
        items.for_each(|item| links.finish_telling(self.group, item));
    }

    /// The work-items use what their atomics have read.
    pub fn hear(&mut self, timeline: &Timeline, items: impl Iterator<Item = u16>) {
        let (ended, mut links) = (self.tick(timeline), timeline.links.lock());
        let atomics = items.filter_map(|item| self.members[usize::from(item)].latest);
        atomics.for_each(|atomic| links.hear(self.group, Atomic { ended, ..atomic }));
    }

    pub fn acquire(&self, timeline: &Timeline, items: impl Iterator<Item = u16>) {
        let mut links = timeline.links.lock();
        items.for_each(|item| links.acquire(self.group, item, self.now));
    }

    /// Whether a barrier lies between an earlier access and one by `item` now.
    #[inline]
    pub fn is_behind_barrier(&self, earlier: Stamp, item: u16, domain: Domain) -> bool {
        if earlier.group != self.group {
            // In local memory, that is what is left of a group that has ended.
            return domain == Domain::Local;
        }
        if usize::from(earlier.item) >= MOST_ITEMS {
            return earlier.time < self.waited && !self.left_out.contains(&earlier.time);
        }
        earlier.time < self.barrier[domain as usize]
            || !self.sub_group_barriers.is_empty()
                && self.sub_group(earlier.item) == self.sub_group(item)
                && self
                    .sub_group_barriers
                    .get(self.sub_group(item))
                    .is_some_and(|at| earlier.time < at[domain as usize])
    }

    /// Whether an earlier access was handed on to `item` by a fence, and then through a barrier or through atomics.
    pub fn was_released(&self, timeline: &Timeline, earlier: Stamp, item: u16, domain: Domain) -> bool {
        let member = self.members.get(usize::from(earlier.item)).filter(|_| earlier.group == self.group);
        member.is_some_and(|member| earlier.time < member.shared[domain as usize])
            || timeline.atomics_order && timeline.links.lock().lead(earlier, domain, self.view(item, [u32::MAX; _]))
    }

    /// Whether the group has met at a barrier of any kind since an access.
    pub fn has_met_since(&self, earlier: Stamp) -> bool {
        earlier.group == self.group && earlier.time < self.met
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
