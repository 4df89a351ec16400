//! Command queues, and what every `clEnqueue` call does.

use std::sync::Arc;

use cruller_debug::Blocking;
use cruller_runtime::{Command, Context, DeviceQueue, Error, Event, Queue, Result, require};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::device_queue;
use crate::entry::{created, pointed, status};
use crate::handle::Handle;
use crate::info::{Info, reply};
use crate::platform::{RootDevice, device_handle};
use crate::pointer::{In, Out};
use crate::watch;

/// The last three arguments of a `clEnqueue` call: the length of the wait list, the list, and where the event goes.
pub struct Events(pub u32, pub In<Handle<Event>>, pub Out<Handle<Event>>);

fn bad_wait_list(error: Error) -> Error {
    let reason = error.explanation().map_or("it is invalid", |explanation| &explanation.reason);
    Error::InvalidWaitList.because(format!("in the wait list, {reason}"))
}

/// Checks the queue and the wait list, then makes the command and enqueues it.
pub fn submit(
    queue: Handle<Queue>,
    blocking: cl_bool,
    Events(count, wait_list, event): Events,
    make: impl FnOnce(&Arc<Queue>) -> Result<Command>,
) -> Result<()> {
    let queue = queue.get()?;
    let wait_list = wait_list.optional_list(count).and_then(|events| events.map(Handle::get).collect());
    let wait_list: SmallVec<[_; 4]> = wait_list.map_err(bad_wait_list)?;
    require(wait_list.iter().all(|event| Arc::ptr_eq(event.context(), queue.context())), Error::InvalidContext)?;
    let blocking = if blocking == CL_FALSE { Blocking::No } else { Blocking::Yes };
    let enqueued = watch::enqueue(&queue, make(&queue)?, &wait_list, blocking)?;
    if blocking == Blocking::Yes {
        watch::wait(&enqueued)?;
    }
    if !event.is_null() {
        event.set(Handle::give(&enqueued));
    }
    Ok(())
}

/// The whole of a `clEnqueue` call that can block.
pub fn enqueue_or_run(
    queue: Handle<Queue>,
    blocking: cl_bool,
    events: Events,
    make: impl FnOnce(&Arc<Queue>) -> Result<Command>,
) -> cl_int {
    status(|| submit(queue, blocking, events, make))
}

/// The whole of a `clEnqueue` call that never blocks.
pub fn enqueue(queue: Handle<Queue>, events: Events, make: impl FnOnce(&Arc<Queue>) -> Result<Command>) -> cl_int {
    enqueue_or_run(queue, CL_FALSE, events, make)
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<RootDevice>,
    flags: cl_command_queue_properties,
    error: Out<cl_int>,
) -> Handle<Queue> {
    created(error, || {
        let (context, device) = (context.get()?, device.device()?);
        require(flags & !Queue::FLAGS == 0, Error::InvalidValue)?;
        Queue::with(&context, &device, flags, Vec::new())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<RootDevice>,
    properties: In<cl_queue_properties>,
    error: Out<cl_int>,
) -> Handle<Queue> {
    let queue = pointed(error, || {
        let (context, device) = (context.get()?, device.device()?);
        let properties = properties.properties(Error::InvalidValue)?;
        let pairs = properties.as_chunks().0;
        let value_of =
            |wanted: u32| pairs.iter().find(|&&[name, _]| name == u64::from(wanted)).map(|&[_, value]| value);
        let (flags, size) = (value_of(CL_QUEUE_PROPERTIES).unwrap_or(0), value_of(CL_QUEUE_SIZE));
        let known = |name| {
            // The last two are hints, which programs give Intel's driver without asking.
            [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR].contains(&name)
                || name == u64::from(CL_QUEUE_SIZE) && flags & CL_QUEUE_ON_DEVICE != 0
        };
        require(pairs.iter().all(|&[name, _]| known(name)), Error::InvalidValue)?;
        if flags & CL_QUEUE_ON_DEVICE != 0 {
            return DeviceQueue::new(&context, &device, flags, size, properties)
                .map(|queue| Handle::give(&queue).as_ptr());
        }
        Queue::with(&context, &device, flags, properties).map(|queue| Handle::give(&queue).as_ptr())
    });
    Handle::at(queue.addr())
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    status(|| queue.retain().or_else(|_| queue.cast::<DeviceQueue>().retain()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    status(|| {
        let Ok(on_host) = queue.get() else { return queue.cast::<DeviceQueue>().release() };
        on_host.flush();
        queue.release()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_command_queue_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let Ok(queue) = queue.get() else { return device_queue::queue_info(&queue.cast().get()?, name) };
        Ok(match name {
            CL_QUEUE_CONTEXT => Handle::of(queue.context()).into(),
            CL_QUEUE_DEVICE => device_handle(queue.device()).into(),
            CL_QUEUE_REFERENCE_COUNT => Handle::references(&queue).into(),
            CL_QUEUE_PROPERTIES => queue.flags().into(),
            CL_QUEUE_PROPERTIES_ARRAY => Info::list(queue.properties().iter().copied()),
            CL_QUEUE_DEVICE_DEFAULT => device_queue::default_of(queue.context(), queue.device()),
            // Only a device-side queue has a size.
            CL_QUEUE_SIZE => return Err(Error::InvalidQueue),
            _ => return Err(Error::InvalidValue),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    flags: cl_command_queue_properties,
    enable: cl_bool,
    before: Out<cl_command_queue_properties>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        before.set(queue.flags());
        watch::finish(&queue, || queue.change_flags(flags, enable != CL_FALSE))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().map(|queue| queue.flush()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().and_then(|queue| watch::finish(&queue, || queue.finish())))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, Events(waits, wait_list, event), |_| Ok(Command::marker()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, Events(waits, wait_list, event), |_| Ok(Command::barrier()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> cl_int {
    enqueue(queue, Events(0, In::NULL, event), |_| {
        require(!event.is_null(), Error::InvalidValue).map(|()| Command::marker())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    enqueue(queue, Events(0, In::NULL, Out::NULL), |_| Ok(Command::barrier()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueWaitForEvents(queue: Handle<Queue>, waits: u32, wait_list: In<Handle<Event>>) -> cl_int {
    status(|| {
        queue.get()?;
        wait_list.list(waits)?.try_for_each(|event| event.get().map(drop))?;
        submit(queue, CL_FALSE, Events(waits, wait_list, Out::NULL), |_| Ok(Command::barrier()))
    })
}
