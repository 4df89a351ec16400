//! The GPU's view of memory. Every access to the host's memory goes through a [`Span`].

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use cruller_hw::ADDRESS_MASK;

use crate::fault::FaultKind;

/// A run of host bytes that the GPU may use. It comes from an [`AddressSpace`] or a [`LocalMemory`], and is never
/// kept beyond the launch that uses them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Span {
    host: *mut u8,
    len: u64,
    /// `len`, or 0 if the memory is read-only.
    writable_len: u64,
}

// SAFETY: a span stands for device memory, which the caller of `map` shares with every thread of the GPU.
unsafe impl Send for Span {}
// SAFETY: as above. No Rust reference to the bytes is ever made, other than to atomics.
unsafe impl Sync for Span {}

impl Span {
    pub const EMPTY: Span = Span { host: std::ptr::dangling_mut(), len: 0, writable_len: 0 };

    /// # Safety
    /// The bytes must be writable, with no reference to them live, whenever the span is used.
    pub unsafe fn from_host(host: *mut u8, len: usize) -> Span {
        Span { host, len: len as u64, writable_len: len as u64 }
    }

    /// Constants, which cannot be written.
    pub fn of_table(table: &'static [u32]) -> Span {
        Span { host: table.as_ptr().cast_mut().cast(), len: size_of_val(table) as u64, writable_len: 0 }
    }

    pub fn host(self) -> *mut u8 {
        self.host
    }

    pub fn len(self) -> u64 {
        self.len
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    pub fn writable_len(self) -> u64 {
        self.writable_len
    }

    /// As much of `len` bytes from `offset` as lies inside.
    pub fn slice(self, offset: u64, len: u64) -> Span {
        let offset = offset.min(self.len);
        let len = len.min(self.len - offset);
        Span { host: self.host.wrapping_add(offset as usize), len, writable_len: len.min(self.writable_len) }
    }

    fn pointer(self, offset: u64, bytes: usize, limit: u64) -> Option<*mut u8> {
        (offset <= limit && bytes as u64 <= limit - offset).then(|| self.host.wrapping_add(offset as usize))
    }

    /// Fills `bytes`, or does nothing and returns `None` unless all of them are inside.
    #[inline]
    pub fn read(self, offset: u64, bytes: &mut [u8]) -> Option<()> {
        let from = self.pointer(offset, bytes.len(), self.len)?;
        // SAFETY: the range is inside the span, which is readable and is not the GPU's own memory.
        unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Some(())
    }

    pub fn starts_with(self, bytes: &[u8]) -> bool {
        self.pointer(0, bytes.len(), self.len).is_some_and(|start| {
            // SAFETY: both ranges are readable for that length.
            unsafe { libc::memcmp(start.cast(), bytes.as_ptr().cast(), bytes.len()) == 0 }
        })
    }

    /// Stores `bytes`, or does nothing and returns `None` unless all of them may be written.
    #[inline]
    pub fn write(self, offset: u64, bytes: &[u8]) -> Option<()> {
        let to = self.pointer(offset, bytes.len(), self.writable_len)?;
        // SAFETY: the range is inside the writable part of the span.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Some(())
    }

    /// Reads a lane's element. One that runs over the end gives `None`, but its bytes that are inside are still read.
    ///
    /// Source: "Bounds Checking and Faulting" in volume 7 of Skylake's PRM, as Mesa's `elk_fs_nir.cpp` quotes it, has each
    /// dword checked apart. That those are the dwords of memory, not of an unaligned element, is our reading.
    #[inline]
    pub fn read_element(self, offset: u64, bytes: &mut [u8]) -> Option<()> {
        self.read(offset, bytes).or_else(|| {
            let inside = self.slice(offset, bytes.len() as u64);
            inside.read(0, &mut bytes[..inside.len as usize]).and(None)
        })
    }

    /// As [`Span::read_element`], for a write.
    #[inline]
    pub fn write_element(self, offset: u64, bytes: &[u8]) -> Option<()> {
        self.write(offset, bytes).or_else(|| {
            let inside = self.slice(offset, bytes.len() as u64);
            inside.write(0, &bytes[..inside.len as usize]).and(None)
        })
    }

    /// Replaces an aligned value of 4 or 8 bytes atomically, and returns what it held.
    pub fn update(self, offset: u64, bytes: usize, change: impl Fn(u64) -> u64) -> Option<u64> {
        const ORDER: Ordering = Ordering::SeqCst;
        let at = self.pointer(offset, bytes, self.writable_len).filter(|at| at.addr().is_multiple_of(bytes))?;
        match bytes {
            4 => {
                // SAFETY: four aligned bytes inside the writable part of the span.
                let cell = unsafe { AtomicU32::from_ptr(at.cast()) };
                cell.fetch_update(ORDER, ORDER, |old| Some(change(old.into()) as u32)).ok().map(u64::from)
            }
            8 => {
                // SAFETY: eight aligned bytes inside the writable part of the span.
                let cell = unsafe { AtomicU64::from_ptr(at.cast()) };
                cell.fetch_update(ORDER, ORDER, |old| Some(change(old))).ok()
            }
            _ => None,
        }
    }
}

/// Room for the shared local memory of one work-group at a time.
#[repr(C, align(64))]
pub struct LocalMemory(UnsafeCell<[u8; Self::BYTES]>);

impl LocalMemory {
    const BYTES: usize = 64 << 10;

