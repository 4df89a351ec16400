//! What a command does, as a value that can be printed, kept and run again.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Place;
use super::launch::Prepared;
use super::map::Mapping;
use super::place::Resolved;
use super::sequence::Sequence;
use super::transfer::{copy, repeat};
use crate::device::Failure;
use crate::memory::Storage;
use crate::{Queue, SharedPointer};

/// May hold the time that the device measured.
pub(super) type Outcome = Result<Option<Duration>, Failure>;
pub(super) type Uses = SmallVec<[Arc<Storage>; 2]>;
type Function = Box<dyn FnOnce(usize) -> Result<(), Failure> + Send>;

#[derive(Clone)]
pub(crate) struct Work {
    /// What has to be on the device. Empty in a context of one device.
    pub(super) uses: Uses,
    pub(super) action: Action,
}

#[derive(Clone)]
pub(super) enum Action {
    Launch(Prepared),
    Copy {
        to: Place,
        from: Place,
    },
    /// Of one row of bytes, or of an image's pixels.
    Fill {
        place: Place,
        pattern: SmallVec<[u8; 16]>,
    },
    Map(Mapping, Place),
    Unmap(Mapping, Place),
    /// Of this many bytes.
    MapShared(SharedPointer, usize),
    UnmapShared(SharedPointer),
    /// Only brings [`Work::uses`] to the device.
    Migrate,
    /// The commands of a command buffer.
    Sequence(Arc<Sequence>),
    /// What the host does itself, once. It takes the device's index in the context.
    Call(Arc<Mutex<Option<Function>>>),
}

impl Work {
    /// Does it by calls that block.
    pub fn run(&self, queue: &Queue) -> Outcome {
        let device = queue.device;
        let _leases = self.uses.iter().map(|storage| storage.lease(device)).collect::<Result<Vec<_>, _>>()?;
        let done = match &self.action {
            Action::Launch(launch) => return launch.run(device, queue.is_timed()),
            Action::Copy { to, from } => copy(to.resolve_target(device)?, from.resolve(device)?, to.extent),
            Action::Fill { place, pattern } => match place.resolve_target(device)? {
                Resolved::Buffer(buffer, layout) if place.format().is_none() => {
                    buffer.fill(layout.span(place.extent), pattern)
                }
                resolved => repeat(resolved, place.extent, pattern),
            },
            Action::Map(mapping, place) => mapping.fetch(place, device),
            Action::Unmap(mapping, place) => mapping.publish(place, device),
            Action::MapShared(pointer, size) => {
                pointer.storage.buffer(device)?.sync_to_host(pointer.offset..pointer.offset + size)
            }
            Action::UnmapShared(pointer) => {
                pointer.storage.buffer(device)?.sync_to_device(pointer.offset..pointer.offset + pointer.rest())
            }
            Action::Migrate => Ok(()),
            Action::Sequence(sequence) => sequence.run(queue),
            Action::Call(function) => {
                let function = function.lock().take();
                function.map_or(Ok(()), |function| function(device))
            }
        };
        done.map(|()| None)
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.action {
            Action::Launch(launch) => write!(f, "launch {launch}"),
            Action::Copy { to, from } => write!(f, "copy {from} to {to}"),
            Action::Fill { place, pattern } => write!(f, "fill {place} with {pattern:02x?}"),
            Action::Map(_, place) => write!(f, "map {place}"),
            Action::Unmap(_, place) => write!(f, "unmap {place}"),
            Action::MapShared(pointer, size) => write!(f, "map {size} bytes at {:#x}", pointer.address()),
            Action::UnmapShared(pointer) => write!(f, "unmap {:#x}", pointer.address()),
            Action::Migrate => write!(f, "migrate {} objects", self.uses.len()),
            Action::Sequence(sequence) => write!(f, "replay {sequence}"),
            Action::Call(_) => write!(f, "call the host"),
        }
    }
}
