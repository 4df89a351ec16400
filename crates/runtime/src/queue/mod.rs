//! Command queues: what each command has to wait for.

mod blockers;
mod crew;
mod event;
mod failures;
mod run;
mod schedule;
mod scheduler;
mod settle;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys as cl;

use event::Link;
pub use event::{Event, Profile, Status, timestamp};
use failures::Failures;
use scheduler::{Scheduler, Start};
pub(crate) use settle::Queues;

use crate::command::Order;
use crate::device::{Device, Stream, StreamLimits};
use crate::object::objects;
use crate::{Attachment, Command, Context, Error, Result, require};

pub struct Queue {
    context: Arc<Context>,
    /// The device's index in the context.
    pub(crate) device: usize,
    flags: AtomicU64,
    properties: Vec<u64>,
    pub(crate) stream: Option<Box<dyn Stream>>,
    /// Those of the stream.
    pub(crate) limits: Option<StreamLimits>,
    scheduler: Arc<Scheduler>,
    failures: Failures,
    attachment: Attachment,
}
objects!(Queue);

impl Queue {
    /// The `CL_QUEUE_` flags that every device offers.
    pub const FLAGS: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | Queue::PROFILING;
    pub const PROFILING: u64 = cl::CL_QUEUE_PROFILING_ENABLE;

    /// An in-order queue on the context's first device, with profiling.
    pub fn new(context: &Arc<Context>) -> Arc<Queue> {
        Queue::with(context, &context.devices()[0], Queue::PROFILING, Vec::new()).expect("the arguments are valid")
    }

    /// `properties` are only kept, to be given back.
    pub fn with(
        context: &Arc<Context>,
        device: &Arc<dyn Device>,
        flags: u64,
        properties: Vec<u64>,
    ) -> Result<Arc<Queue>> {
        let index = context.index_of(device)?;
        check_flags(flags)?;
        let stream = device.stream().map_err(|failure| context.report(failure))?;
        let limits = stream.as_ref().map(|stream| stream.limits());
        let scheduler = Arc::new(Scheduler::new(limits.map_or(0, |limits| limits.in_flight)));
        context.queues.add(&scheduler);
        Ok(Arc::new(Queue {
            context: context.clone(),
            device: index,
            flags: AtomicU64::new(flags),
            properties,
            stream,
            limits,
            scheduler,
            failures: Failures::default(),
            attachment: Attachment::new(),
        }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn device(&self) -> &Arc<dyn Device> {
        &self.context.devices()[self.device]
    }

    pub fn flags(&self) -> u64 {
        self.flags.load(Ordering::Relaxed)
    }

    pub fn properties(&self) -> &[u64] {
        &self.properties
    }

    /// Turns flags on or off, once all earlier commands are over.
    pub fn change_flags(&self, flags: u64, on: bool) -> Result<()> {
        check_flags(flags)?;
        self.finish()?;
        self.flags.store(if on { self.flags() | flags } else { self.flags() & !flags }, Ordering::Relaxed);
        Ok(())
    }

    pub fn is_in_order(&self) -> bool {
        self.flags() & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.flags() & Queue::PROFILING != 0
    }

    /// How many threads may each run a command of an out-of-order queue. A real GPU takes them from one stream.
    fn width(&self) -> usize {
        let is_queued = self.limits.is_some_and(|limits| limits.in_flight != 0);
        if is_queued { 1 } else { self.device().info().compute_units.max(2) as usize }
    }

    /// Adds a command that was made for this queue.
    pub fn enqueue(self: &Arc<Self>, command: Command, wait_list: &[Arc<Event>]) -> Result<Arc<Event>> {
        wait_list.iter().try_for_each(|event| self.context.require_same(event.context()))?;
        self.device().check_process().map_err(|failure| self.context.report(failure))?;
        let in_order = self.is_in_order();
        let after_all = in_order || command.order != Order::Free && wait_list.is_empty();

        let is_cheap = self.limits.is_some_and(|limits| limits.is_cheap) && command.is_launch();
        let start = if is_cheap { Start::IfIdle } else { Start::Later };

        let mut schedule = self.scheduler.lock();
        let number = schedule.next_number();
        log::trace!("queue {:p}, command {number}: {command}", *self);
        schedule.width = if in_order { 1 } else { self.width() };
        let event = Event::command(self, number, command.command_type, command.work);
        if after_all {
            for (_, earlier) in schedule.pending.range(schedule.last_after_all..) {
                event.follow(earlier, Link::Order);
            }
            schedule.last_after_all = number;
        } else if let Some(barrier) = schedule.pending.get(&schedule.last_barrier) {
            event.follow(barrier, Link::Order);
        }
        if command.order == Order::Barrier {
            schedule.last_barrier = number;
        }
        schedule.pending.insert(number, event.clone());
        drop(schedule);

        for earlier in wait_list {
            let waits = event.follow(earlier, Link::WaitList);
            if let Some(other) = earlier.queue().filter(|&other| waits && !Arc::ptr_eq(other, self)) {
                other.flush();
            }
        }
        self.scheduler.admit(&event, start);
        Ok(event)
    }

    /// Has the commands enqueued so far start as soon as they can.
    pub fn flush(&self) {
        self.scheduler.flush();
    }

    /// Waits for the commands enqueued so far. It fails if one of them did, and no wait has said so.
    pub fn finish(&self) -> Result<()> {
        self.failures.take(self.scheduler.finish()).map_or(Ok(()), |(_, failure)| Err(failure.into()))
    }

    /// Enqueues a command and waits for it.
    pub fn run(self: &Arc<Self>, command: Command) -> Result<Arc<Event>> {
        let event = self.enqueue(command, &[])?;
        event.wait().map(|()| event)
    }
}

fn check_flags(flags: u64) -> Result<()> {
    let on_device = cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_ON_DEVICE_DEFAULT;
    require(flags & !(Queue::FLAGS | on_device) == 0, Error::InvalidValue)?;
    require(flags & on_device == 0, Error::InvalidQueueProperties)
}
