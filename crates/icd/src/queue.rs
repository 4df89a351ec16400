//! Command queues.

use cruller_runtime::{Command, Context, DeviceQueue, Error, Event, Queue, QueueFlags, Result, require};
use opencl_sys::*;

use crate::device_queue;
use crate::ffi::{Events, Handle, In, Out, created, enqueue, keep, kept, pointed, reply, status, submit};
use crate::roots::{RootDevice, device_handle};
use crate::watch;

/// A flag for device-side queues is one that OpenCL knows, so it has an error of its own.
fn host_flags(bits: cl_command_queue_properties) -> Result<QueueFlags> {
    let flags = QueueFlags::from_bits(bits & !device_queue::PLACEMENT).ok_or_else(|| unknown_flags(bits))?;
    require(bits & device_queue::PLACEMENT == 0, Error::InvalidQueueProperties).map(|()| flags)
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
        Queue::with(&context, &device, QueueFlags::from_bits(flags).ok_or_else(|| unknown_flags(flags))?)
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
        let (flags, size) =
            (properties.get(CL_QUEUE_PROPERTIES.into()).unwrap_or(0), properties.get(CL_QUEUE_SIZE.into()));
        let is_on_device = flags & CL_QUEUE_ON_DEVICE != 0;
        let known = |name| {
            // The last two are hints, which programs give Intel's driver without asking.
            [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR].contains(&name)
                || name == u64::from(CL_QUEUE_SIZE) && is_on_device
        };
        if let Some([name, _]) = properties.pairs().find(|&[name, _]| !known(name)) {
            let error = Error::InvalidValue.because(format!("{name:#x} is not the name of a queue's property"));
            return Err(error.fix("put the flags after CL_QUEUE_PROPERTIES, and end the list with 0"));
        }
        Ok(if is_on_device {
            Handle::give(&device_queue::create(&context, &device, flags, size, properties)?).as_ptr()
        } else {
            Handle::give(&keep(Queue::with(&context, &device, host_flags(flags)?)?, properties)).as_ptr()
        })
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
            CL_QUEUE_PROPERTIES => queue.flags().bits().into(),
            CL_QUEUE_PROPERTIES_ARRAY => kept(&queue).into(),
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
        before.set(queue.flags().bits());
        let mut changed = queue.flags();
        changed.set(host_flags(flags)?, enable != CL_FALSE);
        watch::finish(&queue, || queue.set_flags(changed))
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
    enqueue(queue, CL_COMMAND_MARKER, Events(waits, wait_list, event), |_| Ok(Command::marker()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_BARRIER, Events(waits, wait_list, event), |_| Ok(Command::barrier()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> cl_int {
    enqueue(queue, CL_COMMAND_MARKER, Events(0, In::NULL, event), |_| {
        require(!event.is_null(), Error::InvalidValue).map(|()| Command::marker())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    enqueue(queue, CL_COMMAND_BARRIER, Events(0, In::NULL, Out::NULL), |_| Ok(Command::barrier()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueWaitForEvents(queue: Handle<Queue>, waits: u32, wait_list: In<Handle<Event>>) -> cl_int {
    status(|| {
        queue.get()?;
        wait_list.list(waits)?.try_for_each(|event| event.get().map(drop))?;
        submit(queue, CL_COMMAND_BARRIER, CL_FALSE, Events(waits, wait_list, Out::NULL), |_| Ok(Command::barrier()))
    })
}

fn unknown_flags(bits: cl_command_queue_properties) -> Error {
    Error::InvalidValue.because(format!("the flags {bits:#x} are not all CL_QUEUE_ flags"))
}
