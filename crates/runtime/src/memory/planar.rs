//! NV12 images, as `cl_intel_planar_yuv` defines them.
//!
//! One is linear storage: the rows of luma, then half as many of chroma pairs. So a plane is an image over a buffer.

use std::sync::Arc;

use super::description::both_planes;
use super::{Memory, MemoryFlags};
use crate::device::{ChannelOrder, ChannelType, ImageFormat, ImageKind, ImageShape, Layout};
use crate::{Context, Error, HostMemory, ImageDescription, Result, require};

pub(super) fn create(
    context: &Arc<Context>,
    flags: MemoryFlags,
    shape: ImageShape,
    host: Option<HostMemory>,
    layout: Layout,
) -> Result<Memory> {
    require(!flags.host_reads() && !flags.host_writes(), Error::InvalidValue)?;
    let whole_blocks = shape.size[..2].iter().chain([&layout.row_pitch]).all(|size| size.is_multiple_of(4));
    require(whole_blocks, Error::InvalidImageDescriptor)?;
    context.first_to_pass(|info| require(shape.size[1] <= info.images.max_planar_height, Error::InvalidImageSize))?;
    let bytes = Memory::buffer(context, flags, both_planes(layout).ok_or(Error::InvalidImageSize)?, host)?;
    Ok(Arc::into_inner(bytes).expect("nothing else has the new buffer").with_image(shape, layout))
}

impl Memory {
    pub fn is_planar(&self) -> bool {
        self.as_image().is_some_and(|image| image.shape.format.order == ChannelOrder::Nv12)
    }

    /// An image of the luma (plane 0) or the chroma (plane 1) of this planar image.
    pub fn plane(self: &Arc<Self>, flags: MemoryFlags, format: ImageFormat, plane: usize) -> Result<Arc<Memory>> {
        let image = self.as_image().filter(|_| self.is_planar()).ok_or(Error::InvalidImageDescriptor)?;
        let order = *[ChannelOrder::R, ChannelOrder::Rg].get(plane).ok_or(Error::InvalidImageDescriptor)?;
        let is_byte = matches!(format.channel_type, ChannelType::Unorm8 | ChannelType::Uint8);
        require(format.order == order && is_byte, Error::InvalidImageFormat)?;
        let [width, height, _] = image.shape.size;
        let shape = ImageShape { kind: ImageKind::D2, format, size: [width >> plane, height >> plane, 1] };
        let (layout, _) =
            ImageDescription { row_pitch: image.layout.row_pitch, ..ImageDescription::new(shape) }.layout()?;
        let memory = self.child(flags.within(self.flags)?, plane * image.layout.slice_pitch, layout.slice_pitch);
        Ok(Arc::new(memory.with_image(shape, layout)))
    }
}
