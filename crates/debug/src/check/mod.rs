//! Finds a launch's faults in the probes of a checking build. [`Checks`] describes those.

mod accesses;
mod copies;
mod fault;
mod footprint;
mod group;
mod links;
mod objects;
mod order;
mod shadow;
mod taints;
mod timeout;
mod values;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cruller_ir::{AccessKind, Checks, Event, Site, SyncKind, Taint};
use cruller_runtime::device::{Failure, NdRange};
use cruller_softgpu::{Cancel, Probe, Probes, host_threads};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::contents::Byte;
use crate::{Journal, Record, Subject, touch};
use accesses::Accesses;
use fault::{Actor, Fault, Problem};
use footprint::Reads;
use group::{Group, Staged};
use objects::Objects;
pub use objects::{Argument, Scene};
use order::{Directions, MOST_ITEMS, Timeline};
use shadow::{MOST_SITES, Shadow};
use taints::Taints;

/// After this many probes a host thread records the faults so far, since one of them may keep the launch from ending.
const PATIENCE: u32 = 1 << 20;

/// Checks one launch.
pub struct Checker {
    subject: Subject,
    sites: Vec<Site>,
    journal: Arc<Journal>,
    range: NdRange,
    sub_group_size: u32,
    objects: Objects,
    shared_shadows: Vec<Shadow>,
    /// One for each seat.
    local_shadows: Vec<Shadow>,
    seats: Vec<Mutex<Option<Box<Seat>>>>,
    timeline: Timeline,
    faults: Mutex<FxHashMap<fault::Key, Fault>>,
    cancel: Cancel,
    /// Whether the launch has passed its time limit, and who was first seen in a loop after that.
    is_late: AtomicBool,
    looping: Mutex<Option<Actor>>,
}

/// What one host thread is doing.
struct Seat {
    group: Group,
    staged: Staged,
    taints: Taints,
    /// What the bytes that a site copies count as.
    copies: FxHashMap<fault::Key, Byte>,
    reads: Reads,
    latest: Option<Actor>,
    probes: u32,
}

fn item_of(probe: &Probe, lane: usize) -> u16 {
    (probe.addresses[lane] % MOST_ITEMS as u32) as u16
}

impl Checker {
    pub fn new(subject: Subject, scene: &Scene, journal: Arc<Journal>) -> Result<Checker, Failure> {
        let info = subject.info();
        let unchecked = || Failure::Fault(format!("kernel `{}` was not built for checking", info.name));
        let checks = info.checks.as_ref().ok_or_else(unchecked)?;
        if checks.sites.len() > MOST_SITES {
            return Err(Failure::OutOfResources(format!("kernel `{}` is too large to check", info.name)));
        }
        journal.append_once(info.name.clone(), || Record::Checked { kernel: info.name.clone() })?;
        let objects = Objects::new(info, checks, scene);
        Ok(Checker {
            range: scene.range,
            sub_group_size: scene.sub_group_size,
            shared_shadows: objects.shared_sizes.iter().map(|&size| Shadow::new(size)).collect(),
            local_shadows: (0..host_threads()).map(|_| Shadow::new(objects.local_size)).collect(),
            seats: (0..host_threads()).map(|_| Mutex::default()).collect(),
            timeline: Timeline::new(checks.sites.iter().any(|site| site.event == Event::BeforeAtomic)),
            faults: Mutex::default(),
            cancel: Cancel::new(),
            is_late: false.into(),
            looping: Mutex::default(),
            sites: checks.sites.clone(),
            objects,
            journal,
            subject,
        })
    }

    /// Records what the launch did wrong. If it did not run to its end, work-items that are missing are not at fault.
    pub fn finish(&self, has_ended: bool) -> Result<(), Failure> {
        for seat in self.seats.iter().filter(|_| has_ended) {
            seat.lock().iter_mut().for_each(|seat| self.end_group(&mut seat.group));
        }
        touch::gather(|| self.footprint());
        self.record_faults()
    }

