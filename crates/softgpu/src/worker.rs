//! The memory of one host thread, kept from launch to launch.

use std::time::Duration;

use cruller_eu::dispatch::Seat;
use cruller_eu::thread::Thread;
use cruller_jit::Workspace;

#[derive(Default)]
pub(crate) struct Worker {
    pub seat: Seat,
    /// The interpreter's.
    pub threads: Vec<Thread>,
    pub jit: Workspace,
    /// How long the launches that this thread started have run, once translated.
    pub running_time: Duration,
}
