//! A device's buffers and images, and transfers to and from them.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::{Failure, ImageFormat, ImageKind};
use crate::HostMemory;

/// Where a block of rows lies in linear memory, in bytes. Its extent is given apart, as bytes, rows and slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub offset: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Layout {
    /// With no gaps between rows or slices.
    pub fn packed(offset: usize, extent: [usize; 3]) -> Layout {
        Layout { offset, row_pitch: extent[0], slice_pitch: extent[0] * extent[1] }
    }

    /// The offset of one row's first byte.
    pub fn row(self, y: usize, z: usize) -> usize {
        self.offset + y * self.row_pitch + z * self.slice_pitch
    }

    /// From the block's first byte to its last.
    pub fn span(self, extent: [usize; 3]) -> Range<usize> {
        self.offset..self.row(extent[1] - 1, extent[2] - 1) + extent[0]
    }
}

/// Copies a block of rows within host memory.
pub fn copy_rows(to: &HostMemory, to_layout: Layout, from: &HostMemory, from_layout: Layout, extent: [usize; 3]) {
    for z in 0..extent[2] {
        for y in 0..extent[1] {
            to.copy_from(to_layout.row(y, z), from, from_layout.row(y, z), extent[0]);
        }
    }
}

/// Linear device memory. The provided transfers suit memory that the host can reach; a device with a copy engine
/// replaces them.
pub trait DeviceBuffer: Any + Send + Sync {
    /// The host's view of the whole buffer, at one address for the buffer's life. It may be a copy.
    fn host(&self) -> Result<HostMemory, Failure>;

    /// Brings these bytes of the host's view up to date.
    fn sync_to_host(&self, _range: Range<usize>) -> Result<(), Failure> {
        Ok(())
    }

    /// Publishes what the host has written to these bytes of its view.
    fn sync_to_device(&self, _range: Range<usize>) -> Result<(), Failure> {
        Ok(())
    }

    /// The memory goes to a new buffer, so nothing in it counts as written. Only a checker cares.
    fn forget(&self) {}

    /// The application gives up what these bytes hold. Only a checker cares.
    fn discard(&self, _bytes: Range<usize>) {}

    /// The host may write any of these bytes until it publishes them. Only a checker cares.
    fn lend(&self, _bytes: Range<usize>) {}

    fn read(&self, layout: Layout, to: &HostMemory, to_layout: Layout, extent: [usize; 3]) -> Result<(), Failure> {
        self.sync_to_host(layout.span(extent))?;
        copy_rows(to, to_layout, &self.host()?, layout, extent);
        Ok(())
    }

    fn write(&self, layout: Layout, from: &HostMemory, from_layout: Layout, extent: [usize; 3]) -> Result<(), Failure> {
        self.sync_to_host(layout.span(extent))?;
        copy_rows(&self.host()?, layout, from, from_layout, extent);
        self.sync_to_device(layout.span(extent))
    }

    /// `from` may be this buffer, but the blocks do not overlap.
    fn copy_from(
        &self,
        layout: Layout,
        from: &dyn DeviceBuffer,
        from_layout: Layout,
        extent: [usize; 3],
    ) -> Result<(), Failure> {
        from.sync_to_host(from_layout.span(extent))?;
        self.write(layout, &from.host()?, from_layout, extent)
    }

    /// The range's ends are multiples of the pattern's length.
    fn fill(&self, range: Range<usize>, pattern: &[u8]) -> Result<(), Failure> {
        self.sync_to_host(range.clone())?;
        self.host()?.slice(range.start, range.len()).fill(pattern);
        self.sync_to_device(range)
    }
}

impl dyn DeviceBuffer + '_ {
    /// Fills all of `to` with the bytes from `offset` on.
    pub fn read_at(&self, offset: usize, to: &HostMemory) -> Result<(), Failure> {
        let extent = [to.len(), 1, 1];
        self.read(Layout::packed(offset, extent), to, Layout::packed(0, extent), extent)
    }

    /// Copies all of `from` to the bytes from `offset` on.
    pub fn write_at(&self, offset: usize, from: &HostMemory) -> Result<(), Failure> {
        let extent = [from.len(), 1, 1];
        self.write(Layout::packed(offset, extent), from, Layout::packed(0, extent), extent)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub kind: ImageKind,
    pub format: ImageFormat,
    /// Width, height, and depth or layers, each at least 1. The layers of a 1D array are third here too.
    pub size: [usize; 3],
}

/// The pixels of a 1D buffer image, or of a 2D image over a buffer.
#[derive(Clone)]
pub struct ImageStorage {
    pub buffer: Arc<dyn DeviceBuffer>,
    pub layout: Layout,
}

/// A box of pixels, on the axes of [`ImageShape::size`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub origin: [usize; 3],
    pub size: [usize; 3],
}

/// The runtime moves the pixels of an image with [`ImageStorage`] through its buffer, not through these methods.
pub trait DeviceImage: Any + Send + Sync {
    fn read(&self, region: Region, to: &HostMemory, to_layout: Layout) -> Result<(), Failure>;

    /// The source's pitches may be 0, which repeats a row.
    fn write(&self, region: Region, from: &HostMemory, from_layout: Layout) -> Result<(), Failure>;

    /// The same pixels of a 2D image, read in another format of the same size.
    fn view(&self, format: ImageFormat) -> Result<Arc<dyn DeviceImage>, Failure>;
}

/// An object equals only itself.
impl PartialEq for dyn DeviceBuffer + '_ {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

impl PartialEq for dyn DeviceImage + '_ {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}
