//! Events: the state of one command, or one that the application completes itself.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use cruller_guest::allowing_forks;
use opencl_sys as cl;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::Queue;
use crate::command::Work;
use crate::device::{Batcher, Failure};
use crate::object::objects;
use crate::{Attachment, Context, Error, Result, require};

/// Nanoseconds on the clock that profiling uses. Never 0.
pub fn timestamp() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

/// An execution status. It only ever falls, and a negative one is the code of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub i32);

impl Status {
    pub const QUEUED: Status = Status(cl::CL_QUEUED);
    pub const SUBMITTED: Status = Status(cl::CL_SUBMITTED);
    pub const RUNNING: Status = Status(cl::CL_RUNNING);
    pub const COMPLETE: Status = Status(cl::CL_COMPLETE);

    fn is_over(self) -> bool {
        self <= Status::COMPLETE
    }

    fn is_error(self) -> bool {
        self < Status::COMPLETE
    }
}

/// When a command reached each status, by [`timestamp`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    pub queued: u64,
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
}

type Callback = Box<dyn FnOnce(Status) + Send>;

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
    /// How many earlier events are not over, and one more while the command is being enqueued.
    blockers: usize,
    /// Links only point forwards and are cut as events end, so a long chain is never dropped recursively.
    dependents: SmallVec<[(Arc<Event>, Link); 1]>,
    callbacks: Vec<(Status, Callback)>,
}

pub struct Event {
    state: Mutex<State>,
    /// Signalled when a user event ends. Those who wait for a command wait on its queue.
    ended: Condvar,
    command_type: u32,
    /// The command's place in its queue.
    pub(super) number: u64,
    attachment: Attachment,
    queue: Option<Arc<Queue>>,
    context: Arc<Context>,
}
objects!(Event);

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside an event's callback, and so must not wait for callbacks to end.
pub(super) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

impl Event {
    fn new(context: &Arc<Context>, command_type: u32, status: Status) -> Event {
        let (error, profile, work, dependents, callbacks) = Default::default();
        let state = Mutex::new(State { status, error, profile, work, blockers: 1, dependents, callbacks });
        let (ended, attachment) = Default::default();
        Event { state, ended, command_type, number: 0, attachment, queue: None, context: context.clone() }
    }

    pub fn user(context: &Arc<Context>) -> Arc<Event> {
        Arc::new(Event::new(context, cl::CL_COMMAND_USER, Status::SUBMITTED))
    }

    pub(super) fn command(queue: &Arc<Queue>, number: u64, command_type: u32, work: Option<Work>) -> Arc<Event> {
        let mut event = Event::new(queue.context(), command_type, Status::QUEUED);
        let state = event.state.get_mut();
        (state.work, state.profile.queued) = (work, queue.profiling_time());
        Arc::new(Event { number, queue: Some(queue.clone()), ..event })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn queue(&self) -> Option<&Arc<Queue>> {
        self.queue.as_ref()
    }

    /// A `CL_COMMAND_` code.
    pub fn command_type(&self) -> u32 {
        self.command_type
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
        require(status.is_over(), Error::InvalidValue)?;
        let before = {
            let mut state = self.state.lock();
            let before = state.status;
            state.status = if before.is_over() { before } else { status };
            before
        };
        require(!before.is_over(), Error::InvalidOperation)?;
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
            queue.scheduler.wait_for(self);
        }
        let mut state = self.state.lock();
        self.ended.wait_while(&mut state, |state| !state.status.is_over());
        let unreported = self.queue.as_ref().and_then(|queue| queue.failures.take(self.number));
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
            state.blockers += 1;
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
        let other = earlier.queue.as_deref().filter(|&other| !std::ptr::eq(other, self.own_queue()));
        if let Some(failure) = other.and_then(|other| other.failures.first(earlier.number)) {
            self.own_queue().failures.add(self.number, failure);
        }
    }

    /// Makes a command fail when its turn comes.
    pub(super) fn doom(&self, failure: Failure) {
        self.state.lock().error = Some(failure.into());
    }

    /// Takes one blocker away, and tells whether that was the last.
    pub(super) fn unblock(&self, failed: bool) -> bool {
        let mut state = self.state.lock();
        if failed {
            state.error = Some(Error::FailedEventInWaitList);
        }
        state.blockers -= 1;
        if state.blockers == 0 {
            state.status = Status::SUBMITTED;
            state.profile.submitted = self.now(&state);
        }
        state.blockers == 0
    }

    fn now(&self, state: &State) -> u64 {
        if state.profile.queued == 0 { 0 } else { timestamp() }
    }

