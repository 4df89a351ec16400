//! Pipes.

use cruller_runtime::device::Device;
use cruller_runtime::{Context, Error, Memory, MemoryFlags, Pipe, require};
use opencl_sys::*;

use crate::ffi::{Handle, In, Info, Out, created, keep, kept, reply};

/// Neither is a real limit. Programs size their tests by them.
const MAX_ARGS: u32 = 64;
const MAX_ACTIVE_RESERVATIONS: u32 = 1024;

pub fn device_info(device: &dyn Device, name: cl_device_info) -> Option<Info> {
    let value = match name {
        CL_DEVICE_PIPE_SUPPORT => CL_TRUE,
        CL_DEVICE_MAX_PIPE_ARGS => MAX_ARGS,
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => MAX_ACTIVE_RESERVATIONS,
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => Pipe::MAX_PACKET_SIZE,
        _ => return None,
    };
    Some(if Pipe::is_offered_by(device) { value } else { 0 }.into())
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_size: u32,
    max_packets: u32,
    properties: In<cl_mem_properties>,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let (context, properties) = (context.get()?, properties.properties(Error::InvalidValue)?);
        require(properties.pairs().next().is_none(), Error::InvalidValue)?;
        Ok(keep(Memory::pipe(&context, MemoryFlags::new(flags)?, Pipe { packet_size, max_packets })?, properties))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetPipeInfo(
    memory: Handle<Memory>,
    name: cl_pipe_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let memory = memory.get()?;
        let pipe = memory.as_pipe().ok_or(Error::InvalidMemory)?;
        Ok(match name {
            CL_PIPE_PACKET_SIZE => pipe.packet_size.into(),
            CL_PIPE_MAX_PACKETS => pipe.max_packets.into(),
            CL_PIPE_PROPERTIES => kept(&memory).into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}
