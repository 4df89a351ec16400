//! What every `clEnqueue` call does.

use std::sync::Arc;

use cruller_debug::Blocking;
use cruller_runtime::{Command, Error, Event, Queue, Result, require};
use opencl_sys::{CL_FALSE, cl_bool, cl_command_type, cl_int};
use smallvec::SmallVec;

use super::{Handle, In, Out, keep, status};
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
    command_type: cl_command_type,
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
        event.set(Handle::give(&keep(enqueued, command_type)));
    }
    Ok(())
}

/// The whole of a `clEnqueue` call that can block.
pub fn enqueue_or_run(
    queue: Handle<Queue>,
    command_type: cl_command_type,
    blocking: cl_bool,
    events: Events,
    make: impl FnOnce(&Arc<Queue>) -> Result<Command>,
) -> cl_int {
    status(|| submit(queue, command_type, blocking, events, make))
}

/// The whole of a `clEnqueue` call that never blocks.
pub fn enqueue(
    queue: Handle<Queue>,
    command_type: cl_command_type,
    events: Events,
    make: impl FnOnce(&Arc<Queue>) -> Result<Command>,
) -> cl_int {
    enqueue_or_run(queue, command_type, CL_FALSE, events, make)
}
