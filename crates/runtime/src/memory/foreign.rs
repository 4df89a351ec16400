//! Memory objects over dma-bufs, without a copy.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use super::image::{check_format, check_size};
use super::{ImageDescription, Memory, MemoryFlags, Storage};
use crate::device::{ChannelOrder, ForeignImage, ImageKind, ImageShape, Importer};
use crate::per_device::DeviceIndex;
use crate::{Context, Error, Result, require};

/// A second device would work on a copy, which the dma-buf's owner would never see.
fn importer(context: &Context) -> Result<&dyn Importer> {
    match context.devices() {
        [device] => device.importer().ok_or(Error::InvalidOperation),
        _ => Err(Error::InvalidOperation),
    }
}

impl Context {
    /// See [`Importer::open_name`].
    pub fn open_name(&self, name: u32) -> Result<OwnedFd> {
        importer(self)?.open_name(name)
    }
}

impl Memory {
    /// A dma-buf that starts with the object's first byte.
    pub fn export(&self) -> Result<OwnedFd> {
        let device = importer(&self.context)?;
        require(self.start == 0 && self.pipe.is_none(), Error::InvalidMemory)?;
        self.storage.keep_from_pool();
        if self.is_buffer() {
            device.export_buffer(&**self.storage.buffer(DeviceIndex::FIRST)?)
        } else {
            device.export_image(&**self.device_image(DeviceIndex::FIRST)?)
        }
    }

    pub fn foreign_buffer(
        context: &Arc<Context>,
        flags: MemoryFlags,
        descriptor: BorrowedFd<'_>,
        size: usize,
    ) -> Result<Arc<Memory>> {
        context.check_buffer_size(size)?;
        flags.check_host_pointer(None)?;
        let storage = Storage::of_buffer(context.devices(), size, importer(context)?.buffer(descriptor, size)?);
        Ok(Arc::new(Memory::new(context, flags, size, storage)))
    }

    pub fn foreign_image(
        context: &Arc<Context>,
        flags: MemoryFlags,
        shape: ImageShape,
        pixels: &ForeignImage<'_>,
    ) -> Result<Arc<Memory>> {
        require(shape.kind == ImageKind::D2, Error::InvalidImageDescriptor)?;
        require(shape.format.order != ChannelOrder::Nv12, Error::ImageFormatNotSupported)?;
        let (layout, _) = ImageDescription { row_pitch: pixels.row_pitch, ..ImageDescription::new(shape) }.layout()?;
        check_size(context, shape)?;
        check_format(context, shape, flags)?;
        flags.check_host_pointer(None)?;
        let image = importer(context)?.image(&shape, &ForeignImage { row_pitch: layout.row_pitch, ..*pixels })?;
        let memory =
            Memory::new(context, flags, layout.slice_pitch, Storage::of_image(context.devices(), shape, image));
        Ok(Arc::new(memory.with_image(shape, layout)))
    }
}
