//! The process's descriptors that belong to the device.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use cruller_softgpu::Access;
use parking_lot::Mutex;

use crate::file::File;
use crate::object::Object;
use crate::tree::Inode;
use crate::{Errno, Result, require};

/// What a descriptor of ours stands for. Each is an empty memory file.
#[derive(Clone)]
pub enum Opened {
    Node(Arc<File>),
    DmaBuf(Arc<Object>, Access),
}

static OPENED: Mutex<BTreeMap<Inode, Opened>> = Mutex::new(BTreeMap::new());

/// A new descriptor for `what`, which appears to have `size` bytes.
pub fn open(what: Opened, name: &CStr, size: u64, open_flags: c_int) -> Result<RawFd> {
    let flags = if open_flags & libc::O_CLOEXEC != 0 { libc::MFD_CLOEXEC } else { 0 };
    // SAFETY: the name is a C string. glibc has no function for this before 2.27.
    let fd = unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), flags) } as RawFd;
    if fd < 0 {
        return Err(Errno::last());
    }
    // SAFETY: the descriptor is new and has no other owner.
    let file = std::fs::File::from(unsafe { OwnedFd::from_raw_fd(fd) });
    require(file.set_len(size).is_ok(), libc::ENOMEM)?;
    forget_closed();
    let inode = inode_of(file.as_raw_fd()).ok_or(Errno(libc::EIO))?;
    OPENED.lock().insert(inode, what);
    Ok(file.into_raw_fd())
}

/// There are too many ways to close a descriptor to watch them all, so this looks at which are left.
fn forget_closed() {
    let mut closed: Vec<Inode> = OPENED.lock().keys().copied().collect();
    let Ok(entries) = std::fs::read_dir("/proc/self/fd") else { return };
    for file in entries.flatten().filter_map(|entry| std::fs::metadata(entry.path()).ok()) {
        closed.retain(|&inode| inode != (file.dev(), file.ino()));
    }
    for inode in closed {
        let _released_after_the_lock = OPENED.lock().remove(&inode);
    }
}

pub fn find(fd: RawFd) -> Option<Opened> {
    let inode = inode_of(fd)?;
    OPENED.lock().get(&inode).cloned()
}

/// Whether a file stands for an opening of the node.
pub fn is_node(inode: Inode) -> bool {
    matches!(OPENED.lock().get(&inode), Some(Opened::Node(_)))
}

pub fn inode_of(fd: RawFd) -> Option<Inode> {
    let mut status = std::mem::MaybeUninit::uninit();
    // SAFETY: the call fills the structure when it succeeds. It is not one that this library replaces.
    let status: libc::stat64 = unsafe {
        (libc::fstatat64(fd, c"".as_ptr(), status.as_mut_ptr(), libc::AT_EMPTY_PATH) == 0)
            .then(|| status.assume_init())?
    };
    Some((status.st_dev, status.st_ino))
}
