//! The application's pointers.
//!
//! Values of these types only come from C, as arguments of entry points. OpenCL makes the caller promise that each is
//! null or valid for the length that the call's other arguments give. The methods here rest on that promise, so each
//! must be given that length and no other. They check for null, and ask for no alignment.

use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use cruller_runtime::{Error, HostMemory, Result, ensure, require};

use super::PropertyList;

pub fn null_pointer() -> Error {
    Error::InvalidValue.because("a pointer that the call needs is null")
}

/// Something to read. Every bit pattern must be a valid `T`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: In<T> = In(ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0.expose_provenance()
    }

    pub fn get(self) -> Option<T> {
        self.at(0)
    }

    pub fn required(self) -> Result<T> {
        self.get().ok_or_else(null_pointer)
    }

    pub fn at(self, index: usize) -> Option<T> {
        // SAFETY: the caller's promise covers the index.
        (!self.is_null()).then(|| unsafe { self.0.add(index).read_unaligned() })
    }

    pub fn array(self, count: usize) -> Option<impl Iterator<Item = T>> {
        (!self.is_null()).then(|| (0..count).filter_map(move |index| self.at(index)))
    }

    /// A list that may be left out: then it is null and its count is 0.
    pub fn optional_list(self, count: u32) -> Result<impl Iterator<Item = T>> {
        ensure(self.is_null() == (count == 0), || {
            let list = if self.is_null() { "is null" } else { "is not null" };
            let error = Error::InvalidValue.because(format!("a list's length is {count}, but its pointer {list}"));
            error.fix("pass 0 and NULL for an empty list")
        })?;
        Ok(self.array(count as usize).into_iter().flatten())
    }

    /// A list of at least one.
    pub fn list(self, count: u32) -> Result<impl Iterator<Item = T>> {
        ensure(count != 0, || Error::InvalidValue.because("a list that must not be empty has a length of 0"))?;
        self.optional_list(count)
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// Names and values up to a name of 0, which is included. Null gives nothing. No name may come twice.
    pub fn properties(self, repeated: Error) -> Result<PropertyList<T>> {
        let mut list = Vec::new();
        while let Some(name) = self.at(list.len()) {
            require(!list.iter().step_by(2).any(|&earlier| earlier == name), repeated.clone())?;
            list.push(name);
            if name == T::default() {
                break;
            }
            list.extend(self.at(list.len()));
        }
        Ok(PropertyList(list))
    }
}

/// Untyped bytes to read during the call.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Bytes(*const u8);

impl Bytes {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(&self, len: usize) -> Option<&[u8]> {
        // SAFETY: the caller's promise covers the length, and the borrow ends within the call.
        (!self.is_null() && isize::try_from(len).is_ok()).then(|| unsafe { slice::from_raw_parts(self.0, len) })
    }

    /// The bytes before the first NUL.
    pub fn terminated(&self) -> Option<&[u8]> {
        // SAFETY: the caller promises a C string, and the borrow ends within the call.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes())
    }

    pub fn text(self) -> Option<String> {
        self.terminated().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn cast<T>(self) -> In<T> {
        In(self.0.cast())
    }
}

/// Somewhere to write, if the application wants the answer.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub const NULL: Out<T> = Out(ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0.expose_provenance()
    }

    pub fn set(self, value: T) {
        self.set_all(&[value]);
    }

    pub fn set_all(self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: the caller's promise covers the length, and the source is our own memory.
            unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) }
        }
    }

    /// Answers a call that lists things: as many as there is room for, and how many there are.
    pub fn set_list(self, room: u32, values: &[T], count: Out<u32>) {
        self.set_all(&values[..values.len().min(room as usize)]);
        count.set(values.len() as u32);
    }

    /// What the application put there, for the one query that reads its own answer's place.
    pub fn as_input<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

/// A call that lists things must be asked for the list, with room for some, or else for their number.
pub fn check_room<T: Copy>(room: u32, list: Out<T>, count: Out<u32>) -> Result<()> {
    if list.is_null() {
        ensure(!count.is_null(), || Error::InvalidValue.because("both the list and the place for its length are null"))
    } else {
        ensure(room != 0, || Error::InvalidValue.because("the list is said to have room for 0 entries"))
    }
}

/// Memory that a command or a memory object uses after the call has returned.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct HostPointer(*mut u8);

impl HostPointer {
    pub fn address(self) -> usize {
        self.0.expose_provenance()
    }

    pub fn memory(self, len: usize) -> Option<HostMemory> {
        let valid = !self.0.is_null() && self.address().checked_add(len).is_some();
        // SAFETY: the caller promises to keep these bytes until the command is complete or the object is destroyed.
        valid.then(|| unsafe { HostMemory::from_raw(self.0, len, None) })
    }

    pub fn required(self, len: usize) -> Result<HostMemory> {
        self.memory(len).ok_or_else(null_pointer)
    }
}

/// What the application wants handed to its callback, on any thread.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct UserData(usize);

impl UserData {
    /// Data without a callback is an error.
    pub fn check(self, has_callback: bool) -> Result<()> {
        require(has_callback || self.0 == 0, Error::InvalidValue)
    }
}

/// A function of the application's that is told about one object.
pub type Notify<H> = Option<extern "C" fn(H, UserData)>;

const _: () = assert!(size_of::<UserData>() == size_of::<*mut c_void>());
