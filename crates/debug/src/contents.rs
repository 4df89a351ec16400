//! Which bytes of a buffer have been given a value. The host's transfers and the kernels both keep it up to date.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;
use parking_lot::Mutex;

use crate::{Finding, Journal};

const PAGE_BYTES: usize = 4096;
/// Stands for no value while the host has a buffer mapped. It is long, so that no data is taken for it by chance.
const BLANK: [u8; 8] = 0xffc5_a17e_ffd3_9b42_u64.to_le_bytes();

/// What one byte holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Byte(u8);

impl Byte {
    pub const SET: Byte = Byte(0);
    pub const UNSET: Byte = Byte(1);
    /// From here on: a kernel's copy of an unset byte, by the index of what to report if it turns out to be a result.
    const FIRST_COPY: u8 = 2;
}

struct Page {
    /// What all its bytes hold, until they differ.
    all: AtomicU8,
    each: OnceLock<Box<[AtomicU8]>>,
}

pub struct Contents {
    size: usize,
    pages: Vec<Page>,
    /// While this holds, every page says the same, and need not be asked.
    is_all_set: AtomicBool,
    /// Something writes the bytes unseen, so they count as set for good.
    is_abandoned: AtomicBool,
    has_blanks: AtomicBool,
    copies: Mutex<Vec<Finding>>,
    journal: Arc<Journal>,
}

/// The aligned stretches within `bytes` that a blank would fill.
fn words(bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let size = BLANK.len();
    (bytes.start.div_ceil(size)..bytes.end / size).map(move |index| index * size..(index + 1) * size)
}

impl Contents {
    pub fn new(size: usize, journal: Arc<Journal>) -> Contents {
        let page = |_| Page { all: Byte::UNSET.0.into(), each: OnceLock::new() };
        let pages = (0..size.div_ceil(PAGE_BYTES)).map(page).collect();
        let (is_all_set, is_abandoned, has_blanks, copies) = Default::default();
        Contents { size, pages, is_all_set, is_abandoned, has_blanks, copies, journal }
    }

    pub fn set(&self, bytes: Range<usize>) {
        let is_whole = bytes.len() == self.size;
        self.fill(bytes, Byte::SET);
        if is_whole {
            self.is_all_set.store(true, Relaxed);
        }
    }

    /// The bytes lose their values.
    pub fn unset(&self, bytes: Range<usize>) {
        self.fill(bytes, Byte::UNSET);
    }

    /// The host is about to write some of these bytes of `memory`, unseen. Blanks show later which it has left out.
    pub fn lend(&self, memory: &HostMemory, bytes: Range<usize>) {
        for part in self.parts(bytes).filter(|part| !self.are_set(part.clone())) {
            let is_unset = |word: &Range<usize>| word.clone().all(|at| self.byte(at) != Byte::SET);
            let is_uniform = self.pages[part.start / PAGE_BYTES].each.get().is_none();
            words(part).filter(|word| is_uniform || is_unset(word)).for_each(|word| memory.write(word.start, &BLANK));
            self.has_blanks.store(true, Relaxed);
        }
    }

    /// The host has finished writing these bytes of `memory`.
    pub fn take_back(&self, memory: &HostMemory, bytes: Range<usize>) {
        self.set(bytes.clone());
        if !self.has_blanks.load(Relaxed) {
            return;
        }
        let is_blank = |word: &Range<usize>| {
            let mut held = [0; BLANK.len()];
            memory.read(word.start, &mut held);
            held == BLANK
        };
        words(bytes).filter(is_blank).for_each(|word| self.unset(word));
    }

    /// The memory goes to a new buffer.
    pub fn forget(&self) {
        self.is_abandoned.store(false, Relaxed);
        self.copies.lock().clear();
        self.unset(0..self.size);
    }

    /// For an image, or a buffer under one. Single texels are not followed.
    pub fn abandon(&self) {
        self.set(0..self.size);
        self.is_abandoned.store(true, Relaxed);
    }

