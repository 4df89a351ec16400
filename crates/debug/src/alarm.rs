//! Acts on work that takes too long.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// Does `work`. If that outlasts `limit`, another thread calls `ring` meanwhile.
pub(crate) fn with_alarm<T>(limit: Duration, ring: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || (ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)).then(ring));
        let _working = working;
        work()
    })
}
