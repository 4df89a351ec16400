//! A device's description and limits.

use cruller_compiler::Shape;

use super::{FormatSupport, ImageFormat, ImageKind, ImageShape, SharedKind};
use crate::{Error, Result, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    Gpu,
}

/// What the compiler's target does not already say. Sizes are in bytes.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub name: String,
    pub vendor: String,
    pub vendor_id: u32,
    /// Tells the device from the machine's others, and stays the same from one process to the next.
    pub uuid: [u8; 16],
    pub kind: DeviceKind,
    pub compute_units: u32,
    pub clock_mhz: u32,
    pub timer_resolution_ns: usize,

    pub max_work_group_size: usize,
    pub max_work_item_sizes: [usize; 3],
    /// The most work-items that the runtime puts in a group when the application leaves the choice to it.
    pub preferred_work_group_size: usize,
    /// The 32-bit lanes that a thread needs to keep its compute unit busy.
    pub busy_lanes: u32,
    pub max_parameter_size: usize,

    pub global_memory_size: u64,
    pub max_allocation: u64,
    pub max_constant_buffer_size: u64,
    pub local_memory_size: u64,
    pub cache_size: u64,
    pub cache_line_size: u32,
    /// Whether the device's memory is the host's.
    pub unified_memory: bool,
    /// Coarse-grained buffer sharing.
    pub shared_virtual_memory: bool,
    /// Intel's unified shared memory, and buffers with device addresses.
    pub unified_allocations: bool,

    pub images: ImageLimits,
    /// Only for Intel's hardware.
    pub topology: Option<Topology>,
}

impl DeviceInfo {
    pub fn offers(&self, kind: SharedKind) -> bool {
        if kind == SharedKind::Virtual { self.shared_virtual_memory } else { self.unified_allocations }
    }

    /// A launch on this device, of code that allows groups of up to `largest_group` work-items.
    pub fn shape(&self, global: [usize; 3], local: [usize; 3], local_bytes: u64, largest_group: usize) -> Shape {
        let &DeviceInfo { local_memory_size, compute_units, busy_lanes, .. } = self;
        let is_gpu = self.kind == DeviceKind::Gpu;
        Shape { global, local, local_bytes, local_memory_size, compute_units, is_gpu, busy_lanes, largest_group }
    }
}

/// What `cl_intel_device_attribute_query` reports.
#[derive(Clone, Copy, Debug)]
pub struct Topology {
    /// The generation: Haswell's is 7 and 5.
    pub version: (u32, u32),
    pub pci_id: u32,
    pub slices: u32,
    pub subslices_per_slice: u32,
    pub eus_per_subslice: u32,
    pub threads_per_eu: u32,
}

/// Sizes and alignments are in pixels.
#[derive(Clone, Debug)]
pub struct ImageLimits {
    pub formats: Vec<FormatSupport>,
    /// Width and height. The width also limits 1D images.
    pub max_2d: [usize; 2],
    /// Of an NV12 image.
    pub max_planar_height: usize,
    pub max_3d: [usize; 3],
    pub max_array_size: usize,
    pub max_buffer_size: usize,
    /// For a 2D image over a buffer.
    pub pitch_alignment: u32,
    pub base_alignment: u32,
    /// In bytes: an image over a sub-buffer must start at a multiple of this.
    pub offset_alignment: usize,
    pub max_read_args: u32,
    /// Also the limit on `read_write` arguments.
    pub max_write_args: u32,
    pub max_samplers: u32,
}

impl ImageLimits {
    pub(crate) fn support(&self, format: ImageFormat) -> Option<FormatSupport> {
        self.formats.iter().copied().find(|support| support.format == format)
    }

    /// What the device can do with images of this shape.
    pub(crate) fn support_for(&self, shape: ImageShape) -> Result<FormatSupport> {
        require(self.allow_size(shape), Error::InvalidImageSize)?;
        self.support(shape.format).ok_or(Error::ImageFormatNotSupported)
    }

    pub(crate) fn allow_size(&self, shape: ImageShape) -> bool {
        let [width, height] = self.max_2d;
        let largest = match shape.kind {
            ImageKind::D1 => [width, 1, 1],
            ImageKind::D1Buffer => [self.max_buffer_size, 1, 1],
            ImageKind::D1Array => [width, 1, self.max_array_size],
            ImageKind::D2 => [width, height, 1],
            ImageKind::D2Array => [width, height, self.max_array_size],
            ImageKind::D3 => self.max_3d,
        };
        (0..3).all(|axis| shape.size[axis] <= largest[axis])
    }
}
