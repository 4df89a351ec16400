//! The blocks that shared allocations lie in.
//!
//! A kernel that follows pointers is launched with every block, so their number must stay small however many
//! allocations there are. The first few get a block each, which lets a device fault at any access outside them. Later
//! ones are packed into blocks that grow geometrically.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::HostMemory;
use crate::device::{BufferRange, Device, DeviceBuffer, Failure, FreeRanges, Resident, SharedKind};
use crate::per_device::{DeviceIndex, PerDevice};

/// Every allocation starts at a multiple of this. As much is left unused after a packed one, so that a pointer just
/// outside it is not taken for one into its neighbour.
const GRANULE: usize = 256;
const STAGGER: usize = 2 * HostMemory::PAGE + GRANULE;
const MOST_LONE_BLOCKS: usize = 32;
/// A larger allocation always has a block of its own, so that freeing it gives its memory back.
const LARGEST_PACKED: usize = 4 << 20;
const PACKED_BLOCK_BYTES: Range<usize> = 256 << 10..256 << 20;

/// What the allocations of one block have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class {
    pub kind: SharedKind,
    /// The device that they are for, unless they are for all.
    pub device: Option<DeviceIndex>,
}

pub(super) struct Block {
    pub class: Class,
    pub address: usize,
    len: usize,
    buffers: PerDevice<Arc<dyn DeviceBuffer>>,
    /// None if only the block's own device can reach it.
    pub host: Option<HostMemory>,
    devices: Vec<Arc<dyn Device>>,
}

impl Block {
    fn new(devices: &[Arc<dyn Device>], class: Class, len: usize) -> Result<Block, Failure> {
        let (len, buffers) = (len.next_multiple_of(HostMemory::PAGE), PerDevice::new(devices.len()));
        let resident = class.device.map(|device| devices[device].allocate_resident(class.kind, len)).transpose()?;
        let (address, host) = match class.device.zip(resident.flatten()) {
            Some((device, Resident { buffer, address, host })) => {
                buffers.get_or_make(device, || Ok(buffer))?;
                (address, host)
            }
            None => HostMemory::allocate_pages(len).map(|host| (host.address(), Some(host)))?,
        };
        Ok(Block { class, address, len, buffers, host, devices: devices.to_vec() })
    }

    pub fn buffer(&self, device: DeviceIndex) -> Result<&Arc<dyn DeviceBuffer>, Failure> {
        self.buffers.get_or_make(device, || match &self.host {
            Some(host) => self.devices[device].share(host),
            None => Err(Failure::Fault("the allocation lies in the memory of another device".into())),
        })
    }

    /// Whether that device's kernels may follow pointers into it.
    pub fn is_for(&self, device: DeviceIndex) -> bool {
        self.class.device.is_none_or(|own| own == device) && self.devices[device].info().offers(self.class.kind)
    }
}

/// Some bytes of a block, which it keeps alive.
#[derive(Clone)]
pub(crate) struct Extent {
    pub(super) block: Arc<Block>,
    pub(super) bytes: Range<usize>,
}

impl Extent {
    pub fn range(&self, device: DeviceIndex) -> Result<BufferRange<'_>, Failure> {
        Ok(BufferRange::new(&**self.block.buffer(device)?, self.bytes.start, self.bytes.len()))
    }
}

struct Entry {
    block: Arc<Block>,
    /// The offsets that are not taken, if the block is packed.
    free: Option<FreeRanges>,
    slots: usize,
}

/// The blocks of one context.
#[derive(Default)]
pub(super) struct Heap(Mutex<Vec<Entry>>);

/// One allocation's part of a block, given back when this is dropped.
pub(super) struct Slot {
    pub extent: Extent,
    /// With the padding on both sides.
    taken: Range<usize>,
    heap: Arc<Heap>,
}

