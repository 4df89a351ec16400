//! What a back end implements, and the types that it is handed.
//!
//! The runtime checks every argument, orders commands and moves data between devices. So a device is only asked for
//! valid operations. Those that a [`Stream`] takes are submitted in runs, and end at a [`Fence`]. Every other call has
//! its inputs ready, and returns when its work is done. Calls come from any thread, several at once. A device is only
//! handed objects that it made: cast them to `&dyn Any` to get its own types back.

mod failure;
mod foreign;
mod format;
mod info;
mod launch;
mod memory;
mod ranges;
mod reclaim;
mod sampler;
mod shared;
mod stream;

use std::sync::Arc;

use cruller_compiler::{Executable, Machine};

pub use failure::Failure;
pub use foreign::{ForeignImage, Importer};
pub use format::{ChannelOrder, ChannelType, FormatSupport, ImageFormat, ImageKind};
pub use info::{DeviceInfo, DeviceKind, ImageLimits, Topology};
pub use launch::{Arg, BufferRange, DeviceKernel, DeviceProgram, Grant, KernelLimits, Launch, NdRange};
pub use memory::{DeviceBuffer, DeviceImage, ImageShape, ImageStorage, Layout, Region, copy_rows};
pub use ranges::FreeRanges;
pub(crate) use reclaim::on_shortage;
pub use reclaim::reclaiming;
pub use sampler::{Addressing, Filter, SamplerMode};
pub use shared::{Resident, SharedKind};
pub use stream::{Fence, Passed, Recording, Side, Started, Step, Stream, StreamLimits, Submission, Transfers};

use crate::HostMemory;

pub trait Device: Send + Sync + 'static {
    fn info(&self) -> &DeviceInfo;

    /// What the compiler generates code for. Its target's features are the device's extensions and OpenCL C features.
    fn machine(&self) -> &Machine;

    /// A buffer of `size` bytes, never 0, whose first contents are unspecified.
    fn allocate(&self, size: usize) -> Result<Arc<dyn DeviceBuffer>, Failure>;

    /// A buffer that is `host` itself. On `None` the runtime allocates one, and copies at each map and unmap.
    fn import(&self, host: &HostMemory) -> Option<Arc<dyn DeviceBuffer>>;

    /// Like [`import`](Device::import), and kernels see the bytes at their host address. `host` is whole pages.
    /// Only called if the device [offers](DeviceInfo::offers) some kind of shared memory.
    fn share(&self, host: &HostMemory) -> Result<Arc<dyn DeviceBuffer>, Failure>;

    /// Whole pages for allocations that are meant for this device. On `None` the runtime shares the host's memory.
    fn allocate_resident(&self, _kind: SharedKind, _size: usize) -> Result<Option<Resident>, Failure> {
        Ok(None)
    }

    /// An image in a layout of the device's choice, or a linear one over `storage`.
    fn create_image(&self, shape: &ImageShape, storage: Option<ImageStorage>) -> Result<Arc<dyn DeviceImage>, Failure>;

    /// For a device that can use dma-bufs in place.
    fn importer(&self) -> Option<&dyn Importer> {
        None
    }

    /// A stream for a new queue. Without one, each command is a call of its own.
    fn stream(&self) -> Result<Option<Box<dyn Stream>>, Failure> {
        Ok(None)
    }

    /// Fails in a forked child, if the device stays with the parent.
    fn check_process(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Makes a program's variables, which all its kernels share.
    fn load(&self, executable: &Arc<Executable>) -> Result<Box<dyn DeviceProgram>, Failure>;
}
