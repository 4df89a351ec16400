//! Buffers. The host sees the same bytes as the GPU, so transfers are plain copies.

use std::any::Any;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use cruller_debug::Contents;
use cruller_runtime::HostMemory;
use cruller_runtime::device::{DeviceBuffer, Failure, Layout, copy_rows};
use cruller_softgpu::{host_threads, in_parallel};

use crate::transport::Object;
use crate::transport::i915::DmaBuf;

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

    fn sync(&self, step: fn(&DmaBuf) -> io::Result<()>) -> Result<(), Failure> {
        let synced = self.object.dma_buf.as_ref().map_or(Ok(()), step);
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
        self.sync(DmaBuf::begin_host_access)
    }

    fn sync_to_device(&self, range: Range<usize>) -> Result<(), Failure> {
        self.contents.iter().for_each(|contents| contents.take_back(&self.object.host, range.clone()));
        self.sync(DmaBuf::end_host_access)
    }

    fn read(&self, layout: Layout, to: &HostMemory, to_layout: Layout, extent: [usize; 3]) -> Result<(), Failure> {
        self.sync_to_host(layout.span(extent))?;
        copy(to, to_layout, &self.host()?, layout, extent);
        Ok(())
    }

    fn write(&self, layout: Layout, from: &HostMemory, from_layout: Layout, extent: [usize; 3]) -> Result<(), Failure> {
        self.sync(DmaBuf::begin_host_access)?;
        copy(&self.host()?, layout, from, from_layout, extent);
        if let Some(contents) = &self.contents {
            rows(layout, extent).for_each(|row| contents.set(row));
        }
        self.sync(DmaBuf::end_host_access)
    }

    fn copy_from(
        &self,
        layout: Layout,
        from: &dyn DeviceBuffer,
        from_layout: Layout,
        extent: [usize; 3],
    ) -> Result<(), Failure> {
        let from = Buffer::of(from);
        from.sync(DmaBuf::begin_host_access)?;
        self.write(layout, &from.host()?, from_layout, extent)?;
        if let (Some(contents), Some(source)) = (&self.contents, &from.contents) {
            let pairs = rows(layout, extent).zip(rows(from_layout, extent));
            pairs.for_each(|(to, from)| contents.inherit(to.start, source, from));
        }
        Ok(())
    }

    fn fill(&self, range: Range<usize>, pattern: &[u8]) -> Result<(), Failure> {
        self.sync(DmaBuf::begin_host_access)?;
        self.host()?.slice(range.start, range.len()).fill(pattern);
        self.sync_to_device(range)
    }

    fn discard(&self, bytes: Range<usize>) {
        self.contents.iter().for_each(|contents| contents.unset(bytes.clone()));
    }

    fn lend(&self, bytes: Range<usize>) {
        self.contents.iter().for_each(|contents| contents.lend(&self.object.host, bytes.clone()));
    }

    fn forget(&self) {
        self.contents.iter().for_each(|contents| contents.forget());
    }
}

/// One core cannot use all of memory's bandwidth, so a long row is shared among several.
fn copy(to: &HostMemory, to_layout: Layout, from: &HostMemory, from_layout: Layout, extent: [usize; 3]) {
    const LEAST_SHARE: usize = 1 << 20;
    let [bytes, ..] = extent;
    let threads = (bytes / LEAST_SHARE).min(host_threads()).min(8);
    if threads < 2 || extent[1..] != [1, 1] {
        return copy_rows(to, to_layout, from, from_layout, extent);
    }
    let (to, from) = (to.slice(to_layout.offset, bytes), from.slice(from_layout.offset, bytes));
    // An application's own pointer may lie in the buffer, and then the order of the bytes matters.
    if to.address().abs_diff(from.address()) < bytes {
        return to.copy_from(0, &from, 0, bytes);
    }
    let start = |share: usize| bytes * share / threads;
    in_parallel(threads, |share| to.copy_from(start(share), &from, start(share), start(share + 1) - start(share)));
}

fn rows(layout: Layout, [bytes, rows, slices]: [usize; 3]) -> impl Iterator<Item = Range<usize>> {
    (0..slices).flat_map(move |z| (0..rows).map(move |y| layout.row(y, z))).map(move |start| start..start + bytes)
}
