//! Device-side queues. One is only a size: its commands are kept with the launch that enqueues them.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::device::Device;
use crate::object::objects;
use crate::per_device::DeviceIndex;
use crate::{Attachment, Context, Error, Result, require};

/// A context's default queue for each device.
#[derive(Default)]
pub(crate) struct DefaultQueues(Mutex<BTreeMap<DeviceIndex, Weak<DeviceQueue>>>);

impl DefaultQueues {
    pub fn get(&self, device: DeviceIndex) -> Option<Arc<DeviceQueue>> {
        self.0.lock().get(&device)?.upgrade()
    }
}

pub struct DeviceQueue {
    pub(crate) device: DeviceIndex,
    size: u32,
    attachment: Attachment,
    context: Arc<Context>,
}
objects!(DeviceQueue);

impl DeviceQueue {
    pub const PREFERRED_SIZE: u32 = 16 << 20;
    pub const MAX_SIZE: u32 = 64 << 20;
    /// How many one launch can use at their largest.
    pub const MAX_QUEUES: u32 = 16;
    /// In use at once by one launch and its descendants.
    pub const MAX_EVENTS: u32 = 1 << 16;

    pub fn is_offered_by(device: &dyn Device) -> bool {
        device.machine().target.has("__opencl_c_device_enqueue")
    }

    /// Without a size, it has the preferred one.
    pub fn new(context: &Arc<Context>, device: &Arc<dyn Device>, size: Option<u64>) -> Result<Arc<DeviceQueue>> {
        let index = context.index_of(device)?;
        require(DeviceQueue::is_offered_by(&**device), Error::InvalidQueueProperties)?;
        let size = size.filter(|&size| size != 0).unwrap_or(DeviceQueue::PREFERRED_SIZE.into());
        require(size <= DeviceQueue::MAX_SIZE.into(), Error::InvalidValue)?;
        let (size, attachment, context) = (size as u32, Attachment::new(), context.clone());
        Ok(Arc::new(DeviceQueue { device: index, size, attachment, context }))
    }

    /// Gives the device's default queue. This one becomes that if there is none.
    pub fn into_default(self: Arc<Self>) -> Arc<DeviceQueue> {
        let mut defaults = self.context.state::<DefaultQueues>().0.lock();
        let default = defaults.get(&self.device).and_then(Weak::upgrade).unwrap_or_else(|| self.clone());
        defaults.insert(self.device, Arc::downgrade(&default));
        default
    }

    pub fn default_of(context: &Context, device: &Arc<dyn Device>) -> Option<Arc<DeviceQueue>> {
        context.state::<DefaultQueues>().get(context.index_of(device).ok()?)
    }

    /// Makes it the default queue of the launches that are enqueued from now on.
    pub fn make_default(self: &Arc<Self>) {
        self.context.state::<DefaultQueues>().0.lock().insert(self.device, Arc::downgrade(self));
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn device(&self) -> &Arc<dyn Device> {
        &self.context.devices()[self.device]
    }

    /// The bytes of commands that one launch and its descendants can have waiting in it.
    pub fn size(&self) -> u32 {
        self.size
    }
}
