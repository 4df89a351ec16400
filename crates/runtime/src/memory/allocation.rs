//! One allocation that the application knows by its address.

use std::sync::Arc;

use super::heap::Slot;
use crate::device::{Device, DeviceBuffer, DeviceInfo, Failure, SharedKind};
use crate::per_device::DeviceIndex;
use crate::{Error, Result, ensure};

pub struct Allocation {
    pub(super) slot: Slot,
    pub kind: SharedKind,
    pub device: Option<Arc<dyn Device>>,
    pub flags: u64,
}

impl Allocation {
    pub fn address(&self) -> usize {
        self.slot.extent.block.address + self.slot.extent.bytes.start
    }

    pub fn size(&self) -> usize {
        self.slot.extent.bytes.len()
    }

    /// The whole of its block.
    pub(super) fn buffer(&self, device: DeviceIndex) -> Result<&Arc<dyn DeviceBuffer>, Failure> {
        self.slot.extent.block.buffer(device)
    }

    pub(super) fn check_on(&self, info: &DeviceInfo) -> Result<()> {
        let is_own = self.device.as_ref().is_some_and(|device| std::ptr::eq(device.info(), info));
        ensure(info.offers(self.kind) && (is_own || self.slot.extent.block.host.is_some()), || {
            Error::InvalidOperation.because(format!("the allocation at {:#x} is not for this device", self.address()))
        })
    }
}
