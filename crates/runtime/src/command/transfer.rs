//! Copies and fills.

use std::sync::Arc;

use super::uses;
use crate::memory::{BASE_ALIGNMENT, pack_color, staging};
use crate::work::{Action, Site};
use crate::{Command, Error, Memory, Place, Queue, Result, ensure, require};

impl Command {
    /// Reads, writes or copies. The places have one extent.
    pub fn copy(queue: &Queue, to: Place, from: Place) -> Result<Command> {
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
            return Ok(Command::empty());
        }
        let uses = uses(queue, to.storage().into_iter().chain(from.storage()))?;
        Ok(Command::doing(uses, Action::Copy { to, from }))
    }

    /// Repeats `pattern` over one row of a buffer or of shared virtual memory.
    pub fn fill(queue: &Queue, place: Place, pattern: &[u8]) -> Result<Command> {
        place.check_context(queue.context())?;
        let start = match &place.site {
            Site::Host(memory, layout) => memory.address() + layout.offset,
            Site::Linear(_, layout) if place.format().is_none() => layout.offset,
            _ => return Err(Error::InvalidMemory),
        };
        let [size, 1, 1] = place.extent else { return Err(Error::InvalidValue) };
        ensure(pattern.len().is_power_of_two() && pattern.len() <= BASE_ALIGNMENT, || {
            let reason =
                format!("the pattern has {} bytes, which is no power of two up to {BASE_ALIGNMENT}", pattern.len());
            Error::InvalidValue.because(reason)
        })?;
        ensure(start.is_multiple_of(pattern.len()) && size.is_multiple_of(pattern.len()), || {
            Error::InvalidValue
                .because(format!("the offset and the size must be multiples of the pattern's {} bytes", pattern.len()))
        })?;
        if size == 0 {
            return Ok(Command::empty());
        }
        let uses = uses(queue, place.storage())?;
        Ok(Command::doing(uses, Action::Fill { place, pattern: pattern.into() }))
    }

    /// `color` is four floats, or four integers for an integer format.
    pub fn fill_image(queue: &Queue, place: Place, color: [u32; 4]) -> Result<Command> {
        place.check_context(queue.context())?;
        let pixel = pack_color(place.format().ok_or(Error::InvalidMemory)?, color);
        let uses = uses(queue, place.storage())?;
        Ok(Command::doing(uses, Action::Fill { place, pattern: pixel[..].into() }))
    }
}

impl Queue {
    /// Waits for the contents of a whole buffer, or an image's pixels with no gaps between rows.
    pub fn read(self: &Arc<Self>, memory: &Arc<Memory>) -> Result<Vec<u8>> {
        let from = Place::whole(memory);
        let (host, layout) = staging(from.extent)?;
        let to = Place::host_rows(host.clone(), layout, from.extent)?;
        self.run(Command::copy(self, to, from)?)?;
        Ok(host.to_vec())
    }
}
