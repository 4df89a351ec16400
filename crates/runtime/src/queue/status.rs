//! How far a command has come, and when it got there.

use std::sync::LazyLock;
use std::time::Instant;

use opencl_sys as cl;

/// Nanoseconds on the clock that profiling uses. Never 0.
pub fn timestamp() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

/// An execution status. It only ever falls, and a negative one is the code of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub i32);

impl Status {
    pub const QUEUED: Status = Status(cl::CL_QUEUED);
    pub const SUBMITTED: Status = Status(cl::CL_SUBMITTED);
    pub const RUNNING: Status = Status(cl::CL_RUNNING);
    pub const COMPLETE: Status = Status(cl::CL_COMPLETE);

    pub fn is_over(self) -> bool {
        self <= Status::COMPLETE
    }

    pub(super) fn is_error(self) -> bool {
        self < Status::COMPLETE
    }
}

/// When a command reached each status, by [`timestamp`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    pub queued: u64,
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
}
