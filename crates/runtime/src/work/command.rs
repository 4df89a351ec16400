//! Work with its place among the others in a queue.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Action, Uses, Work};
use crate::device::Failure;
use crate::per_device::DeviceIndex;

pub struct Command {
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

impl Command {
    pub(crate) fn doing(uses: Uses, action: Action) -> Command {
        Command { order: Order::Free, work: Some(Work { uses, action }) }
    }

    /// Work that the host does itself, given the queue's device.
    pub(crate) fn on_host(
        uses: Uses,
        work: impl FnOnce(DeviceIndex) -> Result<(), Failure> + Send + 'static,
    ) -> Command {
        Command::doing(uses, Action::Call(Arc::new(Mutex::new(Some(Box::new(work))))))
    }

    /// A command with nothing to do but take its turn.
    pub fn empty() -> Command {
        Command { order: Order::Free, work: None }
    }

    pub fn marker() -> Command {
        Command { order: Order::Marker, work: None }
    }

    pub fn barrier() -> Command {
        Command { order: Order::Barrier, work: None }
    }

    /// Calls a function of the host's.
    pub fn call(function: impl FnOnce() + Send + 'static) -> Command {
        Command::on_host(Uses::new(), move |_| {
            function();
            Ok(())
        })
    }

    pub fn order(&self) -> Order {
        self.order
    }

    pub fn has_work(&self) -> bool {
        self.work.is_some()
    }

    pub(crate) fn is_launch(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.as_launch().is_some())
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
