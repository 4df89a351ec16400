//! Checks the probes that tell of memory: bounds, rights and races.

use std::hash::BuildHasher;
use std::ops::Range;

use cruller_ir::{AccessKind, Checks};
use cruller_runtime::device::{Addressing, SamplerMode};
use cruller_softgpu::Probe;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::fault::{Actor, Fault, Key, Problem};
use super::footprint::Reads;
use super::group::{Group, Staged, Written};
use super::links::Spot;
use super::objects::{Domain, History, Object, TEXEL_BYTES};
use super::order::MOST_ITEMS;
use super::shadow::{Cursor, Kind, Visit};
use super::taints::Taints;
use super::{Checker, item_of};
use crate::contents::Byte;

/// One probe on its way through the checks, with what its host thread keeps.
pub(super) struct Accesses<'a> {
    pub checker: &'a Checker,
    pub seat: usize,
    pub site: u32,
    pub probe: &'a Probe,
    pub group: &'a mut Group,
    pub staged: &'a mut Staged,
    pub taints: &'a mut Taints,
    pub copies: &'a mut FxHashMap<Key, Byte>,
    pub reads: &'a mut Reads,
}

/// What some lanes of a probe do, within the bounds of one object.
pub(super) struct Run {
    pub kind: AccessKind,
    pub size: u32,
    pub object: usize,
    lanes: u32,
    /// The work-item in lane 0.
    first_item: u16,
    offsets: [i64; Probe::LANES],
}

fn each_lane(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

#[inline]
fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..Probe::LANES).fold(0, |lanes, lane| lanes | if test(lane) { 1 << lane } else { 0 })
}

impl Run {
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

impl<'a> Accesses<'a> {
    /// Each active lane, with its work-item.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, u16)> + use<'a> {
        let probe = self.probe;
        probe.each_lane().map(move |lane| (lane, item_of(probe, lane)))
    }

    /// A lane's root, and its offset or index.
    #[inline]
    pub fn pointer(&self, lane: usize) -> (u64, i64) {
        let channels = &self.probe.channels;
        let qword = |low: usize| u64::from(channels[low][lane]) | u64::from(channels[low + 1][lane]) << 32;
        (qword(0), qword(2) as i64)
    }

    pub fn actor(&self, item: u16) -> Actor {
        Actor { site: self.site, stamp: self.group.order.stamp(item) }
    }

    #[cold]
    pub fn report(&self, problem: Problem, object: Option<usize>, item: u16) {
        self.checker.report(Fault::new(problem, object, self.actor(item)));
    }

    /// Takes the lanes whose pointers name the same object together, as nearly all do.
    pub fn memory(&mut self, kind: AccessKind, size: u32, align: u16) {
        if kind.is_load() && !self.taints.loaded.is_empty() {
            self.lanes().for_each(|(_, item)| drop(self.taints.loaded.remove(&item)));
        }
        let mut left = self.probe.lanes;
        while left != 0 {
            let first = left.trailing_zeros() as usize;
            let ((root, distance), item) = (self.pointer(first), item_of(self.probe, first));
            let is_named = root >> 62 == Checks::NAMED >> 62;
            let lanes = if is_named { left & lanes_where(|lane| self.pointer(lane).0 == root) } else { 1 << first };
            left &= !lanes;
            let Some((object, offset)) = self.checker.objects.find(root, distance, size) else {
                self.report(Problem::Nowhere { address: root.wrapping_add(distance as u64) }, None, item);
                continue;
            };
            let offsets = std::array::from_fn(|lane| self.pointer(lane).1.wrapping_add(offset.wrapping_sub(distance)));
            let mut run = Run { kind, size, object, lanes, first_item: item - first as u16, offsets };
            self.check_bounds(&mut run, align);
            self.follow_values(&run);
            self.remember(&run);
        }
        self.staged.clear(self.probe);
        if !kind.reads() && !self.taints.stored.is_empty() {
            self.lanes().for_each(|(_, item)| drop(self.taints.stored.remove(&item)));
        }
    }

    /// Takes the lanes that are outside their object out of the run.
    #[inline]
    fn check_bounds(&self, run: &mut Run, align: u16) {
        let object = &self.checker.objects.all[run.object];
        let report = |lanes: u32, problem: fn(i64) -> Problem| {
            if let Some(lane) = each_lane(lanes).next() {
                self.report(problem(run.offsets[lane]), Some(run.object), run.first_item + lane as u16);
            }
        };
        let starts = (object.size + 1).saturating_sub(object.room_for(run.size, align).into());
        let inside = run.lanes & lanes_where(|lane| (run.offsets[lane] as u64) < starts);
        report(run.lanes & !inside, |offset| Problem::Outside { offset });
        match forbidden(object, run.kind) {
            Some(problem) => report(inside, problem),
            None => {
                let askew = lanes_where(|lane| run.offsets[lane] as u32 & u32::from(align - 1) != 0);
                report(inside & askew, |offset| Problem::Misaligned { offset });
            }
        }
        run.lanes = inside;
    }

    pub fn before_atomic(&mut self) {
        let (objects, group) = (&self.checker.objects, self.group.order.stamp(0).group);
        let spot = |lane| {
            let (root, distance) = self.pointer(lane);
            let (index, offset) = objects.find(root, distance, 1)?;
            let history = objects.all[index].history?;
            let offset = history.offset.wrapping_add_signed(offset);
            Some(match history.domain {
                Domain::Local => Spot::Local { group, offset },
                Domain::Global | Domain::Image => Spot::Global { shadow: history.shadow as u32, offset },
            })
        };
        let spots: [Option<Spot>; Probe::LANES] = std::array::from_fn(spot);
        let atomics = self.lanes().map(|(lane, item)| (item, spots[lane]));
        self.group.order.begin_atomics(&self.checker.timeline, atomics);
    }

