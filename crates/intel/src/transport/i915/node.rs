//! An open render node. Every request to the kernel passes through here, by way of libc.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::path::Path;
use std::sync::Arc;

use cruller_guest::Process;
use cruller_hw::i915::{self, DRM_MAJOR, ExecObject, Request};
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;

pub(super) struct Node {
    file: File,
    pub opener: Process,
}

/// A request that holds no pointer, so that any value of it is safe to send.
pub(super) trait Plain: Request {}

impl Plain for i915::GemClose {}
impl Plain for i915::GemCreate {}
impl Plain for i915::GemSetDomain {}
impl Plain for i915::GemSetCaching {}
impl Plain for i915::GemGetTiling {}
impl Plain for i915::GemSetTiling {}
impl Plain for i915::GemOpen {}
impl Plain for i915::GemWait {}
impl Plain for i915::PrimeFdToHandle {}
impl Plain for i915::PrimeHandleToFd {}
impl Plain for i915::ContextCreate {}
impl Plain for i915::ContextDestroy {}
impl Plain for i915::ResetStats {}
impl Plain for i915::RegRead {}

/// Sends a request, again if a signal or a reset interrupts it.
///
/// # Safety
/// The request's pointers must be valid for what the kernel does with them.
pub(super) unsafe fn send<T: Request>(descriptor: BorrowedFd<'_>, mut request: T) -> io::Result<T> {
    loop {
        // SAFETY: the number carries the size of `T`, and the caller vouches for the pointers inside.
        if unsafe { libc::ioctl(descriptor.as_raw_fd(), T::NUMBER as _, &raw mut request) } == 0 {
            return Ok(request);
        }
        let error = io::Error::last_os_error();
        if !matches!(error.raw_os_error(), Some(libc::EINTR | libc::EAGAIN)) {
            return Err(error);
        }
    }
}

impl Node {
    pub fn open(path: &Path) -> io::Result<Node> {
        File::options().read(true).write(true).open(path).map(|file| Node { file, opener: Process::current() })
    }

