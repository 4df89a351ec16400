//! Coarse-grained shared virtual memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::{BASE_ALIGNMENT, Storage};
use crate::device::{BufferRange, Failure};
use crate::{Context, Error, HostMemory, Result, require};

/// A context's allocations, by address.
#[derive(Default)]
pub(crate) struct SharedAllocations(RwLock<BTreeMap<usize, SharedPointer>>);

impl SharedAllocations {
    pub fn all(&self) -> Vec<SharedPointer> {
        self.0.read().values().cloned().collect()
    }
}

/// A place in an allocation, which it keeps alive.
#[derive(Clone)]
pub struct SharedPointer {
    pub(crate) storage: Arc<Storage>,
    pub(crate) offset: usize,
    /// The bytes from here to the allocation's end.
    rest: HostMemory,
}

impl SharedPointer {
    pub fn host(&self) -> &HostMemory {
        &self.rest
    }

    pub(crate) fn len(&self) -> usize {
        self.rest.len()
    }

    pub(crate) fn range(&self, device: usize) -> Result<BufferRange<'_>, Failure> {
        Ok(BufferRange { buffer: &**self.storage.buffer(device)?, offset: self.offset, size: self.len() })
    }
}

impl Context {
    /// Whether any of the devices has shared virtual memory.
    pub fn shares_memory(&self) -> bool {
        self.devices().iter().any(|device| device.info().shared_virtual_memory)
    }

    /// `align` is a power of two, or 0 for the default.
    pub fn allocate_shared(&self, size: usize, align: usize) -> Result<SharedPointer> {
        require(self.shares_memory(), Error::InvalidOperation)?;
        self.check_buffer_size(size)?;
        require(align == 0 || align.is_power_of_two(), Error::InvalidValue)?;
        let pages = size.next_multiple_of(HostMemory::PAGE);
        let host = HostMemory::allocate(pages, align.max(HostMemory::PAGE).max(BASE_ALIGNMENT))?;
        let rest = host.slice(0, size);
        let pointer = SharedPointer { storage: Storage::shared(self.devices(), host), offset: 0, rest };
        self.shared.0.write().insert(pointer.rest.address(), pointer.clone());
        Ok(pointer)
    }

    /// Forgets the allocation that starts at `address`. Queued work that uses it keeps it alive.
    pub fn free_shared(&self, address: usize) {
        self.shared.0.write().remove(&address);
    }

    /// The allocation that holds `address`, or ends at it.
    pub fn find_shared(&self, address: usize) -> Option<SharedPointer> {
        let allocations = self.shared.0.read();
        let (start, whole) = allocations.range(..=address).next_back()?;
        let offset = address - start;
        let rest = whole.rest.slice(offset.min(whole.len()), whole.len().checked_sub(offset)?);
        Some(SharedPointer { storage: whole.storage.clone(), offset, rest })
    }
}
