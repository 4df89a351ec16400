//! `cl_khr_external_memory` and `cl_khr_external_memory_dma_buf`.

use std::ffi::c_int;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use cruller_runtime::device::{Device, ForeignImage};
use cruller_runtime::{Command, Context, Error, Event, ImageDescription, Memory, MemoryFlags, Queue, Result, require};
use opencl_sys::*;

use super::borrow;
use crate::ffi::{Events, Handle, In, Info, Out, PropertyList, enqueue, keep, kept};
use crate::offered::{EXTERNAL_MEMORY, common_extensions};
use crate::roots::RootDevice;

const DMA_BUF: cl_mem_properties = 0x2067;
const DEVICE_LIST: cl_mem_properties = 0x2051;
pub const PLATFORM_HANDLE_TYPES: cl_platform_info = 0x2044;
const DEVICE_HANDLE_TYPES: cl_device_info = 0x204f;
const DEVICE_LINEAR_HANDLE_TYPES: cl_device_info = 0x2052;
const COMMAND_ACQUIRE: cl_command_type = 0x2047;
const COMMAND_RELEASE: cl_command_type = 0x2048;
const LINEAR_MODIFIER: u64 = 0;

pub fn platform_handle_types() -> Info {
    Info::list(common_extensions().contains(&EXTERNAL_MEMORY).then_some(DMA_BUF as u32))
}

pub fn device_info(device: &dyn Device, name: cl_device_info) -> Option<Info> {
    let is_ours = matches!(name, DEVICE_HANDLE_TYPES | DEVICE_LINEAR_HANDLE_TYPES) && device.importer().is_some();
    is_ours.then(|| Info::from(DMA_BUF as u32))
}

/// The property list of a new buffer or image.
pub struct Properties {
    list: Vec<cl_mem_properties>,
    descriptor: Option<c_int>,
    /// The value of `CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`.
    has_address: Option<bool>,
}

impl Properties {
    pub fn read(context: &Context, given: In<cl_mem_properties>) -> Result<Properties> {
        let (mut list, mut descriptor, mut has_devices) = (Vec::new(), None, false);
        let mut has_address = None;
        // Null gives no list. Any other ends with 0.
        let mut next = || given.at(list.len()).inspect(|&word| list.push(word)).unwrap_or(0);
        loop {
            match next() {
                0 => break,
                DMA_BUF if descriptor.is_none() => descriptor = Some(next() as c_int),
                CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT if has_address.is_none() => has_address = Some(next() != 0),
                DEVICE_LIST if !has_devices => {
                    has_devices = true;
                    for address in std::iter::repeat_with(&mut next).take_while(|&address| address != 0) {
                        let device = Handle::<RootDevice>::at(address as usize).device()?;
                        require(context.devices().iter().any(|own| Arc::ptr_eq(own, &device)), Error::InvalidDevice)?;
                    }
                }
                _ => return Err(Error::InvalidProperty),
            }
        }
        require(descriptor.is_some() || !has_devices, Error::InvalidProperty)?;
        require(descriptor.is_none() || has_address != Some(true), Error::InvalidProperty)?;
        let imports = matches!(context.devices(), [device] if device.importer().is_some());
        require(
            descriptor.is_none() || imports,
            if has_devices { Error::InvalidDevice } else { Error::InvalidProperty },
        )?;
        Ok(Properties { list, descriptor, has_address })
    }

    pub fn asks_for_address(&self) -> bool {
        self.has_address == Some(true)
    }

    /// Makes the object, over the dma-buf if there is one. A descriptor that has been imported is the driver's.
    pub fn create(self, make: impl FnOnce(Option<BorrowedFd<'_>>) -> Result<Arc<Memory>>) -> Result<Arc<Memory>> {
        let memory = make(self.descriptor.as_ref().map(borrow).transpose()?)?;
        // SAFETY: the import has shown that it is open, and the application gives it up.
        drop(self.descriptor.map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) }));
        Ok(keep(memory, PropertyList(self.list)))
    }
}

/// The image is linear, as the device says it assumes.
pub fn image(
    context: &Arc<Context>,
    flags: cl_mem_flags,
    description: &ImageDescription,
    descriptor: BorrowedFd<'_>,
) -> Result<Arc<Memory>> {
    require(description.parent.is_none(), Error::InvalidImageDescriptor)?;
    let pixels =
        ForeignImage { descriptor, offset: 0, row_pitch: description.row_pitch, modifier: Some(LINEAR_MODIFIER) };
    Memory::foreign_image(context, MemoryFlags::new(flags)?, description.shape, &pixels)
}

/// The kernel driver orders work on a dma-buf, so the commands only take their turn.
fn check(queue: &Queue, count: u32, objects: In<Handle<Memory>>) -> Result<()> {
    objects.optional_list(count)?.try_for_each(|memory| {
        let memory = memory.get()?;
        require(kept(&memory).0.contains(&DMA_BUF), Error::InvalidMemory)?;
        require(Arc::ptr_eq(memory.context(), queue.context()), Error::InvalidQueue)
    })
}

pub extern "C" fn clEnqueueAcquireExternalMemObjectsKHR(
    queue: Handle<Queue>,
    count: u32,
    objects: In<Handle<Memory>>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, COMMAND_ACQUIRE, Events(waits, wait_list, event), |queue| {
        check(queue, count, objects).map(|()| Command::barrier())
    })
}

pub extern "C" fn clEnqueueReleaseExternalMemObjectsKHR(
    queue: Handle<Queue>,
    count: u32,
    objects: In<Handle<Memory>>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, COMMAND_RELEASE, Events(waits, wait_list, event), |queue| {
        check(queue, count, objects).map(|()| Command::marker())
    })
}