    fn record_faults(&self) -> Result<(), Failure> {
        let mut faults: Vec<Fault> = self.faults.lock().values().copied().collect();
        faults.sort_by_key(|fault| (fault.rank(), fault.actor.site, fault.other.map(|other| other.site)));
        let mut findings: Vec<_> = faults.iter().map(|fault| self.describe(fault)).collect();
        findings.sort_by_key(|finding| (finding.parties[0].place.as_ref().map(|place| place.line), finding.class));
        findings.into_iter().try_for_each(|finding| self.journal.report(finding))
    }

    fn site(&self, index: u32) -> Site {
        self.sites[index as usize]
    }

    fn knows(&self, fault: &Fault) -> bool {
        self.faults.lock().contains_key(&fault.key())
    }

    fn report(&self, fault: Fault) {
        let mut faults = self.faults.lock();
        let known = faults.entry(fault.key()).or_insert(fault);
        if fault.rank() < known.rank() {
            *known = fault;
        }
    }

    /// Each thread starts by naming its group, and a seat sees one group after another.
    fn start_thread(&self, seat: &mut Option<Box<Seat>>, id: [u32; 3]) {
        let group = || Group::new(id, &self.range, self.sub_group_size, &self.timeline);
        let seat = match seat {
            Some(seat) if seat.group.id == id => return,
            Some(seat) => {
                self.end_group(&mut std::mem::replace(&mut seat.group, group()));
                seat
            }
            None => {
                let (taints, copies, reads, latest, probes) = Default::default();
                seat.insert(Box::new(Seat {
                    group: group(),
                    staged: Staged::new(),
                    taints,
                    copies,
                    reads,
                    latest,
                    probes,
                }))
            }
        };
        seat.taints.start_group();
    }

    fn end_group(&self, group: &mut Group) {
        self.pass_barrier(group);
        group.copies.end().into_iter().for_each(|fault| self.report(fault));
    }

    /// Lets those who wait go on. All should be there, at one barrier.
    fn pass_barrier(&self, group: &mut Group) {
        if std::mem::take(&mut group.waiters) == 0 {
            return;
        }
        let mut sites = group.waiting.clone();
        sites.dedup();
        sites.sort_unstable();
        sites.dedup();
        for site in sites.into_iter().filter(|&site| site != 0) {
            self.check_attendance(group, site);
            if let Event::Sync(kind, fence) = self.site(site).event {
                group.order.pass_barrier(&self.timeline, fence);
                if kind == SyncKind::Wait {
                    group.order.end_copies();
                    group.copies.wait().into_iter().for_each(|fault| self.report(fault));
                }
            }
        }
        group.waiting.fill(0);
    }

    fn check_attendance(&self, group: &Group, barrier: u32) {
        let actors =
            || group.waiting.iter().zip(0..).map(|(&site, item)| Actor { site, stamp: group.order.stamp(item) });
        let Some(other) = actors().find(|actor| actor.site != barrier) else { return };
        let present: Vec<Actor> = actors().filter(|actor| actor.site == barrier).collect();
        let problem = Problem::Barrier { arrived: present.len(), items: group.waiting.len() };
        self.report(Fault { other: Some(other), ..Fault::new(problem, None, present[0]) });
    }

    fn synchronise(&self, group: &mut Group, site: u32, event: Event, probe: &Probe) {
        let (order, timeline) = (&mut group.order, &self.timeline);
        let mut items = probe.each_lane().map(|lane| item_of(probe, lane));
        match event {
            Event::Sync(SyncKind::Barrier | SyncKind::Wait, _) => {
                items.for_each(|item| group.waiting[usize::from(item)] = site);
                group.waiters += probe.lanes.count_ones() as usize;
            }
            Event::Sync(SyncKind::SubGroupBarrier, fence) => {
                order.pass_sub_group_barrier(timeline, items.next().unwrap_or(0), fence);
            }
            _ if !timeline.atomics_order => {}
            Event::Sync(SyncKind::Fence, fence) => {
                let directions = probe.each_lane().map(|lane| Directions::of(probe.channels[0][lane]));
                order.pass_fence(timeline, items.zip(directions), fence);
            }
            Event::Access { kind: AccessKind::AtomicRead, .. } => order.note_atomic_reads(timeline, items),
            Event::Access { kind: AccessKind::AtomicWrite | AccessKind::AtomicUpdate, .. } => {
                order.note_atomic_writes(timeline, items);
            }
            Event::AfterAtomic { acquires } => {
                order.hear(timeline, items);
                if acquires {
                    order.acquire(timeline, probe.each_lane().map(|lane| item_of(probe, lane)));
                }
            }
            Event::Access { .. } | Event::Texel { .. } => order.end_turn(),
            _ => {}
        }
    }
}

