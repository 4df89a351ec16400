//! Images.

use std::ffi::c_void;
use std::sync::Arc;

use cruller_runtime::device::{ChannelOrder, FormatSupport, ImageFormat, ImageKind, ImageShape, Region};
use cruller_runtime::{
    Command, Context, Error, Event, Image, ImageDescription, Mapped, Memory, MemoryFlags, Place, Queue, Rectangle,
    Result, require,
};
use opencl_sys::*;

use crate::buffer::host_rows;
use crate::ffi::{
    Bytes, Events, Handle, HostPointer, In, Info, Out, created, enqueue, enqueue_or_run, pointed, reply, status,
};
use crate::image_format::{kind_of, known_format};
use crate::memory::map;
use crate::sharing::external::{self, Properties};
use crate::sharing::va;

pub type Triple = In<[usize; 3]>;

fn format_of(format: In<cl_image_format>) -> Result<ImageFormat> {
    known_format(format.get().ok_or(Error::InvalidImageFormat)?)
}

fn image_of(memory: &Memory) -> Result<&Image> {
    memory.as_image().ok_or(Error::InvalidMemory)
}

/// OpenCL counts a 1D array's layers on the second axis, and the runtime on the third.
fn region_of(memory: &Memory, origin: Triple, size: Triple) -> Result<Region> {
    let layers_second = image_of(memory)?.shape.kind == ImageKind::D1Array;
    let axes = |[x, y, z]: [usize; 3]| if layers_second { [x, z, y] } else { [x, y, z] };
    Ok(Region { origin: axes(origin.required()?), size: axes(size.required()?) })
}

fn pixels(image: Handle<Memory>, origin: Triple, region: Triple) -> Result<Place> {
    let memory = image.get()?;
    Place::pixels(&memory, region_of(&memory, origin, region)?)
}

/// The host's side of a read or a write of `pixels`.
fn on_host(
    image: Handle<Memory>,
    pixels: &Place,
    host: HostPointer,
    row_pitch: usize,
    slice_pitch: usize,
) -> Result<Place> {
    let slice_pitch = if image_of(&*image.get()?)?.shape.kind.has_slices() { slice_pitch } else { 0 };
    host_rows(host, Rectangle { origin: [0; 3], row_pitch, slice_pitch }.layout(pixels.extent())?, pixels.extent())
}

/// The buffer's side of a copy to or from `pixels`.
fn in_buffer(buffer: Handle<Memory>, offset: usize, pixels: &Place) -> Result<Place> {
    let layout = Rectangle { origin: [offset, 0, 0], ..Rectangle::default() }.layout(pixels.extent());
    Place::rows(&buffer.get()?, layout?, pixels.extent())
}

fn describe(format: ImageFormat, desc: In<cl_image_desc>) -> Result<ImageDescription> {
    let desc = desc.get().filter(|desc| desc.num_mip_levels == 0 && desc.num_samples == 0);
    let (desc, kind) =
        desc.and_then(|desc| Some((desc, kind_of(desc.image_type)?))).ok_or(Error::InvalidImageDescriptor)?;
    let size = match kind {
        ImageKind::D1 | ImageKind::D1Buffer => [desc.image_width, 1, 1],
        ImageKind::D1Array => [desc.image_width, 1, desc.image_array_size],
        ImageKind::D2 => [desc.image_width, desc.image_height, 1],
        ImageKind::D2Array => [desc.image_width, desc.image_height, desc.image_array_size],
        ImageKind::D3 => [desc.image_width, desc.image_height, desc.image_depth],
    };
    let parent = Some(Handle::<Memory>::at(desc.buffer.addr())).filter(|parent| !parent.is_null());
    Ok(ImageDescription {
        shape: ImageShape { kind, format, size },
        row_pitch: desc.image_row_pitch,
        slice_pitch: desc.image_slice_pitch,
        parent: parent.map(Handle::get).transpose().map_err(|_| Error::InvalidImageDescriptor)?,
    })
}

fn create(
    context: &Arc<Context>,
    flags: cl_mem_flags,
    description: ImageDescription,
    host: HostPointer,
) -> Result<Arc<Memory>> {
    let flags = MemoryFlags::new(flags)?;
    let host = host.memory(description.layout()?.1);
    Memory::image(context, flags, description, host)
}

