//! Who makes an access and when, and which earlier ones a work-item is sure of.

use cruller_ir::{Checks, Fence};

pub(super) const MOST_ITEMS: usize = 1 << Checks::ITEM_BITS;

/// The memories that fences order apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Domain {
    Local,
    Global,
    Image,
}

/// A time for each [`Domain`].
pub(super) type Times = [u32; 3];

pub(super) fn advance(times: &mut Times, fence: Fence, now: u32) {
    // Before OpenCL C 2.0, the global flag is the only one for images.
    let ordered = [fence.local, fence.global, fence.global || fence.image];
    times.iter_mut().zip(ordered).filter(|(_, ordered)| *ordered).for_each(|(time, _)| *time = now);
}

/// Who made an access, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    /// The linear id.
    pub group: u32,
    pub time: u32,
    /// The linear local id. Its share of an asynchronous copy counts as the work of another, [`MOST_ITEMS`] further on.
    pub item: u16,
}

/// A work-item at a site. At site 0, it has left the kernel.
#[derive(Clone, Copy)]
pub(super) struct Actor {
    pub site: u32,
    pub stamp: Stamp,
}

/// What one work-item is sure of within its group: what happened before these times.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct View {
    pub group: u32,
    pub item: u16,
    pub sub_group_bits: u32,
    /// For its own deeds, those of its sub-group and those of all.
    pub own: Times,
    pub sub_group: Times,
    pub all: Times,
}

impl View {
    fn times_for(&self, item: u16) -> impl Iterator<Item = Times> {
        let is_near = item >> self.sub_group_bits == self.item >> self.sub_group_bits;
        [Some(self.all), is_near.then_some(self.sub_group), (item == self.item).then_some(self.own)]
            .into_iter()
            .flatten()
    }

    /// A fence hands on only the memories that it names.
    pub fn covers(&self, access: Stamp, domain: Domain) -> bool {
        let is_before = |times: Times| access.time < times[domain as usize];
        access.group == self.group && is_before(self.own) && self.times_for(access.item).any(is_before)
    }

    /// Up to when it knows what a work-item has acquired.
    pub fn latest_of(&self, item: u16) -> u32 {
        self.times_for(item).flatten().max().unwrap_or(0)
    }

    pub fn has_met_others(&self) -> bool {
        self.all != [0; _] || self.sub_group != [0; _]
    }
}
