//! What the checker keeps of the work-group that a host thread is running.

use cruller_ir::{AccessKind, Event, SyncKind};
use cruller_softgpu::Probe;

use super::copies::Copies;
use super::fault::{Fault, Faults, Problem};
use super::launch::Launch;
use super::order::{Directions, Order, Timeline};
use super::probe::item_of;
use super::stamp::Actor;

pub(super) struct Group {
    pub id: [u32; 3],
    pub order: Order,
    /// The site of the barrier at which each work-item waits, or 0.
    waiting: Vec<u32>,
    waiters: usize,
    pub copies: Copies,
}

impl Group {
    pub fn new(id: [u32; 3], launch: &Launch, timeline: &Timeline) -> Group {
        let (counts, wide) = (launch.group_counts(), id.map(|id| id as usize));
        let linear = wide[0] + counts[0] * (wide[1] + counts[1] * wide[2]);
        let items = launch.group_size(wide).iter().product();
        Group {
            id,
            order: Order::new(timeline, linear as u32, items, launch.sub_group_size),
            waiting: vec![0; items],
            waiters: 0,
            copies: Copies::default(),
        }
    }

    pub fn items(&self) -> usize {
        self.waiting.len()
    }

    /// Nothing tells of a barrier's end but that someone who waited sends a probe.
    #[inline]
    pub fn is_woken_by(&self, probe: &Probe) -> bool {
        self.waiters > 0 && probe.each_lane().any(|lane| self.waiting[usize::from(item_of(probe, lane))] != 0)
    }

    pub fn end(&mut self, launch: &Launch, timeline: &Timeline, faults: &Faults) {
        self.pass_barrier(launch, timeline, faults);
        self.copies.end().into_iter().for_each(|fault| faults.report(fault));
    }

    /// Lets those who wait go on. All should be there, at one barrier.
    pub fn pass_barrier(&mut self, launch: &Launch, timeline: &Timeline, faults: &Faults) {
        if std::mem::take(&mut self.waiters) == 0 {
            return;
        }
        let mut sites = self.waiting.clone();
        sites.dedup();
        sites.sort_unstable();
        sites.dedup();
        for site in sites.into_iter().filter(|&site| site != 0) {
            self.check_attendance(site, faults);
            if let Event::Sync(kind, fence) = launch.site(site).event {
                self.order.pass_barrier(timeline, fence);
                if kind == SyncKind::Wait {
                    self.copies.wait().into_iter().for_each(|fault| faults.report(fault));
                    self.order.end_copies(self.copies.times_left_out());
                }
            }
        }
        self.waiting.fill(0);
    }

    fn check_attendance(&self, barrier: u32, faults: &Faults) {
        let actors = || self.waiting.iter().zip(0..).map(|(&site, item)| Actor { site, stamp: self.order.stamp(item) });
        let Some(other) = actors().find(|actor| actor.site != barrier) else { return };
        let present: Vec<Actor> = actors().filter(|actor| actor.site == barrier).collect();
        let problem = Problem::Barrier { arrived: present.len(), items: self.waiting.len() };
        faults.report(Fault { other: Some(other), ..Fault::new(problem, None, present[0]) });
    }

    /// Notes what a probe does to the order of the group's accesses.
    pub fn synchronise(&mut self, timeline: &Timeline, site: u32, event: Event, probe: &Probe) {
        let order = &mut self.order;
        let mut items = probe.each_lane().map(|lane| item_of(probe, lane));
        match event {
            Event::Sync(SyncKind::Barrier | SyncKind::Wait, _) => {
                items.for_each(|item| self.waiting[usize::from(item)] = site);
                self.waiters += probe.lanes.count_ones() as usize;
            }
            Event::Sync(SyncKind::SubGroupBarrier, fence) => {
                order.pass_sub_group_barrier(timeline, items.next().unwrap_or(0), fence);
            }
            Event::Sync(SyncKind::Fence, fence) => {
                let directions = probe.each_lane().map(|lane| Directions::of(probe.channels[0][lane]));
                order.pass_fence(timeline, items.zip(directions), fence);
            }
            Event::GroupCopy => order.begin_copy(timeline),
            _ if !timeline.atomics_order => {}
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
            Event::Access { .. } | Event::Texel(_) => order.end_turn(),
            _ => {}
        }
    }
}
