//! Adds accesses to their objects' histories, and reports those that nothing orders with earlier ones.

use std::hash::BuildHasher;

use cruller_ir::AccessKind;
use cruller_softgpu::host_threads;
use rustc_hash::FxBuildHasher;

use super::fault::{Fault, Problem};
use super::launch::Launch;
use super::objects::{History, TEXEL_BYTES};
use super::order::{Order, Timeline};
use super::probe::{Arrival, Run, each_lane, lanes_where};
use super::shadow::{Cursor, Kind, Shadow, Visit};
use super::staged::{Staged, Written};
use super::stamp::{Domain, MOST_ITEMS};

/// All that a launch's groups have done so far.
pub(super) struct Histories {
    pub shared: Vec<Shadow>,
    /// One for each host thread.
    local: Vec<Shadow>,
    pub timeline: Timeline,
}

impl Histories {
    pub fn new(launch: &Launch) -> Histories {
        Histories {
            shared: launch.objects.shared_sizes.iter().map(|&size| Shadow::new(size)).collect(),
            local: (0..host_threads()).map(|_| Shadow::new(launch.objects.local_size)).collect(),
            timeline: Timeline::new(&launch.sites),
        }
    }
}

/// Adds the accesses of one probe. It keeps a page locked until it is dropped.
pub(super) struct Recorder<'a> {
    histories: &'a Histories,
    seat: usize,
    order: &'a Order,
    cursor: Cursor<'a>,
}

impl<'a> Recorder<'a> {
    #[inline]
    pub fn new(histories: &'a Histories, seat: usize, order: &'a Order) -> Recorder<'a> {
        Recorder { histories, seat, order, cursor: Cursor::default() }
    }

    pub fn remember_texel(
        &mut self,
        at: &Arrival,
        kind: Kind,
        item: u16,
        (image, offset): (usize, u64),
        staged: &Staged,
    ) {
        let Some(history) = at.launch.objects.all[image].history else { return };
        let channels = staged.of(item);
        let colour = [FxBuildHasher.hash_one(channels.map(|written| written.dwords)) as u32];
        let written = channels.map(|written| Written { dwords: &colour, ..written });
        let bytes = offset..offset + u64::from(TEXEL_BYTES);
        self.visit(at, history, image, &Visit { kind, domain: history.domain, actor: at.actor(item), bytes, written });
    }

    pub fn remember_run(&mut self, at: &Arrival, run: &Run, history: History, staged: &Staged) {
        let is_async = matches!(run.kind, AccessKind::AsyncRead | AccessKind::AsyncWrite);
        let kind = Kind::of(run.kind);
        // Of the lanes that read one place, two stand for all, unless atomics may have ordered just some.
        let repeats =
            run.lanes & run.lanes << 1 & lanes_where(|lane| lane > 0 && run.offsets[lane] == run.offsets[lane - 1]);
        let are_alike = kind == Kind::Read && !self.histories.timeline.atomics_order;
        for lane in each_lane(run.lanes & !if are_alike { repeats & repeats << 1 } else { 0 }) {
            let (item, start) = (run.first_item + lane as u16, history.offset + run.offsets[lane] as u64);
            let actor = at.actor(item + if is_async { MOST_ITEMS as u16 } else { 0 });
            let bytes = start..start + u64::from(run.size);
            let visit = Visit { kind, domain: history.domain, actor, bytes, written: staged.of(item) };
            self.visit(at, history, run.object, &visit);
        }
    }

    /// As a call for each lane, this stalls on reading its arguments back from the stack.
    #[inline(always)]
    fn visit(&mut self, at: &Arrival, history: History, object: usize, visit: &Visit) {
        let (Histories { shared, local, timeline }, order) = (self.histories, self.order);
        let shadow = match history.domain {
            Domain::Local => &local[self.seat],
            Domain::Global | Domain::Image => &shared[history.shadow],
        };
        self.cursor.visit(shadow, order, visit, |earlier, offset| {
            let unfenced = order.has_met_since(earlier.stamp).then_some(visit.domain);
            let problem = Problem::Race { offset: (offset - history.offset) as i64, unfenced };
            let fault = Fault { other: Some(earlier), ..Fault::new(problem, Some(object), visit.actor) };
            // A search that fails is long, so none is made for a race that is known.
            let is_known = timeline.atomics_order && at.faults.has(&fault);
            if !is_known && !order.was_released(timeline, earlier.stamp, visit.actor.stamp.item, visit.domain) {
                at.faults.report(fault);
            }
        });
    }
}
