//! Memory that the application knows by its address: shared virtual memory, Intel's unified memory, and buffers with
//! device addresses.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::heap::{Class, Extent, Heap};
use super::{Allocation, Memory, MemoryFlags, Storage};
use crate::device::{BufferRange, Device, Failure, SharedKind};
use crate::per_device::DeviceIndex;
use crate::{Context, Error, HostMemory, Result, ensure};

/// A context's allocations.
#[derive(Default)]
pub(crate) struct SharedAllocations {
    by_address: RwLock<BTreeMap<usize, SharedPointer>>,
    heap: Arc<Heap>,
}

impl SharedAllocations {
    /// A short list that covers all that a device's kernels may reach through pointers that they load.
    pub fn covering(&self, device: DeviceIndex) -> Vec<Extent> {
        self.heap.blocks_for(device)
    }

    /// The same exactly, with an entry for each allocation.
    pub fn each(&self, device: DeviceIndex) -> Vec<Extent> {
        let allocations = self.by_address.read();
        let extents = allocations.values().map(|pointer| &pointer.allocation().slot.extent);
        extents.filter(|extent| extent.block.is_for(device)).cloned().collect()
    }
}

/// What an application asks for.
#[derive(Clone, Copy)]
pub struct SharedRequest<'a> {
    pub kind: SharedKind,
    /// None for memory that all the context's devices use.
    pub device: Option<&'a Arc<dyn Device>>,
    pub size: usize,
    /// A power of two, or 0 for the default.
    pub align: usize,
    /// Hints, which are only kept to be given back.
    pub flags: u64,
}

impl SharedRequest<'_> {
    pub fn new(kind: SharedKind, size: usize) -> Self {
        SharedRequest { kind, device: None, size, align: 0, flags: 0 }
    }
}

/// A place in an allocation, or its end. It keeps the allocation alive.
#[derive(Clone)]
pub struct SharedPointer {
    pub(crate) storage: Arc<Storage>,
    /// From the start of the storage's buffer, which may hold other allocations too.
    pub(crate) offset: usize,
}

impl SharedPointer {
    pub fn allocation(&self) -> &Allocation {
        self.storage.allocation().expect("it was made for an allocation")
    }

    fn extent(&self) -> &Extent {
        &self.allocation().slot.extent
    }

    pub fn address(&self) -> usize {
        self.extent().block.address + self.offset
    }

    /// How many bytes there are from here to the allocation's end.
    pub fn rest(&self) -> usize {
        self.extent().bytes.end - self.offset
    }

    /// Those bytes, unless they are in a device's own memory.
    pub fn host(&self) -> Option<HostMemory> {
        Some(self.extent().block.host.as_ref()?.slice(self.offset, self.rest()))
    }

    pub(crate) fn range(&self, device: DeviceIndex) -> Result<BufferRange<'_>, Failure> {
        let from_here = BufferRange::new(&**self.storage.buffer(device)?, self.offset, self.rest());
        Ok(BufferRange { before: self.offset - self.extent().bytes.start, ..from_here })
    }
}

impl Context {
    pub(crate) fn shared(&self) -> &SharedAllocations {
        self.state()
    }

    /// Fails unless one of the devices has this kind of memory.
    pub fn require_shared(&self, kind: SharedKind) -> Result<()> {
        ensure(self.devices().iter().any(|device| device.info().offers(kind)), || not_offered(kind))
    }

    pub fn allocate_shared(&self, request: SharedRequest) -> Result<SharedPointer> {
        let SharedRequest { kind, device, size, align, flags } = request;
        let index = device.map(|device| self.index_of(device)).transpose()?;
        self.require_shared(kind)?;
        self.check_buffer_size(size)?;
        if let Some(info) = device.map(|device| device.info()) {
            ensure(info.offers(kind), || not_offered(kind))?;
            ensure(size as u64 <= info.max_allocation, || {
                Error::InvalidBufferSize.because(format!("the device allows {} bytes, not {size}", info.max_allocation))
            })?;
        }
        ensure(align == 0 || align.is_power_of_two(), || {
            Error::InvalidValue.because(format!("the alignment {align} is not a power of two"))
        })?;
        let slot = self.shared().heap.take(self.devices(), Class { kind, device: index }, size, align.max(1));
        let slot = slot.map_err(|failure| self.report(failure))?;
        let offset = slot.extent.bytes.start;
        let allocation = Allocation { slot, kind, device: device.cloned(), flags };
        let pointer = SharedPointer { storage: Storage::shared(self.devices(), allocation), offset };
        self.shared().by_address.write().insert(pointer.address(), pointer.clone());
        Ok(pointer)
    }

    /// Forgets the allocation that starts at `address`, if it is of one of these kinds. It lives on while the result,
    /// queued work or a kernel's argument refers to it.
    pub fn free_shared(&self, address: usize, kinds: &[SharedKind]) -> Option<SharedPointer> {
        let mut allocations = self.shared().by_address.write();
        allocations.get(&address).filter(|pointer| kinds.contains(&pointer.allocation().kind))?;
        allocations.remove(&address)
    }

    /// The allocation that holds `address`, or ends at it.
    pub fn find_shared(&self, address: usize) -> Option<SharedPointer> {
        let allocations = self.shared().by_address.read();
        let (start, whole) = allocations.range(..=address).next_back()?;
        let distance = address - start;
        (distance <= whole.rest())
            .then(|| SharedPointer { storage: whole.storage.clone(), offset: whole.offset + distance })
    }
}

fn not_offered(kind: SharedKind) -> Error {
    let name = match kind {
        SharedKind::Virtual => "shared virtual memory",
        SharedKind::Buffer => "buffers with device addresses",
        SharedKind::Host | SharedKind::Device | SharedKind::Shared => "unified memory",
    };
    Error::InvalidOperation.because(format!("the device has no {name}"))
}

impl Memory {
    /// Like [`Memory::buffer`], and it stays at one address, which is the same on every device.
    pub fn buffer_with_address(
        context: &Arc<Context>,
        flags: MemoryFlags,
        size: usize,
        host: Option<HostMemory>,
    ) -> Result<Arc<Memory>> {
        context.require_shared(SharedKind::Buffer)?;
        flags.check_host_pointer(host.as_ref())?;
        let used = host.clone().filter(|_| flags.uses_host());
        if used.as_ref().is_some_and(|used| context.find_shared(used.address()).is_some()) {
            return Memory::buffer(context, flags, size, host);
        }
        let device = if let [only] = context.devices() { Some(only) } else { None };
        let pointer =
            context.allocate_shared(SharedRequest { device, ..SharedRequest::new(SharedKind::Buffer, size) })?;
        let memory =
            Memory { start: pointer.offset, host: used, ..Memory::new(context, flags, size, pointer.storage.clone()) };
        let (owner, address) = (context.clone(), pointer.address());
        memory.on_destroy(move || drop(owner.free_shared(address, &[SharedKind::Buffer])));
        if let Some(contents) = host {
            let home = context.first_to_pass(|info| pointer.storage.check_on(info))?;
            let written = pointer
                .storage
                .buffer(home)
                .and_then(|buffer| buffer.write_at(pointer.offset, &contents.slice(0, size)));
            written.map_err(|failure| context.report(failure))?;
        }
        Ok(Arc::new(memory))
    }

    /// Where kernels find the object, if it lies in a shared allocation.
    pub fn address(&self) -> Option<usize> {
        Some(self.storage.allocation()?.slot.extent.block.address + self.start)
    }
}