impl Heap {
    /// `align` is a power of two.
    pub fn take(
        self: &Arc<Self>,
        devices: &[Arc<dyn Device>],
        class: Class,
        size: usize,
        align: usize,
    ) -> Result<Slot, Failure> {
        let padded = size.next_multiple_of(GRANULE).checked_add(align.max(GRANULE) - GRANULE);
        let padded = padded.ok_or(Failure::OutOfHostMemory)?;
        let lone_blocks = self.0.lock().iter().filter(|entry| entry.free.is_none()).count();
        let (block, taken) = if lone_blocks < MOST_LONE_BLOCKS || padded > LARGEST_PACKED {
            // Arrays that all started a huge page would fight over the same cache sets.
            let stagger = if padded >= HostMemory::LARGE { lone_blocks % 16 * STAGGER } else { 0 };
            let block = Arc::new(Block::new(devices, class, stagger + padded)?);
            self.0.lock().push(Entry { block: block.clone(), free: None, slots: 1 });
            (block, stagger..stagger + padded)
        } else {
            self.pack(devices, class, padded + GRANULE)?
        };
        let start = (block.address + taken.start).next_multiple_of(align) - block.address;
        Ok(Slot { extent: Extent { block, bytes: start..start + size }, taken, heap: self.clone() })
    }

    fn pack(
        &self,
        devices: &[Arc<dyn Device>],
        class: Class,
        len: usize,
    ) -> Result<(Arc<Block>, Range<usize>), Failure> {
        let mut entries = self.0.lock();
        loop {
            let mut packed_bytes = 0;
            for Entry { block, free, slots } in entries.iter_mut().filter(|entry| entry.block.class == class) {
                let Some(free) = free else { continue };
                if let Some(taken) = free.take(len as u64) {
                    *slots += 1;
                    return Ok((block.clone(), taken.start as usize..taken.end as usize));
                }
                packed_bytes += block.len;
            }
            let grown = (packed_bytes / 2).clamp(PACKED_BLOCK_BYTES.start, PACKED_BLOCK_BYTES.end);
            let block = Block::new(devices, class, grown.max(len)).or_else(|_| Block::new(devices, class, len))?;
            entries.push(Entry { free: Some(FreeRanges::new(0..block.len as u64)), block: Arc::new(block), slots: 0 });
        }
    }

    /// The whole of each block that is for this device.
    pub fn blocks_for(&self, device: DeviceIndex) -> Vec<Extent> {
        let entries = self.0.lock();
        let blocks = entries.iter().map(|entry| &entry.block).filter(|block| block.is_for(device));
        blocks.map(|block| Extent { block: block.clone(), bytes: 0..block.len }).collect()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let (block, mut entries) = (&self.extent.block, self.heap.0.lock());
        let index = entries.iter().position(|entry| Arc::ptr_eq(&entry.block, block)).expect("its block is listed");
        entries[index].slots -= 1;
        let Entry { free: Some(free), slots: 1.., .. } = &mut entries[index] else {
            entries.swap_remove(index);
            return;
        };
        // Kernels can still reach these bytes, and programs count on new memory being zero.
        if let Some(host) = &block.host {
            host.slice(self.taken.start, self.taken.len()).fill(&[0]);
        }
        free.give_back(self.taken.start as u64..self.taken.end as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_allocations_take_few_blocks_and_give_them_all_back() {
        let (heap, class) = (Arc::new(Heap::default()), Class { kind: SharedKind::Host, device: None });
        let take = |index: usize| heap.take(&[], class, 1 + index * 7919 % 5000, 1 << (index % 11)).unwrap();
        let mut slots: Vec<_> = (0..20_000).map(take).collect();
        let blocks = heap.0.lock().len();
        assert!(blocks < MOST_LONE_BLOCKS + 20, "{blocks}");
        for index in (0..slots.len()).step_by(3) {
            slots[index] = take(index);
        }
        assert!(heap.0.lock().len() <= blocks + 1);

        let span = |Slot { extent, .. }: &Slot| (extent.block.address + extent.bytes.start, extent.bytes.len());
        let mut spans: Vec<_> = slots.iter().map(span).collect();
        assert!(spans.iter().enumerate().all(|(index, (start, _))| start % (1 << (index % 11)) == 0));
        spans.sort_unstable();
        assert!(spans.array_windows().all(|[(start, len), (next, _)]| start + len < *next));
        drop(slots);
        assert!(heap.0.lock().is_empty());
    }
}
