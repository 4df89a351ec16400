//! The recent accesses to each byte, and the test for races between them.
//!
//! A cell keeps two accesses of each kind, by work-items as far apart as it has seen. Whoever comes next is distinct
//! from at least one of them, so two are enough to find a race if there is one.

use std::ops::Range;
use std::sync::OnceLock;

use cruller_ir::{AccessKind, Sameness};
use parking_lot::{Mutex, MutexGuard};

use super::order::Order;
use super::staged::Written;
use super::stamp::{Actor, Domain, MOST_ITEMS, Stamp};
use crate::touch::Deed;

const PAGE_BYTES: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Read, Kind::Write, Kind::AtomicRead, Kind::AtomicWrite];

    pub fn deed(self) -> Deed {
        match self {
            Kind::Read | Kind::AtomicRead => Deed::Read,
            Kind::Write | Kind::AtomicWrite => Deed::Write,
        }
    }

    pub fn of(kind: AccessKind) -> Kind {
        match kind {
            AccessKind::Read | AccessKind::AsyncRead => Kind::Read,
            AccessKind::Write | AccessKind::CopyWrite | AccessKind::AsyncWrite => Kind::Write,
            AccessKind::AtomicRead => Kind::AtomicRead,
            AccessKind::AtomicWrite | AccessKind::AtomicUpdate => Kind::AtomicWrite,
        }
    }

    fn rivals(self) -> &'static [Kind] {
        match self {
            Kind::Read => &[Kind::Write, Kind::AtomicWrite],
            Kind::Write => &[Kind::Write, Kind::Read, Kind::AtomicWrite, Kind::AtomicRead],
            Kind::AtomicRead => &[Kind::Write],
            Kind::AtomicWrite => &[Kind::Write, Kind::Read],
        }
    }
}

/// One access to one cell. There are many, so it is packed.
#[derive(Clone, Copy, Default)]
struct Entry {
    group: u32,
    time: u32,
    /// The site, then two bits of [`Entry::SAME`], then the work-item. Site 0 is no access, so zero marks a free entry.
    tag: u32,
    value: u32,
}

pub(super) const MOST_SITES: usize = 1 << (u32::BITS - Entry::SITE_SHIFT);

impl Entry {
    /// For a write whose value is kept: its group's work-items are bound to agree on it, and so are all.
    const SAME_IN_GROUP: u32 = 2 * MOST_ITEMS as u32;
    const SAME_IN_LAUNCH: u32 = 2 * Entry::SAME_IN_GROUP;
    const SAME: u32 = Entry::SAME_IN_GROUP | Entry::SAME_IN_LAUNCH;
    const SITE_SHIFT: u32 = Entry::SAME.ilog2() + 1;

    #[inline]
    fn new(Actor { site, stamp }: Actor, value: Option<(u32, Sameness)>) -> Entry {
        let (value, same) = match value {
            None => (0, 0),
            Some((value, Sameness::Group)) => (value, Entry::SAME_IN_GROUP),
            Some((value, Sameness::Launch)) => (value, Entry::SAME),
        };
        let tag = site << Entry::SITE_SHIFT | same | u32::from(stamp.item);
        Entry { group: stamp.group, time: stamp.time, tag, value }
    }

    #[inline]
    fn stamp(self) -> Stamp {
        Stamp { group: self.group, time: self.time, item: (self.tag % Entry::SAME_IN_GROUP) as u16 }
    }

    fn actor(self) -> Actor {
        Actor { site: self.tag >> Entry::SITE_SHIFT, stamp: self.stamp() }
    }

    #[inline]
    fn wrote_the_same(self, other: Entry) -> bool {
        let needed = if self.group == other.group { Entry::SAME_IN_GROUP } else { Entry::SAME_IN_LAUNCH };
        self.tag & other.tag & needed != 0 && self.value == other.value
    }
}

/// An access to some bytes of one shadow.
pub(super) struct Visit<'a> {
    pub kind: Kind,
    pub domain: Domain,
    pub actor: Actor,
    pub bytes: Range<u64>,
    pub written: Option<Written<'a>>,
}

struct Page {
    /// The logarithm of a cell's size: a dword, until an access covers only part of one.
    cell_bits: u32,
    /// For each kind, a first and a second entry for each cell. They are empty until needed.
    planes: [[Vec<Entry>; 2]; 4],
}

pub(super) struct Shadow {
    size: u64,
    pages: OnceLock<Vec<Mutex<Option<Box<Page>>>>>,
}

impl Shadow {
    pub fn new(size: u64) -> Shadow {
        Shadow { size, pages: OnceLock::new() }
    }

    /// The parts of some bytes that have had an access of one kind, in order.
    pub fn used(&self, kind: Kind, within: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let numbers = within.start / PAGE_BYTES..within.end.div_ceil(PAGE_BYTES);
        let pages = numbers.map_while(|number| Some((number * PAGE_BYTES, self.pages.get()?.get(number as usize)?)));
        let parts = pages
            .flat_map(move |(start, page)| page.lock().as_ref().map(|page| page.used(kind, start)).unwrap_or_default());
        parts.map(move |part| part.start.max(within.start)..part.end.min(within.end)).filter(|part| !part.is_empty())
    }