fn site_of(probe: &Probe) -> u32 {
    probe.addresses[probe.lanes.trailing_zeros() as usize] >> Checks::ITEM_BITS
}

/// The bytes of the values that the channels of an [`Event::Taints`] stand for.
fn value_bytes(first: u8, size: u8) -> impl Iterator<Item = std::ops::Range<usize>> {
    let size = usize::from(size);
    (usize::from(first)..).map(move |index| index * size..(index + 1) * size)
}

impl Probes for Checker {
    fn receive(&self, seat: usize, probe: &Probe) {
        let (site, first_lane) = (site_of(probe), probe.lanes.trailing_zeros() as usize);
        let (event, mut state) = (self.site(site).event, self.seats[seat].lock());
        if event == Event::Start {
            return self.start_thread(&mut state, [0, 1, 2].map(|axis| probe.channels[axis][first_lane]));
        }
        let Seat { group, staged, taints, copies, reads, latest, probes } =
            &mut **state.as_mut().expect("a thread starts by naming its group");
        // Nothing tells of a barrier's end but that someone who waited goes on.
        if group.waiters > 0 && probe.each_lane().any(|lane| group.waiting[usize::from(item_of(probe, lane))] != 0) {
            self.pass_barrier(group);
        }
        self.synchronise(group, site, event, probe);
        let first_item = item_of(probe, first_lane);
        let mut accesses = Accesses { checker: self, seat, site, probe, group, staged, taints, copies, reads };
        let actor = *latest.insert(accesses.actor(first_item));
        match event {
            Event::Access { kind, size, align } => accesses.memory(kind, size, align),
            Event::BeforeAtomic => accesses.before_atomic(),
            Event::Subscript { length } => accesses.subscript(length),
            Event::Texel { writes, floats } => accesses.texel(writes, floats),
            Event::GroupCopy => accesses.group_copy(),
            Event::Declare => accesses.declare(),
            Event::Use(purpose) => {
                accesses.report_use(Problem::Unset(purpose), None, first_item, Taint(probe.channels[0][first_lane]));
            }
            Event::Undefined(kind) => accesses.report(Problem::Undefined(kind), None, first_item),
            Event::Loop => self.note_loop(actor),
            Event::Data(sameness) => {
                let dwords = |lane: usize| std::array::from_fn(|channel| probe.channels[channel][lane]);
                accesses.lanes().for_each(|(lane, item)| accesses.staged.push(item, dwords(lane), sameness));
            }
            Event::Taints { first, size } => {
                for (lane, item) in accesses.lanes() {
                    let values = probe.channels.iter().zip(value_bytes(first, size));
                    values.for_each(|(channel, bytes)| accesses.taints.add_stored(item, bytes, Taint(channel[lane])));
                }
            }
            Event::Sync(..) | Event::Start | Event::AfterAtomic { .. } => {}
        }
        *probes = (*probes + 1) % PATIENCE;
        if *probes == 0 {
            // The end of the launch tries again, and can fail it.
            _ = self.record_faults();
        }
    }

    fn answer(&self, seat: usize, probe: &mut Probe) {
        let state = self.seats[seat].lock();
        let Some(seat) = state.as_ref().filter(|seat| !seat.taints.loaded.is_empty()) else { return };
        let Event::Taints { first, size } = self.site(site_of(probe)).event else { return };
        for lane in probe.each_lane() {
            let item = item_of(probe, lane);
            let values = probe.channels.iter_mut().zip(value_bytes(first, size));
            values.for_each(|(channel, bytes)| channel[lane] = seat.taints.of_loaded(item, bytes).0);
        }
    }

    fn cancel(&self) -> &Cancel {
        &self.cancel
    }
}
