//! `cl_intel_va_api_media_sharing`: each plane of a VA-API surface as an image.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::sync::Arc;

use cruller_runtime::device::{ForeignImage, ImageKind, ImageShape};
use cruller_runtime::{Command, Context, Error, Event, Memory, Queue, Result, require};
use opencl_sys::*;
use parking_lot::Mutex;

use super::libva::{Display, Plane, SurfaceId};
use super::{access_flags, drm_image_format, property, synchronises};
use crate::entry::{created, status};
use crate::handle::Handle;
use crate::platform::{Platform, RootDevice, check_room, device_handle, devices_of_type};
use crate::pointer::{In, Out};
use crate::queue::{Events, enqueue, enqueue_or_run};

pub const EXTENSION: &str = "cl_intel_va_api_media_sharing";

const INVALID_ADAPTER: Error = Error::Extension(-1098);
const INVALID_SURFACE: Error = Error::Extension(-1099);
const ALREADY_ACQUIRED: Error = Error::Extension(-1100);
const NOT_ACQUIRED: Error = Error::Extension(-1101);
const DISPLAY_SOURCE: u32 = 0x4094;
const PREFERRED_DEVICES: u32 = 0x4095;
const ALL_DEVICES: u32 = 0x4096;
pub const CONTEXT_DISPLAY: cl_context_properties = 0x4097;
pub const MEMORY_SURFACE: cl_mem_info = 0x4098;
pub const IMAGE_PLANE: cl_image_info = 0x4099;
const COMMAND_ACQUIRE: u32 = 0x409a;
const COMMAND_RELEASE: u32 = 0x409b;

/// The surface formats whose planes after the first have half the width and half the height.
const SUBSAMPLED: [&[u8; 4]; 5] = [b"NV12", b"P010", b"P016", b"I420", b"YV12"];

/// What is known of an image that was made from a surface.
#[derive(Clone, Copy)]
pub struct Shared {
    /// The application's pointer to the id, which is only kept to be given back.
    pub pointer: usize,
    pub plane: u32,
    surface: SurfaceId,
    acquired: bool,
}

/// By the image's address.
static IMAGES: Mutex<BTreeMap<usize, Shared>> = Mutex::new(BTreeMap::new());

fn key(memory: &Arc<Memory>) -> usize {
    Arc::as_ptr(memory).addr()
}

pub fn shared(memory: &Arc<Memory>) -> Result<Shared> {
    IMAGES.lock().get(&key(memory)).copied().ok_or(INVALID_SURFACE)
}

/// Checks the value of [`CONTEXT_DISPLAY`], which may be null.
pub fn check_display(value: cl_context_properties) -> Result<()> {
    require(value == 0 || Display::new(value as usize).is_some(), INVALID_ADAPTER)
}

fn display_of(context: &Context) -> Result<Display> {
    Display::new(property(context.properties(), CONTEXT_DISPLAY) as usize).ok_or(Error::InvalidContext)
}

pub extern "C" fn clGetDeviceIDsFromVA_APIMediaAdapterINTEL(
    platform: Handle<Platform>,
    source: u32,
    display: usize,
    set: u32,
    room: u32,
    devices: Out<Handle<RootDevice>>,
    count: Out<u32>,
) -> cl_int {
    status(|| {
        platform.get()?;
        require(source == DISPLAY_SOURCE && matches!(set, PREFERRED_DEVICES | ALL_DEVICES), Error::InvalidValue)?;
        check_room(room, devices, count)?;
        // A machine has one Gen GPU at most, so there is nothing to match the display against.
        let all = devices_of_type(CL_DEVICE_TYPE_ALL)?;
        let able: Vec<_> = all.iter().filter(|device| device.importer().is_some()).map(device_handle).collect();
        require(!able.is_empty() && Display::new(display).is_some(), Error::DeviceNotFound)?;
        devices.set_list(room, &able, count);
        Ok(())
    })
}

fn shape_of(plane: &Plane, index: u32) -> Result<ImageShape> {
    let format = drm_image_format(plane.drm_format).filter(|_| index == 0 || SUBSAMPLED.contains(&&plane.fourcc));
    let format = format.ok_or(Error::InvalidImageFormat)?;
    let [width, height] = plane.surface_size.map(|size| size.div_ceil(if index == 0 { 1 } else { 2 }) as usize);
    Ok(ImageShape { kind: ImageKind::D2, format, size: [width, height, 1] })
}

pub extern "C" fn clCreateFromVA_APIMediaSurfaceINTEL(
    context: Handle<Context>,
    flags: cl_mem_flags,
    pointer: In<SurfaceId>,
    index: u32,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let context = context.get()?;
        let display = display_of(&context)?;
        let flags = access_flags(flags)?;
        let surface = pointer.get().ok_or(INVALID_SURFACE)?;
        let planes = display.export(surface).ok_or(INVALID_SURFACE)?;
        let plane = planes.get(index as usize).ok_or(Error::InvalidValue)?;
        let (offset, row_pitch) = (plane.offset as usize, plane.pitch as usize);
        let pixels =
            ForeignImage { descriptor: plane.descriptor.as_fd(), offset, row_pitch, modifier: Some(plane.modifier) };
        let image = Memory::foreign_image(&context, flags, shape_of(plane, index)?, &pixels)?;
        let key = key(&image);
        IMAGES.lock().insert(key, Shared { pointer: pointer.address(), plane: index, surface, acquired: false });
        image.on_destroy(move || _ = IMAGES.lock().remove(&key));
        Ok(image)
    })
}

/// Passes images to OpenCL or back, all of them or none, and gives their surfaces.
fn hand_over(queue: &Queue, count: u32, images: In<Handle<Memory>>, acquire: bool) -> Result<Vec<SurfaceId>> {
    display_of(queue.context())?;
    let images = images.optional_list(count)?.map(Handle::get).collect::<Result<Vec<_>>>()?;
    let mut known = IMAGES.lock();
    let mut surfaces = Vec::new();
    for image in &images {
        let shared = known.get(&key(image)).ok_or(Error::InvalidMemory)?;
        require(Arc::ptr_eq(image.context(), queue.context()), Error::InvalidContext)?;
        require(shared.acquired != acquire, if acquire { ALREADY_ACQUIRED } else { NOT_ACQUIRED })?;
        surfaces.push(shared.surface);
    }
    for image in &images {
        known.entry(key(image)).and_modify(|shared| shared.acquired = acquire);
    }
    Ok(surfaces)
}

pub extern "C" fn clEnqueueAcquireVA_APIMediaSurfacesINTEL(
    queue: Handle<Queue>,
    count: u32,
    images: In<Handle<Memory>>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, Events(waits, wait_list, event), |queue| {
        let surfaces = hand_over(queue, count, images, true)?;
        if synchronises(queue.context()) {
            let display = display_of(queue.context())?;
            surfaces.into_iter().try_for_each(|surface| display.sync(surface)).ok_or(INVALID_SURFACE)?;
        }
        Ok(Command::barrier().reported_as(COMMAND_ACQUIRE))
    })
}

pub extern "C" fn clEnqueueReleaseVA_APIMediaSurfacesINTEL(
    queue: Handle<Queue>,
    count: u32,
    images: In<Handle<Memory>>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // VA-API may use the surfaces as soon as this returns, and cannot know of work that is still in the queue.
    let blocking = queue.get().is_ok_and(|queue| synchronises(queue.context()));
    enqueue_or_run(queue, blocking.into(), Events(waits, wait_list, event), |queue| {
        hand_over(queue, count, images, false).map(|_| Command::marker().reported_as(COMMAND_RELEASE))
    })
}
