//! Events: the state of one command, or one that the application completes itself.

use std::any::Any;
use std::collections::BTreeMap;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use cruller_guest::allowing_forks;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::blockers::{Blocker, Blockers, Route};
use super::callback::{Callback, call};
use super::failures::Failures;
use super::{Profile, Status, timestamp};
use crate::device::{Failure, Fence};
use crate::object::objects;
use crate::work::{Executor, Profiling, Work};
use crate::{Attachment, Context, Error, Result, ensure, require};

/// A queue as its commands see it. Events form a graph across queues, and wake their schedulers through this.
pub(super) trait EventQueue: Any + Send + Sync {
    fn executor(&self) -> &Executor;

    fn failures(&self) -> &Failures;

    /// Takes a command that can start.
    fn make_ready(&self, event: Arc<Event>);

    /// Hears that a command which the device has may have become free to end.
    fn reconsider(&self);

    /// Runs commands, or waits for others to, until this one is over.
    fn wait_for(&self, event: &Event);
}

/// How a command's start and end are known.
#[derive(Clone, Copy)]
pub(super) enum Timing {
    /// By the host's clock alone.
    Host,
    /// It took this long, and has just ended.
    UntilNow(Duration),
    /// It took this long, and started as soon as it had been submitted and those that it waited for had ended.
    FromEarliest(Duration),
}

/// How a command depends on an earlier event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    /// It only comes later in the queue.
    Order,
    /// The event is in its wait list, so it shares the event's failure.
    WaitList,
}

struct State {
    status: Status,
    error: Option<Error>,
    profile: Profile,
    work: Option<Work>,
    blockers: Blockers,
    /// While the device has the command.
    fence: Option<Arc<dyn Fence>>,
    /// Links only point forwards and are cut as events end, so a long chain is never dropped recursively.
    dependents: SmallVec<[(Arc<Event>, Link); 1]>,
    callbacks: Vec<(Status, Callback)>,
}

pub struct Event {
    state: Mutex<State>,
    /// Signalled when a user event ends. Those who wait for a command wait on its queue.
    ended: Condvar,
    /// The command's place in its queue.
    pub(super) number: u64,
    attachment: Attachment,
    /// A user event has none.
    pub(super) queue: Option<Arc<dyn EventQueue>>,
    context: Arc<Context>,
}
objects!(Event);

impl Event {
    fn new(context: &Arc<Context>, status: Status) -> Event {
        let (error, profile, work, fence, dependents, callbacks) = Default::default();
        let blockers = Blockers::new();
        let state = Mutex::new(State { status, error, profile, work, blockers, fence, dependents, callbacks });
        let (ended, attachment) = Default::default();
        Event { state, ended, number: 0, attachment, queue: None, context: context.clone() }
    }

    pub fn user(context: &Arc<Context>) -> Arc<Event> {
        Arc::new(Event::new(context, Status::SUBMITTED))
    }

