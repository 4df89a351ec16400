//! What a driver needs to live in an application's process: forks, small stacks and a log.

mod fork;

pub use fork::{PerProcess, Process, allowing_forks, delaying_forks};
use log::LevelFilter;

/// Sends `log` records to standard error, if `CRULLER_LOG` asks. A value that names no level means `info`.
pub fn start_log() {
    let Some(value) = std::env::var_os("CRULLER_LOG").filter(|value| !value.is_empty() && value != "0") else { return };
    let level = value.to_string_lossy().parse().unwrap_or(LevelFilter::Info);
    // A second call finds the logger in place.
    _ = env_logger::Builder::new().filter_level(level).try_init();
}

/// Does `work` on a stack of its own if little is left of the thread's.
pub fn with_room<T>(work: impl FnOnce() -> T) -> T {
    const ENOUGH: usize = 384 << 10;
    stacker::maybe_grow(ENOUGH, STACK, work)
}

/// For any stack on which the application's callbacks may run: what a C thread has.
pub const STACK: usize = 8 << 20;
