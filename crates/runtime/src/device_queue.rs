//! Device-side queues. One is only a size: its commands are kept with the launch that enqueues them.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use opencl_sys as cl;
use parking_lot::Mutex;

use crate::device::Device;
use crate::object::objects;
use crate::{Attachment, Context, Error, Result, require};

/// A context's default queue for each device, by the device's index.
#[derive(Default)]
pub(crate) struct DefaultQueues(Mutex<BTreeMap<usize, Weak<DeviceQueue>>>);

impl DefaultQueues {
    pub fn get(&self, device: usize) -> Option<Arc<DeviceQueue>> {
        self.0.lock().get(&device)?.upgrade()
    }
}

pub struct DeviceQueue {
    /// The device's index in the context.
    pub(crate) device: usize,
    flags: u64,
    size: u32,
    properties: Vec<u64>,
    attachment: Attachment,
    context: Arc<Context>,
}
objects!(DeviceQueue);

impl DeviceQueue {
    /// The `CL_QUEUE_` flags that it may have besides those that put it on the device.
    pub const FLAGS: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE;
    pub const PREFERRED_SIZE: u32 = 16 << 20;
    pub const MAX_SIZE: u32 = 64 << 20;
    /// How many one launch can use at their largest.
    pub const MAX_QUEUES: u32 = 16;
    /// In use at once by one launch and its descendants.
    pub const MAX_EVENTS: u32 = 1 << 16;

    pub fn is_offered_by(device: &dyn Device) -> bool {
        device.machine().target.has("__opencl_c_device_enqueue")
    }

    /// Asked for a default queue when there is one, it gives that one. `properties` are only kept, to be given back.
    pub fn new(
        context: &Arc<Context>,
        device: &Arc<dyn Device>,
        flags: u64,
        size: Option<u64>,
        properties: Vec<u64>,
    ) -> Result<Arc<DeviceQueue>> {
        let index = context.index_of(device)?;
        let known = DeviceQueue::FLAGS | cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_ON_DEVICE_DEFAULT;
        require(flags & !known == 0, Error::InvalidValue)?;
        require(DeviceQueue::is_offered_by(&**device), Error::InvalidQueueProperties)?;
        require(flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0, Error::InvalidValue)?;
        let size = size.filter(|&size| size != 0).unwrap_or(DeviceQueue::PREFERRED_SIZE.into());
        require(size <= DeviceQueue::MAX_SIZE.into(), Error::InvalidValue)?;

        let (size, attachment, context) = (size as u32, Attachment::new(), context.clone());
        let queue = Arc::new(DeviceQueue { device: index, flags, size, properties, attachment, context });
        if flags & cl::CL_QUEUE_ON_DEVICE_DEFAULT == 0 {
            return Ok(queue);
        }
        let mut defaults = queue.context.default_queues.0.lock();
        let default = defaults.get(&index).and_then(Weak::upgrade).unwrap_or_else(|| queue.clone());
        defaults.insert(index, Arc::downgrade(&default));
        Ok(default)
    }

    pub fn default_of(context: &Context, device: &Arc<dyn Device>) -> Option<Arc<DeviceQueue>> {
        context.default_queues.get(context.index_of(device).ok()?)
    }

    /// Makes it the default queue of the launches that are enqueued from now on.
    pub fn make_default(self: &Arc<Self>) {
        self.context.default_queues.0.lock().insert(self.device, Arc::downgrade(self));
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn device(&self) -> &Arc<dyn Device> {
        &self.context.devices()[self.device]
    }

    pub fn flags(&self) -> u64 {
        self.flags
    }

    /// The bytes of commands that one launch and its descendants can have waiting in it.
    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn properties(&self) -> &[u64] {
        &self.properties
    }
}
