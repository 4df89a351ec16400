//! Moving bytes between places on one device, by calls that block.

use super::{Place, Resolved};
use crate::HostMemory;
use crate::device::{Failure, Layout, copy_rows};
use crate::memory::{Mapping, staging};
use crate::per_device::DeviceIndex;

pub(crate) fn copy(to: Resolved, from: Resolved, extent: [usize; 3]) -> Result<(), Failure> {
    use Resolved::{Buffer, Host, Image};
    match (to, from) {
        (Host(to, to_layout), Host(from, layout)) => {
            copy_rows(to, to_layout, from, layout, extent);
            Ok(())
        }
        (Host(to, to_layout), Buffer(from, layout)) => from.read(layout, to, to_layout, extent),
        (Host(to, to_layout), Image(from, region)) => from.read(region, to, to_layout),
        (Buffer(to, layout), Host(from, from_layout)) => to.write(layout, from, from_layout, extent),
        (Buffer(to, layout), Buffer(from, from_layout)) => to.copy_from(layout, from, from_layout, extent),
        (Image(to, region), Host(from, from_layout)) => to.write(region, from, from_layout),
        (Image(..), _) | (_, Image(..)) => {
            let (memory, layout) = staging(extent)?;
            copy(Host(&memory, layout), from, extent)?;
            copy(to, Host(&memory, layout), extent)
        }
    }
}

/// Fills one row on the host, and copies it to every row.
pub(super) fn repeat(to: Resolved, extent: [usize; 3], pattern: &[u8]) -> Result<(), Failure> {
    let row = HostMemory::allocate(extent[0], 1)?;
    row.fill(pattern);
    copy(to, Resolved::Host(&row, Layout { offset: 0, row_pitch: 0, slice_pitch: 0 }), extent)
}

/// Shows the host what is in a place that it has mapped.
pub(super) fn fetch(mapping: &Mapping, place: &Place, device: DeviceIndex) -> Result<(), Failure> {
    match place.resolve(device)? {
        Resolved::Buffer(buffer, layout) if mapping.direct => {
            let bytes = layout.span(place.extent);
            buffer.sync_to_host(bytes.clone())?;
            if !mapping.access.keeps_contents() {
                buffer.discard(bytes.clone());
            }
            if mapping.access.writes() {
                buffer.lend(bytes);
            }
            Ok(())
        }
        _ if !mapping.access.keeps_contents() => Ok(()),
        source => copy(Resolved::Host(&mapping.target, mapping.layout), source, place.extent),
    }
}

/// Shows the device what the host has written to a place that it had mapped.
pub(super) fn publish(mapping: &Mapping, place: &Place, device: DeviceIndex) -> Result<(), Failure> {
    match place.resolve(device)? {
        _ if !mapping.access.writes() => Ok(()),
        Resolved::Buffer(buffer, layout) if mapping.direct => buffer.sync_to_device(layout.span(place.extent)),
        destination => copy(destination, Resolved::Host(&mapping.target, mapping.layout), place.extent),
    }
}