    pub fn group_copy(&mut self) {
        for (lane, item) in self.lanes() {
            let (actor, items) = (self.actor(item), self.group.waiting.len());
            let fault = self.group.copies.ask(actor, self.probe.channels.map(|part| part[lane]), items);
            fault.into_iter().for_each(|fault| self.checker.report(fault));
        }
    }

    pub fn subscript(&self, length: u32) {
        for (lane, item) in self.lanes() {
            let (root, index) = self.pointer(lane);
            if !(0..length.into()).contains(&index) {
                let object = self.checker.objects.find(root, 0, 0).map(|(object, _)| object);
                self.report(Problem::Subscript { index }, object, item);
            }
        }
    }

    pub fn texel(&mut self, writes: bool, floats: bool) {
        let mut cursor = Cursor::default();
        for (lane, item) in self.lanes() {
            let [handle, place @ ..] = self.probe.channels.map(|part| part[lane]);
            let (index, sampler) = (usize::from(handle as u16), SamplerMode::from_bits((handle >> 16) as u16));
            let Some(image) = self.checker.objects.all.get(index) else { continue };
            let size = image.texels.map(|side| side as i64);
            if sampler.addressing != Addressing::None {
                self.reads.add(index, 0..image.size as i64);
                continue;
            }
            let at: [i64; 3] = std::array::from_fn(|axis| match floats {
                true => sampled(f32::from_bits(place[axis]), size[axis], sampler.normalized),
                false => (place[axis] as i32).into(),
            });
            if (0..3).any(|axis| !(0..size[axis]).contains(&at[axis])) {
                self.report(Problem::Texel { at }, Some(index), item);
            } else if let Some(history) = image.history {
                let offset = (at[0] + size[0] * (at[1] + size[1] * at[2])) as u64 * u64::from(TEXEL_BYTES);
                let channels = self.staged.of(item);
                let colour = [FxBuildHasher.hash_one(channels.map(|written| written.dwords)) as u32];
                let visit = Visit {
                    kind: if writes { Kind::Write } else { Kind::Read },
                    domain: history.domain,
                    actor: self.actor(item),
                    bytes: offset..offset + u64::from(TEXEL_BYTES),
                    written: channels.map(|written| Written { dwords: &colour, ..written }),
                };
                self.visit(&mut cursor, history, index, &visit);
            }
        }
        self.staged.clear(self.probe);
    }

    fn remember(&mut self, run: &Run) {
        let Some(history) = self.checker.objects.all[run.object].history else {
            let starts = each_lane(run.lanes).map(|lane| run.offsets[lane]);
            let (low, high) = starts.fold((i64::MAX, 0), |(low, high), at| (at.min(low), at.max(high)));
            return self.reads.add(run.object, low..high + i64::from(run.size));
        };
        let is_async = matches!(run.kind, AccessKind::AsyncRead | AccessKind::AsyncWrite);
        let (kind, mut cursor) = (Kind::of(run.kind), Cursor::default());
        // Of the lanes that read one place, two stand for all, unless atomics may have ordered just some.
        let repeats =
            run.lanes & run.lanes << 1 & lanes_where(|lane| lane > 0 && run.offsets[lane] == run.offsets[lane - 1]);
        let are_alike = kind == Kind::Read && !self.checker.timeline.atomics_order;
        for lane in each_lane(run.lanes & !if are_alike { repeats & repeats << 1 } else { 0 }) {
            let (item, start) = (run.first_item + lane as u16, history.offset + run.offsets[lane] as u64);
            let actor = self.actor(item + if is_async { MOST_ITEMS as u16 } else { 0 });
            let bytes = start..start + u64::from(run.size);
            let visit = Visit { kind, domain: history.domain, actor, bytes, written: self.staged.of(item) };
            self.visit(&mut cursor, history, run.object, &visit);
        }
    }

    /// As a call for each lane, this stalls on reading its arguments back from the stack.
    #[inline(always)]
    fn visit(&self, cursor: &mut Cursor<'a>, history: History, object: usize, visit: &Visit) {
        let (checker, order) = (self.checker, &self.group.order);
        let shadow = match history.domain {
            Domain::Local => &checker.local_shadows[self.seat],
            Domain::Global | Domain::Image => &checker.shared_shadows[history.shadow],
        };
        cursor.visit(shadow, order, visit, |earlier, at| {
            let problem = Problem::Race { offset: (at - history.offset) as i64 };
            let fault = Fault { other: Some(earlier), ..Fault::new(problem, Some(object), visit.actor) };
            // A search that fails is long, so none is made for a race that is known.
            let is_known = checker.timeline.atomics_order && checker.knows(&fault);
            if !is_known && !order.was_released(&checker.timeline, earlier.stamp, visit.actor.stamp.item, visit.domain)
            {
                checker.report(fault);
            }
        });
    }
}

#[inline]
fn forbidden(object: &Object, kind: AccessKind) -> Option<fn(i64) -> Problem> {
    match () {
        () if kind.writes() && !object.writable => Some(|offset| Problem::ReadOnly { offset }),
        () if kind.reads() && !object.readable => Some(|offset| Problem::WriteOnly { offset }),
        () => None,
    }
}

/// The texel that a coordinate falls in. The image's far edge counts as its last texel.
fn sampled(at: f32, size: i64, normalized: bool) -> i64 {
    let at = f64::from(at) * if normalized { size as f64 } else { 1.0 };
    if at == size as f64 { size - 1 } else { at.floor() as i64 }
}
