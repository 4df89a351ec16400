//! Copies and fills.

use std::sync::Arc;

use opencl_sys as cl;

use super::place::{Resolved, Site};
use super::{Action, Command, Place, uses};
use crate::device::{Failure, Layout, copy_rows};
use crate::memory::{BASE_ALIGNMENT, pack_color, staging};
use crate::{Error, HostMemory, Memory, Queue, Result, ensure, require};

impl Command {
    /// Reads, writes or copies. The places have one extent. `command_type` is the `CL_COMMAND_` code to report.
    pub fn copy(queue: &Queue, command_type: u32, to: Place, from: Place) -> Result<Command> {
        to.check_context(queue.context())?;
        from.check_context(queue.context())?;
        if let (Some(a), Some(b)) = (to.format(), from.format()) {
            require(a == b, Error::ImageFormatMismatch)?;
        }
        require(to.extent == from.extent, Error::InvalidValue)?;
        let allowed = match (&to, &from) {
            (Place { site: Site::Host(..), .. }, Place { memory: Some(memory), .. }) => memory.flags().host_reads(),
            (Place { memory: Some(memory), .. }, Place { site: Site::Host(..), .. }) => memory.flags().host_writes(),
            _ => true,
        };
        ensure(allowed, || Error::InvalidOperation.because("the object's CL_MEM_HOST_ flag forbids this transfer"))?;
        require(!to.overlaps(&from), Error::CopyOverlap)?;
        if to.extent.contains(&0) {
            return Ok(Command::empty(command_type));
        }
        let uses = uses(queue, to.storage().into_iter().chain(from.storage()))?;
        Ok(Command::doing(command_type, uses, Action::Copy { to, from }))
    }

    /// Repeats `pattern` over one row of a buffer or of shared virtual memory.
    pub fn fill(queue: &Queue, command_type: u32, place: Place, pattern: &[u8]) -> Result<Command> {
        place.check_context(queue.context())?;
        let start = match &place.site {
            Site::Host(memory, layout) => memory.address() + layout.offset,
            Site::Linear(_, layout) if place.format().is_none() => layout.offset,
            _ => return Err(Error::InvalidMemory),
        };
        let [size, 1, 1] = place.extent else { return Err(Error::InvalidValue) };
        require(pattern.len().is_power_of_two() && pattern.len() <= BASE_ALIGNMENT, Error::InvalidValue)?;
        ensure(start.is_multiple_of(pattern.len()) && size.is_multiple_of(pattern.len()), || {
            Error::InvalidValue
                .because(format!("the offset and the size must be multiples of the pattern's {} bytes", pattern.len()))
        })?;
        if size == 0 {
            return Ok(Command::empty(command_type));
        }
        let uses = uses(queue, place.storage())?;
        Ok(Command::doing(command_type, uses, Action::Fill { place, pattern: pattern.into() }))
    }

    /// `color` is four floats, or four integers for an integer format.
    pub fn fill_image(queue: &Queue, place: Place, color: [u32; 4]) -> Result<Command> {
        place.check_context(queue.context())?;
        let pixel = pack_color(place.format().ok_or(Error::InvalidMemory)?, color);
        let uses = uses(queue, place.storage())?;
        Ok(Command::doing(cl::CL_COMMAND_FILL_IMAGE, uses, Action::Fill { place, pattern: pixel[..].into() }))
    }
}

impl Queue {
    /// Waits for the contents of a whole buffer, or an image's pixels with no gaps between rows.
    pub fn read(self: &Arc<Self>, memory: &Arc<Memory>) -> Result<Vec<u8>> {
        let from = Place::whole(memory);
        let (host, layout) = staging(from.extent)?;
        let to = Place::host_rows(host.clone(), layout, from.extent)?;
        let command_type = if from.format().is_some() { cl::CL_COMMAND_READ_IMAGE } else { cl::CL_COMMAND_READ_BUFFER };
        self.run(Command::copy(self, command_type, to, from)?)?;
        Ok(host.to_vec())
    }
}

pub(super) fn copy(to: Resolved, from: Resolved, extent: [usize; 3]) -> Result<(), Failure> {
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
