//! The taints of local and private memory, and those on their way between a kernel and memory.

use std::ops::Range;

use cruller_ir::Taint;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::stamp::Actor;

/// A [`Taint`] for each byte of an access.
pub(super) type ByteTaints = SmallVec<[Taint; 16]>;

/// The taint of local memory that the group has not written. A read of it becomes its origin.
pub(super) const UNWRITTEN: Taint = Taint(u32::MAX);

/// The bytes of a variable. It takes room only as far as it has been written.
#[derive(Clone, Default)]
pub(super) struct Cells {
    first: Vec<Taint>,
    rest: Taint,
}

impl Cells {
    pub fn reset(&mut self, taint: Taint) {
        self.first.clear();
        self.rest = taint;
    }

    #[inline]
    pub fn are_set(&self, bytes: Range<usize>) -> bool {
        match self.first.get(bytes.clone()) {
            Some(taints) => taints.iter().fold(0, |any, taint| any | taint.0) == 0,
            None => bytes.into_iter().all(|at| self.get(at) == Taint::NONE),
        }
    }

    pub fn get(&self, at: usize) -> Taint {
        self.first.get(at).copied().unwrap_or(self.rest)
    }

    #[inline]
    pub fn at(&mut self, bytes: Range<usize>) -> &mut [Taint] {
        if self.first.len() < bytes.end {
            self.first.resize(bytes.end, self.rest);
        }
        &mut self.first[bytes]
    }
}

/// Where the uninitialised values from one site began.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub actor: Actor,
    pub object: usize,
    pub offset: i64,
}

/// One running group's. Its maps are empty unless something is uninitialised.
#[derive(Default)]
pub(super) struct Taints {
    pub local: Cells,
    /// By object, and then by work-item.
    private: Vec<Vec<Cells>>,
    /// By work-item: what its latest read found, and what its next write brings.
    pub loaded: FxHashMap<u16, ByteTaints>,
    pub stored: FxHashMap<u16, ByteTaints>,
    /// By site.
    pub sources: FxHashMap<u32, Source>,
}

impl Taints {
    pub fn start_group(&mut self) {
        self.local.reset(UNWRITTEN);
        self.private.iter_mut().flatten().for_each(|cells| cells.reset(Taint::NONE));
        self.sources.clear();
    }

    #[inline]
    pub fn private(&mut self, object: usize, item: u16) -> &mut Cells {
        fn grown<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
            if list.len() <= index {
                list.resize_with(index + 1, T::default);
            }
            &mut list[index]
        }
        grown(grown(&mut self.private, object), item.into())
    }

    /// The taint of the value at some bytes of a work-item's latest read.
    pub fn of_loaded(&self, item: u16, bytes: Range<usize>) -> Taint {
        self.loaded.get(&item).and_then(|taints| taints.get(bytes)).map_or(Taint::NONE, Taint::of_bytes)
    }

    pub fn add_stored(&mut self, item: u16, bytes: Range<usize>, taint: Taint) {
        if taint != Taint::NONE {
            let taints = self.stored.entry(item).or_default();
            taints.resize(taints.len().max(bytes.end), Taint::NONE);
            taints[bytes].iter_mut().zip(0..).for_each(|(byte, index)| *byte = taint.of_byte(index));
        }
    }
}
