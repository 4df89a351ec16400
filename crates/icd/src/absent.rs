//! Entry points of what is not offered. Each gives the error that the specification names for its absence.

use cruller_runtime::{Context, Error, Memory, Program, Queue, Result};
use opencl_sys::*;

use crate::ffi::{Handle, Kind, Out, created, status};
use crate::roots::RootDevice;

/// An argument that is not read. In C's calling conventions, those after the last that is read need not be named.
type Unread = usize;

fn refuse<T: Kind, U>(handle: Handle<T>, error: Error) -> Result<U> {
    handle.get().and(Err(error))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSubDevices(device: Handle<RootDevice>) -> cl_int {
    status(|| refuse(device, Error::InvalidValue))
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetProgramReleaseCallback(program: Handle<Program>) -> cl_int {
    status(|| refuse(program, Error::InvalidOperation))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueNativeKernel(queue: Handle<Queue>) -> cl_int {
    status(|| refuse(queue, Error::InvalidOperation))
}

// The loader calls the entries for OpenGL's and EGL's events and for EGL's images without asking whether they are offered.

pub extern "C" fn no_sharing() -> cl_int {
    CL_INVALID_OPERATION
}

/// Defines a function that makes nothing from a shared object, given the parameters between its first and last.
macro_rules! nothing_shared {
    ($($name:ident($($parameter:ty),*);)*) => {
        $(pub extern "C" fn $name(context: Handle<Context>, $(_: $parameter,)* error: Out<cl_int>) -> Handle<Memory> {
            created(error, || refuse(context, Error::InvalidContext))
        })*
    };
}

nothing_shared! {
    no_gl_sync(Unread);
    no_egl_sync(Unread, Unread);
    no_egl_image(Unread, Unread, cl_mem_flags, Unread);
}