    pub(super) fn own_queue(&self) -> &Queue {
        self.queue.as_ref().expect("only a command is scheduled")
    }

    /// Runs a command that is no longer blocked, and leaves the callbacks for its end to the caller.
    pub(super) fn perform(&self) {
        let outcome = self.start().and_then(|work| {
            self.run_callbacks();
            work.map_or(Ok(None), |work| self.run(work))
        });
        self.end(outcome);
    }

    /// For a command of a run that could not be one batch. It may have waited for one that has just failed.
    pub(super) fn perform_alone(&self, work: Work) {
        let error = self.state.lock().error.clone();
        self.end(error.map_or_else(|| self.run(work), Err));
    }

    fn run(&self, work: Work) -> Result<Option<Duration>> {
        let queue = self.own_queue();
        allowing_forks(|| self.guarded(|| work.run(&**queue.device(), queue.device)))
    }

    /// Asks something of the device, and tells the context of a failure or a panic.
    pub(super) fn guarded<T>(&self, call: impl FnOnce() -> Result<T, Failure>) -> Result<T> {
        let call = || self.own_queue().device().check_process().and_then(|()| call());
        let outcome = panic::catch_unwind(AssertUnwindSafe(call));
        outcome.unwrap_or_else(|panic| Err(Failure::from_panic(&*panic))).map_err(|why| self.context.report(why))
    }

    /// About how long the command takes, if it can be part of a batch: nobody may want to know when it starts.
    pub(super) fn cost(&self, batcher: &dyn Batcher) -> Option<Duration> {
        let state = self.state.lock();
        let is_watched = state.profile.queued != 0 || state.callbacks.iter().any(|&(status, _)| !status.is_over());
        state.work.as_ref().filter(|_| !is_watched && state.error.is_none())?.cost(batcher)
    }

    /// Counts a link for each command that waits for this one. It refuses if a callback or another queue waits too,
    /// since a longer batch would keep those waiting.
    pub(super) fn count_dependents(&self, links: &mut BTreeMap<u64, usize>) -> bool {
        let state = self.state.lock();
        state.dependents.iter().for_each(|(dependent, _)| *links.entry(dependent.number).or_default() += 1);
        let is_here = |dependent: &Event| std::ptr::eq(dependent.own_queue(), self.own_queue());
        state.callbacks.is_empty() && state.dependents.iter().all(|(dependent, _)| is_here(dependent))
    }

    /// Joins a run, if the run holds all of its `blockers`. It then never becomes ready by itself.
    pub(super) fn join_run(&self, blockers: usize) -> bool {
        let mut state = self.state.lock();
        let joins = state.blockers == blockers && state.error.is_none();
        state.blockers += usize::from(joins);
        joins
    }

    /// The error is that of the wait list, or of [`Event::doom`].
    pub(super) fn start(&self) -> Result<Option<Work>> {
        let mut state = self.state.lock();
        let (work, error) = (state.work.take(), state.error.clone());
        if error.is_none() {
            state.status = Status::RUNNING;
            state.profile.started = self.now(&state);
        }
        drop(state);
        error.map_or(Ok(work), Err)
    }

    /// `Ok` may hold the time that the device measured.
    pub(super) fn end(&self, outcome: Result<Option<Duration>>) {
        if let Err(Error::Device(failure)) = &outcome {
            self.own_queue().failures.add(self.number, failure.clone());
        }
        let mut state = self.state.lock();
        let ended = self.now(&state);
        state.profile.ended = ended;
        if let Ok(Some(time)) = outcome {
            state.profile.started = state.profile.started.max(ended.saturating_sub(time.as_nanos() as u64));
        }
        state.error = outcome.err();
        state.status = state.error.as_ref().map_or(Status::COMPLETE, |error| Status(error.code()));
        drop(state);
        self.release_dependents();
    }

    fn release_dependents(&self) {
        let mut state = self.state.lock();
        let (dependents, failed) = (mem::take(&mut state.dependents), state.status.is_error());
        drop(state);
        for (dependent, link) in dependents {
            if link == Link::WaitList {
                dependent.inherit_failure(self);
            }
            if dependent.unblock(failed && link == Link::WaitList) {
                dependent.own_queue().scheduler.make_ready(dependent.clone());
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

fn call(callback: Callback, awaited: Status, now: Status) {
    let outer = IN_CALLBACK.replace(true);
    allowing_forks(|| callback(if now.is_error() { now } else { awaited }));
    IN_CALLBACK.set(outer);
}
