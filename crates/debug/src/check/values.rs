//! Follows uninitialised values into memory and out of it.

use std::ops::Range;

use cruller_ir::{AccessKind, Taint};
use rustc_hash::FxHashMap;

use super::fault::{Fault, Key, Origin, Problem};
use super::objects::Values;
use super::probe::{Arrival, Run, items, pointer};
use super::taints::{ByteTaints, Source, Taints, UNWRITTEN};
use super::words::describe;
use crate::Contents;
use crate::contents::Byte;

/// A piece of an aggregate that is this long, and has no value anywhere, is taken for members and not for padding.
const BEYOND_PADDING: u32 = 16;

/// What one host thread knows of the values that are not set.
#[derive(Default)]
pub(super) struct Unset {
    pub taints: Taints,
    /// What the bytes that a site copies count as.
    copies: FxHashMap<Key, Byte>,
}

impl Unset {
    pub fn follow_run(&mut self, at: &Arrival, run: &Run) {
        let values = &at.launch.objects.all[run.object].values;
        let is_plain_write = !run.kind.reads() && self.taints.stored.is_empty();
        match values {
            Values::Unfollowed => return,
            Values::Global(contents, _) if contents.is_all_set() && (is_plain_write || !run.kind.writes()) => return,
            _ => {}
        }
        for (item, offsets) in run.spans() {
            // Neighbouring lanes are taken together unless there is something to tell them apart by.
            let bytes = values.bytes(offsets.clone());
            if run.kind.is_load() && !values.is_private() && self.are_set(at, run, item, bytes.clone()) {
                continue;
            }
            if is_plain_write && !values.is_private() {
                self.set(at, run, item, bytes);
                continue;
            }
            for (item, offset) in (item..).zip(offsets.step_by(run.size as usize)) {
                self.follow(at, run, item, offset);
            }
        }
    }

    fn follow(&mut self, at: &Arrival, run: &Run, item: u16, offset: i64) {
        let bytes = at.launch.objects.all[run.object].values.bytes(offset..offset + i64::from(run.size));
        if run.kind.reads() && !self.are_set(at, run, item, bytes.clone()) {
            let taints = self.read(at, run, item, offset, bytes.clone());
            if run.kind.is_load() {
                self.taints.loaded.insert(item, taints);
            } else {
                self.report_use(at, Problem::UnsetAtomic, None, item, Taint::of_bytes(&taints[..]));
            }
        }
        if run.kind.writes() {
            self.set(at, run, item, bytes.clone());
            if !self.taints.stored.is_empty()
                && let Some(taints) = self.taints.stored.remove(&item)
            {
                self.write(at, run, item, offset, bytes.start, &taints);
            }
        }
    }

    #[inline]
    fn are_set(&mut self, at: &Arrival, run: &Run, item: u16, bytes: Range<usize>) -> bool {
        match &at.launch.objects.all[run.object].values {
            Values::Unfollowed => true,
            Values::Private => self.taints.private(run.object, item).are_set(bytes),
            Values::Local(_) => self.taints.local.are_set(bytes),
            Values::Global(contents, _) => contents.are_set(bytes),
        }
    }

    #[inline]
    fn set(&mut self, at: &Arrival, run: &Run, item: u16, bytes: Range<usize>) {
        match &at.launch.objects.all[run.object].values {
            Values::Unfollowed => {}
            Values::Private => self.taints.private(run.object, item).at(bytes).fill(Taint::NONE),
            Values::Local(_) => self.taints.local.at(bytes).fill(Taint::NONE),
            Values::Global(contents, _) => contents.fill(bytes, Byte::SET),
        }
    }

    /// The taints of bytes that are not all set. Those that nothing has written have this read as their origin.
    #[cold]
    fn read(&mut self, at: &Arrival, run: &Run, item: u16, offset: i64, bytes: Range<usize>) -> ByteTaints {
        let (values, here) = (&at.launch.objects.all[run.object].values, Taint::from_site(at.site));
        let taint = |byte| match values {
            Values::Unfollowed => Taint::NONE,
            Values::Private => self.taints.private(run.object, item).get(byte),
            Values::Local(_) => Some(self.taints.local.get(byte)).filter(|&taint| taint != UNWRITTEN).unwrap_or(here),
            Values::Global(contents, _) if contents.byte(byte) == Byte::SET => Taint::NONE,
            Values::Global(..) => here.copied(),
        };
        let taints = bytes.map(taint).collect();
        let source = Source { actor: at.actor(item), object: run.object, offset };
        self.taints.sources.entry(at.site).or_insert(source);
        taints
    }

    #[cold]
    fn write(&mut self, at: &Arrival, run: &Run, item: u16, offset: i64, start: usize, taints: &[Taint]) {
        let bytes = start..start + taints.len();
        match &at.launch.objects.all[run.object].values {
            Values::Unfollowed => {}
            Values::Private => self.taints.private(run.object, item).at(bytes).copy_from_slice(taints),
            Values::Local(_) => self.taints.local.at(bytes).copy_from_slice(taints),
            Values::Global(contents, _) => {
                let state = self.judge_result(at, run, item, offset, contents, taints);
                let unset = bytes.zip(taints).filter(|&(_, &taint)| taint != Taint::NONE);
                unset.for_each(|(byte, _)| contents.fill(byte..byte + 1, state));
            }
        }
    }

    /// Judges a store of uninitialised bytes to a buffer, and says what they count as from now on.
    fn judge_result(
        &mut self,
        at: &Arrival,
        run: &Run,
        item: u16,
        offset: i64,
        contents: &Contents,
        taints: &[Taint],
    ) -> Byte {
        let is_partly_set = taints.len() < run.size as usize || taints.contains(&Taint::NONE);
        let taint = taints.iter().copied().find(|&taint| taint != Taint::NONE).unwrap_or_default();
        match run.kind {
            // These take padding along.
            AccessKind::CopyWrite if is_partly_set || run.size < BEYOND_PADDING => Byte::UNSET,
            AccessKind::AsyncWrite if is_partly_set => Byte::UNSET,
            _ if taint.is_copy() => {
                let fault = self.use_of(at, Problem::UnsetCopy { offset }, Some(run.object), item, taint);
                *self.copies.entry(fault.key()).or_insert_with(|| contents.add_copy(describe(at.launch, &fault)))
            }
            _ => {
                self.report_use(at, Problem::UnsetResult { offset }, Some(run.object), item, taint);
                // One report is enough.
                Byte::SET
            }
        }
    }

    fn use_of(&self, at: &Arrival, problem: Problem, object: Option<usize>, item: u16, taint: Taint) -> Fault {
        let source = self.taints.sources.get(&taint.site()).copied();
        let origin = Origin { site: taint.site(), source };
        Fault { origin: Some(origin), ..Fault::new(problem, object, at.actor(item)) }
    }

    pub fn report_use(&self, at: &Arrival, problem: Problem, object: Option<usize>, item: u16, taint: Taint) {
        at.faults.report(self.use_of(at, problem, object, item, taint));
    }

    /// A private variable starts anew, with no value.
    pub fn declare(&mut self, at: &Arrival) {
        for (lane, item) in items(at.probe) {
            let Some((object, _)) = at.launch.objects.find(pointer(at.probe, lane).0, 0, 0) else { continue };
            self.taints.private(object, item).reset(Taint::from_site(at.site));
            let source = Source { actor: at.actor(item), object, offset: 0 };
            self.taints.sources.entry(at.site).or_insert(source);
        }
    }
}
