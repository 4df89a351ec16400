//! The driver's side of `cruller check` and `cruller profile`.
//!
//! The software GPU knows only bytes and offsets. This crate joins what it observes with what the compiler knows of the
//! source, and appends [`Record`]s to a file for the command to show.

#![forbid(unsafe_code)]

mod check;
mod contents;
mod finding;
mod host;
mod journal;
mod listing;
mod options;
mod profile;
mod record;
mod touch;
mod trace;

use std::sync::Arc;

use cruller_compiler::Executable;
use cruller_ir::KernelInfo;

pub use check::{Argument, Checker, Scene};
pub use contents::Contents;
pub use finding::{Class, Finding, Frame, Party, Place, WorkItem};
pub use host::{Blocking, Caller, HostChecker};
pub use journal::Journal;
pub use listing::{Listed, list};
pub use options::Options;
pub use record::{Cost, FailedLaunch, Listing, Memory, Record, SourceFile, Timed, Traffic};
pub use trace::{Ran, Tracer};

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