    pub(super) fn command(
        context: &Arc<Context>,
        queue: Arc<dyn EventQueue>,
        number: u64,
        work: Option<Work>,
    ) -> Arc<Event> {
        let (mut event, executor) = (Event::new(context, Status::QUEUED), queue.executor());
        let state = event.state.get_mut();
        if work.as_ref().is_some_and(|work| work.cost(executor).is_some()) {
            state.blockers.route = Route::Stream;
        }
        if executor.profiling() == Profiling::On {
            state.profile.queued = timestamp();
        }
        state.work = work;
        Arc::new(Event { number, queue: Some(queue), ..event })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn status(&self) -> Status {
        self.state.lock().status
    }

    pub fn profile(&self) -> Result<Profile> {
        let state = self.state.lock();
        require(state.status == Status::COMPLETE && state.profile.queued != 0, Error::ProfilingInfoNotAvailable)?;
        Ok(state.profile)
    }

    /// Ends a user event.
    pub fn set_status(&self, status: Status) -> Result<()> {
        require(self.queue.is_none(), Error::InvalidEvent)?;
        ensure(status.is_over(), || Error::InvalidValue.because("the status must be CL_COMPLETE, or negative"))?;
        let before = {
            let mut state = self.state.lock();
            let before = state.status;
            state.status = if before.is_over() { before } else { status };
            before
        };
        ensure(!before.is_over(), || Error::InvalidOperation.because("the event's status has been set already"))?;
        self.ended.notify_all();
        self.release_dependents();
        self.run_callbacks();
        Ok(())
    }

    /// Calls `callback` once the event has reached `status` or failed: at once, if it already has.
    pub fn on(&self, status: Status, callback: impl FnOnce(Status) + Send + 'static) -> Result<()> {
        require((Status::COMPLETE..=Status::SUBMITTED).contains(&status), Error::InvalidValue)?;
        let mut state = self.state.lock();
        let now = state.status;
        if now > status {
            state.callbacks.push((status, Box::new(callback)));
        } else {
            drop(state);
            call(Box::new(callback), status, now);
        }
        Ok(())
    }

    /// Waits for the end. A failed command gives its own reason.
    ///
    /// An earlier failure that no wait has reported counts as one in the wait list. Its own code would not do: PyOpenCL
    /// takes that for a lack of memory and repeats the call, which would then succeed with stale data.
    pub fn wait(&self) -> Result<()> {
        if let Some(queue) = &self.queue {
            queue.wait_for(self);
        }
        let mut state = self.state.lock();
        self.ended.wait_while(&mut state, |state| !state.status.is_over());
        let unreported = self.queue.as_ref().and_then(|queue| queue.failures().take(self.number));
        let is_others = |(number, _)| number < self.number || !state.status.is_error();
        require(!unreported.is_some_and(is_others), Error::FailedEventInWaitList)?;
        require(!state.status.is_error(), state.error.clone().unwrap_or(Error::FailedEventInWaitList))
    }

    pub(super) fn is_over(&self) -> bool {
        self.status().is_over()
    }

    /// Makes this command, which is still being enqueued, come after `earlier`. Tells whether it has to wait.
    pub(super) fn follow(self: &Arc<Self>, earlier: &Event, link: Link) -> bool {
        let mut before = earlier.state.lock();
        let mut state = self.state.lock();
        if !before.status.is_over() {
            state.blockers.add();
            if let Some(fence) = &before.fence {
                self.note_under_way(&mut state, earlier, fence);
            }
            before.dependents.push((self.clone(), link));
        } else if link == Link::WaitList {
            self.inherit_failure(earlier);
            if before.status.is_error() {
                state.error = Some(Error::FailedEventInWaitList);
            }
        }
        !before.status.is_over()
    }

    /// A command that waits for another queue may use what a failure there left stale, so its own queue reports it too.
    fn inherit_failure(&self, earlier: &Event) {
        let other = earlier.queue.as_deref().filter(|&other| !std::ptr::addr_eq(other, self.own_queue()));
        if let Some(failure) = other.and_then(|other| other.failures().first(earlier.number)) {
            self.own_queue().failures().add(self.number, failure);
        }
    }

    pub(super) fn shares_queue(&self, other: &Event) -> bool {
        other.queue.as_deref().is_some_and(|queue| std::ptr::addr_eq(queue, self.own_queue()))
    }

    fn shares_device(&self, other: &Event) -> bool {
        other.queue.as_ref().is_some_and(|queue| queue.executor().device == self.executor().device)
    }

    fn note_under_way(&self, state: &mut State, earlier: &Event, fence: &Arc<dyn Fence>) {
        if self.shares_device(earlier) {
            state.blockers.note_under_way((!self.shares_queue(earlier)).then_some(fence));
        }
    }

    /// Makes a command that was claimed fail when its turn comes. Tells whether that is now.
    pub(super) fn fail_later(&self, failure: Failure) -> bool {
        let mut state = self.state.lock();
        (state.error, state.blockers.route) = (Some(failure.into()), Route::Blocking);
        state.blockers.withdraw()
    }

    /// Ends its enqueueing, and tells whether the caller is to offer it.
    pub(super) fn admit(&self) -> bool {
        let mut state = self.state.lock();
        state.blockers.remove(Blocker::Waiting);
        self.offer(&mut state)
    }

    fn offer(&self, state: &mut State) -> bool {
        let is_due = state.blockers.offer();
        if is_due {
            self.note_submitted(state);
        }
        is_due
    }

    fn note_submitted(&self, state: &mut State) {
        if state.status > Status::SUBMITTED {
            (state.status, state.profile.submitted) = (Status::SUBMITTED, self.now(state));
        }
    }

    pub(super) fn is_free(&self) -> bool {
        self.state.lock().blockers.is_free()
    }

    fn now(&self, state: &State) -> u64 {
        if state.profile.queued == 0 { 0 } else { timestamp() }
    }

    fn own_queue(&self) -> &dyn EventQueue {
        self.queue.as_deref().expect("only a command is scheduled")
    }

    pub(super) fn executor(&self) -> &Executor {
        self.own_queue().executor()
    }

    /// Runs a command that is no longer blocked, and leaves the callbacks for its end to the caller.
    pub(super) fn perform(&self) {
        let outcome = self.start().and_then(|work| {
            self.run_callbacks();
            work.map_or(Ok(None), |work| allowing_forks(|| self.guarded(move || work.run(self.executor()))))
        });
        self.end(outcome.map(|time| time.map_or(Timing::Host, Timing::UntilNow)));
    }

    /// Asks something of the device, and tells the context of a failure or a panic.
    pub(super) fn guarded<T>(&self, call: impl FnOnce() -> Result<T, Failure>) -> Result<T> {
        let call = || self.context.devices()[self.executor().device].check_process().and_then(|()| call());
        let outcome = panic::catch_unwind(AssertUnwindSafe(call));
        outcome.unwrap_or_else(|panic| Err(Failure::from_panic(&*panic))).map_err(|why| self.context.report(why))
    }

    /// About how long the command takes, if it can go to the stream: no callback may wait for its start.
    pub(super) fn cost(&self) -> Option<Duration> {
        let state = self.state.lock();
        let is_watched = state.callbacks.iter().any(|&(status, _)| !status.is_over());
        let streams = state.blockers.route == Route::Stream && !is_watched && state.error.is_none();
        state.work.as_ref().filter(|_| streams)?.cost(self.executor())
    }

    /// Counts a link for each command that waits for this one. It refuses if a callback or another queue waits too,
    /// since a longer run would keep those waiting.
    pub(super) fn count_dependents(&self, links: &mut BTreeMap<u64, usize>) -> bool {
        let state = self.state.lock();
        state.dependents.iter().for_each(|(dependent, _)| *links.entry(dependent.number).or_default() += 1);
        state.callbacks.is_empty() && state.dependents.iter().all(|(dependent, _)| self.shares_queue(dependent))
    }

    /// Joins a run, if the run holds all of its `blockers`.
    pub(super) fn join_run(&self, blockers: usize) -> bool {
        let mut state = self.state.lock();
        state.error.is_none() && state.blockers.take_behind(blockers)
    }

    /// Those that the device must wait for before this command.
    pub(super) fn fences(&self) -> Vec<Arc<dyn Fence>> {
        self.state.lock().blockers.fences.clone()
    }

    /// Gives the work of a command that has a cost.
    pub(super) fn submit(&self) -> Work {
        let mut state = self.state.lock();
        self.note_submitted(&mut state);
        state.profile.started = state.profile.started.max(self.now(&state));
        state.work.take().expect("a command with a cost has work")
    }

    /// Gives a claimed command back to its queue, with its work if that was taken.
    pub(super) fn withdraw(self: Arc<Self>, work: Option<Work>, route: Route) {
        let mut state = self.state.lock();
        state.work = work.or(state.work.take());
        state.blockers.route = route;
        let is_due = state.blockers.withdraw();
        drop(state);
        if is_due {
            self.own_queue().make_ready(self.clone());
        }
    }

    /// Tells those that wait for the command that the device has it.
    pub(super) fn announce(&self, fence: &Arc<dyn Fence>) {
        let mut state = self.state.lock();
        state.fence = Some(fence.clone());
        let is_due = |dependent: &&Arc<Event>| {
            let mut later = dependent.state.lock();
            dependent.note_under_way(&mut later, self, fence);
            dependent.offer(&mut later)
        };
        let due: Vec<_> = state.dependents.iter().map(|(dependent, _)| dependent).filter(is_due).cloned().collect();
        drop(state);
        due.into_iter().for_each(|event| event.own_queue().make_ready(event.clone()));
    }

    pub(super) fn note_running(&self) {
        self.state.lock().status = Status::RUNNING;
    }

    /// The error is that of the wait list, or of [`Event::fail_later`].
    fn start(&self) -> Result<Option<Work>> {
        let mut state = self.state.lock();
        let (work, error) = (state.work.take(), state.error.clone());
        if error.is_none() {
            state.status = Status::RUNNING;
            state.profile.started = self.now(&state);
        }
        drop(state);
        error.map_or(Ok(work), Err)
    }

    pub(super) fn end(&self, outcome: Result<Timing>) {
        if let Err(Error::Device(failure)) = &outcome {
            self.own_queue().failures().add(self.number, failure.clone());
        }
        let mut state = self.state.lock();
        let (started, now) = (state.profile.started, self.now(&state));
        (state.profile.started, state.profile.ended) = match outcome {
            Ok(Timing::UntilNow(time)) => (started.max(now.saturating_sub(time.as_nanos() as u64)), now),
            Ok(Timing::FromEarliest(time)) => (started, now.min(started + time.as_nanos() as u64)),
            _ => (started, now),
        };
        // One that followed a failed command to the device fails too.
        state.error = outcome.err().or(state.error.take());
        state.status = state.error.as_ref().map_or(Status::COMPLETE, |error| Status(error.code()));
        drop(state);
        self.release_dependents();
    }

    fn release_dependents(&self) {
        let mut state = self.state.lock();
        let (dependents, fence) = (mem::take(&mut state.dependents), state.fence.take());
        let (failed, ended) = (state.status.is_error(), state.profile.ended);
        drop(state);
        for (dependent, link) in dependents {
            if link == Link::WaitList {
                dependent.inherit_failure(self);
            }
            let mut later = dependent.state.lock();
            if failed && link == Link::WaitList {
                later.error = Some(Error::FailedEventInWaitList);
            }
            let was_under_way = fence.is_some() && dependent.shares_device(self);
            later.blockers.remove(if was_under_way { Blocker::UnderWay } else { Blocker::Waiting });
            later.profile.started = later.profile.started.max(ended);
            let (is_due, is_free) = (dependent.offer(&mut later), later.blockers.is_free());
            drop(later);
            if is_due {
                dependent.own_queue().make_ready(dependent.clone());
            } else if is_free && !dependent.shares_queue(self) {
                dependent.own_queue().reconsider();
            }
        }
    }

    pub(super) fn has_callbacks(&self) -> bool {
        !self.state.lock().callbacks.is_empty()
    }

    /// Calls those that wait for the present status or an earlier one, with no lock held.
    pub(super) fn run_callbacks(&self) {
        let mut state = self.state.lock();
        let now = state.status;
        let mut due: Vec<_> = state.callbacks.extract_if(.., |(status, _)| now <= *status).collect();
        drop(state);
        due.sort_by_key(|&(status, _)| std::cmp::Reverse(status));
        for (status, callback) in due {
            call(callback, status, now);
        }
    }
}