fn create_described(
    context: &Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
    host: HostPointer,
) -> Result<Arc<Memory>> {
    let description = describe(format_of(format)?, desc)?;
    let Some(planar) = description.parent.as_ref().filter(|parent| parent.is_planar()) else {
        return create(context, flags, description, host);
    };
    let fits = description.shape.kind == ImageKind::D2 && Arc::ptr_eq(planar.context(), context);
    require(fits, Error::InvalidImageDescriptor)?;
    planar.plane(MemoryFlags::new(flags)?, description.shape.format, desc.required()?.image_depth)
}

/// OpenCL 1.1's calls have no descriptor, and report a bad pitch as a bad size.
fn create_plain(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    (kind, size): (ImageKind, [usize; 3]),
    [row_pitch, slice_pitch]: [usize; 2],
    host: HostPointer,
) -> Result<Arc<Memory>> {
    let context = context.get()?;
    let shape = ImageShape { kind, format: format_of(format)?, size };
    require(kind != ImageKind::D3 || size[2] > 1, Error::InvalidImageSize)?;
    create(&context, flags, ImageDescription { shape, row_pitch, slice_pitch, parent: None }, host)
        .map_err(|error| if error == Error::InvalidImageDescriptor { Error::InvalidImageSize } else { error })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
    host: HostPointer,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let context = context.get()?;
        let properties = Properties::read(&context, properties)?;
        require(!properties.asks_for_address(), Error::InvalidProperty)?;
        properties.create(|dma_buf| {
            let Some(descriptor) = dma_buf else { return create_described(&context, flags, format, desc, host) };
            require(host.address() == 0, Error::InvalidHostPointer)?;
            external::image(&context, flags, &describe(format_of(format)?, desc)?, descriptor)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
    host: HostPointer,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || create_described(&context.get()?, flags, format, desc, host))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: HostPointer,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || create_plain(context, flags, format, (ImageKind::D2, [width, height, 1]), [row_pitch, 0], host))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    error: Out<cl_int>,
) -> Handle<Memory> {
    let shape = (ImageKind::D3, [width, height, depth]);
    created(error, || create_plain(context, flags, format, shape, [row_pitch, slice_pitch], host))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    room: u32,
    formats: Out<cl_image_format>,
    count: Out<u32>,
) -> cl_int {
    status(|| {
        let context = context.get()?;
        let writes = MemoryFlags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?.kernels_write();
        let kind = kind_of(image_type).filter(|_| room != 0 || formats.is_null()).ok_or(Error::InvalidValue)?;
        let serves = |support: &FormatSupport| {
            let both = support.read_write || flags & CL_MEM_KERNEL_READ_AND_WRITE == 0;
            // NV12 takes flags of its own, so only those who know `cl_intel_planar_yuv` are told of it.
            let asked = support.format.order != ChannelOrder::Nv12 || flags & u64::from(CL_MEM_NO_ACCESS_INTEL) != 0;
            support.format.suits(kind) && (support.write || !writes) && both && asked
        };
        let offered =
            context.image_formats().into_iter().filter(serves).map(|FormatSupport { format, .. }| cl_image_format {
                image_channel_order: format.order.code(),
                image_channel_data_type: format.channel_type.code(),
            });
        formats.set_list(room, &offered.collect::<Vec<_>>(), count);
        Ok(())
    })
}

