//! Checks the probes that tell of memory: bounds, rights, initialisation and races.

use std::hash::BuildHasher;

use cruller_ir::AccessKind;
use cruller_runtime::device::{Addressing, SamplerMode};
use cruller_softgpu::Probe;
use rustc_hash::FxBuildHasher;

use super::fault::{Actor, Fault, Problem};
use super::group::{Group, Staged};
use super::objects::{Domain, History, Object, TEXEL_BYTES};
use super::order::MOST_ITEMS;
use super::shadow::{Cursor, Kind, Visit};
use super::{Checker, item_of};

/// One probe on its way through the checks.
pub(super) struct Accesses<'a> {
    pub checker: &'a Checker,
    pub seat: usize,
    pub site: u32,
    pub probe: &'a Probe,
    pub group: &'a mut Group,
    pub cursor: Cursor<'a>,
}

/// What one work-item does, within an object's bounds.
struct Touch<'a> {
    kind: AccessKind,
    item: u16,
    object: usize,
    offset: i64,
    size: u32,
    data: &'a [u32],
}

impl Accesses<'_> {
    /// A lane's root, and its offset or index.
    fn pointer(&self, lane: usize) -> (u64, i64) {
        let channels = &self.probe.channels;
        let qword = |low: usize| u64::from(channels[low][lane]) | u64::from(channels[low + 1][lane]) << 32;
        (qword(0), qword(2) as i64)
    }

    #[cold]
    fn report(&self, problem: Problem, object: Option<usize>, item: u16) {
        let actor = Actor { site: self.site, stamp: self.group.order.stamp(item) };
        self.checker.report(Fault { problem, object, actor, other: None });
    }

    pub fn memory(&mut self, staged: &mut Staged, kind: AccessKind, size: u32, align: u16) {
        let objects = &self.checker.objects;
        for lane in self.probe.each_lane() {
            let (item, (root, distance)) = (item_of(self.probe, lane), self.pointer(lane));
            let data = staged.take(item);
            let Some((index, offset)) = objects.find(root, distance, size) else {
                self.report(Problem::Nowhere { address: root.wrapping_add(distance as u64) }, None, item);
                continue;
            };
            let object = &objects.all[index];
            if !object.holds(offset, object.room_for(size, align)) {
                self.report(Problem::Outside { offset }, Some(index), item);
                continue;
            }
            if let Some(problem) = misuse(object, kind, offset, align) {
                self.report(problem, Some(index), item);
            }
            if let Some(history) = object.history {
                self.remember(history, Touch { kind, item, object: index, offset, size, data });
            }
        }
    }

    pub fn before_atomic(&self) {
        let (objects, mut links) = (&self.checker.objects, self.checker.timeline.links.lock());
        for lane in self.probe.each_lane() {
            let (root, distance) = self.pointer(lane);
            let Some((index, offset)) = objects.find(root, distance, 1) else { continue };
            if let Some(history) = objects.all[index].history {
                let place = History { offset: history.offset.wrapping_add_signed(offset), ..history };
                links.add_atomic(self.group.order.stamp(item_of(self.probe, lane)), place);
            }
        }
    }

    pub fn subscript(&self, length: u32) {
        for lane in self.probe.each_lane() {
            let (root, index) = self.pointer(lane);
            if !(0..length.into()).contains(&index) {
                let object = self.checker.objects.find(root, 0, 0).map(|(object, _)| object);
                self.report(Problem::Subscript { index }, object, item_of(self.probe, lane));
            }
        }
    }

    pub fn texel(&mut self, staged: &mut Staged, writes: bool, floats: bool) {
        for lane in self.probe.each_lane() {
            let (item, [handle, place @ ..]) = (item_of(self.probe, lane), self.probe.channels.map(|part| part[lane]));
            let colour = [FxBuildHasher.hash_one(staged.take(item)) as u32];
            let (index, sampler) = (usize::from(handle as u16), SamplerMode::from_bits((handle >> 16) as u16));
            let Some(image) = self.checker.objects.all.get(index).filter(|_| sampler.addressing == Addressing::None)
            else {
                continue;
            };
            let size = image.texels.map(|side| side as i64);
            let at: [i64; 3] = std::array::from_fn(|axis| match floats {
                true => sampled(f32::from_bits(place[axis]), size[axis], sampler.normalized),
                false => (place[axis] as i32).into(),
            });
            if (0..3).any(|axis| !(0..size[axis]).contains(&at[axis])) {
                self.report(Problem::Texel { at }, Some(index), item);
            } else if let Some(history) = image.history {
                let offset = (at[0] + size[0] * (at[1] + size[1] * at[2])) * i64::from(TEXEL_BYTES);
                let (kind, data) = if writes { (AccessKind::Write, &colour[..]) } else { (AccessKind::Read, &[][..]) };
                self.remember(history, Touch { kind, item, object: index, offset, size: TEXEL_BYTES, data });
            }
        }
    }

    /// As a call for each lane, this stalls on reading its arguments back from the stack.
    #[inline(always)]
    fn remember(&mut self, history: History, touch: Touch) {
        let (checker, domain, start) = (self.checker, history.domain, history.offset + touch.offset as u64);
        let is_async = matches!(touch.kind, AccessKind::AsyncRead | AccessKind::AsyncWrite);
        let stamp = self.group.order.stamp(touch.item + if is_async { MOST_ITEMS as u16 } else { 0 });
        let bytes = start..start + u64::from(touch.size);
        let actor = Actor { site: self.site, stamp };
        let visit = Visit { kind: Kind::of(touch.kind), domain, actor, bytes, data: touch.data };
        let shadow = if domain == Domain::Local {
            self.check_initialised(&touch, &visit);
            &checker.local_shadows[self.seat]
        } else {
            &checker.shared_shadows[history.shadow]
        };
        let order = &self.group.order;
        self.cursor.visit(shadow, order, &visit, |earlier, at| {
            if !order.was_released(&checker.timeline, earlier.stamp, stamp.item, domain) {
                let problem = Problem::Race { offset: (at - history.offset) as i64 };
                checker.report(Fault { problem, object: Some(touch.object), actor, other: Some(earlier) });
            }
        });
    }

    #[inline]
    fn check_initialised(&mut self, touch: &Touch, visit: &Visit) {
        let written = self.group.written(&visit.bytes);
        let is_unset = match touch.kind {
            AccessKind::Write | AccessKind::AsyncWrite | AccessKind::AtomicWrite => false,
            // These take padding along.
            AccessKind::CopyRead | AccessKind::AsyncRead => written.iter().all(|&written| !written),
            AccessKind::Read | AccessKind::AtomicRead | AccessKind::AtomicUpdate => {
                !written.iter().all(|&written| written)
            }
        };
        if visit.kind.writes() {
            written.fill(true);
        }
        if is_unset {
            self.report(Problem::Uninitialised { offset: touch.offset }, Some(touch.object), touch.item);
        }
    }
}

#[inline]
fn misuse(object: &Object, kind: AccessKind, offset: i64, align: u16) -> Option<Problem> {
    let writes = Kind::of(kind).writes();
    match () {
        () if writes && !object.writable => Some(Problem::ReadOnly { offset }),
        () if (!writes || kind == AccessKind::AtomicUpdate) && !object.readable => Some(Problem::WriteOnly { offset }),
        () if offset & i64::from(align - 1) != 0 => Some(Problem::Misaligned { offset }),
        () => None,
    }
}

/// The texel that a coordinate falls in. The image's far edge counts as its last texel.
fn sampled(at: f32, size: i64, normalized: bool) -> i64 {
    let at = f64::from(at) * if normalized { size as f64 } else { 1.0 };
    if at == size as f64 { size - 1 } else { at.floor() as i64 }
}
