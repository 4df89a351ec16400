//! What work-items have heard from each other through atomics.
//!
//! An atomic that writes *tells* its place all that its work-item has released. An atomic that reads *hears* all that
//! its place has been told before, and the work-item knows that once it acquires. Only the events are kept. When two
//! accesses conflict, a search runs backwards in time from the second, for a chain that starts after the first.

use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::{FxHashMap, FxHashSet};

use super::stamp::{Domain, Stamp, View};

/// The address of an atomic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Spot {
    Local { group: u32, offset: u64 },
    Global { shadow: u32, offset: u64 },
}

/// One work-item's atomic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Atomic {
    /// It took effect between these two times.
    pub ended: u32,
    pub started: u32,
    pub item: u16,
    pub spot: Spot,
    /// Atomics with the same number are turns of a spinning loop: their group did nothing else between them.
    pub turn: u32,
}

#[derive(Clone, Copy)]
struct Told {
    atomic: Atomic,
    view: View,
}

#[derive(Clone, Copy)]
struct Heard {
    atomic: Atomic,
    acquired: Option<u32>,
}

impl Told {
    /// The lanes of one message take their turns from the lowest up.
    fn reaches(&self, hearer: &Atomic) -> bool {
        let own = &self.atomic;
        own.started < hearer.ended && (own.started != hearer.started || own.item < hearer.item)
    }
}

#[derive(Default)]
pub(super) struct Links {
    /// By group and work-item: atomics that may have written already, though their probes have yet to say so.
    telling: FxHashMap<(u32, u16), Told>,
    /// By spot, and then by group.
    told: FxHashMap<Spot, FxHashMap<u32, Vec<Told>>>,
    /// By group, and then by work-item.
    heard: FxHashMap<u32, BTreeMap<u16, Vec<Heard>>>,
    /// From when on a spot is known to hold news of an access. It keeps the searches along a long chain short.
    known: FxHashMap<(Stamp, Domain, Spot), u32>,
}

impl Links {
    pub fn begin_telling(&mut self, atomic: Atomic, view: View) {
        self.telling.insert((view.group, view.item), Told { atomic, view });
    }

    /// An atomic that only reads tells nothing.
    pub fn cancel_telling(&mut self, group: u32, item: u16) {
        self.telling.remove(&(group, item));
    }

    pub fn finish_telling(&mut self, group: u32, item: u16) {
        let Some(told) = self.telling.remove(&(group, item)) else { return };
        let list = self.told.entry(told.atomic.spot).or_default().entry(group).or_default();
        let mut same_turn = list.iter().rev().take_while(|earlier| earlier.atomic.turn == told.atomic.turn);
        if !same_turn.any(|earlier| earlier.view.item == item) {
            list.push(told);
        }
    }

    pub fn hear(&mut self, group: u32, atomic: Atomic) {
        let list = self.heard.entry(group).or_default().entry(atomic.item).or_default();
        list.pop_if(|last| last.acquired.is_none() && last.atomic.spot == atomic.spot);
        list.push(Heard { atomic, acquired: None });
    }

    pub fn acquire(&mut self, group: u32, item: u16, now: u32) {
        let Some(list) = self.heard.get_mut(&group).and_then(|items| items.get_mut(&item)) else { return };
        list.iter_mut().rev().take_while(|heard| heard.acquired.is_none()).for_each(|heard| heard.acquired = Some(now));
        if let [.., earlier, last] = &list[..]
            && earlier.atomic.turn == last.atomic.turn
        {
            list.swap_remove(list.len() - 2);
        }
    }

    /// The atomics whose news is part of a view.
    fn heard_in(&self, view: View) -> impl Iterator<Item = Atomic> {
        let items = if view.has_met_others() { 0..=u16::MAX } else { view.item..=view.item };
        let lists = self.heard.get(&view.group).into_iter().flat_map(move |heard| heard.range(items.clone()));
        let is_known = move |heard: &&Heard| heard.acquired.is_some_and(|at| at <= view.latest_of(heard.atomic.item));
        lists.flat_map(|(_, list)| list.iter().rev()).filter(is_known).map(|heard| heard.atomic)
    }

    /// Whether an atomic hears of an access straight from the group that made it.
    fn hears_of(&self, hearer: &Atomic, access: Stamp, domain: Domain) -> bool {
        let finished = self.told.get(&hearer.spot).and_then(|groups| groups.get(&access.group));
        let unfinished = self.telling.values().filter(|told| told.atomic.spot == hearer.spot);
        let mut all = finished.into_iter().flatten().rev().chain(unfinished);
        self.known.get(&(access, domain, hearer.spot)).is_some_and(|&since| since <= hearer.started)
            || all.any(|told| told.reaches(hearer) && told.view.covers(access, domain))
    }

    /// Whether a chain of atomics leads from an access to a view.
    pub fn lead(&mut self, access: Stamp, domain: Domain, view: View) -> bool {
        if self.heard_in(view).any(|atomic| self.hears_of(&atomic, access, domain)) {
            return true;
        }
        let Some(last) = self.search(access, domain, view) else { return false };
        let since = self.known.entry((access, domain, last.spot)).or_insert(last.ended);
        *since = last.ended.min(*since);
        true
    }

    /// The last atomic of such a chain. The latest are tried first, so that each spot's list is read once.
    fn search(&self, access: Stamp, domain: Domain, view: View) -> Option<Atomic> {
        let mut pending: BinaryHeap<(Atomic, Atomic)> = self.heard_in(view).map(|atomic| (atomic, atomic)).collect();
        let (mut spots, mut views) = (FxHashSet::default(), FxHashSet::default());
        // Nothing before the access can tell of it.
        while let Some((hearer, last)) = pending.pop().filter(|(hearer, _)| hearer.ended > access.time) {
            if self.hears_of(&hearer, access, domain) {
                return Some(last);
            }
            if !spots.insert(hearer.spot) {
                continue;
            }
            let finished = self.told.get(&hearer.spot).into_iter().flat_map(|groups| groups.values().flatten());
            let unfinished = self.telling.values().filter(|told| told.atomic.spot == hearer.spot);
            for told in finished.chain(unfinished).filter(|told| told.reaches(&hearer) && views.insert(told.view)) {
                let elsewhere = self.heard_in(told.view).filter(|atomic| !spots.contains(&atomic.spot));
                pending.extend(elsewhere.map(|atomic| (atomic, last)));
            }
        }
        None
    }
}
