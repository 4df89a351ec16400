//! Memory that another driver or process owns, and shares as a dma-buf descriptor.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use super::{DeviceBuffer, DeviceImage, ImageShape};
use crate::Result;

/// Where the pixels of a 2D image lie in a dma-buf.
#[derive(Clone, Copy, Debug)]
pub struct ForeignImage<'a> {
    pub descriptor: BorrowedFd<'a>,
    pub offset: usize,
    pub row_pitch: usize,
    /// The DRM format modifier, which names the tiling. Without one, the device asks its kernel driver.
    pub modifier: Option<u64>,
}

/// Only the device can tell whether a descriptor is valid and large enough, so these give OpenCL's errors.
/// The caller may close the descriptor afterwards.
pub trait Importer {
    /// The first `size` bytes.
    fn buffer(&self, descriptor: BorrowedFd<'_>, size: usize) -> Result<Arc<dyn DeviceBuffer>>;

    fn image(&self, shape: &ImageShape, pixels: &ForeignImage<'_>) -> Result<Arc<dyn DeviceImage>>;

    /// The dma-buf of an object that the kernel driver knows by a global name, as `DRM_IOCTL_GEM_FLINK` gives.
    fn open_name(&self, name: u32) -> Result<OwnedFd>;

    fn export_buffer(&self, buffer: &dyn DeviceBuffer) -> Result<OwnedFd>;

    /// The kernel driver then has the image's tiling on record.
    fn export_image(&self, image: &dyn DeviceImage) -> Result<OwnedFd>;
}
