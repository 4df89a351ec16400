//! `EXECBUFFER2`: check the request, place its buffers, patch their addresses in, and queue the batch.
//!
//! Source: `gem/i915_gem_execbuffer.c`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cruller_hw::ADDRESS_MASK;
use cruller_hw::i915::{self, ExecFence, ExecObject, Execbuffer, Relocation, canonical, domain, exec, object};
use cruller_softgpu::AddressSpace;
use libc::{EINVAL, ENOENT};

use crate::device::Device;
use crate::file::File;
use crate::object::Object;
use crate::ring::Batch;
use crate::user::User;
use crate::{Errno, PAGE, Result, command_parser, require};

const KNOWN_FLAGS: u64 =
    exec::RING_MASK | exec::NO_RELOC | exec::HANDLE_LUT | exec::BATCH_FIRST | exec::FENCE_ARRAY | exec::GEN7_SOL_RESET;
const KNOWN_OBJECT_FLAGS: u64 = 0xff;
const GPU_DOMAINS: u32 = domain::RENDER | domain::SAMPLER | domain::COMMAND | domain::INSTRUCTION | domain::VERTEX;
const FENCE_WAIT: u32 = 1;
const FENCE_SIGNAL: u32 = 2;

/// A buffer of the request.
struct Entry {
    listed: ExecObject,
    object: Arc<Object>,
    address: u64,
}

impl Entry {
    fn has(&self, flag: u64) -> bool {
        self.listed.flags & flag != 0
    }

    fn footprint(&self) -> u64 {
        self.object.size.max(if self.has(object::PAD_TO_SIZE) { self.listed.pad_to_size } else { 0 })
    }

    fn alignment(&self) -> u64 {
        self.listed.alignment.max(PAGE)
    }

    /// Where addresses end for this buffer.
    fn limit(&self, device: &Device) -> u64 {
        let bits = i915::address_bits(device.part.model);
        if bits <= 32 || self.has(object::SUPPORTS_48B_ADDRESS) { 1 << bits } else { (1 << 32) - PAGE }
    }
}

pub fn execbuffer(file: &File, request: &mut Execbuffer) -> Result {
    let device = file.device;
    check_request(request)?;
    let context = file.context(request.rsvd1 as u32)?;
    require(!context.banned.load(Relaxed), libc::EIO)?;
    let fences = fences(file, request)?;
    let mut entries = entries(file, request)?;
    let batch_index = if request.flags & exec::BATCH_FIRST == 0 { entries.len() - 1 } else { 0 };
    let commands = commands(request, &entries[batch_index])?;
    require(!device.faults.memory.once(), libc::ENOMEM)?;

    place(device, &mut entries, file.submissions.fetch_add(1, Relaxed))?;
    let mut space = AddressSpace::new();
    entries.iter().try_for_each(|entry| entry.object.bind(&mut space, entry.address))?;
    let moved = entries.iter().any(|entry| canonical(entry.address) != entry.listed.offset);
    if moved || request.flags & exec::NO_RELOC == 0 {
        relocate(device, request, &entries, &space)?;
    }
    let start = entries[batch_index].address + commands.start;
    let drops_register_writes = !may_write_registers(device, &space, start, request.batch_len.into())?;

    for (index, entry) in entries.iter().enumerate() {
        User::new(request.buffers_ptr).write(index, ExecObject { offset: canonical(entry.address), ..entry.listed })?;
    }
    let objects = entries.into_iter().map(|entry| entry.object).collect();
    let number = device.ring.submit(
        &device.gpu,
        &device.faults,
        Batch { context, objects, space, start, drops_register_writes },
    )?;
    fences
        .iter()
        .filter(|fence| fence.flags & FENCE_SIGNAL != 0)
        .try_for_each(|fence| file.set_fence(fence.handle, Some(number)))
}

fn check_request(request: &Execbuffer) -> Result {
    let has_cliprects =
        request.flags & exec::FENCE_ARRAY == 0 && (request.num_cliprects != 0 || request.cliprects_ptr != 0);
    require(request.buffer_count != 0 && request.flags & !KNOWN_FLAGS == 0 && !has_cliprects, EINVAL)?;
    require(request.flags & exec::RING_MASK <= exec::RENDER, EINVAL)?;
    require(request.dr1 == 0 && matches!(request.dr4, 0 | u32::MAX), EINVAL)?;
    require((request.batch_start_offset | request.batch_len).is_multiple_of(8), EINVAL)
}

/// Batches run in order, so a fence to wait for only has to exist.
fn fences(file: &File, request: &Execbuffer) -> Result<Vec<ExecFence>> {
    let fences = User::<ExecFence>::new(request.cliprects_ptr).read_all(request.num_cliprects)?;
    for fence in &fences {
        require(fence.flags & !(FENCE_WAIT | FENCE_SIGNAL) == 0, EINVAL)?;
        require(file.fence(fence.handle)?.is_some() || fence.flags & FENCE_WAIT == 0, EINVAL)?;
    }
    Ok(fences)
}

