//! Turns launches into batches.
//!
//! Everything that a batch is made of lies in one object, the heap: the commands, the binding tables, then the other states
//! and the payloads of each launch. Surface and dynamic state share a base, a page before the end of the commands.

mod builder;
mod commands;
mod grid;
mod hazards;
mod heap;
mod job;
mod limits;
mod payload;
mod private;
mod states;
mod tables;
#[cfg(test)]
mod tests;
mod workspace;

pub(crate) use builder::Timing;
pub(crate) use job::Job;
pub(crate) use workspace::{InFlight, Workspaces};
