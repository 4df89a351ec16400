//! Objects that are shared with another driver or process.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use cruller_hw::i915::{self, GemOpen, sync};

use super::node::{self, Node};

/// An open dma-buf. The processor's caches are not coherent with it on every model.
pub(crate) struct DmaBuf(pub(super) File);

impl DmaBuf {
    /// Waits for other devices, and shows the host what they wrote.
    pub fn begin_host_access(&self) -> io::Result<()> {
        self.sync(sync::READ_WRITE)
    }

    pub fn end_host_access(&self) -> io::Result<()> {
        self.sync(sync::READ_WRITE | sync::END)
    }

    fn sync(&self, flags: u64) -> io::Result<()> {
        // SAFETY: the request has no pointers.
        let result = unsafe { node::send(self.0.as_fd(), i915::DmaBufSync { flags }) };
        match result {
            // Kernels before 4.6 lack the request.
            Err(error) if error.raw_os_error() != Some(libc::ENOTTY) => Err(error),
            _ => Ok(()),
        }
    }
}

/// Only an opening of the primary node that the display server has approved may use a global name. The render node may
/// not. A program that has such a name got it through such an opening, so that one is asked.
pub(super) fn open_name(name: u32) -> io::Result<OwnedFd> {
    let open = |node: Node| {
        node.driver_name().ok().filter(|driver| driver == "i915")?;
        let handle = node.ask(GemOpen { name, ..Default::default() }).ok()?.handle;
        let exported = node.export(handle);
        node.close(handle);
        Some(exported)
    };
    Node::all_open()?.find_map(open).ok_or(io::ErrorKind::NotFound)?
}
