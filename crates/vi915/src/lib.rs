//! A virtual i915 render node for `LD_PRELOAD`, backed by the software GPU.
//!
//! `/dev/dri/renderD128` appears inside the process, and any Intel driver can use it. The requests follow Linux's
//! `drivers/gpu/drm/i915`, refusals included.

mod bans;
mod command_parser;
mod descriptors;
mod device;
mod execbuffer;
mod faults;
mod file;
mod hooks;
mod identity;
mod limits;
mod object;
mod ring;
mod status_hooks;
#[cfg(test)]
mod tests;
mod tree;
mod user;

/// An error number, as a failed request leaves it in `errno`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Errno(i32);

type Result<T = ()> = std::result::Result<T, Errno>;

fn require(condition: bool, otherwise: i32) -> Result {
    if condition { Ok(()) } else { Err(Errno(otherwise)) }
}

impl Errno {
    fn last() -> Self {
        Self(std::io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO))
    }
}

const PAGE: u64 = 4096;
/// The device's PCI revision.
const REVISION: i32 = 6;

/// Stands in for the kernel's log.
fn report(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "cruller vi915: {message}");
}
