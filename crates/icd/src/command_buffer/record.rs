//! Recording commands. Each is made as by the `clEnqueue` call of its name.

use std::sync::Arc;

use cruller_runtime::{Command, CommandBuffer, Error, Kernel, Memory, MutableLaunch, Queue, Result, require};
use opencl_sys::*;

use super::properties::{ASSERTS, BUFFER_ASSERTS, UPDATABLE_FIELDS, bit_properties, is_mutable, updatable};
use crate::buffer::{self, Rect};
use crate::ffi::{Bytes, Handle, HostPointer, In, Out, keep, kept, status};
use crate::image::{self, Triple};
use crate::kernel::with_sizes;
use crate::svm;

/// The arguments that all these calls have: where the command goes, and its synchronisation points.
#[derive(Clone, Copy)]
struct Target {
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
}

impl Target {
    fn checked(self) -> Result<Arc<CommandBuffer>> {
        let buffer = self.buffer.get()?;
        require(self.queue.is_null(), Error::InvalidQueue)?;
        let points = self.wait_list.optional_list(self.waits);
        let are_known = points.is_ok_and(|mut points| points.all(|point| buffer.has_point(point)));
        require(are_known, Error::InvalidSyncPoints).map(|()| buffer)
    }
}

/// The whole of a call that records anything but a launch.
fn record(
    target: Target,
    properties: In<u64>,
    handle: Out<Handle<MutableLaunch>>,
    make: impl FnOnce(&Queue) -> Result<Command>,
) -> cl_int {
    status(|| {
        let buffer = target.checked()?;
        bit_properties(properties, &[])?;
        require(handle.is_null(), Error::InvalidValue)?;
        buffer.record(make(buffer.queue())?).map(|point| target.point.set(point))
    })
}

pub extern "C" fn clCommandNDRangeKernelKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    status(|| {
        let (buffer, kernel) = (Target { buffer, queue, waits, wait_list, point }.checked()?, kernel.get()?);
        let (fields, asserts) = (CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR);
        let properties = bit_properties(properties, &[(fields, UPDATABLE_FIELDS), (asserts, ASSERTS)])?;
        let promises = [properties.get(asserts), kept(&buffer).get(BUFFER_ASSERTS)];
        require(!local.is_null() || promises.iter().all(|bits| bits.unwrap_or(0) == 0), Error::InvalidValue)?;
        let defers = is_mutable(&buffer) && updatable(&properties) & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        require(Arc::ptr_eq(buffer.queue().context(), kernel.program().context()), Error::InvalidContext)?;
        require(defers || kernel.has_all_arguments(), Error::InvalidKernelArgs)?;
        let (number, launch) =
            with_sizes(dimensions, [offset, global, local], |size| buffer.record_launch(&kernel, size))?;
        point.set(number);
        if !handle.is_null() {
            handle.set(Handle::of(&keep(launch, properties)));
        }
        Ok(())
    })
}

pub extern "C" fn clCommandBarrierWithWaitListKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |_| Ok(Command::barrier()))
}

pub extern "C" fn clCommandCopyBufferKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        buffer::copy(queue, (from, from_offset), (to, to_offset), size)
    })
}

pub extern "C" fn clCommandCopyBufferRectKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_origin: Triple,
    to_origin: Triple,
    region: Triple,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        let from = (from, Rect(from_origin, from_row_pitch, from_slice_pitch));
        buffer::copy_rows(queue, from, (to, Rect(to_origin, to_row_pitch, to_slice_pitch)), region)
    })
}

pub extern "C" fn clCommandCopyBufferToImageKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    from: Handle<Memory>,
    to: Handle<Memory>,
    offset: usize,
    origin: Triple,
    region: Triple,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        image::copy_from_buffer(queue, (from, offset), (to, origin), region)
    })
}

pub extern "C" fn clCommandCopyImageKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_origin: Triple,
    to_origin: Triple,
    region: Triple,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        image::copy(queue, (from, from_origin), (to, to_origin), region)
    })
}

pub extern "C" fn clCommandCopyImageToBufferKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    from: Handle<Memory>,
    to: Handle<Memory>,
    origin: Triple,
    region: Triple,
    offset: usize,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        image::copy_to_buffer(queue, (from, origin), (to, offset), region)
    })
}

pub extern "C" fn clCommandFillBufferKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    memory: Handle<Memory>,
    pattern: Bytes,
    pattern_size: usize,
    offset: usize,
    size: usize,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        buffer::fill(queue, (memory, offset), size, (pattern, pattern_size))
    })
}

pub extern "C" fn clCommandFillImageKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    memory: Handle<Memory>,
    color: Bytes,
    origin: Triple,
    region: Triple,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        image::fill(queue, (memory, origin), region, color)
    })
}

pub extern "C" fn clCommandSVMMemcpyKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    to: HostPointer,
    from: HostPointer,
    size: usize,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        svm::copy(queue, from, to, size)
    })
}

pub extern "C" fn clCommandSVMMemFillKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    pointer: HostPointer,
    pattern: Bytes,
    pattern_size: usize,
    size: usize,
    waits: u32,
    wait_list: In<u32>,
    point: Out<u32>,
    handle: Out<Handle<MutableLaunch>>,
) -> cl_int {
    record(Target { buffer, queue, waits, wait_list, point }, properties, handle, |queue| {
        svm::fill(queue, pointer, size, (pattern, pattern_size))
    })
}
