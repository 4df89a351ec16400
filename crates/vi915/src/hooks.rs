//! The functions of libc that this library replaces. Each passes on what does not concern the device.
//!
//! Those that C declares variadic are defined with their longest argument list, which is called the same way on
//! Linux's 64-bit targets.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use cruller_hw::i915::{DmaBufSync, Request, sync};
use cruller_softgpu::Access;
use libc::{DIR, FILE, off64_t, size_t, ssize_t};

use crate::descriptors::{self, Opened, inode_of};
use crate::device::Device;
use crate::file::{File, NodeKind};
use crate::object::Object;
use crate::user::User;
use crate::{Errno, Result, require, tree};

/// Calls the function of the same name that this library hides.
macro_rules! next {
    ($name:ident($($argument:ident: $ty:ty),*) -> $result:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        // SAFETY: libc has the function with this signature, and the arguments are as valid as our caller's.
        unsafe {
            if NEXT.load(Ordering::Relaxed).is_null() {
                NEXT.store(libc::dlsym(libc::RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast()), Ordering::Relaxed);
            }
            std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($ty),*) -> $result>(NEXT.load(Ordering::Relaxed))($($argument),*)
        }
    }};
}

/// Defines functions that take a path, which is redirected. `=> |result| ...` may then change the result.
macro_rules! path_hooks {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty, $path:ident $(=> |$value:ident| $after:expr)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $ty),*) -> $result {
            // SAFETY: the caller passes a C string or null.
            let redirected = unsafe { redirect($path) };
            let $path = redirected.as_ref().map_or($path, |path| path.as_ptr());
            let result = next!($name($($argument: $ty),*) -> $result);
            $(let result = match result {
                $value if redirected.is_some() => $after,
                _ => result,
            };)?
            result
        }
    )*};
}

pub type Path = *const c_char;

path_hooks! {
    open(path: Path, flags: c_int, mode: c_uint) -> c_int, path => |fd| opened(fd, flags);
    open64(path: Path, flags: c_int, mode: c_uint) -> c_int, path => |fd| opened(fd, flags);
    __open_2(path: Path, flags: c_int) -> c_int, path => |fd| opened(fd, flags);
    __open64_2(path: Path, flags: c_int) -> c_int, path => |fd| opened(fd, flags);
    openat(at: c_int, path: Path, flags: c_int, mode: c_uint) -> c_int, path => |fd| opened(fd, flags);
    openat64(at: c_int, path: Path, flags: c_int, mode: c_uint) -> c_int, path => |fd| opened(fd, flags);
    fopen(path: Path, mode: Path) -> *mut FILE, path;
    fopen64(path: Path, mode: Path) -> *mut FILE, path;
    opendir(path: Path) -> *mut DIR, path;
    access(path: Path, mode: c_int) -> c_int, path;
    readlink(path: Path, target: *mut c_char, size: size_t) -> ssize_t, path;
    __readlink_chk(path: Path, target: *mut c_char, size: size_t, room: size_t) -> ssize_t, path;
    realpath(path: Path, resolved: *mut c_char) -> *mut c_char, path;
    __realpath_chk(path: Path, resolved: *mut c_char, room: size_t) -> *mut c_char, path;
}

/// # Safety
/// `path` is a C string or null.
pub unsafe fn redirect(path: Path) -> Option<CString> {
    // SAFETY: as the caller promises.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) }).filter(|path| tree::is_redirected(path))?;
    // With bad settings there is no device, and a real one must not take its place.
    Device::get().map_or(Some(CString::default()), |device| device.tree.locate(path))
}

fn fail<T>(Errno(number): Errno, value: T) -> T {
    // SAFETY: this thread's `errno` is always there.
    unsafe { *libc::__errno_location() = number };
    value
}

/// Swaps a descriptor of the file that stands for the node for one of the device.
fn opened(fd: c_int, flags: c_int) -> c_int {
    let Some(device) = Device::existing().filter(|_| fd >= 0) else { return fd };
    let kind = match inode_of(fd) {
        Some(inode) if inode == device.tree.node => NodeKind::Render,
        Some(inode) if inode == device.tree.primary => NodeKind::Primary,
        _ => return fd,
    };
    // SAFETY: the descriptor was opened just now, and nobody else knows it.
    unsafe { libc::close(fd) };
    let file = Opened::Node(Arc::new(File::new(device, kind)));
    descriptors::open(file, c"i915", 0, flags).unwrap_or_else(|error| fail(error, -1))
}

fn find(fd: c_int) -> Option<Opened> {
    Device::existing().and_then(|_| descriptors::find(fd))
}

fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(Err(Errno(libc::EIO)))
}

/// Source: `dma_buf_ioctl` in `dma-buf.c`.
fn synchronise(object: &Object, flags: u64) -> Result {
    require(flags & sync::READ_WRITE != 0 && flags & !(sync::READ_WRITE | sync::END) == 0, libc::EINVAL)?;
    Device::existing().map_or(Ok(()), |device| device.ring.wait_idle(object))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let result = match (find(fd), request as u32) {
        (Some(Opened::Node(file)), request) => {
            contain_panic(|| file.ioctl(request, argument.expose_provenance() as u64))
        }
        (Some(Opened::DmaBuf(object, _)), DmaBufSync::NUMBER) => {
            let handle = |request: &mut DmaBufSync| synchronise(&object, request.flags);
            User::new(argument.expose_provenance() as u64).update(DmaBufSync::NUMBER, handle)
        }
        _ => return next!(ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int),
    };
    result.map_or_else(|error| fail(error, -1), |()| 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    at: *mut c_void,
    len: size_t,
    rights: c_int,
    flags: c_int,
    fd: c_int,
    offset: off64_t,
) -> *mut c_void {
    let place = (flags & libc::MAP_FIXED != 0).then_some(at);
    let mapped = match (flags & libc::MAP_ANONYMOUS == 0).then(|| find(fd)).flatten() {
        Some(Opened::Node(file)) => {
            file.object_at(offset as u64).and_then(|object| object.alias(0, len as u64, rights, place))
        }
        Some(Opened::DmaBuf(_, Access::Read)) if rights & libc::PROT_WRITE != 0 => Err(Errno(libc::EACCES)),
        Some(Opened::DmaBuf(object, _)) => object.alias(offset as u64, len as u64, rights, place),
        // SAFETY: the caller's own request. It goes straight to the kernel, since `dlsym` may allocate, and
        // allocators call this.
        None => return unsafe { libc::syscall(libc::SYS_mmap, at, len, rights, flags, fd, offset) } as *mut c_void,
    };
    mapped.unwrap_or_else(|error| fail(error, libc::MAP_FAILED))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: *mut c_void,
    len: size_t,
    rights: c_int,
    flags: c_int,
    fd: c_int,
    offset: off64_t,
) -> *mut c_void {
    // SAFETY: the caller's own request.
    unsafe { mmap64(at, len, rights, flags, fd, offset) }
}
