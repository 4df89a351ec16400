//! Shares the work-groups of a dispatch among host threads.

use std::fs::OpenOptions;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cruller_eu::dispatch::Dispatch;
use cruller_eu::fault::{Fault, FaultKind, contain_panic};
use cruller_eu::interp::{Counts, Interpreter};
use cruller_eu::observe::{Observer, Timing};
use cruller_jit::Refusal;
use parking_lot::Mutex;

use crate::config::Config;
use crate::kernels::Kernel;
use crate::pool::{self, Task};
use crate::worker::Worker;

/// A launch shorter than this is over before a sleeping thread could help.
const WORTH_SHARING: Duration = Duration::from_micros(40);
/// A worker claims more groups at a time until a run takes this long.
const RUN_TIME: Duration = Duration::from_micros(100);

/// An engine's way to run groups to their ends, in order. They are numbered as for [`Dispatch::group_id`].
/// The host's floating-point state is the default on entry, and must be so again on return.
type Run<'a> = &'a (dyn Fn(&mut Worker, Range<u64>) -> Result<(), Fault> + Sync);

/// Runs every group of a dispatch. `translated` keeps its code for another just like it. `worker` is the calling thread's.
pub(crate) fn launch(
    config: &Config,
    kernel: &Kernel,
    dispatch: &Dispatch,
    translated: &mut Option<cruller_jit::Launch>,
    worker: &mut Worker,
) -> Result<(), Fault> {
    if dispatch.groups() == 0 {
        return Ok(());
    }
    if translated.is_none() {
        *translated = translate(config, kernel, dispatch)?;
    }
    let _floats = pool::DefaultFloatState::enter();
    if let Some(translated) = &*translated {
        if let Some(Observer::Timings(timings)) = dispatch.observer {
            return sample(dispatch, kernel, translated, worker).map(|timing| timings.lock().push(timing));
        }
        let run = |worker: &mut Worker, groups| translated.run(dispatch, &worker.seat, &mut worker.jit, groups);
        return share(dispatch, kernel, &run, worker);
    }
    let interpreter = Interpreter::default();
    let run = |worker: &mut Worker, groups| interpreter.run(dispatch, &mut worker.seat, &mut worker.threads, groups);
    share(dispatch, kernel, &run, worker)?;
    let counts = interpreter.into_counts();
    if let Some(Observer::Timings(timings)) = dispatch.observer {
        timings.lock().push(Timing::new(dispatch, &counts.load, &counts.tallies, dispatch.groups()));
    }
    config.stats.as_ref().map_or(Ok(()), |path| append_stats(path, dispatch, &counts))
}

/// Runs every group, and estimates the launch's timing from some of them.
fn sample(
    dispatch: &Dispatch,
    kernel: &Kernel,
    translated: &cruller_jit::Launch,
    worker: &mut Worker,
) -> Result<Timing, Fault> {
    let sample = Mutex::new(kernel.history.lock().start(dispatch));
    let next_in = |groups| sample.lock().next_in(groups);
    let run = |worker: &mut Worker, mut groups: Range<u64>| {
        while let Some((group, weight)) = next_in(groups.clone()) {
            translated.run(dispatch, &worker.seat, &mut worker.jit, groups.start..group)?;
            let interpreter = Interpreter::default();
            interpreter.run(dispatch, &mut worker.seat, &mut worker.threads, group..group + 1)?;
            sample.lock().add(&interpreter.into_counts(), weight);
            groups.start = group + 1;
        }
        translated.run(dispatch, &worker.seat, &mut worker.jit, groups)
    };
    share(dispatch, kernel, &run, worker)?;
    let sample = sample.into_inner();
    let timing = Timing::new(dispatch, &sample.counts.load, &sample.counts.tallies, sample.followed);
    kernel.history.lock().finish(dispatch, sample);
    Ok(timing)
}

/// `None` leaves the launch to the interpreter.
pub(crate) fn translate(
    config: &Config,
    kernel: &Kernel,
    dispatch: &Dispatch,
) -> Result<Option<cruller_jit::Launch>, FaultKind> {
    let Some(options) = config.jit() else { return Ok(None) };
    let _floats = pool::DefaultFloatState::enter();
    match kernel.translations.prepare(dispatch, options, config.store.as_deref()) {
        Err(Refusal::Bug(reason)) if config.verifies => Err(FaultKind::Internal(reason)),
        Err(Refusal::Memory(_)) => Ok(None),
        Err(refusal) if config.verifies => {
            Err(FaultKind::Unsupported(format!("a kernel that the JIT refuses, since {refusal}")))
        }
        outcome => Ok(outcome.ok()),
    }
}

