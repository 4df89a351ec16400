//! Host memory that the application, the runtime and a device all see. The crate's only `unsafe` code is here.
//!
//! No reference to the bytes is ever made: they are only copied, through raw pointers. As everywhere in OpenCL, whoever
//! enqueues work must order it against other uses of the same bytes.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::any::Any;
use std::ptr;
use std::sync::Arc;

use memmap2::{Advice, MmapMut};

use crate::device::{Failure, reclaiming};

/// A range of bytes in the host's address space. Clones name the same bytes.
#[derive(Clone, Debug)]
pub struct HostMemory {
    address: usize,
    len: usize,
    owner: Option<Arc<dyn Any + Send + Sync>>,
}

struct Allocation {
    address: usize,
    layout: Layout,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `HostMemory::allocate` got this address for this layout, and the last view of it is gone.
        unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(self.address), self.layout) }
    }
}

impl HostMemory {
    pub const PAGE: usize = 4096;
    /// From this size on, huge pages repay their cost.
    pub(crate) const LARGE: usize = 4 << 20;

    /// Views memory that belongs to someone else. `owner` is kept for as long as any view is.
    ///
    /// # Safety
    /// The `len` bytes at `start` must stay valid for as long as they are used through this view or those made from
    /// it. They must be writable if they are written.
    pub unsafe fn from_raw(start: *const u8, len: usize, owner: Option<Arc<dyn Any + Send + Sync>>) -> HostMemory {
        HostMemory { address: start.expose_provenance(), len, owner }
    }

    /// `len` zeroes, at a multiple of `align`, which is a power of two.
    pub fn allocate(len: usize, align: usize) -> Result<HostMemory, Failure> {
        // Aligning by hand lets the allocator hand out untouched zero pages instead of clearing them.
        let layout = len.checked_add(align.max(1)).and_then(|padded| Layout::array::<u8>(padded).ok());
        let layout = layout.ok_or(Failure::OutOfHostMemory)?;
        // SAFETY: the layout holds at least one byte.
        let attempt = || ptr::NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(Failure::OutOfHostMemory);
        let address = reclaiming(attempt)?.as_ptr().expose_provenance();
        let owner = Arc::new(Allocation { address, layout });
        Ok(HostMemory { address: address.next_multiple_of(align.max(1)), len, owner: Some(owner) })
    }

    /// `len` zeroes in whole pages of their own, followed by a spare page. They never lie in the C library's heap, which
    /// in some programs has the low addresses that a GPU driver needs for itself.
    pub fn allocate_pages(len: usize) -> Result<HostMemory, Failure> {
        let mapped = len.checked_add(HostMemory::PAGE).ok_or(Failure::OutOfHostMemory)?;
        let mut pages = reclaiming(|| MmapMut::map_anon(mapped).map_err(|_| Failure::OutOfHostMemory))?;
        if len >= HostMemory::LARGE {
            // It is only advice.
            _ = pages.advise(Advice::HugePage);
        }
        Ok(HostMemory { address: pages.as_mut_ptr().expose_provenance(), len, owner: Some(Arc::new(pages)) })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<HostMemory, Failure> {
        let memory = HostMemory::allocate(bytes.len(), 1)?;
        memory.write(0, bytes);
        Ok(memory)
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn as_ptr(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Every access goes through this check.
    fn at(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset <= self.len && len <= self.len - offset, "{len} bytes at {offset} lie outside {}", self.len);
        self.as_ptr().wrapping_add(offset)
    }

    pub fn slice(&self, offset: usize, len: usize) -> HostMemory {
        HostMemory { address: self.at(offset, len).addr(), len, owner: self.owner.clone() }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        // SAFETY: `at` checked the range, and the slice is valid for its length.
        unsafe { ptr::copy(self.at(offset, bytes.len()), bytes.as_mut_ptr(), bytes.len()) }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: `at` checked the range, and the slice is valid for its length.
        unsafe { ptr::copy(bytes.as_ptr(), self.at(offset, bytes.len()), bytes.len()) }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.len];
        self.read(0, &mut bytes);
        bytes
    }

    /// The two ranges may overlap.
    pub fn copy_from(&self, offset: usize, source: &HostMemory, source_offset: usize, len: usize) {
        let (from, to) = (source.at(source_offset, len), self.at(offset, len));
        if from != to {
            // SAFETY: `at` checked both ranges.
            unsafe { ptr::copy(from, to, len) }
        }
    }

    /// Repeats `pattern` over all the bytes.
    pub fn fill(&self, pattern: &[u8]) {
        /// Copies double in size up to this, so that their source stays in the cache.
        const BLOCK: usize = 16 << 10;

        if let Some(&byte) = pattern.first().filter(|&first| pattern.iter().all(|byte| byte == first)) {
            // SAFETY: the range is the whole view.
            return unsafe { ptr::write_bytes(self.as_ptr(), byte, self.len) };
        }
        let mut block = pattern.len().min(self.len);
        self.write(0, &pattern[..block]);
        let mut done = block;
        while block > 0 && done < self.len {
            let len = block.min(self.len - done);
            self.copy_from(done, self, 0, len);
            done += len;
            if block < BLOCK {
                block = done;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fill_repeats_patterns_of_any_length() {
        for (pattern, len) in [(&[7u8][..], 9), (&[1, 2, 3], 100_001), (&[1, 2, 3, 4], 2)] {
            let memory = HostMemory::allocate(len, 64).unwrap();
            memory.fill(pattern);
            assert_eq!(memory.address() % 64, 0);
            assert!(memory.to_vec().into_iter().eq(pattern.iter().copied().cycle().take(len)));
        }
    }

    #[test]
    fn an_impossible_allocation_is_an_error() {
        assert!(HostMemory::allocate(usize::MAX - 1, 16).is_err());
        assert!(HostMemory::allocate(1 << 60, 16).is_err());
    }

    #[test]
    #[should_panic(expected = "lie outside")]
    fn an_access_past_the_end_is_refused() {
        HostMemory::allocate(8, 1).unwrap().write(5, &[0; 4]);
    }
}
