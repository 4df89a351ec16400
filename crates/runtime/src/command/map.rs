//! Mapping memory objects and shared virtual memory for the host.

use std::sync::Arc;

use opencl_sys as cl;

use super::place::Resolved;
use super::transfer::copy;
use super::{Action, Command, Place, uses};
use crate::device::{Failure, Layout, Region};
use crate::{Error, HostMemory, Memory, Queue, Result, SharedPointer, ensure, require};

/// A valid set of `CL_MAP_` flags.
#[derive(Clone, Copy)]
pub struct MapAccess(u64);

impl MapAccess {
    pub fn new(bits: u64) -> Result<MapAccess> {
        // Programs add the plain flag to the one that implies it, and Intel's driver lets them.
        let bits = if bits & cl::CL_MAP_WRITE_INVALIDATE_REGION != 0 { bits & !cl::CL_MAP_WRITE } else { bits };
        let valid = bits == cl::CL_MAP_WRITE_INVALIDATE_REGION || bits & !(cl::CL_MAP_READ | cl::CL_MAP_WRITE) == 0;
        require(valid, Error::InvalidValue).map(|()| MapAccess(bits))
    }

    fn keeps_contents(self) -> bool {
        self.0 != cl::CL_MAP_WRITE_INVALIDATE_REGION
    }

    /// No flags at all is taken as reading and writing.
    fn writes(self) -> bool {
        self.0 != cl::CL_MAP_READ
    }
}

/// The part of an object that is mapped: a range of bytes, or a box of pixels.
#[derive(Clone, Copy)]
pub enum Mapped {
    Bytes { offset: usize, size: usize },
    Pixels(Region),
}

/// One map that has not been undone.
#[derive(Clone)]
pub(crate) struct Mapping {
    part: Mapped,
    access: MapAccess,
    /// Where the whole object is mapped, and the part's place in that.
    target: HostMemory,
    layout: Layout,
    /// Whether the target is the device's own view, so that nothing has to be copied.
    direct: bool,
}

impl Mapped {
    fn place(self, memory: &Arc<Memory>) -> Result<Place> {
        match self {
            Mapped::Bytes { offset, size } => Place::bytes(memory, offset, size),
            Mapped::Pixels(region) => Place::pixels(memory, region),
        }
    }
}

impl Mapping {
    pub fn address(&self) -> usize {
        self.target.address() + self.layout.offset
    }

    pub(super) fn writes(&self) -> bool {
        self.access.writes()
    }

    pub(super) fn fetch(&self, place: &Place, device: usize) -> Result<(), Failure> {
        match place.resolve(device)? {
            Resolved::Buffer(buffer, layout) if self.direct => buffer.sync_to_host(layout.span(place.extent)),
            _ if !self.access.keeps_contents() => Ok(()),
            source => copy(Resolved::Host(&self.target, self.layout), source, place.extent),
        }
    }

    pub(super) fn publish(&self, place: &Place, device: usize) -> Result<(), Failure> {
        match place.resolve(device)? {
            _ if !self.access.writes() => Ok(()),
            Resolved::Buffer(buffer, layout) if self.direct => buffer.sync_to_device(layout.span(place.extent)),
            destination => copy(destination, Resolved::Host(&self.target, self.layout), place.extent),
        }
    }
}

impl Command {
    /// Also gives the mapped bytes, which are valid once the command is complete. An image's rows lie at the pitches of
    /// its [`layout`](crate::Image::layout). The object counts as mapped from now on, so enqueue the command.
    pub fn map(queue: &Queue, memory: &Arc<Memory>, part: Mapped, access: MapAccess) -> Result<(Command, HostMemory)> {
        queue.context().require_same(memory.context())?;
        let place = part.place(memory)?;
        require(place.extent[0] != 0, Error::InvalidValue)?;
        let flags = memory.flags();
        let denied = access.0 & cl::CL_MAP_READ != 0 && !flags.host_reads()
            || access.0 & !cl::CL_MAP_READ != 0 && !flags.host_writes();
        ensure(!denied, || Error::InvalidOperation.because("the object's CL_MEM_HOST_ flag forbids this map"))?;
        let (command_type, layout) = match part {
            Mapped::Bytes { offset, .. } => (cl::CL_COMMAND_MAP_BUFFER, Layout::packed(offset, place.extent)),
            Mapped::Pixels(region) => {
                let image = memory.as_image().ok_or(Error::InvalidMemory)?;
                (cl::CL_COMMAND_MAP_IMAGE, Layout { offset: image.offset_of(region.origin), ..image.layout })
            }
        };
        let uses = uses(queue, place.storage())?;
        let (target, direct) = memory.map_target().map_err(|failure| queue.context().report(failure))?;
        let bytes = target.slice(layout.offset, layout.span(place.extent).len());
        let mapping = Mapping { part, access, target, layout, direct };
        memory.mappings.lock().push(mapping.clone());
        Ok((Command::doing(command_type, uses, Action::Map(mapping, place)), bytes))
    }

    /// Undoes the newest map that gave `address`.
    pub fn unmap(queue: &Queue, memory: &Arc<Memory>, address: usize) -> Result<Command> {
        queue.context().require_same(memory.context())?;
        let uses = uses(queue, [&memory.storage])?;
        let mapping = memory.take_mapping(address)?;
        let place = mapping.part.place(memory)?;
        Ok(Command::doing(cl::CL_COMMAND_UNMAP_MEM_OBJECT, uses, Action::Unmap(mapping, place)))
    }

    pub fn map_shared(pointer: SharedPointer, size: usize) -> Result<Command> {
        require(size != 0 && size <= pointer.rest(), Error::InvalidValue)?;
        Ok(Command::doing(cl::CL_COMMAND_SVM_MAP, Default::default(), Action::MapShared(pointer, size)))
    }

    pub fn unmap_shared(pointer: SharedPointer) -> Command {
        Command::doing(cl::CL_COMMAND_SVM_UNMAP, Default::default(), Action::UnmapShared(pointer))
    }
}