fn share(dispatch: &Dispatch, kernel: &Kernel, run: Run, worker: &mut Worker) -> Result<(), Fault> {
    let (groups, started) = (dispatch.groups(), Instant::now());
    let estimate = kernel.nanos_per_group.load(Relaxed).saturating_mul(groups);
    let looks_short = estimate != 0 && Duration::from_nanos(estimate) < WORTH_SHARING;
    worker.seat.number = 0;
    // Without loops it cannot turn out to be long, so the calling thread takes it all at once.
    if looks_short && !kernel.program.has_loops {
        dispatch.cancel.check()?;
        contain_panic(|| run(worker, 0..groups))?;
        let time = started.elapsed();
        worker.running_time += time;
        kernel.nanos_per_group.store((time.as_nanos() as u64 / groups).max(1), Relaxed);
        return Ok(());
    }
    let workers = pool::host_threads().min(dispatch.seats()).min(groups.try_into().unwrap_or(usize::MAX));
    let launch = Launch { dispatch, run, groups, workers, next: 0.into(), nanos: 0.into(), fault: None.into() };
    pool::share(workers - 1, &launch, |call_helpers| {
        if workers > 1 && looks_short {
            launch.work(worker, Some(2 * WORTH_SHARING));
        }
        if launch.unclaimed() > 0 {
            call_helpers();
            launch.work(worker, None);
        }
    });
    worker.running_time += started.elapsed();
    kernel.nanos_per_group.store((launch.nanos.into_inner() / groups).max(1), Relaxed);
    let Some(fault) = launch.fault.into_inner() else { return Ok(()) };
    dispatch.cancel.end_abort();
    Err(fault)
}

struct Launch<'a> {
    dispatch: &'a Dispatch<'a>,
    run: Run<'a>,
    groups: u64,
    workers: usize,
    /// Groups are claimed in order, since a group may wait for an earlier one.
    next: AtomicU64,
    nanos: AtomicU64,
    fault: Mutex<Option<Fault>>,
}

impl Task for Launch<'_> {
    fn help(&self, worker: &mut Worker) {
        self.work(worker, None);
    }

    fn unclaimed(&self) -> u64 {
        self.groups - self.next.load(Relaxed)
    }
}

impl Launch<'_> {
    /// Runs groups until none is left, or until `patience` has run out.
    fn work(&self, worker: &mut Worker, patience: Option<Duration>) {
        if let Err(fault) = contain_panic(|| self.claim_and_run(worker, patience)) {
            self.fault.lock().get_or_insert(fault);
            self.next.store(self.groups, Relaxed);
            self.dispatch.cancel.begin_abort();
        }
    }

    fn claim_and_run(&self, worker: &mut Worker, patience: Option<Duration>) -> Result<(), Fault> {
        let started = Instant::now();
        let (mut wanted, mut elapsed) = (1, Duration::ZERO);
        while patience.is_none_or(|patience| elapsed < patience)
            && let Some(groups) = self.claim(wanted)
        {
            self.dispatch.cancel.check()?;
            let claimed = groups.end - groups.start;
            (self.run)(worker, groups)?;
            let before = std::mem::replace(&mut elapsed, started.elapsed());
            wanted = if elapsed - before < RUN_TIME { claimed * 2 } else { claimed - claimed / 4 };
        }
        self.nanos.fetch_add(elapsed.as_nanos() as u64, Relaxed);
        Ok(())
    }

    /// Runs shrink towards the end, so that the workers finish together.
    fn claim(&self, wanted: u64) -> Option<Range<u64>> {
        let end = |start: u64| start + wanted.min((self.groups - start).div_ceil(2 * self.workers as u64));
        let start = self.next.fetch_update(Relaxed, Relaxed, |start| (start < self.groups).then(|| end(start))).ok()?;
        Some(start..end(start))
    }
}

fn append_stats(path: &Path, dispatch: &Dispatch, counts: &Counts) -> Result<(), Fault> {
    let cycles = counts.load.verdict(dispatch).cycles;
    dispatch.timer.count_cycles(cycles);
    let line = format!(
        "{{\"model\":\"{}\",\"simd\":{},\"groups\":{},\"threads\":{},\"instructions\":{},\"messages\":{},\"cycles\":{}}}\n",
        dispatch.model(),
        dispatch.walker.simd.lanes(),
        dispatch.groups(),
        dispatch.groups() * u64::from(dispatch.threads()),
        counts.instructions,
        counts.messages,
        cycles,
    );
    let written =
        OpenOptions::new().create(true).append(true).open(path).and_then(|mut f| f.write_all(line.as_bytes()));
    written.map_err(|error| FaultKind::Statistics(format!("{}: {error}", path.display())).into())
}
