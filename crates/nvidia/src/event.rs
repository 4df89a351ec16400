//! CUDA events: points in a stream to wait for or to time. They are reused, since making one costs as much as a launch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cruller_runtime::device::Failure;
use parking_lot::Mutex;

use crate::context::{Context, Object};
use crate::cuda::{Cuda, Handle};

/// The values are `cuEventCreate`'s flags.
#[derive(Clone, Copy)]
pub enum Clock {
    Read = 0,
    Ignored = 2,
}

/// Those of one stream.
pub struct Events {
    context: Arc<Context>,
    timed: Mutex<Vec<Object>>,
    untimed: Mutex<Vec<Object>>,
    /// How many have been recorded, and how many of them are known to have passed. Asking the driver takes a microsecond.
    recorded: AtomicU64,
    passed: AtomicU64,
}

/// One that has been recorded.
pub struct Event {
    /// Until it goes back.
    object: Option<Object>,
    clock: Clock,
    number: u64,
    home: Arc<Events>,
}

impl Events {
    pub fn new(context: &Arc<Context>) -> Arc<Events> {
        let (timed, untimed, recorded, passed) = Default::default();
        Arc::new(Events { context: context.clone(), timed, untimed, recorded, passed })
    }

    fn idle(&self, clock: Clock) -> &Mutex<Vec<Object>> {
        match clock {
            Clock::Read => &self.timed,
            Clock::Ignored => &self.untimed,
        }
    }

    /// An event that passes when all that is on the stream now has ended.
    pub fn record(self: &Arc<Self>, cuda: &Cuda, stream: Handle, clock: Clock) -> Result<Event, Failure> {
        // SAFETY: the context is current.
        let make = |cuda: &Cuda, event: &mut Handle| unsafe { (cuda.event_create)(event, clock as u32) };
        let idle = self.idle(clock).lock().pop();
        let object = idle.map_or_else(|| self.context.create(make, |cuda| cuda.event_destroy), Ok)?;
        // SAFETY: the event is live, and of the current context.
        cuda.check(unsafe { (cuda.event_record)(object.handle, stream) })?;
        let number = self.recorded.fetch_add(1, Ordering::AcqRel);
        Ok(Event { object: Some(object), clock, number, home: self.clone() })
    }

    /// Waits for all that is on the stream.
    pub fn drain(&self, cuda: &Cuda, stream: Handle) -> Result<(), Failure> {
        let recorded = self.recorded.load(Ordering::Acquire);
        // SAFETY: the stream is live.
        cuda.check(unsafe { (cuda.stream_wait)(stream) })?;
        self.passed.fetch_max(recorded, Ordering::AcqRel);
        Ok(())
    }
}

impl Event {
    fn handle(&self) -> Handle {
        self.object.as_ref().map_or(0, |object| object.handle)
    }

    pub fn wait(&self) -> Result<(), Failure> {
        if self.number < self.home.passed.load(Ordering::Acquire) {
            return Ok(());
        }
        // SAFETY: the event is live.
        self.home.context.enter(|cuda| cuda.check(unsafe { (cuda.event_wait)(self.handle()) }))
    }

    /// Makes what is put on the stream from now on wait for the event.
    pub fn hold_back(&self, cuda: &Cuda, stream: Handle) -> Result<(), Failure> {
        // SAFETY: both are live, and the driver notes the event's present record, whatever becomes of the event.
        cuda.check(unsafe { (cuda.stream_follow)(stream, self.handle(), 0) })
    }

    /// Both have read the clock, and have passed.
    pub fn time_since(&self, start: &Event) -> Result<Duration, Failure> {
        // SAFETY: both events are live.
        let elapsed =
            |cuda: &Cuda| cuda.get(|time| unsafe { (cuda.event_elapsed)(time, start.handle(), self.handle()) });
        Ok(Duration::try_from_secs_f32(self.home.context.enter(elapsed)? / 1000.0).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.home.idle(self.clock).lock().extend(self.object.take());
    }
}
