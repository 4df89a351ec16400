//! Hands works to a device's stream as steps, and learns from the time that they take.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::launch::Operands;
use super::{Action, Executor, Place, Prepared, Profiling, Resolved, Sequence, Site, Work};
use crate::device::{Fence, Passed, Recording, Side, Started, Step, StreamLimits, Submission, Transfers};
use crate::kernel::{Compiled, items};
use crate::memory::Extent;
use crate::per_device::DeviceIndex;

/// The most works in one submission.
pub(crate) const MOST_STEPS: usize = 128;
/// A low guess at what a device copies.
const BYTES_PER_NANOSECOND: u64 = 5;

/// Works that a device has started.
pub(crate) struct Submitted {
    pub steps: usize,
    pub fence: Arc<dyn Fence>,
    since: Instant,
    /// Shared memory that the application may free while the launches run.
    _reachable: Reachable,
}

type Reachable = SmallVec<[Vec<Extent>; 1]>;

impl Work {
    /// About how long it takes, if the queue's stream can take it as a step.
    pub fn cost(&self, executor: &Executor) -> Option<Duration> {
        let limits = executor.limits.filter(|limits| limits.times_steps || executor.profiling() == Profiling::Off)?;
        self.cost_within(&limits)
    }

    pub(super) fn cost_within(&self, limits: &StreamLimits) -> Option<Duration> {
        // Memory that must first be brought from another device needs the host.
        if !self.uses.is_empty() {
            return None;
        }
        let is_buffer = |place: &Place| matches!(place.site, Site::Linear(..));
        let is_host = |place: &Place| matches!(place.site, Site::Host(..));
        let (target, kind) = match &self.action {
            // A kernel's first launch fills a submission, so that it is timed alone.
            Action::Launch(launch) => return launch.is_plain().then(|| launch.expected().unwrap_or(limits.run_time)),
            Action::Sequence(sequence) => return sequence.recording().map(|_| sequence.expected(limits)),
            Action::Fill { place, .. } if is_buffer(place) && place.format().is_none() => (place, Transfers::OnDevice),
            Action::Copy { to, from } if is_buffer(to) && is_buffer(from) => {
                (to, if to.extent[1..] == [1, 1] { Transfers::OnDevice } else { Transfers::All })
            }
            Action::Copy { to, from } if is_buffer(to) && is_host(from) || is_host(to) && is_buffer(from) => {
                (to, Transfers::All)
            }
            _ => return None,
        };
        (kind <= limits.transfers).then(|| Duration::from_nanos(target.bytes_covered() as u64 / BYTES_PER_NANOSECOND))
    }

    /// The launch whose operands must be on the device for this step.
    fn needs_operands_of(&self) -> Option<&Prepared> {
        if let Action::Sequence(sequence) = &self.action { sequence.pointer_follower() } else { self.as_launch() }
    }

    /// `operands` has those that it needs next.
    fn step<'a, 'b: 'a>(
        &'a self,
        device: DeviceIndex,
        profiling: Profiling,
        operands: &mut impl Iterator<Item = &'a Operands<'b>>,
    ) -> Option<Step<'a>> {
        let side = |resolved| match resolved {
            Ok(Resolved::Host(memory, layout)) => Some(Side::Host(memory, layout)),
            Ok(Resolved::Buffer(buffer, layout)) => Some(Side::Buffer(buffer, layout)),
            _ => None,
        };
        Some(match &self.action {
            Action::Launch(launch) => Step::Launch(launch.code(), launch.with(operands.next()?, profiling)),
            Action::Copy { to, from } => Step::Copy {
                to: side(to.resolve_target(device))?,
                from: side(from.resolve(device))?,
                extent: to.extent,
            },
            Action::Fill { place, pattern } => {
                let Side::Buffer(buffer, layout) = side(place.resolve_target(device))? else { return None };
                Step::Fill { buffer, range: layout.span(place.extent), pattern }
            }
            Action::Sequence(sequence) => {
                if sequence.pointer_follower().is_some() {
                    operands.next()?;
                }
                Step::Replay(sequence.recording()?)
            }
            _ => return None,
        })
    }
}

