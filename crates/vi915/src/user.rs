//! The caller's memory.

use std::marker::PhantomData;

use crate::{Result, require};

/// A pointer that the caller of `ioctl` passed, directly or inside an argument, to plain data.
///
/// The caller vouches for it, as it must for any C function. Unlike the kernel, this can refuse only a null one.
#[derive(Clone, Copy)]
pub struct User<T>(u64, PhantomData<T>);

impl<T: Copy + Default> User<T> {
    pub fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }

    fn element(self, index: usize) -> Result<*mut T> {
        require(self.0 != 0, libc::EFAULT)?;
        Ok(std::ptr::with_exposed_provenance_mut::<T>(self.0 as usize).wrapping_add(index))
    }

    pub fn read_all(self, count: u32) -> Result<Vec<T>> {
        // SAFETY: the request says that the array has this many elements, and any bytes make a `T`.
        (0..count as usize).map(|index| Ok(unsafe { self.element(index)?.read_unaligned() })).collect()
    }

    pub fn write(self, index: usize, value: T) -> Result {
        // SAFETY: the request says that the array has this element, and that the kernel writes it.
        unsafe { self.element(index)?.write_unaligned(value) };
        Ok(())
    }

    pub fn write_all(self, values: &[T]) -> Result {
        values.iter().enumerate().try_for_each(|(index, &value)| self.write(index, value))
    }

    /// Lets `handle` change a copy of the value, which is the argument of the request `number`. As in `drm_ioctl`, fields
    /// that an older caller lacks are zero.
    pub fn update(self, number: u32, handle: impl FnOnce(&mut T) -> Result) -> Result {
        let (size, copy_back) = ((number >> 16 & 0x3fff) as usize, number >> 31 == 1);
        let (theirs, size, mut value) = (self.element(0)?.cast::<u8>(), size.min(size_of::<T>()), T::default());
        // SAFETY: both sides have `size` bytes, and any bytes make a `T`.
        unsafe { theirs.copy_to_nonoverlapping((&raw mut value).cast(), size) };
        let result = handle(&mut value);
        if copy_back {
            // SAFETY: as above; the request's number says that the kernel writes its argument.
            unsafe { theirs.copy_from_nonoverlapping((&raw const value).cast(), size) };
        }
        result
    }
}
