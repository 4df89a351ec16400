//! What every entry point is made of: handles, the application's pointers, answers, and the frame around a call.

mod enqueue;
mod entry;
mod handle;
mod info;
mod pointer;
mod properties;

pub use enqueue::{Events, enqueue, enqueue_or_run, submit};
pub(crate) use entry::counted;
pub use entry::{code, created, pointed, status};
pub use handle::{Handle, Kind, keep, kept};
pub use info::{Info, reply};
pub use pointer::{Bytes, HostPointer, In, Notify, Out, UserData, check_room, null_pointer};
pub use properties::PropertyList;