fn entries(file: &File, request: &Execbuffer) -> Result<Vec<Entry>> {
    let listed = User::<ExecObject>::new(request.buffers_ptr).read_all(request.buffer_count)?;
    let mut handles: Vec<u32> = listed.iter().map(|listed| listed.handle).collect();
    handles.sort_unstable();
    require(handles.windows(2).all(|pair| pair[0] != pair[1]), EINVAL)?;
    let entry = |listed: ExecObject| {
        let entry = Entry { listed, object: file.object(listed.handle)?, address: listed.offset & ADDRESS_MASK };
        require(listed.flags & !KNOWN_OBJECT_FLAGS == 0, EINVAL)?;
        require(!(entry.has(object::NEEDS_GTT) && file.device.part.model.has_wide_addresses()), EINVAL)?;
        require(listed.alignment == 0 || listed.alignment.is_power_of_two(), EINVAL)?;
        require(entry.footprint().is_multiple_of(PAGE), EINVAL)?;
        if entry.has(object::PINNED) {
            require(
                listed.offset == canonical(entry.address) && entry.address.is_multiple_of(entry.alignment()),
                EINVAL,
            )?;
            require(entry.address.saturating_add(entry.footprint()) <= entry.limit(file.device), EINVAL)?;
        }
        entry.object.pin()?;
        Ok(entry)
    };
    listed.into_iter().map(entry).collect()
}

/// Where the commands lie in their buffer.
fn commands(request: &Execbuffer, batch: &Entry) -> Result<Range<u64>> {
    let start = u64::from(request.batch_start_offset);
    let end = if request.batch_len == 0 { batch.object.size } else { start + u64::from(request.batch_len) };
    require(!batch.has(object::WRITE) && start < end && end <= batch.object.size, EINVAL)?;
    Ok(start..end)
}

/// Gives every buffer that is not pinned an address. The kernel moves buffers rarely; moving them all each time shows
/// a missing relocation at once.
fn place(device: &Device, entries: &mut [Entry], submission: u64) -> Result {
    const LOWEST: u64 = 256 << 10;
    let pinned = entries.iter().filter(|entry| entry.has(object::PINNED));
    let mut taken: Vec<Range<u64>> = pinned.map(|entry| entry.address..entry.address + entry.footprint()).collect();
    taken.sort_unstable_by_key(|range| range.start);
    require(taken.windows(2).all(|pair| pair[0].end <= pair[1].start), EINVAL)?;
    let mut next = LOWEST + submission % 61 * 17 * PAGE;
    for entry in entries.iter_mut().filter(|entry| !entry.has(object::PINNED)) {
        let (size, alignment) = (entry.footprint(), entry.alignment());
        entry.address = taken.iter().fold(next.next_multiple_of(alignment), |address, range| {
            let overlaps = address < range.end && range.start < address.saturating_add(size);
            if overlaps { range.end.next_multiple_of(alignment) } else { address }
        });
        require(entry.address.saturating_add(size) <= entry.limit(device), libc::ENOSPC)?;
        next = entry.address + size + PAGE;
    }
    Ok(())
}

fn relocate(device: &Device, request: &Execbuffer, entries: &[Entry], space: &AddressSpace) -> Result {
    let by_index = request.flags & exec::HANDLE_LUT != 0;
    let name =
        |(index, entry): (u32, &Entry)| (if by_index { index } else { entry.listed.handle }, canonical(entry.address));
    let addresses: HashMap<u32, u64> = (0..).zip(entries).map(name).collect();
    let width = if device.part.model.has_wide_addresses() { 8 } else { 4 };
    for entry in entries {
        let list = User::<Relocation>::new(entry.listed.relocs_ptr);
        for (index, relocation) in list.read_all(entry.listed.relocation_count)?.into_iter().enumerate() {
            let &target = addresses.get(&relocation.target_handle).ok_or(Errno(ENOENT))?;
            require(relocation.write_domain.count_ones() <= 1, EINVAL)?;
            require((relocation.write_domain | relocation.read_domains) & !GPU_DOMAINS == 0, EINVAL)?;
            if target == relocation.presumed_offset {
                continue;
            }
            require(relocation.offset <= entry.object.size - width && relocation.offset.is_multiple_of(4), EINVAL)?;
            device.ring.wait_idle(&entry.object)?;
            let value = canonical(target.wrapping_add_signed((relocation.delta as i32).into())).to_le_bytes();
            space
                .write(entry.address + relocation.offset, &value[..width as usize])
                .map_err(|_| Errno(libc::EFAULT))?;
            list.write(index, Relocation { presumed_offset: target, ..relocation })?;
        }
    }
    Ok(())
}

fn may_write_registers(device: &Device, space: &AddressSpace, start: u64, bytes: u64) -> Result<bool> {
    let generation = device.part.generation();
    if !generation.has_command_parser() || device.faults.no_parser {
        return Ok(!generation.has_command_parser());
    }
    // The parser runs only if it is given a length.
    if bytes == 0 {
        return Ok(false);
    }
    let mut batch = vec![0; bytes as usize / 4];
    space.read_dwords(start, &mut batch).map_err(|_| Errno(libc::EFAULT))?;
    command_parser::is_trusted(generation, &batch)
}
