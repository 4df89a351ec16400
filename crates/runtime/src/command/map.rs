//! Mapping memory objects and shared virtual memory for the host.

use std::sync::Arc;

use super::uses;
use crate::device::Layout;
use crate::memory::Mapping;
use crate::work::{Action, Uses};
use crate::{Command, Error, HostMemory, MapAccess, Mapped, Memory, Place, Queue, Result, SharedPointer, ensure};

impl Command {
    /// Also gives the mapped bytes, which are valid once the command is complete. An image's rows lie at the pitches of
    /// its [`layout`](crate::Image::layout). The object counts as mapped from now on, so enqueue the command.
    pub fn map(queue: &Queue, memory: &Arc<Memory>, part: Mapped, access: MapAccess) -> Result<(Command, HostMemory)> {
        queue.context().require_same(memory.context())?;
        let place = Place::mapped(memory, part)?;
        ensure(place.extent[0] != 0, || Error::InvalidValue.because("the size is 0 bytes"))?;
        ensure(access.is_allowed_by(memory.flags()), || {
            Error::InvalidOperation.because("the object's CL_MEM_HOST_ flag forbids this map")
        })?;
        let layout = match part {
            Mapped::Bytes { offset, .. } => Layout::packed(offset, place.extent),
            Mapped::Pixels(region) => {
                let image = memory.as_image().ok_or(Error::InvalidMemory)?;
                Layout { offset: image.offset_of(region.origin), ..image.layout }
            }
        };
        let uses = uses(queue, place.storage())?;
        let (target, direct) = memory.map_target().map_err(|failure| queue.context().report(failure))?;
        let bytes = target.slice(layout.offset, layout.span(place.extent).len());
        let mapping = Mapping { part, access, target, layout, direct };
        memory.mappings.lock().push(mapping.clone());
        Ok((Command::doing(uses, Action::Map(mapping, place)), bytes))
    }

    /// Undoes the newest map that gave `address`.
    pub fn unmap(queue: &Queue, memory: &Arc<Memory>, address: usize) -> Result<Command> {
        queue.context().require_same(memory.context())?;
        let uses = uses(queue, [&memory.storage])?;
        let mapping = memory.take_mapping(address)?;
        let place = Place::mapped(memory, mapping.part)?;
        Ok(Command::doing(uses, Action::Unmap(mapping, place)))
    }

    pub fn map_shared(pointer: SharedPointer, size: usize, access: MapAccess) -> Result<Command> {
        ensure(size != 0 && size <= pointer.rest(), || {
            Error::InvalidValue
                .because(format!("the size is {size} bytes, and the allocation has {} from there", pointer.rest()))
        })?;
        Ok(Command::doing(Uses::new(), Action::MapShared(pointer, size, access)))
    }

    pub fn unmap_shared(pointer: SharedPointer) -> Command {
        Command::doing(Uses::new(), Action::UnmapShared(pointer))
    }
}