fn slice_pitch_of(image: &Image) -> usize {
    if image.shape.kind.has_slices() { image.layout.slice_pitch } else { 0 }
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetImageInfo(
    image: Handle<Memory>,
    name: cl_image_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    use ImageKind::{D1Array, D2, D2Array, D3};
    reply(room, value, size, || {
        let memory = image.get()?;
        let image = image_of(&memory)?;
        let ImageShape { kind, format, size } = image.shape;
        let axis = |axis: usize, kinds: &[ImageKind]| Info::from(if kinds.contains(&kind) { size[axis] } else { 0 });
        Ok(match name {
            CL_IMAGE_FORMAT => Info::list([format.order.code(), format.channel_type.code()]),
            CL_IMAGE_ELEMENT_SIZE => format.pixel_size().into(),
            CL_IMAGE_ROW_PITCH => image.layout.row_pitch.into(),
            CL_IMAGE_SLICE_PITCH => slice_pitch_of(image).into(),
            CL_IMAGE_WIDTH => size[0].into(),
            CL_IMAGE_HEIGHT => axis(1, &[D2, D2Array, D3]),
            CL_IMAGE_DEPTH => axis(2, &[D3]),
            CL_IMAGE_ARRAY_SIZE => axis(2, &[D1Array, D2Array]),
            CL_IMAGE_BUFFER => memory.parent().map_or(Handle::NULL, Handle::of).into(),
            va::IMAGE_PLANE => va::plane_of(&memory)?.index.into(),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_READ_IMAGE, blocking, Events(waits, wait_list, event), |queue| {
        let from = pixels(image, origin, region)?;
        Command::copy(queue, on_host(image, &from, host, row_pitch, slice_pitch)?, from)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_WRITE_IMAGE, blocking, Events(waits, wait_list, event), |queue| {
        let to = pixels(image, origin, region)?;
        let from = on_host(image, &to, host, row_pitch, slice_pitch)?;
        Command::copy(queue, to, from)
    })
}

pub fn copy(
    queue: &Queue,
    (from, from_origin): (Handle<Memory>, Triple),
    (to, to_origin): (Handle<Memory>, Triple),
    region: Triple,
) -> Result<Command> {
    Command::copy(queue, pixels(to, to_origin, region)?, pixels(from, from_origin, region)?)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_origin: Triple,
    to_origin: Triple,
    region: Triple,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_COPY_IMAGE, Events(waits, wait_list, event), |queue| {
        copy(queue, (from, from_origin), (to, to_origin), region)
    })
}

pub fn copy_to_buffer(
    queue: &Queue,
    (image, origin): (Handle<Memory>, Triple),
    (buffer, offset): (Handle<Memory>, usize),
    region: Triple,
) -> Result<Command> {
    let from = pixels(image, origin, region)?;
    Command::copy(queue, in_buffer(buffer, offset, &from)?, from)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Triple,
    region: Triple,
    offset: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, Events(waits, wait_list, event), |queue| {
        copy_to_buffer(queue, (image, origin), (buffer, offset), region)
    })
}

pub fn copy_from_buffer(
    queue: &Queue,
    (buffer, offset): (Handle<Memory>, usize),
    (image, origin): (Handle<Memory>, Triple),
    region: Triple,
) -> Result<Command> {
    let to = pixels(image, origin, region)?;
    let from = in_buffer(buffer, offset, &to)?;
    Command::copy(queue, to, from)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: Triple,
    region: Triple,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, Events(waits, wait_list, event), |queue| {
        copy_from_buffer(queue, (buffer, offset), (image, origin), region)
    })
}

pub fn fill(queue: &Queue, (image, origin): (Handle<Memory>, Triple), region: Triple, color: Bytes) -> Result<Command> {
    // A depth image's colour is a single float.
    let color = match image_of(&*image.get()?)?.shape.format.order {
        ChannelOrder::Depth => [color.cast().required()?; 4],
        _ => color.cast().required()?,
    };
    Command::fill_image(queue, pixels(image, origin, region)?, color)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    color: Bytes,
    origin: Triple,
    region: Triple,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_FILL_IMAGE, Events(waits, wait_list, event), |queue| {
        fill(queue, (image, origin), region, color)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    region: Triple,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
    error: Out<cl_int>,
) -> *mut c_void {
    pointed(error, || {
        map(queue, CL_COMMAND_MAP_IMAGE, image, blocking, flags, Events(waits, wait_list, event), |memory| {
            let image = image_of(memory)?;
            let unanswerable = row_pitch.is_null() || slice_pitch.is_null() && image.shape.kind.has_slices();
            require(!unanswerable, Error::InvalidValue)?;
            row_pitch.set(image.layout.row_pitch);
            slice_pitch.set(slice_pitch_of(image));
            region_of(memory, origin, region).map(Mapped::Pixels)
        })
    })
}