    /// Copies of the descriptors that this process has of DRM's nodes.
    pub fn all_open() -> io::Result<impl Iterator<Item = Node>> {
        let copy = |descriptor: RawFd| {
            let mut status = MaybeUninit::uninit();
            // SAFETY: the call fills the structure if it succeeds.
            let status =
                unsafe { (libc::fstat64(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
            if status.st_mode & libc::S_IFMT != libc::S_IFCHR || libc::major(status.st_rdev) != DRM_MAJOR {
                return None;
            }
            // SAFETY: it was open just now, and a program does not close its display while it shares the surfaces.
            let copy = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned().ok()?;
            Some(Node { file: copy.into(), opener: Process::current() })
        };
        let entries = std::fs::read_dir("/proc/self/fd")?.flatten();
        let descriptors: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        Ok(descriptors.into_iter().filter_map(copy))
    }

    /// A forked child shares the open file, so it would close its parent's handles. It sends nothing.
    ///
    /// # Safety
    /// As for [`send`].
    unsafe fn send<T: Request>(&self, request: T) -> io::Result<T> {
        Failure::unless_in(self.opener).map_err(io::Error::other)?;
        // SAFETY: the caller vouches for the request.
        unsafe { send(self.file.as_fd(), request) }
    }

    /// Sends a request, and gives it back as the kernel left it.
    pub fn ask<T: Plain>(&self, request: T) -> io::Result<T> {
        // SAFETY: the request has no pointers.
        unsafe { self.send(request) }
    }

    pub fn close(&self, handle: u32) {
        // Nothing can be done about a failure, and closing the node frees the object too.
        let _ = self.ask(i915::GemClose { handle, pad: 0 });
    }

    /// A dma-buf of an object.
    pub fn export(&self, handle: u32) -> io::Result<OwnedFd> {
        let export = |flags: i32| self.ask(i915::PrimeHandleToFd { handle, flags: flags as u32, fd: -1 });
        // Kernels before 4.6 refuse the right to write.
        let fd = export(libc::O_CLOEXEC | libc::O_RDWR).or_else(|_| export(libc::O_CLOEXEC))?.fd;
        // SAFETY: the kernel has just made the descriptor, and nothing else knows it.
        Ok(unsafe { OwnedFd::from_raw_fd(fd) })
    }

    /// The handle of a dma-buf, which is the same however often it is asked for.
    pub fn import(&self, descriptor: BorrowedFd<'_>) -> io::Result<u32> {
        Ok(self.ask(i915::PrimeFdToHandle { fd: descriptor.as_raw_fd(), ..Default::default() })?.handle)
    }

    pub fn driver_name(&self) -> io::Result<String> {
        let mut name = [0u8; 32];
        let request = i915::Version { name_len: name.len() as u64, name: exposed(&mut name), ..Default::default() };
        // SAFETY: the kernel writes at most `name_len` bytes, and none for the other strings.
        let length = unsafe { self.send(request) }?.name_len as usize;
        Ok(String::from_utf8_lossy(&name[..length.min(name.len())]).into_owned())
    }

    /// One of [`i915::param`], or 0 if this kernel or this GPU has no such thing.
    pub fn param(&self, param: i32) -> u32 {
        let mut value = [0i32];
        // SAFETY: the kernel writes one `i32`.
        let answer = unsafe { self.send(i915::GetParam { param, pad: 0, value: exposed(&mut value) }) };
        answer.map_or(0, |_| value[0].max(0) as u32)
    }

    /// The size of the address space that contexts get.
    pub fn address_space_size(&self) -> io::Result<u64> {
        let request = i915::ContextGetParam { param: i915::context_param::GTT_SIZE, ..Default::default() };
        // SAFETY: this parameter's value is a number, not a pointer.
        Ok(unsafe { self.send(request) }?.value)
    }

    /// Makes a hang end the context, where the kernel would go on with it, and closing it cancel its work.
    /// Older kernels know neither setting, and do without.
    pub fn make_disposable(&self, ctx_id: u32) {
        for param in [i915::context_param::RECOVERABLE, i915::context_param::PERSISTENCE] {
            // SAFETY: these parameters' values are numbers, not pointers.
            let _ = unsafe { self.send(i915::ContextSetParam { ctx_id, size: 0, param, value: 0 }) };
        }
    }

    /// Makes an object of the pages from `start`. The kernel checks and pins them whenever a batch needs them.
    pub fn wrap_pages(&self, start: usize, size: usize) -> io::Result<u32> {
        let request = i915::GemUserptr { user_ptr: start as u64, user_size: size as u64, ..Default::default() };
        // SAFETY: this only records the range. Whoever submits the object keeps the memory alive meanwhile.
        Ok(unsafe { self.send(request) }?.handle)
    }

    /// Maps an object with write-back caching, in the way of Linux 5.6 and later.
    pub fn map_by_offset(&self, handle: u32, size: usize) -> io::Result<HostMemory> {
        let request = i915::GemMmapOffset { handle, flags: i915::mmap_offset::WB, ..Default::default() };
        // SAFETY: there are no extensions to point at.
        map_descriptor(self.file.as_fd(), unsafe { self.send(request) }?.offset, size)
    }

    /// The same in the older way, where the request itself makes the mapping.
    pub fn map_by_request(&self, handle: u32, size: usize) -> io::Result<HostMemory> {
        let request = i915::GemMmap { handle, size: size as u64, ..Default::default() };
        // SAFETY: the only pointer is the result.
        let address = unsafe { self.send(request) }?.addr_ptr as usize;
        Ok(Mapping { address, size }.into_memory())
    }

    /// Queues the commands at the start of the last object. `relocations` holds those of each object in turn, as
    /// many as its `relocation_count` says. The objects' offsets are brought up to date.
    pub fn execute(
        &self,
        context: u32,
        objects: &mut [ExecObject],
        mut relocations: &mut [i915::Relocation],
        command_bytes: u32,
    ) -> io::Result<()> {
        for object in objects.iter_mut() {
            let own = relocations.split_off_mut(..object.relocation_count as usize).expect("counts match the list");
            object.relocs_ptr = exposed(own);
        }
        let request = i915::Execbuffer {
            buffers_ptr: exposed(objects),
            buffer_count: objects.len() as u32,
            // The Gen7 command parser, without which no register is written, only runs if it is given a length.
            batch_len: command_bytes,
            flags: i915::exec::RENDER,
            rsvd1: context.into(),
            ..Default::default()
        };
        // SAFETY: both arrays are borrowed for the call, with the lengths that the kernel is told.
        unsafe { self.send(request) }.map(drop)
    }
}

fn exposed<T>(items: &mut [T]) -> u64 {
    items.as_mut_ptr().expose_provenance() as u64
}

pub(super) fn map_descriptor(descriptor: BorrowedFd<'_>, offset: u64, size: usize) -> io::Result<HostMemory> {
    let (protection, fd) = (libc::PROT_READ | libc::PROT_WRITE, descriptor.as_raw_fd());
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    match unsafe { libc::mmap64(std::ptr::null_mut(), size, protection, libc::MAP_SHARED, fd, offset as i64) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(Mapping { address: start.expose_provenance(), size }.into_memory()),
    }
}

/// Pages that were just mapped for reading and writing.
struct Mapping {
    address: usize,
    size: usize,
}

impl Mapping {
    fn into_memory(self) -> HostMemory {
        let (start, size) = (std::ptr::with_exposed_provenance(self.address), self.size);
        // SAFETY: the bytes stay mapped until the last view drops this.
        unsafe { HostMemory::from_raw(start, size, Some(Arc::new(self))) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and the last view of it is gone.
        unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.address), self.size) };
    }
}

/// Whether the kernel has refused a context, or an opening, that hung the GPU.
pub(super) fn is_ban(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EIO)
}

pub(super) fn failure(action: &str, error: &io::Error) -> Failure {
    match error.raw_os_error() {
        Some(libc::ENOMEM | libc::ENOSPC | libc::E2BIG) => Failure::OutOfDeviceMemory,
        _ => Failure::Fault(format!("{action}: {error}")),
    }
}
