//! Receives a launch's probes, and records its faults.

use std::sync::Arc;
use std::time::Duration;

use cruller_ir::Event;
use cruller_runtime::device::Failure;
use cruller_softgpu::{Cancel, Probe, Probes, host_threads};
use parking_lot::Mutex;

use super::fault::{Fault, Faults, Problem};
use super::footprint::{Reads, footprint};
use super::group::Group;
use super::launch::Launch;
use super::objects::Objects;
use super::probe::{Arrival, item_of, site_of, value_bytes};
use super::races::Histories;
use super::scene::Scene;
use super::seat::Seat;
use super::shadow::MOST_SITES;
use super::timeout::Timer;
use super::words::describe;
use crate::{Journal, Record, Subject, touch};

/// After this many probes a host thread records the faults so far, since one of them may keep the launch from ending.
const PATIENCE: u32 = 1 << 20;

/// Checks one launch.
pub struct Checker {
    launch: Launch,
    histories: Histories,
    /// One for each host thread.
    seats: Vec<Mutex<Option<Box<Seat>>>>,
    faults: Faults,
    timer: Timer,
    journal: Arc<Journal>,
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
        let (objects, sites) = (Objects::new(info, checks, scene), checks.sites.clone());
        let launch = Launch { subject, sites, range: scene.range, sub_group_size: scene.sub_group_size, objects };
        Ok(Checker {
            histories: Histories::new(&launch),
            launch,
            seats: (0..host_threads()).map(|_| Mutex::default()).collect(),
            faults: Faults::default(),
            timer: Timer::new(),
            journal,
        })
    }

    /// Has `run` do the launch with this as its observer, stops it after `limit`, and records what it did wrong.
    pub fn watch<T>(&self, limit: Option<Duration>, run: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        let outcome = match limit {
            Some(limit) => self.run_within(limit, run),
            None => run(),
        };
        let mut reads = Reads::default();
        for seat in &self.seats {
            let Some(seat) = &mut *seat.lock() else { continue };
            // If the launch was cut short, the work-items that are missing are not at fault.
            if outcome.is_ok() {
                seat.group.end(&self.launch, &self.histories.timeline, &self.faults);
            }
            reads.join(&seat.reads);
        }
        touch::gather(|| footprint(&self.launch.objects, reads, &self.histories.shared));
        self.record_faults().and(outcome)
    }

    fn run_within<T>(&self, limit: Duration, run: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        let outcome = self.timer.run(limit, run);
        if outcome.is_ok() || self.timer.cancel.check().is_ok() {
            return outcome;
        }
        let latest =
            || self.seats.iter().filter_map(|seat| seat.lock().as_ref()?.latest).max_by_key(|it| it.stamp.group);
        if let Some(actor) = self.timer.looping.lock().or_else(latest) {
            self.faults.report(Fault::new(Problem::Timeout(limit), None, actor));
        }
        Err(Failure::Fault(format!("it was stopped after {limit:?}")))
    }

    fn record_faults(&self) -> Result<(), Failure> {
        let mut findings: Vec<_> = self.faults.sorted().iter().map(|fault| describe(&self.launch, fault)).collect();
        findings.sort_by_key(|finding| (finding.parties[0].place.as_ref().map(|place| place.line), finding.class));
        findings.into_iter().try_for_each(|finding| self.journal.report(finding))
    }

    /// Each thread starts by naming its group.
    fn start_thread(&self, index: usize, seat: &mut Option<Box<Seat>>, probe: &Probe) {
        let (launch, timeline) = (&self.launch, &self.histories.timeline);
        let id = [0, 1, 2].map(|axis| probe.channels[axis][probe.lanes.trailing_zeros() as usize]);
        let seat = match seat {
            Some(seat) if seat.group.id == id => return,
            Some(seat) => {
                seat.group.end(launch, timeline, &self.faults);
                seat.group = Group::new(id, launch, timeline);
                seat
            }
            None => seat.insert(Box::new(Seat::new(index, Group::new(id, launch, timeline)))),
        };
        seat.unset.taints.start_group();
    }
}

impl Probes for Checker {
    fn receive(&self, index: usize, probe: &Probe) {
        let Checker { launch, histories, faults, .. } = self;
        let (site, mut seat) = (site_of(probe), self.seats[index].lock());
        let event = launch.site(site).event;
        if event == Event::Start {
            return self.start_thread(index, &mut seat, probe);
        }
        let seat = seat.as_mut().expect("a thread starts by naming its group");
        if seat.group.is_woken_by(probe) {
            seat.group.pass_barrier(launch, &histories.timeline, faults);
        }
        seat.group.synchronise(&histories.timeline, site, event, probe);
        seat.check(&Arrival { launch, faults, probe, site, stamp: seat.group.order.stamp(0) }, event, histories);
        if let (Event::Loop, Some(actor)) = (event, seat.latest) {
            self.timer.note_loop(actor);
        }
        seat.probes = (seat.probes + 1) % PATIENCE;
        if seat.probes == 0 {
            // The end of the launch tries again, and can fail it.
            _ = self.record_faults();
        }
    }

    fn answer(&self, index: usize, probe: &mut Probe) {
        let seat = self.seats[index].lock();
        let Some(taints) = seat.as_ref().map(|seat| &seat.unset.taints).filter(|it| !it.loaded.is_empty()) else {
            return;
        };
        let Event::Taints { first, size } = self.launch.site(site_of(probe)).event else { return };
        for lane in probe.each_lane() {
            let item = item_of(probe, lane);
            let values = probe.channels.iter_mut().zip(value_bytes(first, size));
            values.for_each(|(channel, bytes)| channel[lane] = taints.of_loaded(item, bytes).0);
        }
    }

    fn cancel(&self) -> &Cancel {
        &self.timer.cancel
    }
}
