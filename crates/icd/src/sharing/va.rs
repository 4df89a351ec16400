//! `cl_intel_va_api_media_sharing`: each plane of a VA-API surface as an image.

use std::os::fd::AsFd;
use std::sync::Arc;

use cruller_runtime::device::{ForeignImage, ImageKind, ImageShape};
use cruller_runtime::{Command, Context, Error, Event, Handover, Memory, Queue, Result, require};
use opencl_sys::*;

use super::libva::{Display, Plane, SurfaceId};
use super::notes::Notes;
use super::{access_flags, drm_image_format, synchronises};
use crate::ffi::{Events, Handle, In, Out, check_room, created, enqueue, enqueue_or_run, kept, status};
use crate::roots::{Platform, RootDevice, device_handle, devices_of_type};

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
const COMMAND_ACQUIRE: cl_command_type = 0x409a;
const COMMAND_RELEASE: cl_command_type = 0x409b;

/// The surface formats whose planes after the first have half the width and half the height.
const SUBSAMPLED: [&[u8; 4]; 5] = [b"NV12", b"P010", b"P016", b"I420", b"YV12"];

/// What is known of an image that was made from a surface.
#[derive(Clone, Copy)]
pub struct SharedPlane {
    /// The application's pointer to the id, which is only kept to be given back.
    pub pointer: usize,
    pub index: u32,
    surface: SurfaceId,
    last_handover: Handover,
}

static PLANES: Notes<SharedPlane> = Notes::new();

pub fn plane_of(image: &Arc<Memory>) -> Result<SharedPlane> {
    PLANES.get(image).ok_or(INVALID_SURFACE)
}

/// Checks the value of [`CONTEXT_DISPLAY`], which may be null.
pub fn check_display(value: cl_context_properties) -> Result<()> {
    require(value == 0 || Display::new(value as usize).is_some(), INVALID_ADAPTER)
}

fn display_of(context: &Arc<Context>) -> Result<Display> {
    Display::new(kept(context).get(CONTEXT_DISPLAY).unwrap_or(0) as usize).ok_or(Error::InvalidContext)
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
        let shared = SharedPlane { pointer: pointer.address(), index, surface, last_handover: Handover::Release };
        image.on_destroy(PLANES.add(&image, shared));
        Ok(image)
    })
}

/// Passes images to OpenCL or back, all of them or none.
fn hand_over(queue: &Queue, count: u32, images: In<Handle<Memory>>, handover: Handover) -> Result<Vec<SharedPlane>> {
    display_of(queue.context())?;
    let images = images.optional_list(count)?.map(Handle::get).collect::<Result<Vec<_>>>()?;
    PLANES.update(&images, |image, plane| {
        let plane = plane.ok_or(Error::InvalidMemory)?;
        require(Arc::ptr_eq(image.context(), queue.context()), Error::InvalidContext)?;
        let repeated = if handover == Handover::Acquire { ALREADY_ACQUIRED } else { NOT_ACQUIRED };
        require(plane.last_handover != handover, repeated)?;
        Ok(SharedPlane { last_handover: handover, ..*plane })
    })
}

pub extern "C" fn clEnqueueAcquireVA_APIMediaSurfacesINTEL(
    queue: Handle<Queue>,
    count: u32,
    images: In<Handle<Memory>>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, COMMAND_ACQUIRE, Events(waits, wait_list, event), |queue| {
        let planes = hand_over(queue, count, images, Handover::Acquire)?;
        if synchronises(queue.context()) {
            let display = display_of(queue.context())?;
            planes.iter().try_for_each(|plane| display.sync(plane.surface)).ok_or(INVALID_SURFACE)?;
        }
        Ok(Command::barrier())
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
    enqueue_or_run(queue, COMMAND_RELEASE, blocking.into(), Events(waits, wait_list, event), |queue| {
        hand_over(queue, count, images, Handover::Release).map(|_| Command::marker())
    })
}
