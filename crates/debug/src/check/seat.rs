//! Takes each probe of one host thread through the checks.

use cruller_ir::{AccessKind, Checks, Event, Taint, TexelAccess};
use cruller_softgpu::Probe;

use super::bounds;
use super::fault::Problem;
use super::footprint::Reads;
use super::group::Group;
use super::links::Spot;
use super::order::Timeline;
use super::probe::{Arrival, Run, item_of, items, lanes_where, pointer, value_bytes};
use super::races::{Histories, Recorder};
use super::shadow::Kind;
use super::staged::Staged;
use super::stamp::{Actor, Domain};
use super::texels::{self, Texel};
use super::values::Unset;

/// What one host thread is doing. It sees one group after another.
pub(super) struct Seat {
    index: usize,
    pub group: Group,
    staged: Staged,
    pub unset: Unset,
    pub reads: Reads,
    /// Who sent the latest probe.
    pub latest: Option<Actor>,
    pub probes: u32,
}

impl Seat {
    pub fn new(index: usize, group: Group) -> Seat {
        let (unset, reads, latest, probes) = Default::default();
        Seat { index, group, staged: Staged::new(), unset, reads, latest, probes }
    }

    #[inline]
    pub fn check(&mut self, at: &Arrival, event: Event, histories: &Histories) {
        let (probe, first_lane) = (at.probe, at.probe.lanes.trailing_zeros() as usize);
        let first_item = item_of(probe, first_lane);
        self.latest = Some(at.actor(first_item));
        match event {
            Event::Access { kind, size, align } => self.memory(at, histories, kind, size, align),
            Event::BeforeAtomic => self.before_atomic(at, &histories.timeline),
            Event::Subscript { length } => bounds::check_subscript(at, length),
            Event::Vector { size } => bounds::check_vector(at, size),
            Event::Texel(access) => self.texel(at, histories, access),
            Event::CopyEvent => {
                items(probe).for_each(|(lane, item)| self.group.copies.name(item, probe.channels[0][lane]))
            }
            Event::Awaited => self.group.copies.note_awaited(probe.channels[0][first_lane]),
            Event::GroupCopy => self.group_copy(at),
            Event::Declare => self.unset.declare(at),
            Event::Use(purpose) => {
                self.unset.report_use(
                    at,
                    Problem::Unset(purpose),
                    None,
                    first_item,
                    Taint(probe.channels[0][first_lane]),
                );
            }
            Event::Undefined(kind) => at.report(Problem::Undefined(kind), None, first_item),
            Event::Data(sameness) => {
                let dwords = |lane: usize| std::array::from_fn(|channel| probe.channels[channel][lane]);
                items(probe).for_each(|(lane, item)| self.staged.push(item, dwords(lane), sameness));
            }
            Event::Taints { first, size } => {
                for (lane, item) in items(probe) {
                    let values = probe.channels.iter().zip(value_bytes(first, size));
                    values.for_each(|(channel, bytes)| self.unset.taints.add_stored(item, bytes, Taint(channel[lane])));
                }
            }
            Event::Sync(..) | Event::Start | Event::Loop | Event::AfterAtomic { .. } => {}
        }
    }

    /// Takes the lanes whose pointers name the same object together, as nearly all do.
    fn memory(&mut self, at: &Arrival, histories: &Histories, kind: AccessKind, size: u32, align: u16) {
        if kind.is_load() && !self.unset.taints.loaded.is_empty() {
            items(at.probe).for_each(|(_, item)| drop(self.unset.taints.loaded.remove(&item)));
        }
        let mut left = at.probe.lanes;
        while left != 0 {
            let first = left.trailing_zeros() as usize;
            let ((root, distance), item) = (pointer(at.probe, first), item_of(at.probe, first));
            let is_named = root >> 62 == Checks::NAMED >> 62;
            let lanes =
                if is_named { left & lanes_where(|lane| pointer(at.probe, lane).0 == root) } else { 1 << first };
            left &= !lanes;
            let Some((object, offset)) = at.launch.objects.find(root, distance, size) else {
                at.report(Problem::Nowhere { address: root.wrapping_add(distance as u64) }, None, item);
                continue;
            };
            let offsets =
                std::array::from_fn(|lane| pointer(at.probe, lane).1.wrapping_add(offset.wrapping_sub(distance)));
            let mut run = Run { kind, size, object, lanes, first_item: item - first as u16, offsets };
            bounds::check_run(at, &mut run, align);
            self.unset.follow_run(at, &run);
            match at.launch.objects.all[object].history {
                Some(history) => Recorder::new(histories, self.index, &self.group.order).remember_run(
                    at,
                    &run,
                    history,
                    &self.staged,
                ),
                None => self.reads.add(object, run.extent()),
            }
        }
        self.staged.clear(at.probe);
        if !kind.reads() && !self.unset.taints.stored.is_empty() {
            items(at.probe).for_each(|(_, item)| drop(self.unset.taints.stored.remove(&item)));
        }
    }

    fn before_atomic(&mut self, at: &Arrival, timeline: &Timeline) {
        let (objects, group) = (&at.launch.objects, at.stamp.group);
        let spot = |lane| {
            let (root, distance) = pointer(at.probe, lane);
            let (index, offset) = objects.find(root, distance, 1)?;
            let history = objects.all[index].history?;
            let offset = history.offset.wrapping_add_signed(offset);
            Some(match history.domain {
                Domain::Local => Spot::Local { group, offset },
                Domain::Global | Domain::Image => Spot::Global { shadow: history.shadow as u32, offset },
            })
        };
        let spots: [Option<Spot>; Probe::LANES] = std::array::from_fn(spot);
        let atomics = items(at.probe).map(|(lane, item)| (item, spots[lane]));
        self.group.order.begin_atomics(timeline, atomics);
    }

    fn group_copy(&mut self, at: &Arrival) {
        for (lane, item) in items(at.probe) {
            let (actor, group_size) = (at.actor(item), self.group.items());
            let fault = self.group.copies.ask(actor, at.probe.channels.map(|part| part[lane]), group_size);
            fault.into_iter().for_each(|fault| at.faults.report(fault));
        }
    }

    fn texel(&mut self, at: &Arrival, histories: &Histories, access: TexelAccess) {
        let mut recorder = Recorder::new(histories, self.index, &self.group.order);
        for (lane, item) in items(at.probe) {
            match texels::find(at, lane, access) {
                Some((image, Texel::At(offset))) => {
                    recorder.remember_texel(at, Kind::of(access.kind), item, (image, offset), &self.staged)
                }
                Some((image, Texel::Any)) => self.reads.add(image, 0..at.launch.objects.all[image].size as i64),
                None => {}
            }
        }
        self.staged.clear(at.probe);
    }
}