    /// Marks the bytes of `from` that are unset as unset here too, after a copy has set them.
    pub fn inherit(&self, start: usize, from: &Contents, bytes: Range<usize>) {
        for part in from.parts(bytes.clone()).filter(|part| !from.are_set(part.clone())) {
            let moved = |at: usize| at - bytes.start + start;
            if from.pages[part.start / PAGE_BYTES].each.get().is_none() {
                self.fill(moved(part.start)..moved(part.end), Byte::UNSET);
                continue;
            }
            part.filter(|&at| from.byte(at) != Byte::SET)
                .for_each(|at| self.fill(moved(at)..moved(at) + 1, Byte::UNSET));
        }
    }

    /// The host takes these bytes as results, so a kernel that copied unset ones there is at fault.
    pub fn deliver(&self, bytes: Range<usize>) -> Result<(), Failure> {
        let copies = self.copies.lock();
        if copies.is_empty() {
            return Ok(());
        }
        let mut is_delivered = vec![false; copies.len()];
        let indices = bytes.filter_map(|at| self.byte(at).0.checked_sub(Byte::FIRST_COPY));
        indices.for_each(|index| is_delivered[usize::from(index)] = true);
        let mut delivered = copies.iter().zip(is_delivered).filter(|&(_, is_delivered)| is_delivered);
        delivered.try_for_each(|(finding, _)| self.journal.report(finding.clone()))
    }

    /// The state for the bytes of a copy. With too many sites, further ones are merely unset.
    pub(crate) fn add_copy(&self, finding: Finding) -> Byte {
        let (mut copies, site) = (self.copies.lock(), finding.site());
        let index = copies.iter().position(|known| known.site() == site).unwrap_or(copies.len());
        let Ok(state) = u8::try_from(index + usize::from(Byte::FIRST_COPY)) else { return Byte::UNSET };
        if index == copies.len() {
            copies.push(finding);
        }
        Byte(state)
    }

    #[inline]
    pub(crate) fn is_all_set(&self) -> bool {
        self.is_all_set.load(Relaxed)
    }

    pub(crate) fn byte(&self, at: usize) -> Byte {
        let page = &self.pages[at / PAGE_BYTES];
        Byte(page.each.get().map_or(&page.all, |each| &each[at % PAGE_BYTES]).load(Relaxed))
    }

    /// Cut where pages end.
    #[inline]
    fn parts(&self, Range { mut start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let part = start..end.min((start + 1).next_multiple_of(PAGE_BYTES));
            start = part.end;
            (!part.is_empty()).then_some(part)
        })
    }

    #[inline]
    pub(crate) fn are_set(&self, bytes: Range<usize>) -> bool {
        self.parts(bytes).all(|part| {
            let (page, is_set) =
                (&self.pages[part.start / PAGE_BYTES], |state: &AtomicU8| state.load(Relaxed) == Byte::SET.0);
            page.each
                .get()
                .map_or(is_set(&page.all), |each| each[part.start % PAGE_BYTES..][..part.len()].iter().all(is_set))
        })
    }

    #[inline]
    pub(crate) fn fill(&self, bytes: Range<usize>, Byte(state): Byte) {
        if state != Byte::SET.0 {
            if self.is_abandoned.load(Relaxed) {
                return;
            }
            self.is_all_set.store(false, Relaxed);
        }
        for part in self.parts(bytes) {
            let page = &self.pages[part.start / PAGE_BYTES];
            let all = page.all.load(Relaxed);
            if page.each.get().is_none() && (all == state || part.len() == PAGE_BYTES) {
                if all != state {
                    page.all.store(state, Relaxed);
                }
                continue;
            }
            let each = page.each.get_or_init(|| (0..PAGE_BYTES).map(|_| all.into()).collect());
            each[part.start % PAGE_BYTES..][..part.len()].iter().for_each(|byte| byte.store(state, Relaxed));
        }
    }
}
