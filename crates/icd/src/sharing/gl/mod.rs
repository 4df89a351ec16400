//! `cl_khr_gl_sharing`: OpenGL's buffers, textures and renderbuffers as memory objects.
//!
//! Where EGL exports an object's pixels and the device imports them, both APIs use the same memory. Any other object is
//! copied when it is acquired, and back when it is released.

mod api;
mod copy;
mod egl;
mod format;
mod glx;
mod group;
mod object;
mod window;

use std::os::fd::AsFd;
use std::sync::Arc;

use cruller_runtime::device::{ChannelOrder, ForeignImage, ImageFormat, ImageShape};
use cruller_runtime::{
    Command, Context, Error, Event, Handover, ImageDescription, Memory, MemoryFlags, Original, Queue, Result, require,
};
use opencl_sys::*;

use self::copy::Copied;
use self::group::{Group, Reference};
use self::object::{Contents, INVALID_OBJECT, Level, Object};
use self::window::WindowSystem;
use super::notes::Notes;
use super::{access_flags, drm_image_format, synchronises};
use crate::ffi::{Events, Handle, In, Info, Out, PropertyList, created, enqueue_or_run, kept, reply, status};
use crate::roots::{device_handle, devices_of_type};

const INVALID_SHARE_GROUP: Error = Error::Extension(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
const CONTEXT: cl_context_properties = CL_GL_CONTEXT_KHR as _;
const EGL_DISPLAY: cl_context_properties = CL_EGL_DISPLAY_KHR as _;
const GLX_DISPLAY: cl_context_properties = CL_GLX_DISPLAY_KHR as _;
pub const PROPERTIES: [cl_context_properties; 3] = [CONTEXT, EGL_DISPLAY, GLX_DISPLAY];

#[derive(Clone)]
struct Shared {
    object: Object,
    /// Absent where both APIs use the same memory.
    original: Option<Arc<dyn Original>>,
}

static GROUPS: Notes<Arc<Group>> = Notes::new();
static OBJECTS: Notes<Shared> = Notes::new();

/// The OpenGL context that the properties name, if any.
fn reference(properties: &PropertyList<cl_context_properties>) -> Result<Option<Reference>> {
    let [context, egl, glx] = PROPERTIES.map(|name| properties.get(name).unwrap_or(0) as usize);
    let (system, display): (Option<&'static dyn WindowSystem>, _) = match (context, egl, glx) {
        (0, ..) => return Ok(None),
        (_, 0, 0) => return Err(INVALID_SHARE_GROUP),
        (_, display, 0) => (egl::EGL.as_ref().map(|egl| egl as _), display),
        (_, 0, display) => (glx::GLX.as_ref().map(|glx| glx as _), display),
        _ => return Err(Error::InvalidOperation),
    };
    Ok(Some(Reference { system: system.ok_or(Error::InvalidOperation)?, display, context }))
}

/// Joins a new context to the share group that its properties name, if any.
pub fn join(context: &Arc<Context>) -> Result<()> {
    if let Some(reference) = reference(kept(context))? {
        let group = Group::join(reference).ok_or(INVALID_SHARE_GROUP)?;
        context.on_destroy(GROUPS.add(context, Arc::new(group)));
    }
    Ok(())
}

fn group_of(context: &Arc<Context>) -> Result<Arc<Group>> {
    GROUPS.get(context).ok_or(Error::InvalidContext)
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetGLContextInfoKHR(
    properties: In<cl_context_properties>,
    name: cl_gl_context_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        reference(&properties.properties(Error::InvalidValue)?)?.ok_or(INVALID_SHARE_GROUP)?;
        let devices = match name {
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => devices_of_type(CL_DEVICE_TYPE_DEFAULT)?,
            CL_DEVICES_FOR_GL_CONTEXT_KHR => devices_of_type(CL_DEVICE_TYPE_ALL)?,
            _ => return Err(Error::InvalidValue),
        };
        Ok(Info::list(devices.iter().map(device_handle)))
    })
}

/// An image over the object's own memory, if OpenGL exports that and the device can use it.
fn imported(
    context: &Arc<Context>,
    group: &Group,
    object: Object,
    flags: MemoryFlags,
    shape: ImageShape,
) -> Option<Arc<Memory>> {
    let [device] = context.devices() else { return None };
    device.importer()?;
    let exported = group.export(object.exportable()?)?;
    // A driver may keep RGBA with red and blue exchanged. Kernels cannot tell.
    let format = drm_image_format(exported.drm_format).filter(|&format| {
        let exchanged = ImageFormat { order: ChannelOrder::Rgba, ..format };
        format == shape.format || format.order == ChannelOrder::Bgra && exchanged == shape.format
    })?;
    let (offset, row_pitch, modifier) = (exported.offset, exported.row_pitch, exported.modifier);
    let pixels = ForeignImage { descriptor: exported.descriptor.as_fd(), offset, row_pitch, modifier };
    Memory::foreign_image(context, flags, ImageShape { format, ..shape }, &pixels).ok()
}

