//! Commands. Making one checks its arguments; a queue then runs it.

mod action;
mod launch;
mod map;
mod mirror;
mod place;
mod reach;
mod sequence;
mod submission;
mod transfer;
mod variable;

use std::fmt;
use std::sync::Arc;

use opencl_sys as cl;
use parking_lot::Mutex;

pub(crate) use action::Work;
use action::{Action, Uses};
pub use launch::WorkSize;
pub(crate) use map::Mapping;
pub use map::{MapAccess, Mapped};
pub use mirror::{Handover, Original};
pub use place::{Place, Rectangle};
pub use reach::{Reach, Realm, Role};
pub(crate) use sequence::Sequence;
pub(crate) use submission::{MOST_STEPS, Submitted};
pub use variable::Direction;

use crate::device::Failure;
use crate::memory::Storage;
use crate::{Error, Memory, Queue, Result, require};

pub struct Command {
    pub(crate) command_type: u32,
    pub(crate) order: Order,
    pub(crate) work: Option<Work>,
}

/// What a command in an out-of-order queue has to do with the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Free,
    /// Without a wait list, it waits for all before it.
    Marker,
    /// A marker that all after it wait for.
    Barrier,
}

/// The storage that a command on `queue` has to lease, in the one order that all commands keep.
fn uses<'a>(queue: &Queue, storages: impl IntoIterator<Item = &'a Arc<Storage>>) -> Result<Uses> {
    if queue.context().devices().len() == 1 {
        return Ok(Uses::new());
    }
    let mut uses: Uses = storages.into_iter().cloned().collect();
    uses.sort_by_key(Arc::as_ptr);
    uses.dedup_by_key(|storage| Arc::as_ptr(storage));
    uses.iter().try_for_each(|storage| storage.check_on(queue.device().info()))?;
    uses.retain(|storage| storage.allocation().is_none());
    Ok(uses)
}

impl Command {
    fn doing(command_type: u32, uses: Uses, action: Action) -> Command {
        Command { command_type, order: Order::Free, work: Some(Work { uses, action }) }
    }

    fn new(
        command_type: u32,
        uses: Uses,
        action: impl FnOnce(usize) -> Result<(), Failure> + Send + 'static,
    ) -> Command {
        Command::doing(command_type, uses, Action::Call(Arc::new(Mutex::new(Some(Box::new(action))))))
    }

    /// A command with nothing to do but take its turn.
    pub fn empty(command_type: u32) -> Command {
        Command { command_type, order: Order::Free, work: None }
    }

    pub fn marker() -> Command {
        Command { order: Order::Marker, ..Command::empty(cl::CL_COMMAND_MARKER) }
    }

    pub fn barrier() -> Command {
        Command { order: Order::Barrier, ..Command::empty(cl::CL_COMMAND_BARRIER) }
    }

    /// Calls a function of the host's.
    pub fn call(command_type: u32, function: impl FnOnce() + Send + 'static) -> Command {
        Command::new(command_type, Uses::new(), move |_| {
            function();
            Ok(())
        })
    }

    /// Brings memory objects to the queue's device. A move to the host needs no work: the host reads any device.
    pub fn migrate(queue: &Queue, objects: &[Arc<Memory>], to_host: bool) -> Result<Command> {
        require(!objects.is_empty(), Error::InvalidValue)?;
        objects.iter().try_for_each(|memory| queue.context().require_same(memory.context()))?;
        let moved = objects.iter().filter(|_| !to_host).map(|memory| &memory.storage);
        Ok(Command::doing(cl::CL_COMMAND_MIGRATE_MEM_OBJECTS, uses(queue, moved)?, Action::Migrate))
    }

    pub(crate) fn replay(queue: &Queue, command_type: u32, sequence: Arc<Sequence>) -> Command {
        sequence.note_enqueue(queue);
        Command::doing(command_type, Uses::new(), Action::Sequence(sequence))
    }

    pub(crate) fn is_launch(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.as_launch().is_some())
    }

    /// Changes the `CL_COMMAND_` code that the command's event gives.
    pub fn reported_as(self, command_type: u32) -> Command {
        Command { command_type, ..self }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.work, self.order) {
            (Some(work), _) => work.fmt(f),
            (None, Order::Free) => f.write_str("nothing"),
            (None, Order::Marker) => f.write_str("marker"),
            (None, Order::Barrier) => f.write_str("barrier"),
        }
    }
}
