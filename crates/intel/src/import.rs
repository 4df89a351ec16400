//! Buffers and images over dma-bufs.

use std::io::ErrorKind;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use cruller_hw::state::Tiling;
use cruller_runtime::device::{DeviceBuffer, DeviceImage, Failure, ForeignImage, ImageShape, Importer};
use cruller_runtime::{Error, Result, require};

use crate::buffer::Buffer;
use crate::gpu::Gpu;
use crate::image::Image;
use crate::transport::{Foreign, Object, PAGE};

/// The DRM format modifiers that name a tiling which the data port can write. Source: `drm_fourcc.h`.
const MODIFIERS: [(u64, Tiling); 3] = [(0, Tiling::Linear), (1 << 56 | 1, Tiling::X), (1 << 56 | 2, Tiling::Y)];

impl Gpu {
    fn export(&self, object: &Arc<Object>, tiling: Tiling, pitch: u32) -> Result<OwnedFd> {
        self.transport.export(object, tiling, pitch).map_err(|error| match error.kind() {
            ErrorKind::Unsupported => Error::InvalidOperation,
            _ => Failure::OutOfResources(format!("exporting a dma-buf: {error}")).into(),
        })
    }

    fn import(&self, descriptor: BorrowedFd<'_>) -> Result<Foreign> {
        self.transport.import_descriptor(descriptor).map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory => Failure::OutOfDeviceMemory.into(),
            _ => Error::InvalidValue,
        })
    }
}

impl Importer for Gpu {
    fn buffer(&self, descriptor: BorrowedFd<'_>, size: usize) -> Result<Arc<dyn DeviceBuffer>> {
        let object = self.import(descriptor)?.object;
        require(size <= object.host.len(), Error::InvalidBufferSize)?;
        Ok(Arc::new(Buffer { object, size, contents: None }))
    }

    fn image(&self, shape: &ImageShape, pixels: &ForeignImage<'_>) -> Result<Arc<dyn DeviceImage>> {
        let mut foreign = self.import(pixels.descriptor)?;
        if let Some(modifier) = pixels.modifier {
            foreign.tiling = MODIFIERS.iter().find(|row| row.0 == modifier).ok_or(Error::ImageFormatNotSupported)?.1;
        }
        let (tile_bytes, tile_rows) = foreign.tiling.tile();
        let alignment = if foreign.tiling == Tiling::Linear { shape.format.pixel_size() } else { PAGE };
        let is_aligned =
            pixels.offset.is_multiple_of(alignment) && pixels.row_pitch.is_multiple_of(tile_bytes as usize);
        require(is_aligned, Error::InvalidImageDescriptor)?;
        let bytes = pixels.row_pitch.saturating_mul(shape.size[1].next_multiple_of(tile_rows as usize));
        require(pixels.offset.saturating_add(bytes) <= foreign.object.host.len(), Error::InvalidImageSize)?;
        Ok(Arc::new(Image::foreign(self, shape, pixels, foreign)?))
    }

    fn open_name(&self, name: u32) -> Result<OwnedFd> {
        self.transport.open_name(name).or(Err(Error::InvalidValue))
    }

    fn export_buffer(&self, buffer: &dyn DeviceBuffer) -> Result<OwnedFd> {
        self.export(&Buffer::of(buffer).object, Tiling::Linear, 0)
    }

    fn export_image(&self, image: &dyn DeviceImage) -> Result<OwnedFd> {
        let image = Image::of(image);
        require(image.state.address == 0, Error::InvalidMemory)?;
        self.export(image.object(), image.state.tiling, image.state.pitch)
    }
}
