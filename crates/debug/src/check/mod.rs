//! Finds a launch's faults in the probes of a checking build. [`Checks`] describes those.

mod accesses;
mod fault;
mod group;
mod links;
mod objects;
mod order;
mod shadow;

use std::sync::Arc;

use cruller_ir::{Checks, Event, Site, SyncKind};
use cruller_runtime::device::{Failure, NdRange};
use cruller_softgpu::{Probe, Probes, host_threads};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{Journal, Record, Subject};
use accesses::Accesses;
use fault::{Actor, Fault, Problem};
use group::{Group, Staged};
use objects::Objects;
pub use objects::{Argument, Scene};
use order::{Items, MOST_ITEMS, Timeline};
use shadow::{Cursor, Kind, MOST_SITES, Shadow};

/// After this many probes a host thread records the faults so far, since one of them may keep the launch from ending.
const PATIENCE: u32 = 1 << 20;

/// Checks one launch.
pub struct Checker {
    subject: Subject,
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
}

/// What one host thread is doing.
struct Seat {
    group: Group,
    staged: Staged,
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
            objects,
            journal,
            subject,
        })
    }

    /// Records what the launch did wrong. If it did not run to its end, work-items that are missing are not at fault.
    pub fn finish(&self, has_ended: bool) -> Result<(), Failure> {
        for seat in self.seats.iter().filter(|_| has_ended) {
            seat.lock().iter_mut().for_each(|seat| self.pass_barrier(&mut seat.group));
        }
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
        self.subject.info().checks.as_ref().expect("a checker is made only for a checking build").sites[index as usize]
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
        let group = || Group::new(id, &self.range, self.sub_group_size, self.objects.local_size);
        match seat {
            Some(seat) if seat.group.id == id => {}
            Some(seat) => self.pass_barrier(&mut std::mem::replace(&mut seat.group, group())),
            None => *seat = Some(Box::new(Seat { group: group(), staged: Staged::new(), probes: 0 })),
        }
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
            if let Event::Sync(_, fence) = self.site(site).event {
                group.order.pass_barrier(&self.timeline, fence);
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
        self.report(Fault { problem, object: None, actor: present[0], other: Some(other) });
    }

    fn synchronise(&self, group: &mut Group, site: u32, event: Event, items: Items, probe: &Probe) {
        let (order, timeline) = (&mut group.order, &self.timeline);
        match event {
            Event::Sync(SyncKind::Barrier, _) => {
                probe.each_lane().for_each(|lane| group.waiting[usize::from(item_of(probe, lane))] = site);
                group.waiters += probe.lanes.count_ones() as usize;
            }
            Event::Sync(SyncKind::SubGroupBarrier, fence) => order.pass_sub_group_barrier(timeline, items, fence),
            Event::Sync(SyncKind::Fence, fence) => order.pass_fence(timeline, items, fence),
            Event::Access { kind, .. } if timeline.atomics_order && Kind::of(kind).is_atomic() => {
                order.pass_atomic(timeline, items)
            }
            Event::BeforeAtomic => {}
            _ => order.note_plain_access(),
        }
    }
}

impl Probes for Checker {
    fn receive(&self, seat: usize, probe: &Probe) {
        let first_lane = probe.lanes.trailing_zeros() as usize;
        let site = probe.addresses[first_lane] >> Checks::ITEM_BITS;
        let (event, mut state) = (self.site(site).event, self.seats[seat].lock());
        if event == Event::Start {
            return self.start_thread(&mut state, [0, 1, 2].map(|axis| probe.channels[axis][first_lane]));
        }
        let Seat { group, staged, probes } = &mut **state.as_mut().expect("a thread starts by naming its group");
        // Nothing tells of a barrier's end but that someone who waited goes on.
        if group.waiters > 0 && probe.each_lane().any(|lane| group.waiting[usize::from(item_of(probe, lane))] != 0) {
            self.pass_barrier(group);
        }
        let items = Items { first: item_of(probe, first_lane) - first_lane as u16, lanes: probe.lanes };
        self.synchronise(group, site, event, items, probe);
        let mut accesses = Accesses { checker: self, seat, site, probe, group, cursor: Cursor::default() };
        match event {
            Event::Access { kind, size, align } => accesses.memory(staged, kind, size, align),
            Event::BeforeAtomic => accesses.before_atomic(),
            Event::Subscript { length } => accesses.subscript(length),
            Event::Texel { writes, floats } => accesses.texel(staged, writes, floats),
            Event::Data => {
                let dwords = |lane: usize| std::array::from_fn(|channel| probe.channels[channel][lane]);
                probe.each_lane().for_each(|lane| staged.push(item_of(probe, lane), dwords(lane)));
            }
            Event::Sync(..) | Event::Start => {}
        }
        *probes = (*probes + 1) % PATIENCE;
        if *probes == 0 {
            // The end of the launch tries again, and can fail it.
            _ = self.record_faults();
        }
    }
}
