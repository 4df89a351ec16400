//! A device's description and limits.

use super::FormatSupport;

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
    pub kind: DeviceKind,
    pub compute_units: u32,
    pub clock_mhz: u32,
    pub timer_resolution_ns: usize,

    pub max_work_group_size: usize,
    pub max_work_item_sizes: [usize; 3],
    /// The most work-items that the runtime puts in a group when the application leaves the choice to it.
    pub preferred_work_group_size: usize,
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

    pub images: ImageLimits,
}

/// Sizes and alignments are in pixels.
#[derive(Clone, Debug)]
pub struct ImageLimits {
    pub formats: Vec<FormatSupport>,
    /// Width and height. The width also limits 1D images.
    pub max_2d: [usize; 2],
    pub max_3d: [usize; 3],
    pub max_array_size: usize,
    pub max_buffer_size: usize,
    /// For a 2D image over a buffer.
    pub pitch_alignment: u32,
    pub base_alignment: u32,
    pub max_read_args: u32,
    /// Also the limit on `read_write` arguments.
    pub max_write_args: u32,
    pub max_samplers: u32,
}
