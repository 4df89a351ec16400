//! `cl_khr_command_buffer`: the buffers themselves.

mod mutable;
mod properties;
mod record;

use std::ffi::c_void;

use cruller_ir::Target;
use cruller_runtime::{BufferState, CommandBuffer, Error, Event, Queue, QueueFlags, require};
use opencl_sys::*;

use self::properties::{ASSERTS, BUFFER_ASSERTS, UPDATABLE_FIELDS, bit_properties};
use crate::ffi::{Events, Handle, In, Info, Out, created, keep, kept, reply, status, submit};

pub fn device_info(target: &Target, name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            let always =
                CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR;
            let enqueues = target.has("__opencl_c_device_enqueue");
            (always | if enqueues { CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR } else { 0 }).into()
        }
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => QueueFlags::all().bits().into(),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0u64.into(),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => UPDATABLE_FIELDS.into(),
        _ => return None,
    })
}

pub fn function(name: &[u8]) -> Option<*const c_void> {
    Some(match name {
        b"clCreateCommandBufferKHR" => clCreateCommandBufferKHR as _,
        b"clRetainCommandBufferKHR" => clRetainCommandBufferKHR as _,
        b"clReleaseCommandBufferKHR" => clReleaseCommandBufferKHR as _,
        b"clFinalizeCommandBufferKHR" => clFinalizeCommandBufferKHR as _,
        b"clEnqueueCommandBufferKHR" => clEnqueueCommandBufferKHR as _,
        b"clGetCommandBufferInfoKHR" => clGetCommandBufferInfoKHR as _,
        b"clCommandBarrierWithWaitListKHR" => record::clCommandBarrierWithWaitListKHR as _,
        b"clCommandCopyBufferKHR" => record::clCommandCopyBufferKHR as _,
        b"clCommandCopyBufferRectKHR" => record::clCommandCopyBufferRectKHR as _,
        b"clCommandCopyBufferToImageKHR" => record::clCommandCopyBufferToImageKHR as _,
        b"clCommandCopyImageKHR" => record::clCommandCopyImageKHR as _,
        b"clCommandCopyImageToBufferKHR" => record::clCommandCopyImageToBufferKHR as _,
        b"clCommandFillBufferKHR" => record::clCommandFillBufferKHR as _,
        b"clCommandFillImageKHR" => record::clCommandFillImageKHR as _,
        b"clCommandNDRangeKernelKHR" => record::clCommandNDRangeKernelKHR as _,
        b"clCommandSVMMemcpyKHR" => record::clCommandSVMMemcpyKHR as _,
        b"clCommandSVMMemFillKHR" => record::clCommandSVMMemFillKHR as _,
        b"clUpdateMutableCommandsKHR" => mutable::clUpdateMutableCommandsKHR as _,
        b"clGetMutableCommandInfoKHR" => mutable::clGetMutableCommandInfoKHR as _,
        _ => return None,
    })
}

extern "C" fn clCreateCommandBufferKHR(
    count: u32,
    queues: In<Handle<Queue>>,
    properties: In<cl_command_buffer_properties_khr>,
    error: Out<cl_int>,
) -> Handle<CommandBuffer> {
    created(error, || {
        require(count == 1, Error::InvalidValue)?;
        let flags = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
        let known = [(CL_COMMAND_BUFFER_FLAGS_KHR, flags), (BUFFER_ASSERTS, ASSERTS)];
        Ok(keep(CommandBuffer::new(queues.required()?.get()?), bit_properties(properties, &known)?))
    })
}

extern "C" fn clRetainCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    status(|| buffer.retain())
}

extern "C" fn clReleaseCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    status(|| buffer.release())
}

extern "C" fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    status(|| buffer.get()?.finalize())
}

extern "C" fn clEnqueueCommandBufferKHR(
    count: u32,
    queues: In<Handle<Queue>>,
    buffer: Handle<CommandBuffer>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let buffer = buffer.get()?;
        require(count <= 1, Error::InvalidValue)?;
        let queue = queues.optional_list(count)?.next().unwrap_or_else(|| Handle::of(buffer.queue()));
        submit(queue, CL_COMMAND_COMMAND_BUFFER_KHR, CL_FALSE, Events(waits, wait_list, event), |queue| {
            buffer.replay(queue)
        })
    })
}

extern "C" fn clGetCommandBufferInfoKHR(
    buffer: Handle<CommandBuffer>,
    name: cl_command_buffer_info_khr,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let buffer = buffer.get()?;
        Ok(match name {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => 1u32.into(),
            CL_COMMAND_BUFFER_QUEUES_KHR => Handle::of(buffer.queue()).into(),
            CL_COMMAND_BUFFER_CONTEXT_KHR => Handle::of(buffer.queue().context()).into(),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => Handle::references(&buffer).into(),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => kept(&buffer).into(),
            CL_COMMAND_BUFFER_STATE_KHR => match buffer.state() {
                BufferState::Recording => CL_COMMAND_BUFFER_STATE_RECORDING_KHR.into(),
                BufferState::Incomplete => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR.into(),
                BufferState::Executable => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR.into(),
            },
            _ => return Err(Error::InvalidValue),
        })
    })
}
