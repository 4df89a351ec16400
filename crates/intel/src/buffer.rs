//! Buffers. The host sees the same bytes as the GPU, so transfers are plain copies.

use std::any::Any;

use cruller_runtime::HostMemory;
use cruller_runtime::device::{DeviceBuffer, Failure};

use crate::transport::Object;

pub(crate) struct Buffer {
    /// At least `size` rounded up to whole dwords.
    pub object: Object,
    pub size: usize,
    /// Shared virtual memory: a kernel may move a pointer into it backwards.
    pub shared: bool,
}

impl Buffer {
    pub fn of(buffer: &dyn DeviceBuffer) -> &Buffer {
        (buffer as &dyn Any).downcast_ref().expect("the runtime hands a device only its own buffers")
    }
}

impl DeviceBuffer for Buffer {
    fn host(&self) -> Result<HostMemory, Failure> {
        Ok(self.object.host.slice(0, self.size))
    }
}