/// A memory object with room for a copy of the contents.
fn room_for(context: &Arc<Context>, flags: MemoryFlags, contents: Contents) -> Result<Arc<Memory>> {
    let buffer = |size| Memory::buffer(context, flags, size, None);
    let (shape, parent) = match contents {
        Contents::Bytes(store) => return buffer(store.size),
        Contents::Pixels(_, shape) => (shape, None),
        Contents::Texels(store, shape) => (shape, Some(buffer(store.size)?)),
    };
    let image = Memory::image(context, flags, ImageDescription { parent, ..ImageDescription::new(shape) }, None);
    image.map_err(|error| if error == Error::ImageFormatNotSupported { Error::InvalidImageFormat } else { error })
}

fn share(context: Handle<Context>, flags: cl_mem_flags, object: Result<Object>) -> Result<Arc<Memory>> {
    let context = context.get()?;
    let (group, flags, object) = (group_of(&context)?, access_flags(flags)?, object?);
    group.reference.finish();
    let contents = group.run(move |gl| object.contents(gl))??;
    let in_place = match contents {
        Contents::Pixels(_, shape) => imported(&context, &group, object, flags, shape),
        _ => None,
    };
    let (memory, original) = match in_place {
        Some(memory) => (memory, None),
        None => (room_for(&context, flags, contents)?, Some(Arc::new(Copied { group, object, contents }) as _)),
    };
    memory.on_destroy(OBJECTS.add(&memory, Shared { object, original }));
    Ok(memory)
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateFromGLBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    name: u32,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || share(context, flags, Ok(Object::Buffer(name))))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateFromGLRenderbuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    name: u32,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || share(context, flags, Ok(Object::Renderbuffer(name))))
}

/// It also serves OpenCL 1.1's two calls for 2D and 3D textures.
#[unsafe(no_mangle)]
pub extern "C" fn clCreateFromGLTexture(
    context: Handle<Context>,
    flags: cl_mem_flags,
    target: u32,
    level: i32,
    name: u32,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || share(context, flags, Level::new(name, target, level).map(Object::Texture)))
}

fn shared(memory: &Arc<Memory>) -> Result<Shared> {
    OBJECTS.get(memory).ok_or(INVALID_OBJECT)
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetGLObjectInfo(memory: Handle<Memory>, kind: Out<cl_gl_object_type>, name: Out<u32>) -> cl_int {
    status(|| {
        let object = shared(&memory.get()?)?.object;
        kind.set(object.type_code());
        name.set(object.name());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetGLTextureInfo(
    memory: Handle<Memory>,
    name: cl_gl_texture_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let Object::Texture(level) = shared(&memory.get()?)?.object else { return Err(INVALID_OBJECT) };
        match name {
            CL_GL_TEXTURE_TARGET => Ok(level.target.into()),
            CL_GL_MIPMAP_LEVEL => Ok(level.number.into()),
            _ => Err(Error::InvalidValue),
        }
    })
}

fn hand_over(
    queue: Handle<Queue>,
    handover: Handover,
    count: u32,
    objects: In<Handle<Memory>>,
    events: Events,
) -> cl_int {
    // The specification leaves the waiting to the program, but Intel's driver does it, so many programs do not.
    let application = queue.get().ok().filter(|queue| synchronises(queue.context()));
    let application = application.and_then(|queue| Some(GROUPS.get(queue.context())?.reference));
    let blocking = handover == Handover::Release && application.is_some_and(Reference::is_current);
    let command_type = match handover {
        Handover::Acquire => CL_COMMAND_ACQUIRE_GL_OBJECTS,
        Handover::Release => CL_COMMAND_RELEASE_GL_OBJECTS,
    };
    enqueue_or_run(queue, command_type, blocking.into(), events, |queue| {
        group_of(queue.context())?;
        let mut pairs = Vec::new();
        for memory in objects.optional_list(count)? {
            let memory = memory.get()?;
            let original = shared(&memory)?.original;
            require(Arc::ptr_eq(memory.context(), queue.context()), Error::InvalidContext)?;
            pairs.extend(original.map(|original| (memory, original)));
        }
        if handover == Handover::Acquire {
            application.into_iter().for_each(Reference::finish);
        }
        Command::hand_over(queue, handover, pairs)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueAcquireGLObjects(
    queue: Handle<Queue>,
    count: u32,
    objects: In<Handle<Memory>>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    hand_over(queue, Handover::Acquire, count, objects, Events(waits, wait_list, event))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueReleaseGLObjects(
    queue: Handle<Queue>,
    count: u32,
    objects: In<Handle<Memory>>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    hand_over(queue, Handover::Release, count, objects, Events(waits, wait_list, event))
}
