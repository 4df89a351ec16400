//! Buffers. The host sees the same bytes as the GPU, so transfers are plain copies.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use cruller_debug::Contents;
use cruller_runtime::HostMemory;
use cruller_runtime::device::{DeviceBuffer, Failure, Layout, copy_rows};

use crate::transport::Object;

pub(crate) struct Buffer {
    /// At least `size` rounded up to whole dwords.
    pub object: Arc<Object>,
    pub size: usize,
    /// Under `cruller check`, for memory that starts with no value.
    pub contents: Option<Arc<Contents>>,
}

impl Buffer {
    pub fn new(object: Object, size: usize) -> Buffer {
        Buffer { object: Arc::new(object), size, contents: None }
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

    fn sync_to_host(&self, range: Range<usize>) -> Result<(), Failure> {
        self.contents.iter().try_for_each(|contents| contents.deliver(range.clone()))?;
        self.sync(false)
    }

    fn sync_to_device(&self, range: Range<usize>) -> Result<(), Failure> {
        self.contents.iter().for_each(|contents| contents.set(range.clone()));
        self.sync(true)
    }

    fn write(&self, layout: Layout, from: &HostMemory, from_layout: Layout, extent: [usize; 3]) -> Result<(), Failure> {
        self.sync(false)?;
        copy_rows(&self.host()?, layout, from, from_layout, extent);
        if let Some(contents) = &self.contents {
            rows(layout, extent).for_each(|row| contents.set(row));
        }
        self.sync(true)
    }

    fn copy_from(
        &self,
        layout: Layout,
        from: &dyn DeviceBuffer,
        from_layout: Layout,
        extent: [usize; 3],
    ) -> Result<(), Failure> {
        let from = Buffer::of(from);
        from.sync(false)?;
        self.write(layout, &from.host()?, from_layout, extent)?;
        if let (Some(contents), Some(source)) = (&self.contents, &from.contents) {
            let pairs = rows(layout, extent).zip(rows(from_layout, extent));
            pairs.for_each(|(to, from)| contents.inherit(to.start, source, from));
        }
        Ok(())
    }

    fn fill(&self, range: Range<usize>, pattern: &[u8]) -> Result<(), Failure> {
        self.sync(false)?;
        self.host()?.slice(range.start, range.len()).fill(pattern);
        self.sync_to_device(range)
    }

    fn forget(&self) {
        self.contents.iter().for_each(|contents| contents.forget());
    }
}

fn rows(layout: Layout, [bytes, rows, slices]: [usize; 3]) -> impl Iterator<Item = Range<usize>> {
    (0..slices).flat_map(move |z| (0..rows).map(move |y| layout.row(y, z))).map(move |start| start..start + bytes)
}
