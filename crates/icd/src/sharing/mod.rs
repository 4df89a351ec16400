//! Sharing memory with other APIs: dma-buf descriptors, VA-API surfaces and OpenGL's objects.

pub mod descriptor;
pub mod external;
pub mod gl;
mod libva;
mod notes;
pub mod va;

use std::ffi::c_int;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat};
use cruller_runtime::{Context, Error, MemoryFlags, Result, require};
use opencl_sys::*;

use crate::ffi::kept;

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

/// Whether the driver is to wait for the other API when objects are acquired, and for the queue when they are released.
fn synchronises(context: &Arc<Context>) -> bool {
    kept(context).get(CL_CONTEXT_INTEROP_USER_SYNC).unwrap_or(0) == 0
}

/// The flags of a shared object, which only say what kernels may do.
fn access_flags(flags: cl_mem_flags) -> Result<MemoryFlags> {
    require(flags & !(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | CL_MEM_READ_WRITE) == 0, Error::InvalidValue)?;
    MemoryFlags::new(flags)
}

fn borrow(descriptor: &c_int) -> Result<BorrowedFd<'_>> {
    require(*descriptor >= 0, Error::InvalidValue)?;
    // SAFETY: the caller keeps its descriptor open during the call. One that is not open fails its first system call.
    Ok(unsafe { BorrowedFd::borrow_raw(*descriptor) })
}
