//! The `stat` family. Programs built before glibc 2.33 call it by names such as `__xstat`, and that glibc has no `stat`
//! to pass a call on to. So these all go to the kernel.

use std::ffi::{c_int, c_uint};

use libc::stat64 as Stat;

use crate::device::Device;
use crate::hooks::{Path, redirect};
use crate::{descriptors, tree};

/// Defines functions that give `$call`, with the node disguised.
macro_rules! status_hooks {
    ($([$($name:ident),+] $arguments:tt => $call:expr, $status:ident;)*) => {$($(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name $arguments -> c_int {
            // SAFETY: the arguments are as valid as our caller's, and the kernel checks them.
            unsafe { disguise($call, $status) }
        }
    )+)*};
}

// On 64-bit targets, every version of the structure is the kernel's.
status_hooks! {
    [stat, stat64] (path: Path, status: *mut Stat) => of_path(path, status, 0), status;
    [__xstat, __xstat64] (_version: c_int, path: Path, status: *mut Stat) => of_path(path, status, 0), status;
    [lstat, lstat64] (path: Path, status: *mut Stat) => of_path(path, status, OF_LINK), status;
    [__lxstat, __lxstat64] (_version: c_int, path: Path, status: *mut Stat) => of_path(path, status, OF_LINK), status;
    [fstat, fstat64] (fd: c_int, status: *mut Stat) => libc::syscall(libc::SYS_fstat, fd, status) as c_int, status;
    [__fxstat, __fxstat64] (_version: c_int, fd: c_int, status: *mut Stat) =>
        libc::syscall(libc::SYS_fstat, fd, status) as c_int, status;
}

const OF_LINK: c_int = libc::AT_SYMLINK_NOFOLLOW;

/// # Safety
/// `path` is a C string or null, and `status` has room for the result.
unsafe fn of_path(path: Path, status: *mut Stat, flags: c_int) -> c_int {
    // SAFETY: as the caller promises.
    unsafe {
        let redirected = redirect(path);
        let path = redirected.as_ref().map_or(path, |path| path.as_ptr());
        libc::syscall(libc::SYS_newfstatat, libc::AT_FDCWD, path, status, flags) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn statx(at: c_int, path: Path, flags: c_int, mask: c_uint, status: *mut libc::statx) -> c_int {
    // SAFETY: the arguments are as valid as our caller's, and the kernel checks them.
    unsafe {
        let redirected = redirect(path);
        let path = redirected.as_ref().map_or(path, |path| path.as_ptr());
        libc::syscall(libc::SYS_statx, at, path, flags, mask, status) as c_int
    }
}

/// Makes the node look like a character device.
///
/// # Safety
/// If `result` is 0, a call has just filled `status`.
unsafe fn disguise(result: c_int, status: *mut Stat) -> c_int {
    if let (0, Some(device)) = (result, Device::existing()) {
        // SAFETY: as the caller promises.
        let status = unsafe { &mut *status };
        let inode = (status.st_dev, status.st_ino);
        if inode == device.tree.node || descriptors::is_node(inode) {
            status.st_mode = libc::S_IFCHR | 0o666;
            status.st_rdev = libc::makedev(tree::NODE_NUMBER.0, tree::NODE_NUMBER.1);
        }
    }
    result
}
