//! Making commands. Each function here checks its arguments against the queue that is to run the command.

mod launch;
mod map;
mod mirror;
mod reach;
mod transfer;
mod variable;

use std::sync::Arc;

pub use launch::WorkSize;
pub use mirror::{Handover, Original};
pub use reach::{Backing, Reach, Realm, Role};

use crate::memory::Storage;
use crate::work::{Action, Uses};
use crate::{Command, Error, Memory, Queue, Result, require};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToHost,
    ToDevice,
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
    /// Brings memory objects to the queue's device. A move to the host needs no work: the host reads any device.
    pub fn migrate(queue: &Queue, objects: &[Arc<Memory>], direction: Direction) -> Result<Command> {
        require(!objects.is_empty(), Error::InvalidValue)?;
        objects.iter().try_for_each(|memory| queue.context().require_same(memory.context()))?;
        let moved = objects.iter().filter(|_| direction == Direction::ToDevice).map(|memory| &memory.storage);
        Ok(Command::doing(uses(queue, moved)?, Action::Migrate))
    }
}