    fn page(&self, offset: u64) -> &Mutex<Option<Box<Page>>> {
        let pages = self.pages.get_or_init(|| (0..self.size.div_ceil(PAGE_BYTES)).map(|_| Mutex::new(None)).collect());
        &pages[(offset / PAGE_BYTES) as usize]
    }
}

/// Keeps the latest page locked, since the lanes of a probe mostly share one.
#[derive(Default)]
pub(super) struct Cursor<'a>(Option<MutexGuard<'a, Option<Box<Page>>>>);

impl<'a> Cursor<'a> {
    /// Records an access. Tells `race` of each earlier one that no barrier orders it with, and the offset.
    #[inline]
    pub fn visit(&mut self, shadow: &'a Shadow, order: &Order, visit: &Visit, mut race: impl FnMut(Actor, u64)) {
        let mut offset = visit.bytes.start;
        while offset < visit.bytes.end {
            let page = self.lock(shadow.page(offset));
            if !(visit.bytes.start | visit.bytes.end).is_multiple_of(4) {
                page.split_cells();
            }
            let (cell, done) =
                ((offset % PAGE_BYTES) as usize >> page.cell_bits, (offset - visit.bytes.start) as usize);
            let mask = u32::MAX >> (32 - (8 << page.cell_bits));
            let value = visit.written.and_then(|Written { dwords, sameness }| {
                Some((dwords.get(done / 4)? >> (done % 4 * 8) & mask, sameness))
            });
            let entry = Entry::new(visit.actor, value);
            page.find_races(cell, entry, visit, order, |earlier| race(earlier, offset));
            page.record(cell, entry, visit, order);
            offset += 1 << page.cell_bits;
        }
    }

    #[inline]
    fn lock(&mut self, page: &'a Mutex<Option<Box<Page>>>) -> &mut Page {
        // The old lock goes first, so that two host threads cannot wait for each other.
        self.0.take_if(|held| !std::ptr::eq(MutexGuard::mutex(held), page));
        let held = self.0.get_or_insert_with(|| page.lock());
        held.get_or_insert_with(|| Box::new(Page { cell_bits: 2, planes: Default::default() }))
    }
}

impl Page {
    fn used(&self, kind: Kind, mut start: u64) -> Vec<Range<u64>> {
        let runs = self.planes[kind as usize][0].chunk_by(|a, b| (a.tag == 0) == (b.tag == 0));
        let used = runs.filter_map(|run| {
            let bytes = start..start + ((run.len() as u64) << self.cell_bits);
            start = bytes.end;
            (run[0].tag != 0).then_some(bytes)
        });
        used.collect()
    }

    fn split_cells(&mut self) {
        if std::mem::replace(&mut self.cell_bits, 0) == 0 {
            return;
        }
        let bytes = |entry: &Entry| [0, 8, 16, 24].map(|shift| Entry { value: entry.value >> shift & 0xff, ..*entry });
        self.planes.as_flattened_mut().iter_mut().for_each(|plane| *plane = plane.iter().flat_map(bytes).collect());
    }

    #[inline]
    fn find_races(&self, cell: usize, new: Entry, visit: &Visit, order: &Order, mut race: impl FnMut(Actor)) {
        for &rival in visit.kind.rivals() {
            for old in self.planes[rival as usize].iter().map_while(|plane| plane.get(cell)) {
                // The order of writes cannot matter if they are bound to be of one value.
                if old.tag != 0
                    && !old.wrote_the_same(new)
                    && order.distance(old.stamp(), new.stamp()) != 0
                    && !order.is_behind_barrier(old.stamp(), new.stamp().item, visit.domain)
                {
                    race(old.actor());
                }
            }
        }
    }

    #[inline]
    fn record(&mut self, cell: usize, new: Entry, visit: &Visit, order: &Order) {
        let planes = &mut self.planes[visit.kind as usize];
        for plane in planes.iter_mut() {
            if plane.is_empty() {
                *plane = vec![Entry::default(); PAGE_BYTES as usize >> self.cell_bits];
            }
            let old = &mut plane[cell];
            if old.tag == 0 || order.is_behind_barrier(old.stamp(), new.stamp().item, visit.domain) {
                return *old = new;
            }
            if order.distance(old.stamp(), new.stamp()) == 0 {
                // A fence since then has released the old access, but not the new one.
                old.time = new.time;
                old.tag &= if old.wrote_the_same(new) { u32::MAX } else { !Entry::SAME };
                return;
            }
        }
        let [first, second] = planes.each_mut().map(|plane| &mut plane[cell]);
        if order.distance(first.stamp(), new.stamp()) > order.distance(first.stamp(), second.stamp()) {
            *second = new;
        }
    }
}
