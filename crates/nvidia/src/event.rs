//! CUDA events: points in a stream to wait for or to time. They are reused, since making one costs as much as a launch.

use std::sync::Arc;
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

pub struct Events {
    context: Arc<Context>,
    timed: Mutex<Vec<Object>>,
    untimed: Mutex<Vec<Object>>,
}

/// One that has been recorded.
pub struct Event {
    /// Until it goes back.
    object: Option<Object>,
    clock: Clock,
    home: Arc<Events>,
}

impl Events {
    pub fn new(context: &Arc<Context>) -> Arc<Events> {
        Arc::new(Events { context: context.clone(), timed: Mutex::default(), untimed: Mutex::default() })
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
        Ok(Event { object: Some(object), clock, home: self.clone() })
    }
}

impl Event {
    fn handle(&self) -> Handle {
        self.object.as_ref().map_or(0, |object| object.handle)
    }

    pub fn wait(&self) -> Result<(), Failure> {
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
