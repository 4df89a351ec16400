//! Keeping a memory object the same as one that belongs to another API, by copies.

use std::sync::Arc;

use super::uses;
use crate::device::Failure;
use crate::memory::staging;
use crate::per_device::DeviceIndex;
use crate::work::{Resolved, copy};
use crate::{Command, HostMemory, Memory, Order, Place, Queue, Result};

/// The other API's object. Its bytes are those of the whole memory object, with no gaps between rows.
pub trait Original: Send + Sync {
    /// False once its owner has deleted it. The memory object then lives on alone.
    fn exists(&self) -> Result<bool, Failure>;

    fn read(&self, to: &HostMemory) -> Result<(), Failure>;

    fn write(&self, from: &HostMemory) -> Result<(), Failure>;
}

/// Which way objects pass between OpenCL and the other API.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handover {
    Acquire,
    Release,
}

impl Command {
    /// Copies the originals in, before all later commands, or out, after all earlier ones.
    pub fn hand_over(
        queue: &Queue,
        handover: Handover,
        pairs: Vec<(Arc<Memory>, Arc<dyn Original>)>,
    ) -> Result<Command> {
        pairs.iter().try_for_each(|(memory, _)| queue.context().require_same(memory.context()))?;
        let uses = uses(queue, pairs.iter().map(|(memory, _)| &memory.storage))?;
        let copy_all = move |device| {
            pairs.iter().try_for_each(|(memory, original)| mirror(&Place::whole(memory), &**original, handover, device))
        };
        let order = if handover == Handover::Acquire { Order::Barrier } else { Order::Marker };
        Ok(Command { order, ..Command::on_host(uses, copy_all) })
    }
}

fn mirror(place: &Place, original: &dyn Original, handover: Handover, device: DeviceIndex) -> Result<(), Failure> {
    if !original.exists()? {
        return Ok(());
    }
    let (bytes, layout) = staging(place.extent)?;
    let host = Resolved::Host(&bytes, layout);
    match handover {
        Handover::Acquire => {
            original.read(&bytes)?;
            copy(place.resolve_target(device)?, host, place.extent)
        }
        Handover::Release => {
            copy(host, place.resolve(device)?, place.extent)?;
            original.write(&bytes)
        }
    }
}
