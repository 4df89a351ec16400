//! Command queues: what each command has to wait for.

mod blockers;
mod callback;
mod event;
mod failures;
mod run;
mod schedule;
mod scheduler;
mod settle;
mod status;
mod workers;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bitflags::bitflags;
use opencl_sys as cl;

pub use event::Event;
use event::{EventQueue, Link};
use failures::Failures;
use scheduler::{Scheduler, Start};
use settle::Queues;
pub use status::{Profile, Status, timestamp};

use crate::device::Device;
use crate::object::objects;
use crate::per_device::DeviceIndex;
use crate::work::{Executor, Profiling};
use crate::{Attachment, Command, Context, Order, Result};

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct QueueFlags: u64 {
        /// Only wait lists, markers and barriers order the commands.
        const OUT_OF_ORDER = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        /// Each event has a [`Profile`].
        const PROFILING = cl::CL_QUEUE_PROFILING_ENABLE;
    }
}

pub struct Queue {
    context: Arc<Context>,
    is_in_order: AtomicBool,
    executor: Executor,
    scheduler: Arc<Scheduler>,
    failures: Failures,
    attachment: Attachment,
}
objects!(Queue);

impl Queue {
    /// An in-order queue on the context's first device, with profiling.
    pub fn new(context: &Arc<Context>) -> Arc<Queue> {
        Queue::with(context, &context.devices()[0], QueueFlags::PROFILING).expect("the arguments are valid")
    }

    pub fn with(context: &Arc<Context>, device: &Arc<dyn Device>, flags: QueueFlags) -> Result<Arc<Queue>> {
        let executor =
            Executor::new(&**device, context.index_of(device)?).map_err(|failure| context.report(failure))?;
        let queue = Queue {
            context: context.clone(),
            is_in_order: AtomicBool::default(),
            scheduler: Arc::new(Scheduler::new(executor.most_in_flight())),
            executor,
            failures: Failures::default(),
            attachment: Attachment::new(),
        };
        queue.store_flags(flags);
        context.state::<Queues>().add(&queue.scheduler);
        Ok(Arc::new(queue))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn device(&self) -> &Arc<dyn Device> {
        &self.context.devices()[self.device_index()]
    }

    pub(crate) fn device_index(&self) -> DeviceIndex {
        self.executor.device
    }

    pub(crate) fn executor(&self) -> &Executor {
        &self.executor
    }

    pub fn is_in_order(&self) -> bool {
        self.is_in_order.load(Ordering::Relaxed)
    }

    pub fn flags(&self) -> QueueFlags {
        let mut flags = QueueFlags::empty();
        flags.set(QueueFlags::OUT_OF_ORDER, !self.is_in_order());
        flags.set(QueueFlags::PROFILING, self.executor.profiling() == Profiling::On);
        flags
    }

    /// Changes the flags, once all earlier commands are over.
    pub fn set_flags(&self, flags: QueueFlags) -> Result<()> {
        self.finish().map(|()| self.store_flags(flags))
    }

    fn store_flags(&self, flags: QueueFlags) {
        self.is_in_order.store(!flags.contains(QueueFlags::OUT_OF_ORDER), Ordering::Relaxed);
        self.executor.set_profiling(if flags.contains(QueueFlags::PROFILING) { Profiling::On } else { Profiling::Off });
    }

    /// How many threads may each run a command of an out-of-order queue. A real GPU takes them from one stream.
    fn width(&self) -> usize {
        if self.executor.most_in_flight() != 0 { 1 } else { self.device().info().compute_units.max(2) as usize }
    }

    /// Adds a command that was made for this queue.
    pub fn enqueue(self: &Arc<Self>, command: Command, wait_list: &[Arc<Event>]) -> Result<Arc<Event>> {
        wait_list.iter().try_for_each(|event| self.context.require_same(event.context()))?;
        self.device().check_process().map_err(|failure| self.context.report(failure))?;
        let in_order = self.is_in_order();
        let after_all = in_order || command.order != Order::Free && wait_list.is_empty();

        let is_cheap = self.executor.limits.is_some_and(|limits| limits.is_cheap) && command.is_launch();
        let start = if is_cheap { Start::IfIdle } else { Start::Later };

        let mut schedule = self.scheduler.lock();
        let number = schedule.next_number();
        log::trace!("queue {:p}, command {number}: {command}", *self);
        schedule.width = if in_order { 1 } else { self.width() };
        let event = Event::command(&self.context, self.clone(), number, command.work);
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
            if waits
                && !event.shares_queue(earlier)
                && let Some(other) = earlier.queue()
            {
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

impl EventQueue for Queue {
    fn executor(&self) -> &Executor {
        &self.executor
    }

    fn failures(&self) -> &Failures {
        &self.failures
    }

    fn make_ready(&self, event: Arc<Event>) {
        self.scheduler.make_ready(event);
    }

    fn reconsider(&self) {
        self.scheduler.reconsider();
    }

    fn wait_for(&self, event: &Event) {
        self.scheduler.wait_for(event);
    }
}

impl Event {
    /// A user event has none.
    pub fn queue(&self) -> Option<Arc<Queue>> {
        (self.queue.clone()? as Arc<dyn Any + Send + Sync>).downcast().ok()
    }
}
