//! The two ends of a transfer.

use std::fmt;
use std::sync::Arc;

use crate::device::{DeviceBuffer, DeviceImage, Failure, ImageFormat, Layout, Region};
use crate::memory::Storage;
use crate::per_device::DeviceIndex;
use crate::{Context, Error, HostMemory, Mapped, Memory, Result, SharedPointer, ensure, require};

/// A block of rows as the application describes it: an origin in bytes, rows and slices, and pitches or 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rectangle {
    pub origin: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Rectangle {
    /// Its layout, whose span is known not to overflow.
    pub fn layout(self, extent: [usize; 3]) -> Result<Layout> {
        let checked = || {
            let row_pitch = if self.row_pitch == 0 { extent[0] } else { self.row_pitch };
            let slice = row_pitch.checked_mul(extent[1])?;
            let slice_pitch = if self.slice_pitch == 0 { slice } else { self.slice_pitch };
            let offset_of = |[x, y, z]: [usize; 3]| {
                x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
            };
            let offset = offset_of(self.origin)?;
            offset.checked_add(offset_of([extent[0], extent[1].checked_sub(1)?, extent[2].checked_sub(1)?])?)?;
            let valid = extent[0] != 0 && row_pitch >= extent[0] && slice_pitch >= slice;
            valid.then_some(Layout { offset, row_pitch, slice_pitch })
        };
        checked().ok_or_else(|| {
            let Rectangle { row_pitch, slice_pitch, .. } = self;
            let reason =
                format!("the region {extent:?} is empty, or does not fit the pitches {row_pitch} and {slice_pitch}");
            Error::InvalidValue
                .because(reason)
                .fix("count its width in bytes, and give each axis that is not used a size of 1")
        })
    }
}

/// A block of rows that is known to lie inside host memory, a buffer or an image.
#[derive(Clone)]
pub struct Place {
    pub(crate) site: Site,
    /// In bytes, rows and slices.
    pub(crate) extent: [usize; 3],
    pub(crate) memory: Option<Arc<Memory>>,
}

#[derive(Clone)]
pub(crate) enum Site {
    Host(HostMemory, Layout),
    Linear(Arc<Storage>, Layout),
    Pixels(Arc<Storage>, Region),
}

