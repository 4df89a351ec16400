//! The driver's side of `cruller check` and `cruller profile`.
//!
//! The software GPU knows only bytes and offsets. This crate joins what it observes with what the compiler knows of the
//! source, and appends [`Record`]s to a file for the command to show.

#![forbid(unsafe_code)]

mod check;
mod journal;
mod listing;
mod profile;
mod record;

use std::sync::Arc;

use cruller_compiler::Executable;
use cruller_ir::KernelInfo;

pub use check::{Argument, Checker, Scene};
pub use journal::Journal;
pub use listing::{Listed, list};
pub use record::{
    Class, Cost, FailedLaunch, Finding, Listing, Memory, Party, Place, Record, SourceFile, Timed, Traffic, WorkItem,
};

/// One kernel of a program.
#[derive(Clone)]
pub struct Subject {
    pub executable: Arc<Executable>,
    pub index: usize,
}

impl Subject {
    fn info(&self) -> &KernelInfo {
        &self.executable.kernels[self.index].info
    }
}
