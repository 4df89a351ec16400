//! Events.

use std::sync::Arc;

use cruller_runtime::{Context, Error, Event, QueueFlags, Result, Status, require};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::ffi::{Handle, In, Out, UserData, counted, created, keep, kept, null_pointer, reply, status};
use crate::watch;

counted!(Event, clRetainEvent, clReleaseEvent);

#[unsafe(no_mangle)]
pub extern "C" fn clCreateUserEvent(context: Handle<Context>, error: Out<cl_int>) -> Handle<Event> {
    created(error, || Ok(keep(Event::user(&context.get()?), CL_COMMAND_USER)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, execution_status: cl_int) -> cl_int {
    status(|| event.get()?.set_status(Status(execution_status)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clWaitForEvents(count: u32, events: In<Handle<Event>>) -> cl_int {
    status(|| {
        let events = events.list(count)?.map(Handle::get).collect::<Result<SmallVec<[_; 4]>>>()?;
        require(events.iter().all(|event| Arc::ptr_eq(event.context(), events[0].context())), Error::InvalidContext)?;
        let failures = events.iter().filter(|event| watch::wait(event).is_err()).count();
        require(failures == 0, Error::FailedEventInWaitList)
    })
}

/// A status on its way to the application.
fn told(event: &Event, status: Status) -> cl_int {
    if status.is_over() {
        watch::note_end(event);
    }
    status.0
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    awaited: cl_int,
    callback: Option<extern "C" fn(Handle<Event>, cl_int, UserData)>,
    data: UserData,
) -> cl_int {
    status(|| {
        let (object, callback) = (event.get()?, callback.ok_or_else(null_pointer)?);
        let (event, watched) = (Handle::of(&object), Arc::downgrade(&object));
        object.on(Status(awaited), move |reached| {
            callback(event, watched.upgrade().map_or(reached.0, |object| told(&object, reached)), data);
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetEventInfo(
    event: Handle<Event>,
    name: cl_event_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let event = event.get()?;
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => event.queue().as_ref().map_or(Handle::NULL, Handle::of).into(),
            CL_EVENT_CONTEXT => Handle::of(event.context()).into(),
            CL_EVENT_COMMAND_TYPE => (*kept(&event)).into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => told(&event, event.status()).into(),
            CL_EVENT_REFERENCE_COUNT => Handle::references(&event).into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}

fn why_no_profile(event: &Event, error: Error) -> Error {
    match event.queue() {
        None => error.because("a user event has no times"),
        Some(queue) if !queue.flags().contains(QueueFlags::PROFILING) => {
            error.because("the event's queue does not profile").fix("create it with CL_QUEUE_PROFILING_ENABLE")
        }
        Some(_) => error.because("the command is not complete").fix("call clWaitForEvents or clFinish first"),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_profiling_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let event = event.get()?;
        let profile =
            event.profile().inspect(|_| watch::note_profiled(&event)).map_err(|error| why_no_profile(&event, error));
        Ok(match name {
            CL_PROFILING_COMMAND_QUEUED => profile?.queued.into(),
            CL_PROFILING_COMMAND_SUBMIT => profile?.submitted.into(),
            CL_PROFILING_COMMAND_START => profile?.started.into(),
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => profile?.ended.into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}