/// A site on one device.
#[derive(Clone, Copy)]
pub(crate) enum Resolved<'a> {
    Host(&'a HostMemory, Layout),
    Buffer(&'a dyn DeviceBuffer, Layout),
    Image(&'a dyn DeviceImage, Region),
}

impl Place {
    /// All of `memory`.
    pub fn host(memory: HostMemory) -> Place {
        let extent = [memory.len(), 1, 1];
        Place { site: Site::Host(memory, Layout::packed(0, extent)), extent, memory: None }
    }

    pub fn host_rows(memory: HostMemory, layout: Layout, extent: [usize; 3]) -> Result<Place> {
        require(layout.span(extent).end <= memory.len(), Error::InvalidValue)?;
        Ok(Place { site: Site::Host(memory, layout), extent, memory: None })
    }

    /// All of `memory`, which may be shared memory of `context`.
    pub fn maybe_shared(context: &Context, memory: HostMemory) -> Result<Place> {
        let Some(shared) = context.find_shared(memory.address()).filter(|shared| shared.rest() != 0) else {
            return Ok(Place::host(memory));
        };
        Place::shared(shared, memory.len())
    }

    pub fn shared(pointer: SharedPointer, size: usize) -> Result<Place> {
        require(size <= pointer.rest(), Error::InvalidValue)?;
        let extent = [size, 1, 1];
        Ok(Place { site: Site::Linear(pointer.storage, Layout::packed(pointer.offset, extent)), extent, memory: None })
    }

    pub fn bytes(buffer: &Arc<Memory>, offset: usize, size: usize) -> Result<Place> {
        Place::rows(buffer, Layout::packed(offset, [size, 1, 1]), [size, 1, 1])
    }

    /// `layout` comes from [`Rectangle::layout`].
    pub fn rows(buffer: &Arc<Memory>, layout: Layout, extent: [usize; 3]) -> Result<Place> {
        require(buffer.is_buffer(), Error::InvalidMemory)?;
        buffer.check_range(layout.offset, Layout { offset: 0, ..layout }.span(extent).end)?;
        let site = Site::Linear(buffer.storage.clone(), Layout { offset: buffer.start + layout.offset, ..layout });
        Ok(Place { site, extent, memory: Some(buffer.clone()) })
    }

    pub fn pixels(memory: &Arc<Memory>, region: Region) -> Result<Place> {
        let image = memory.as_image().ok_or(Error::InvalidMemory)?;
        let inside = |axis: usize| {
            let end = region.origin[axis].checked_add(region.size[axis]);
            region.size[axis] != 0 && end.is_some_and(|end| end <= image.shape.size[axis])
        };
        ensure((0..3).all(inside), || {
            let (Region { origin, size }, whole) = (region, image.shape.size);
            let reason =
                format!("the region {size:?} at {origin:?} is empty or outside the image, whose size is {whole:?}");
            Error::InvalidValue.because(reason).fix("count in pixels, and give each axis that is not used a size of 1")
        })?;
        let storage = memory.storage.clone();
        let site = if storage.is_linear() {
            Site::Linear(storage, Layout { offset: memory.start + image.offset_of(region.origin), ..image.layout })
        } else {
            Site::Pixels(storage, region)
        };
        Ok(Place { site, extent: image.shape.format.extent(region.size), memory: Some(memory.clone()) })
    }

    /// The whole of a buffer or an image.
    pub fn whole(memory: &Arc<Memory>) -> Place {
        let place = match memory.as_image() {
            Some(image) => Place::pixels(memory, Region { origin: [0; 3], size: image.shape.size }),
            None => Place::bytes(memory, 0, memory.size()),
        };
        place.expect("an object lies inside itself")
    }

    pub(crate) fn mapped(memory: &Arc<Memory>, part: Mapped) -> Result<Place> {
        match part {
            Mapped::Bytes { offset, size } => Place::bytes(memory, offset, size),
            Mapped::Pixels(region) => Place::pixels(memory, region),
        }
    }

    /// In bytes, rows and slices.
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    pub(crate) fn format(&self) -> Option<ImageFormat> {
        Some(self.memory.as_ref()?.as_image()?.shape.format)
    }

    pub(crate) fn check_context(&self, context: &Context) -> Result<()> {
        self.memory.as_ref().map_or(Ok(()), |memory| context.require_same(memory.context()))
    }

    pub(crate) fn storage(&self) -> Option<&Arc<Storage>> {
        match &self.site {
            Site::Host(..) => None,
            Site::Linear(storage, _) | Site::Pixels(storage, _) => Some(storage),
        }
    }

    pub(crate) fn resolve(&self, device: DeviceIndex) -> Result<Resolved<'_>, Failure> {
        Ok(match &self.site {
            Site::Host(memory, layout) => Resolved::Host(memory, *layout),
            Site::Linear(storage, layout) => Resolved::Buffer(&**storage.buffer(device)?, *layout),
            Site::Pixels(storage, region) => Resolved::Image(&**storage.image(device)?, *region),
        })
    }

    /// The same, for a command that writes all of the place.
    pub(crate) fn resolve_target(&self, device: DeviceIndex) -> Result<Resolved<'_>, Failure> {
        let Site::Linear(storage, layout) = &self.site else { return self.resolve(device) };
        Ok(Resolved::Buffer(&**storage.buffer_to_write(device, self.bytes_covered())?, *layout))
    }

    pub(crate) fn bytes_covered(&self) -> usize {
        self.extent.iter().product()
    }

    /// Whether two places of one extent have a byte in common.
    pub(crate) fn overlaps(&self, other: &Place) -> bool {
        match (&self.site, &other.site) {
            (Site::Host(a, first), Site::Host(b, second)) => {
                let absolute =
                    |memory: &HostMemory, layout: Layout| Layout { offset: memory.address() + layout.offset, ..layout };
                rows_overlap(absolute(a, *first), absolute(b, *second), self.extent)
            }
            (Site::Linear(a, first), Site::Linear(b, second)) => {
                Arc::ptr_eq(a, b) && rows_overlap(*first, *second, self.extent)
            }
            (Site::Pixels(a, first), Site::Pixels(b, second)) => {
                Arc::ptr_eq(a, b)
                    && (0..3).all(|axis| first.origin[axis].abs_diff(second.origin[axis]) < first.size[axis])
            }
            _ => false,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.bytes_covered();
        match &self.site {
            Site::Host(memory, layout) => write!(f, "{bytes} host bytes at {:#x}", memory.address() + layout.offset),
            Site::Linear(storage, layout) => write!(f, "{bytes} bytes at {} of buffer {:p}", layout.offset, *storage),
            Site::Pixels(storage, Region { origin, size }) => {
                write!(f, "{size:?} pixels at {origin:?} of image {:p}", *storage)
            }
        }
    }
}

/// Walks both blocks' rows, which rise through memory, side by side.
fn rows_overlap(a: Layout, b: Layout, extent: [usize; 3]) -> bool {
    let rows = |layout: Layout| (0..extent[2]).flat_map(move |z| (0..extent[1]).map(move |y| layout.row(y, z)));
    let (mut a, mut b) = (rows(a).peekable(), rows(b).peekable());
    while let (Some(&first), Some(&second)) = (a.peek(), b.peek()) {
        if first.abs_diff(second) < extent[0] {
            return true;
        }
        if first < second {
            a.next()
        } else {
            b.next()
        };
    }
    false
}
