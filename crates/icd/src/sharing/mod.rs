//! Sharing memory with other APIs: dma-buf descriptors, VA-API surfaces and OpenGL's objects.

pub mod descriptor;
pub mod external;
pub mod gl;
mod libva;
mod notes;
pub mod va;

use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat};
use cruller_runtime::{Context, Error, MemoryFlags, Result, require};
use opencl_sys::*;

/// The DRM format of a plane, and the image format that it gets.
const DRM_FORMATS: &[(&[u8; 4], ChannelOrder, ChannelType)] = &[
    (b"R8  ", ChannelOrder::R, ChannelType::Unorm8),
    (b"GR88", ChannelOrder::Rg, ChannelType::Unorm8),
    (b"R16 ", ChannelOrder::R, ChannelType::Unorm16),
    (b"GR32", ChannelOrder::Rg, ChannelType::Unorm16),
    (b"AB24", ChannelOrder::Rgba, ChannelType::Unorm8),
    (b"XB24", ChannelOrder::Rgba, ChannelType::Unorm8),
    (b"AR24", ChannelOrder::Bgra, ChannelType::Unorm8),
    (b"XR24", ChannelOrder::Bgra, ChannelType::Unorm8),
];

fn drm_image_format(drm_format: [u8; 4]) -> Option<ImageFormat> {
    DRM_FORMATS
        .iter()
        .find(|row| *row.0 == drm_format)
        .map(|&(_, order, channel_type)| ImageFormat { order, channel_type })
}

/// The value of one of a context's properties, or 0.
fn property(properties: &[cl_context_properties], name: cl_context_properties) -> cl_context_properties {
    properties.as_chunks().0.iter().find(|[given, _]| *given == name).map_or(0, |&[_, value]| value)
}

/// Whether the driver is to wait for the other API when objects are acquired, and for the queue when they are released.
fn synchronises(context: &Context) -> bool {
    property(context.properties(), CL_CONTEXT_INTEROP_USER_SYNC) == 0
}

/// The flags of a shared object, which only say what kernels may do.
fn access_flags(flags: cl_mem_flags) -> Result<MemoryFlags> {
    require(flags & !(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | CL_MEM_READ_WRITE) == 0, Error::InvalidValue)?;
    MemoryFlags::new(flags)
}