    pub fn new() -> Box<Self> {
        // SAFETY: zeros are valid bytes. Built in place, since the calling thread's stack may be small.
        unsafe { Box::new_zeroed().assume_init() }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.0.get_mut()
    }

    /// The first `len` bytes.
    pub fn span(&self, len: u32) -> Span {
        let len = u64::from(len).min(Self::BYTES as u64);
        Span { host: self.0.get().cast(), len, writable_len: len }
    }
}

/// A buffer at its GPU address.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Mapping {
    pub address: u64,
    pub span: Span,
}

/// Whether the GPU may write to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    ReadWrite,
}

/// The buffers of a batch, each at its GPU address. It is cheap to build one for each batch.
#[derive(Clone, Debug, Default)]
pub struct AddressSpace {
    mappings: Vec<Mapping>,
}

impl AddressSpace {
    pub fn new() -> Self {
        Self::default()
    }

    /// Places `len` bytes of host memory at `address`. It fails if they overlap another buffer.
    ///
    /// # Safety
    /// The memory must allow `access`, from any thread, whenever this address space or a clone of it is used.
    /// No Rust reference to it may be live at those times.
    pub unsafe fn map(&mut self, address: u64, host: *mut u8, len: usize, access: Access) -> Result<(), FaultKind> {
        let (address, len) = (address & ADDRESS_MASK, len as u64);
        if len == 0 {
            return Ok(());
        }
        let index = self.mappings.partition_point(|other| other.address + other.span.len <= address);
        let limit = self.mappings.get(index).map_or(ADDRESS_MASK + 1, |next| next.address);
        if address.saturating_add(len) > limit {
            return Err(FaultKind::BadState(format!("the buffer at {address:#x} overlaps another")));
        }
        let writable_len = if access == Access::ReadWrite { len } else { 0 };
        self.mappings.insert(index, Mapping { address, span: Span { host, len, writable_len } });
        self.join(index + 1);
        self.join(index);
        Ok(())
    }

    /// Makes one buffer of this one and the one before, if it continues that on both sides. Intel's driver maps the
    /// first and last pages of an application's array apart from the rest, and lays one surface over all three.
    fn join(&mut self, index: usize) {
        let Some([first, second]) = self.mappings.get_mut(index.wrapping_sub(1)..=index) else { return };
        let (Span { host, len, writable_len }, rest) = (first.span, second.span);
        let continues = first.address + len == second.address && host.wrapping_add(len as usize) == rest.host;
        if continues && (writable_len == 0) == (rest.writable_len == 0) {
            first.span = Span { host, len: len + rest.len, writable_len: writable_len + rest.writable_len };
            self.mappings.remove(index);
        }
    }

    /// The buffers, in order of address.
    pub fn mappings(&self) -> &[Mapping] {
        &self.mappings
    }

    /// The bytes from `address` to the end of its buffer; none if it is in no buffer.
    #[inline]
    pub fn span_from(&self, address: u64) -> Span {
        let address = address & ADDRESS_MASK;
        match self.mappings().partition_point(|mapping| mapping.address <= address).checked_sub(1) {
            Some(index) => self.mappings[index].span.slice(address - self.mappings[index].address, u64::MAX),
            None => Span::EMPTY,
        }
    }

    /// Copies out of one buffer.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        self.span_from(address).read(0, bytes).ok_or(FaultKind::BadAddress(address))
    }

    /// Copies into one buffer.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        self.span_from(address).write(0, bytes).ok_or(FaultKind::BadAddress(address))
    }

    /// Reads little-endian dwords out of one buffer.
    pub fn read_dwords(&self, address: u64, dwords: &mut [u32]) -> Result<(), FaultKind> {
        let span = self.span_from(address);
        for (dword, offset) in dwords.iter_mut().zip((0..).step_by(4)) {
            let mut bytes = [0; 4];
            span.read(offset, &mut bytes).ok_or(FaultKind::BadAddress(address + offset))?;
            *dword = u32::from_le_bytes(bytes);
        }
        Ok(())
    }
}
