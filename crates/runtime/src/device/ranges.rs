//! Hands out parts of a range of addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The free parts of a range of addresses. No two of them touch.
pub struct FreeRanges {
    bounds: Range<u64>,
    ends_by_start: BTreeMap<u64, u64>,
    /// Length and start.
    by_length: BTreeSet<(u64, u64)>,
}

impl FreeRanges {
    pub fn new(bounds: Range<u64>) -> FreeRanges {
        let mut all = FreeRanges { bounds: bounds.clone(), ends_by_start: BTreeMap::new(), by_length: BTreeSet::new() };
        all.insert(bounds);
        all
    }

    pub fn bounds(&self) -> &Range<u64> {
        &self.bounds
    }

    fn insert(&mut self, free: Range<u64>) {
        if !free.is_empty() {
            self.ends_by_start.insert(free.start, free.end);
            self.by_length.insert((free.end - free.start, free.start));
        }
    }

    fn remove(&mut self, start: u64) -> Option<u64> {
        let end = self.ends_by_start.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        Some(end)
    }

    /// Takes the top of the tightest fit. A program's own heap may lie at the bottom of the first 4 GiB.
    pub fn take(&mut self, length: u64) -> Option<Range<u64>> {
        let &(free, start) = self.by_length.range((length, 0)..).next()?;
        let range = start + free - length..start + free;
        self.take_at(&range).map(|()| range)
    }

    pub fn take_at(&mut self, range: &Range<u64>) -> Option<()> {
        let (&start, &end) =
            self.ends_by_start.range(..=range.start).next_back().filter(|&(_, &end)| end >= range.end)?;
        self.remove(start);
        self.insert(start..range.start);
        self.insert(range.end..end);
        Some(())
    }

    pub fn give_back(&mut self, range: Range<u64>) {
        let (mut start, end) = (range.start.max(self.bounds.start), range.end.min(self.bounds.end));
        if let Some((&before, _)) = self.ends_by_start.range(..start).next_back().filter(|&(_, &end)| end == start) {
            self.remove(before);
            start = before;
        }
        let end = self.remove(end).unwrap_or(end);
        self.insert(start..end);
    }
}
