//! The frame around every entry point.

use std::any::type_name;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;

use cruller_intel::DefaultFloatState;
use cruller_runtime::Result;
use cruller_runtime::device::Failure;
use opencl_sys::{CL_SUCCESS, cl_int};

use super::{Handle, Kind, Out};
use crate::watch;

/// Under `cruller check` a failure is reported. The call goes by the name of the function that `body` is written in.
fn guarded<T, Body: FnOnce() -> Result<T>>(body: Body) -> Result<T> {
    // Threads that start meanwhile inherit it.
    let _floats = DefaultFloatState::enter();
    let with_room = || cruller_guest::with_room(body);
    let result = panic::catch_unwind(AssertUnwindSafe(with_room));
    let result = result.unwrap_or_else(|panic| Err(Failure::from_panic(&*panic).into()));
    result.inspect_err(|error| watch::report_failure(type_name::<Body>(), error))
}

pub fn code<T>(result: &Result<T>) -> cl_int {
    result.as_ref().map_or_else(|error| error.code(), |_| CL_SUCCESS)
}

/// For a call that returns its error code.
pub fn status(body: impl FnOnce() -> Result<()>) -> cl_int {
    code(&guarded(body))
}

/// For a call that returns a new object.
pub fn created<T: Kind>(error: Out<cl_int>, body: impl FnOnce() -> Result<Arc<T>>) -> Handle<T> {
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

/// Defines an object's pair of `clRetain` and `clRelease` functions.
macro_rules! counted {
    ($object:ty, $retain:ident, $release:ident) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $retain(handle: Handle<$object>) -> cl_int {
            $crate::ffi::status(|| handle.retain())
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $release(handle: Handle<$object>) -> cl_int {
            $crate::ffi::status(|| handle.release())
        }
    };
}
pub(crate) use counted;
