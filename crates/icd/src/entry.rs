//! The frame around every entry point.

use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;

use cruller_intel::DefaultFloatState;
use cruller_runtime::device::Failure;
use cruller_runtime::{Object, Result};
use opencl_sys::{CL_SUCCESS, cl_int};

use crate::handle::Handle;
use crate::pointer::Out;

fn guarded<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    // Threads that start meanwhile inherit it.
    let _floats = DefaultFloatState::enter();
    let with_room = || cruller_guest::with_room(body);
    panic::catch_unwind(AssertUnwindSafe(with_room)).unwrap_or_else(|panic| Err(Failure::from_panic(&*panic).into()))
}

pub fn code<T>(result: &Result<T>) -> cl_int {
    result.as_ref().map_or_else(|error| error.code(), |_| CL_SUCCESS)
}

/// For a call that returns its error code.
pub fn status(body: impl FnOnce() -> Result<()>) -> cl_int {
    code(&guarded(body))
}

/// For a call that returns a new object.
pub fn created<T: Object>(error: Out<cl_int>, body: impl FnOnce() -> Result<Arc<T>>) -> Handle<T> {
    let result = guarded(|| body().map(|object| Handle::give(&object)));
    error.set(code(&result));
    result.unwrap_or(Handle::NULL)
}

/// For a call that returns a pointer.
pub fn pointed(error: Out<cl_int>, body: impl FnOnce() -> Result<*mut u8>) -> *mut c_void {
    let result = guarded(body);
    error.set(code(&result));
    result.unwrap_or(ptr::null_mut()).cast()
}
