//! Device-side queues. They share `cl_command_queue` with the host's, but no command can be enqueued to one from here.

use std::sync::Arc;

use cruller_runtime::device::Device;
use cruller_runtime::{Context, DeviceQueue, Error, QueueFlags, Result, require};
use opencl_sys::*;

use crate::ffi::{Handle, Info, PropertyList, keep, kept, status};
use crate::roots::{RootDevice, device_handle};

/// The flags that put a queue on the device.
pub const PLACEMENT: cl_command_queue_properties = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;

/// Asked for a default queue when there is one, it gives that one.
pub fn create(
    context: &Arc<Context>,
    device: &Arc<dyn Device>,
    bits: cl_command_queue_properties,
    size: Option<u64>,
    properties: PropertyList,
) -> Result<Arc<DeviceQueue>> {
    let queue = keep(DeviceQueue::new(context, device, size)?, properties);
    let flags = QueueFlags::from_bits(bits & !PLACEMENT);
    require(flags.is_some_and(|flags| flags.contains(QueueFlags::OUT_OF_ORDER)), Error::InvalidValue)?;
    Ok(if bits & CL_QUEUE_ON_DEVICE_DEFAULT == 0 { queue } else { queue.into_default() })
}

pub fn device_info(device: &dyn Device, name: cl_device_info) -> Option<Info> {
    let is_offered = DeviceQueue::is_offered_by(device);
    let number = |value: u32| Info::from(if is_offered { value } else { 0 });
    let bits = |value: u64| Info::from(if is_offered { value } else { 0 });
    Some(match name {
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => number(DeviceQueue::PREFERRED_SIZE),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => number(DeviceQueue::MAX_SIZE),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => number(DeviceQueue::MAX_QUEUES),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => number(DeviceQueue::MAX_EVENTS),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => bits(QueueFlags::all().bits()),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => bits(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT),
        _ => return None,
    })
}

pub fn default_of(context: &Context, device: &Arc<dyn Device>) -> Info {
    DeviceQueue::default_of(context, device).map_or(Handle::NULL, |queue| Handle::of(&queue)).into()
}

pub fn queue_info(queue: &Arc<DeviceQueue>, name: cl_command_queue_info) -> Result<Info> {
    Ok(match name {
        CL_QUEUE_CONTEXT => Handle::of(queue.context()).into(),
        CL_QUEUE_DEVICE => device_handle(queue.device()).into(),
        CL_QUEUE_REFERENCE_COUNT => Handle::references(queue).into(),
        CL_QUEUE_PROPERTIES => kept(queue).get(CL_QUEUE_PROPERTIES.into()).unwrap_or(0).into(),
        CL_QUEUE_PROPERTIES_ARRAY => kept(queue).into(),
        CL_QUEUE_DEVICE_DEFAULT => default_of(queue.context(), queue.device()),
        CL_QUEUE_SIZE => queue.size().into(),
        _ => return Err(Error::InvalidValue),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<RootDevice>,
    queue: Handle<DeviceQueue>,
) -> cl_int {
    status(|| {
        let (context, device) = (context.get()?, device.device()?);
        require(context.devices().iter().any(|known| Arc::ptr_eq(known, &device)), Error::InvalidDevice)?;
        require(DeviceQueue::is_offered_by(&*device), Error::InvalidOperation)?;
        let queue = queue.get()?;
        require(Arc::ptr_eq(queue.context(), &context) && Arc::ptr_eq(queue.device(), &device), Error::InvalidQueue)?;
        queue.make_default();
        Ok(())
    })
}
