//! The two calls with which DPC++'s runtime reaches a `device_global`.
//!
//! Source of their names and signatures: `common.hpp` of the Unified Runtime's OpenCL adapter.

use cruller_runtime::{Command, Direction, Error, Event, Program, Queue, Result};
use opencl_sys::*;

use crate::handle::Handle;
use crate::pointer::{Bytes, HostPointer, In, Out};
use crate::queue::{Events, enqueue_or_run};

fn name_in(name: Bytes) -> Result<String> {
    name.text().ok_or(Error::InvalidValue)
}

pub extern "C" fn clEnqueueReadGlobalVariableINTEL(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: Bytes,
    blocking: cl_bool,
    size: usize,
    offset: usize,
    to: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, blocking, Events(waits, wait_list, event), |queue| {
        Command::copy_variable(
            queue,
            &*program.get()?,
            (&name_in(name)?, offset),
            to.required(size)?,
            Direction::ToHost,
        )
    })
}

pub extern "C" fn clEnqueueWriteGlobalVariableINTEL(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: Bytes,
    blocking: cl_bool,
    size: usize,
    offset: usize,
    from: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, blocking, Events(waits, wait_list, event), |queue| {
        Command::copy_variable(
            queue,
            &*program.get()?,
            (&name_in(name)?, offset),
            from.required(size)?,
            Direction::ToDevice,
        )
    })
}
