//! Buffers.

use std::ffi::c_void;
use std::sync::Arc;

use cruller_runtime::device::Layout;
use cruller_runtime::{
    BASE_ALIGNMENT, Command, Context, Error, Event, Mapped, Memory, MemoryFlags, Place, Queue, Rectangle, Result,
    ensure, require,
};
use opencl_sys::*;

use crate::ffi::{
    Bytes, Events, Handle, HostPointer, In, Out, created, enqueue, enqueue_or_run, null_pointer, pointed,
};
use crate::memory::map;
use crate::sharing::external::Properties;

/// A rectangle's origin, row pitch and slice pitch.
pub struct Rect(pub In<[usize; 3]>, pub usize, pub usize);

impl Rect {
    fn layout(self, extent: [usize; 3]) -> Result<Layout> {
        let layout = Rectangle { origin: self.0.required()?, row_pitch: self.1, slice_pitch: self.2 }.layout(extent)?;
        ensure(layout.slice_pitch.is_multiple_of(layout.row_pitch), || {
            Error::InvalidValue.because("the slice pitch is no multiple of the row pitch")
        })?;
        Ok(layout)
    }

    fn in_buffer(self, buffer: Handle<Memory>, region: In<[usize; 3]>) -> Result<Place> {
        let (buffer, extent) = (buffer.get()?, region.required()?);
        Place::rows(&buffer, self.layout(extent)?, extent)
    }

    fn on_host(self, host: HostPointer, region: In<[usize; 3]>) -> Result<Place> {
        let extent = region.required()?;
        host_rows(host, self.layout(extent)?, extent)
    }
}

pub fn host_rows(host: HostPointer, layout: Layout, extent: [usize; 3]) -> Result<Place> {
    Place::host_rows(host.required(layout.span(extent).end)?, layout, extent)
}

/// A fill's pattern. One that is too long is not read.
pub fn pattern_of(pattern: &Bytes, size: usize) -> Result<&[u8]> {
    ensure(size <= BASE_ALIGNMENT, || {
        Error::InvalidValue
            .because(format!("the pattern has {size} bytes, and the most is {BASE_ALIGNMENT}"))
            .fix("pass the size of one element, and not that of the whole fill")
    })?;
    pattern.get(size).ok_or_else(null_pointer)
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || Memory::buffer(&context.get()?, MemoryFlags::new(flags)?, size, host.memory(size)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let context = context.get()?;
        let properties = Properties::read(&context, properties)?;
        let create = if properties.asks_for_address() { Memory::buffer_with_address } else { Memory::buffer };
        properties.create(|dma_buf| {
            let (flags, host) = (MemoryFlags::new(flags)?, host.memory(size));
            let Some(descriptor) = dma_buf else { return create(&context, flags, size, host) };
            require(host.is_none(), Error::InvalidHostPointer)?;
            Memory::foreign_buffer(&context, flags, descriptor, size)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<cl_buffer_region>,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let buffer = buffer.get()?;
        ensure(kind == CL_BUFFER_CREATE_TYPE_REGION, || {
            Error::InvalidValue.because("the type must be CL_BUFFER_CREATE_TYPE_REGION")
        })?;
        let region = region.required()?;
        buffer.sub_buffer(MemoryFlags::new(flags)?, region.origin, region.size)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_READ_BUFFER, blocking, Events(waits, wait_list, event), |queue| {
        let from = Place::bytes(&buffer.get()?, offset, size)?;
        Command::copy(queue, Place::host(host.required(size)?), from)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_WRITE_BUFFER, blocking, Events(waits, wait_list, event), |queue| {
        let to = Place::bytes(&buffer.get()?, offset, size)?;
        Command::copy(queue, to, Place::host(host.required(size)?))
    })
}

pub fn copy(
    queue: &Queue,
    (from, from_offset): (Handle<Memory>, usize),
    (to, to_offset): (Handle<Memory>, usize),
    size: usize,
) -> Result<Command> {
    let (from, to) = (from.get()?, to.get()?);
    let (from, to) = (Place::bytes(&from, from_offset, size)?, Place::bytes(&to, to_offset, size)?);
    Command::copy(queue, to, from)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_COPY_BUFFER, Events(waits, wait_list, event), |queue| {
        copy(queue, (from, from_offset), (to, to_offset), size)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: In<[usize; 3]>,
    host_origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_READ_BUFFER_RECT, blocking, Events(waits, wait_list, event), |queue| {
        let from = Rect(origin, row_pitch, slice_pitch).in_buffer(buffer, region)?;
        let to = Rect(host_origin, host_row_pitch, host_slice_pitch).on_host(host, region)?;
        Command::copy(queue, to, from)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: In<[usize; 3]>,
    host_origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_WRITE_BUFFER_RECT, blocking, Events(waits, wait_list, event), |queue| {
        let to = Rect(origin, row_pitch, slice_pitch).in_buffer(buffer, region)?;
        let from = Rect(host_origin, host_row_pitch, host_slice_pitch).on_host(host, region)?;
        Command::copy(queue, to, from)
    })
}

pub fn copy_rows(
    queue: &Queue,
    (from, source): (Handle<Memory>, Rect),
    (to, target): (Handle<Memory>, Rect),
    region: In<[usize; 3]>,
) -> Result<Command> {
    let (from, to, extent) = (from.get()?, to.get()?, region.required()?);
    let (source, target) = (source.layout(extent)?, target.layout(extent)?);
    let shares_a_pitch = source.row_pitch == target.row_pitch || source.slice_pitch == target.slice_pitch;
    require(shares_a_pitch || !Arc::ptr_eq(&from, &to), Error::InvalidValue)?;
    let (from, to) = (Place::rows(&from, source, extent)?, Place::rows(&to, target, extent)?);
    Command::copy(queue, to, from)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_origin: In<[usize; 3]>,
    to_origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_COPY_BUFFER_RECT, Events(waits, wait_list, event), |queue| {
        let from = (from, Rect(from_origin, from_row_pitch, from_slice_pitch));
        copy_rows(queue, from, (to, Rect(to_origin, to_row_pitch, to_slice_pitch)), region)
    })
}

pub fn fill(
    queue: &Queue,
    (buffer, offset): (Handle<Memory>, usize),
    size: usize,
    (pattern, pattern_size): (Bytes, usize),
) -> Result<Command> {
    let place = Place::bytes(&buffer.get()?, offset, size)?;
    Command::fill(queue, place, pattern_of(&pattern, pattern_size)?)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: Bytes,
    pattern_size: usize,
    offset: usize,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_FILL_BUFFER, Events(waits, wait_list, event), |queue| {
        fill(queue, (buffer, offset), size, (pattern, pattern_size))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
    error: Out<cl_int>,
) -> *mut c_void {
    let events = Events(waits, wait_list, event);
    pointed(error, || {
        map(queue, CL_COMMAND_MAP_BUFFER, buffer, blocking, flags, events, |_| Ok(Mapped::Bytes { offset, size }))
    })
}
