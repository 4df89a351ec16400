//! The application's functions that an event calls.

use std::cell::Cell;

use cruller_guest::allowing_forks;

use super::Status;

pub(super) type Callback = Box<dyn FnOnce(Status) + Send>;

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside an event's callback, and so must not wait for callbacks to end.
pub(super) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

/// Tells a callback the status that it awaited, unless the command has failed.
pub(super) fn call(callback: Callback, awaited: Status, now: Status) {
    let outer = IN_CALLBACK.replace(true);
    allowing_forks(|| callback(if now.is_error() { now } else { awaited }));
    IN_CALLBACK.set(outer);
}
