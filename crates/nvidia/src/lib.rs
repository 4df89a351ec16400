//! Cruller's device for NVIDIA GPUs. The CUDA driver is loaded at run time; without one there is no device.

mod buffer;
mod context;
mod cuda;
mod device;
mod event;
mod formats;
mod image;
mod launch;
mod program;
mod staging;
mod stream;

use std::sync::Arc;

use cruller_runtime::device::Device;

pub use device::machine;

/// The GPUs that the driver offers, from Volta on.
pub fn devices() -> Vec<Arc<dyn Device>> {
    let Some(cuda) = cuda::load() else { return Vec::new() };
    (0..)
        .map_while(|ordinal| cuda.device(ordinal))
        .filter_map(|id| Some(Arc::new(device::Gpu::new(cuda, id)?) as _))
        .collect()
}
