//! What a command does, as a value that can be printed, kept and run again.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Place, Prepared};
use crate::MapAccess;
use crate::SharedPointer;
use crate::device::{Failure, Recording};
use crate::memory::{Mapping, Storage};
use crate::per_device::DeviceIndex;

pub(crate) type Uses = SmallVec<[Arc<Storage>; 2]>;
type Function = Box<dyn FnOnce(DeviceIndex) -> Result<(), Failure> + Send>;

#[derive(Clone)]
pub(crate) struct Work {
    /// What has to be on the device. Empty in a context of one device.
    pub uses: Uses,
    pub action: Action,
}

#[derive(Clone)]
pub(crate) enum Action {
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
    MapShared(SharedPointer, usize, MapAccess),
    UnmapShared(SharedPointer),
    /// Only brings [`Work::uses`] to the device.
    Migrate,
    /// The commands of a command buffer.
    Sequence(Arc<Sequence>),
    /// What the host does itself, once.
    Call(Arc<Mutex<Option<Function>>>),
}

/// Works that run in order as one command, any number of times.
pub(crate) struct Sequence {
    pub works: Vec<Work>,
    pub(super) was_enqueued: AtomicBool,
    /// With how long it is expected to take.
    pub(super) recording: OnceLock<Option<(Box<dyn Recording>, Duration)>>,
}

impl Sequence {
    pub fn new(works: Vec<Work>) -> Sequence {
        Sequence { works, was_enqueued: AtomicBool::default(), recording: OnceLock::new() }
    }
}

impl Work {
    pub(super) fn as_launch(&self) -> Option<&Prepared> {
        if let Action::Launch(launch) = &self.action { Some(launch) } else { None }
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
            Action::MapShared(pointer, size, _) => write!(f, "map {size} bytes at {:#x}", pointer.address()),
            Action::UnmapShared(pointer) => write!(f, "unmap {:#x}", pointer.address()),
            Action::Migrate => write!(f, "migrate {} objects", self.uses.len()),
            Action::Sequence(sequence) => write!(f, "replay {sequence}"),
            Action::Call(_) => write!(f, "call the host"),
        }
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} commands", self.works.len())?;
        self.works.iter().try_for_each(|work| write!(f, "\n    {work}"))
    }
}
