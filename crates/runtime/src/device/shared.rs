//! Memory that the application knows by its address.

use std::sync::Arc;

use super::DeviceBuffer;
use crate::HostMemory;

/// The call that made such an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedKind {
    /// `clSVMAlloc`.
    Virtual,
    /// The three of `cl_intel_unified_shared_memory`. The host need not be able to reach a `Device` allocation.
    Host,
    Device,
    Shared,
    /// A buffer of `cl_ext_buffer_device_address`. The host need not be able to reach it.
    Buffer,
}

/// An allocation in a device's own memory, at an address that nothing else in the process has.
pub struct Resident {
    pub buffer: Arc<dyn DeviceBuffer>,
    /// A multiple of 256.
    pub address: usize,
    /// The same bytes at the same address, if the host can reach them.
    pub host: Option<HostMemory>,
}