impl Sequence {
    /// Has the device record it the second time: one that is changed before each run would never repay that.
    pub fn note_enqueue(&self, executor: &Executor) {
        if self.was_enqueued.swap(true, Ordering::Relaxed) {
            self.recording.get_or_init(|| self.record(executor));
        }
    }

    fn record(&self, executor: &Executor) -> Option<(Box<dyn Recording>, Duration)> {
        let (stream, limits) = (executor.stream.as_deref()?, executor.limits?);
        let time = self.works.iter().map(|work| work.cost_within(&limits)).sum::<Option<Duration>>()?;
        let (recording, _) = as_steps(&self.works, executor.device, Profiling::Off, |steps| {
            (steps.len() == self.works.len()).then(|| stream.record(steps))?
        });
        Some((recording?, time))
    }

    /// One of its launches that may reach all shared memory, and so stands for the others.
    fn pointer_follower(&self) -> Option<&Prepared> {
        self.works.iter().filter_map(Work::as_launch).find(|launch| launch.code().follows_pointers())
    }

    fn recording(&self) -> Option<&dyn Recording> {
        self.recording.get()?.as_ref().map(|(recording, _)| &**recording)
    }

    fn expected(&self, limits: &StreamLimits) -> Duration {
        self.recording.get().and_then(Option::as_ref).map_or(limits.run_time, |&(_, time)| time)
    }
}

/// Shows `then` works that all have a [cost](Work::cost) as steps, up to the first that cannot get its memory.
fn as_steps<T>(
    works: &[Work],
    device: DeviceIndex,
    profiling: Profiling,
    then: impl FnOnce(&[Step]) -> T,
) -> (T, Reachable) {
    let launches = || works.iter().filter_map(Work::needs_operands_of);
    let reachable: Reachable = launches().map(|launch| launch.reachable(device)).collect();
    let result = {
        let operands = launches().zip(&reachable).map_while(|(launch, all)| launch.operands(device, all).ok());
        let operands: SmallVec<[_; 1]> = operands.collect();
        let mut unused = operands.iter();
        let steps: SmallVec<[_; 2]> =
            works.iter().map_while(|work| work.step(device, profiling, &mut unused)).collect();
        then(&steps)
    };
    (result, reachable)
}

impl Submitted {
    /// Starts works that all have a [cost](Work::cost), or as many of the first as the device takes.
    pub fn new(
        works: &[Work],
        executor: &Executor,
        after: &[Arc<dyn Fence>],
        profiling: Profiling,
    ) -> Option<Submitted> {
        let (stream, since) = (executor.stream.as_deref()?, Instant::now());
        let (started, reachable) = as_steps(works, executor.device, profiling, |steps| {
            (!steps.is_empty())
                .then(|| stream.submit(&Submission { steps, after, timed: profiling == Profiling::On }))?
        });
        started.map(|Started { steps, fence }| Submitted { steps, fence, since, _reachable: reachable })
    }

    /// `works` are those that were started.
    pub fn wait(self, works: &[Work], limits: &StreamLimits) -> Passed {
        let passed = self.fence.wait();
        // No launch took longer than this. If it is too long even behind full submissions, any of them may be to blame.
        let time = self.since.elapsed();
        let overran = time > limits.run_time * (2 + limits.in_flight as u32);
        let launches = works.iter().filter_map(Work::as_launch);
        if works.len() == 1 || overran {
            launches.for_each(|launch| launch.compiled.pace.set(launch.range.global, time));
        } else {
            limit_paces(launches, time);
        }
        passed
    }
}

/// Notes that all the launches of each kernel together took no longer than `time`.
fn limit_paces<'a>(launches: impl Iterator<Item = &'a Prepared>, time: Duration) {
    let mut totals: SmallVec<[(&Arc<Compiled>, u64); 4]> = SmallVec::new();
    for Prepared { compiled, range, .. } in launches {
        let items = items(range.global) as u64;
        match totals.iter_mut().find(|(known, _)| Arc::ptr_eq(known, compiled)) {
            Some((_, total)) => *total = total.saturating_add(items),
            None => totals.push((compiled, items)),
        }
    }
    totals.into_iter().for_each(|(compiled, items)| compiled.pace.limit(items, time));
}
