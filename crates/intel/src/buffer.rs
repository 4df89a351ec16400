//! Buffers. The host sees the same bytes as the GPU, so transfers are plain copies.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use cruller_runtime::HostMemory;
use cruller_runtime::device::{DeviceBuffer, Failure};

use crate::transport::Object;

pub(crate) struct Buffer {
    /// At least `size` rounded up to whole dwords.
    pub object: Arc<Object>,
    pub size: usize,
    /// Shared virtual memory: a kernel may move a pointer into it backwards.
    pub shared: bool,
}

impl Buffer {
    pub fn new(object: Object, size: usize) -> Buffer {
        Buffer { object: Arc::new(object), size, shared: false }
    }

    fn sync(&self, end: bool) -> Result<(), Failure> {
        let synced = self.object.dma_buf.as_ref().map_or(Ok(()), |dma_buf| dma_buf.sync(end));
        synced.map_err(|error| Failure::Fault(format!("synchronising with a dma-buf: {error}")))
    }

    pub fn of(buffer: &dyn DeviceBuffer) -> &Buffer {
        (buffer as &dyn Any).downcast_ref().expect("the runtime hands a device only its own buffers")
    }
}

impl DeviceBuffer for Buffer {
    fn host(&self) -> Result<HostMemory, Failure> {
        Ok(self.object.host.slice(0, self.size))
    }

    fn sync_to_host(&self, _: Range<usize>) -> Result<(), Failure> {
        self.sync(false)
    }

    fn sync_to_device(&self, _: Range<usize>) -> Result<(), Failure> {
        self.sync(true)
    }
}
