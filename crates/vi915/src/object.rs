//! Buffer objects.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use cruller_softgpu::{Access, AddressSpace, CodeMemory};
use parking_lot::Mutex;

use crate::{Errno, PAGE, Result, require};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Backing {
    /// Shared anonymous pages of our own, which live while any mapping of them does.
    Owned,
    /// The caller's pages.
    User(Access),
}

pub struct Object {
    host: usize,
    pub size: u64,
    backing: Backing,
    _code: CodeMemory,
    was_pinned: AtomicBool,
    /// The number of the last batch that uses the object.
    pub last_batch: AtomicU64,
    pub caching: AtomicU32,
    /// The mode and the stride.
    pub tiling: Mutex<(u32, u32)>,
}

impl Object {
    fn new(host: usize, size: u64, backing: Backing, caching: u32) -> Self {
        let _code = CodeMemory(host..host.saturating_add(size as usize));
        Self {
            host,
            size,
            backing,
            _code,
            was_pinned: false.into(),
            last_batch: 0.into(),
            caching: caching.into(),
            tiling: Mutex::default(),
        }
    }

    pub fn allocate(size: u64, caching: u32) -> Result<Self> {
        let (rights, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping at an address of the kernel's choice.
        let host = unsafe { libc::mmap(null_mut(), size as usize, rights, flags | libc::MAP_NORESERVE, -1, 0) };
        require(host != libc::MAP_FAILED, libc::ENOMEM)?;
        Ok(Self::new(host.expose_provenance(), size, Backing::Owned, caching))
    }

    pub fn borrow(address: u64, size: u64, access: Access) -> Self {
        Self::new(address as usize, size, Backing::User(access), cruller_hw::i915::caching::CACHED)
    }

    pub fn is_borrowed(&self) -> bool {
        self.backing != Backing::Owned
    }

    fn pointer(&self, offset: u64) -> *mut c_void {
        with_exposed_provenance_mut(self.host + offset as usize)
    }

    /// Whether every page is mapped.
    pub fn probe(&self) -> Result {
        // SAFETY: an asynchronous `msync` changes nothing, and only checks its range.
        require(
            !self.is_borrowed() || unsafe { libc::msync(self.pointer(0), self.size as usize, libc::MS_ASYNC) } == 0,
            libc::EFAULT,
        )
    }

    /// Fails where the kernel could not pin the caller's pages. After the first time, only the first and
    /// the last are tried for writing.
    pub fn pin(&self) -> Result {
        const ADD_ZERO: c_int = libc::FUTEX_OP_ADD << 28;
        let writable = |offset| {
            let (word, operation) = (self.pointer(offset), libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG);
            // SAFETY: the kernel adds zero to the word atomically, or reports that it cannot.
            unsafe { libc::syscall(libc::SYS_futex, &0u32, operation, 0, 0usize, word, ADD_ZERO) >= 0 }
        };
        self.probe()?;
        if self.backing == Backing::User(Access::ReadWrite) {
            require(writable(0) && writable(self.size - PAGE), libc::EFAULT)?;
            let pages = self.host..self.host + self.size as usize;
            require(self.was_pinned.load(Relaxed) || !has_protected_page(pages), libc::EFAULT)?;
            self.was_pinned.store(true, Relaxed);
        }
        Ok(())
    }

    /// Places the object in an address space, which must not be used once the object is gone.
    pub fn bind(&self, space: &mut AddressSpace, address: u64) -> Result {
        let access = if let Backing::User(access) = self.backing { access } else { Access::ReadWrite };
        // SAFETY: our own pages live as long as the object. A driver keeps borrowed ones until their batches end.
        unsafe { space.map(address, self.pointer(0).cast(), self.size as usize, access) }
            .map_err(|_| Errno(libc::EINVAL))
    }

    /// Maps part of the object once more, for the caller to use and unmap.
    pub fn alias(&self, offset: u64, len: u64, rights: c_int, place: Option<*mut c_void>) -> Result<*mut c_void> {
        require(!self.is_borrowed(), libc::ENXIO)?;
        require(offset.is_multiple_of(PAGE) && offset < self.size && len <= self.size - offset, libc::EINVAL)?;
        let flags = libc::MREMAP_MAYMOVE | place.map_or(0, |_| libc::MREMAP_FIXED);
        // SAFETY: with an old size of 0, `mremap` maps shared pages again. Only the caller's own `place` is replaced.
        unsafe {
            let alias = libc::mremap(self.pointer(offset), 0, len as usize, flags, place.unwrap_or(null_mut()));
            if alias == libc::MAP_FAILED || libc::mprotect(alias, len as usize, rights) != 0 {
                return Err(Errno::last());
            }
            Ok(alias)
        }
    }
}

/// Asks the process's map, since trying each page would give it memory.
fn has_protected_page(pages: Range<usize>) -> bool {
    let protected = |line: &str| {
        let (range, _) = line.split_once(' ').filter(|(_, rights)| !rights.starts_with("rw"))?;
        let (start, end) = range.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    let map = std::fs::read("/proc/self/maps").unwrap_or_default();
    String::from_utf8_lossy(&map)
        .lines()
        .filter_map(protected)
        .any(|range| range.start < pages.end && pages.start < range.end)
}

impl Drop for Object {
    fn drop(&mut self) {
        if !self.is_borrowed() {
            // SAFETY: the mapping is ours, and batches hold the object while they use it.
            unsafe { libc::munmap(self.pointer(0), self.size as usize) };
        }
    }
}
