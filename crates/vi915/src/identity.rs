//! What the device says about itself.

use cruller_hw::Part;
use cruller_hw::i915::{self, GetCap, GetParam, Query, QueryItem, RegRead, TopologyInfo, Version, param};
use cruller_hw::mmio::Register;

use crate::device::Device;
use crate::user::User;
use crate::{Errno, REVISION, Result, require};

const PARSER_VERSION: i32 = 10;

pub fn version(version: &mut Version) -> Result {
    (version.major, version.minor, version.patch) = (1, 6, 0);
    for (text, room, buffer) in [
        ("i915", &mut version.name_len, version.name),
        ("20201103", &mut version.date_len, version.date),
        ("Cruller's virtual Intel Graphics", &mut version.desc_len, version.desc),
    ] {
        if buffer != 0 {
            User::new(buffer).write_all(&text.as_bytes()[..text.len().min(*room as usize)])?;
        }
        *room = text.len() as u64;
    }
    Ok(())
}

pub fn capability(request: &mut GetCap) -> Result {
    const PRIME: u64 = 5;
    const SYNCOBJ: u64 = 0x13;
    const SYNCOBJ_TIMELINE: u64 = 0x14;
    request.value = match request.capability {
        PRIME => 3,
        SYNCOBJ => 1,
        SYNCOBJ_TIMELINE => 0,
        _ => return Err(Errno(libc::EOPNOTSUPP)),
    };
    Ok(())
}

fn knows_topology(part: &Part) -> Result {
    require(part.model.has_readable_fuses(), libc::ENODEV)
}

fn ones(count: u32) -> u32 {
    (1 << count) - 1
}

/// Source: `i915_getparam.c`.
pub fn parameter(device: &Device, request: &mut GetParam) -> Result {
    let part = &device.part;
    let topology = |value: u32| knows_topology(part).map(|()| value as i32);
    let value = match request.param {
        param::CHIPSET_ID => part.pci_id.into(),
        param::REVISION => REVISION,
        param::HAS_LLC => part.model.has_llc().into(),
        param::HAS_ALIASING_PPGTT => 1 + i32::from(part.model.has_wide_addresses()),
        param::CMD_PARSER_VERSION if !part.model.has_command_parser() || device.faults.no_parser => 0,
        param::CMD_PARSER_VERSION => PARSER_VERSION,
        param::MMAP_GTT_VERSION => 4,
        param::CS_TIMESTAMP_FREQUENCY => part.model.timestamp_hz() as i32,
        param::SUBSLICE_TOTAL => topology(part.subslices())?,
        param::EU_TOTAL => topology(part.eus())?,
        param::SLICE_MASK => topology(ones(part.slices))?,
        param::SUBSLICE_MASK => topology(ones(part.subslices_per_slice))?,
        param::HAS_GEM
        | param::HAS_RELAXED_FENCING
        | param::HAS_RELAXED_DELTA
        | param::HAS_EXECBUF2
        | param::HAS_WAIT_TIMEOUT
        | param::HAS_EXEC_NO_RELOC
        | param::HAS_EXEC_HANDLE_LUT
        | param::MMAP_VERSION
        | param::HAS_EXEC_SOFTPIN
        | param::HAS_EXEC_ASYNC
        | param::HAS_EXEC_CAPTURE
        | param::HAS_EXEC_BATCH_FIRST
        | param::HAS_EXEC_FENCE_ARRAY
        | param::HAS_CONTEXT_ISOLATION
        | param::HAS_USERPTR_PROBE => 1,
        param::HAS_POOLED_EU | param::HAS_SCHEDULER | param::HAS_EXEC_FENCE => 0,
        _ => return Err(Errno(libc::EINVAL)),
    };
    User::new(request.value).write(0, value)
}

pub fn query(part: &Part, request: &mut Query) -> Result {
    require(request.flags == 0, libc::EINVAL)?;
    let items = User::<QueryItem>::new(request.items_ptr);
    for (index, item) in items.read_all(request.num_items)?.into_iter().enumerate() {
        require(item.query_id != 0, libc::EINVAL)?;
        let length = topology(part, &item).unwrap_or_else(|Errno(number)| -number);
        items.write(index, QueryItem { length, ..item })?;
    }
    Ok(())
}

fn topology(part: &Part, item: &QueryItem) -> Result<i32> {
    require(item.query_id == i915::QUERY_TOPOLOGY_INFO && item.flags == 0, libc::EINVAL)?;
    knows_topology(part)?;
    let eu_stride = part.eus_per_subslice.div_ceil(8) as usize;
    let mut masks = vec![ones(part.slices) as u8];
    masks.extend((0..part.slices).map(|_| ones(part.subslices_per_slice) as u8));
    let header = TopologyInfo {
        flags: 0,
        max_slices: part.slices as u16,
        max_subslices: part.subslices_per_slice as u16,
        max_eus_per_subslice: part.eus_per_subslice as u16,
        subslice_offset: 1,
        subslice_stride: 1,
        eu_offset: masks.len() as u16,
        eu_stride: eu_stride as u16,
    };
    masks.extend(ones(part.eus_per_subslice).to_le_bytes()[..eu_stride].repeat(part.subslices() as usize));
    let length = (size_of::<TopologyInfo>() + masks.len()) as i32;
    if item.length != 0 {
        require(item.length >= length, libc::EINVAL)?;
        User::new(item.data_ptr).write(0, header)?;
        User::new(item.data_ptr + size_of::<TopologyInfo>() as u64).write_all(&masks)?;
    }
    Ok(length)
}

/// Only the timestamp may be read. The offset's low bit asks for two reads of a dword.
pub fn read_register(device: &Device, request: &mut RegRead) -> Result {
    require(request.offset & !1 == Register::TIMESTAMP.0.into(), libc::EINVAL)?;
    request.val = device.gpu.timestamp();
    Ok(())
}
