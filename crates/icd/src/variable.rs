//! The two calls with which DPC++'s runtime reaches a `device_global`.
//!
//! Source of their names and signatures: `common.hpp` of the Unified Runtime's OpenCL adapter.

use cruller_runtime::{Command, Direction, Error, Event, Program, Queue};
use opencl_sys::*;

use crate::ffi::{Bytes, Events, Handle, HostPointer, In, Out, enqueue_or_run};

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
    enqueue_or_run(queue, CL_COMMAND_READ_BUFFER, blocking, Events(waits, wait_list, event), |queue| {
        let (program, name) = (program.get()?, name.text().ok_or(Error::InvalidValue)?);
        Command::copy_variable(queue, &program, (&name, offset), to.required(size)?, Direction::ToHost)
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
    enqueue_or_run(queue, CL_COMMAND_WRITE_BUFFER, blocking, Events(waits, wait_list, event), |queue| {
        let (program, name) = (program.get()?, name.text().ok_or(Error::InvalidValue)?);
        Command::copy_variable(queue, &program, (&name, offset), from.required(size)?, Direction::ToDevice)
    })
}
