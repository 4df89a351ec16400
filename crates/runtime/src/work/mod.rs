//! What commands do, and how a device is made to do it. Nothing here knows of queues or events.

mod action;
mod command;
mod executor;
mod launch;
mod perform;
mod place;
mod submission;
mod transfer;

pub(crate) use action::{Action, Sequence, Uses, Work};
pub use command::{Command, Order};
pub(crate) use executor::{Executor, Profiling};
pub(crate) use launch::Prepared;
pub use place::{Place, Rectangle};
pub(crate) use place::{Resolved, Site};
pub(crate) use submission::{MOST_STEPS, Submitted};
pub(crate) use transfer::copy;
