//! The driver's side of `cruller check` and `cruller profile`.
//!
//! The software GPU knows only bytes and offsets. This crate joins what it observes with what the compiler knows of the
//! source, and appends [`Record`]s to a file for the command to show.

#![forbid(unsafe_code)]

mod alarm;
mod check;
mod contents;
mod finding;
mod host;
mod journal;
mod listing;
mod options;
mod profile;
mod record;
mod subject;
mod touch;
mod trace;

pub use check::{Argument, Checker, Scene};
pub use contents::Contents;
pub use finding::{Class, Finding, Frame, Party, Place, WorkItem};
pub use host::{Blocking, Caller, HostChecker};
pub use journal::Journal;
pub use listing::{Listed, list};
pub use options::Options;
pub use profile::record_timings;
pub use record::{Cost, FailedLaunch, Listing, Memory, Ran, Record, SourceFile, Timed, Traffic};
pub use subject::Subject;
pub use trace::Tracer;
