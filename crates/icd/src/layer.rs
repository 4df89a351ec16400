//! The driver as a layer of the ICD loader, which is how `cruller check` loads it too.
//!
//! A loader finds a call's driver through its first handle. It answers for a null handle by itself, and crashes on a
//! wild one. A layer gets each call before that, and this one passes nothing on.

use cruller_runtime::{Error, require};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_int;
use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100};

use crate::dispatch::DISPATCH;
use crate::ffi::{Out, reply, status};

#[unsafe(no_mangle)]
pub extern "C" fn clGetLayerInfo(name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> cl_int {
    reply(room, value, size, || {
        require(name == CL_LAYER_API_VERSION, Error::InvalidValue).map(|()| CL_LAYER_API_VERSION_100.into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clInitLayer(_entries: u32, _next: usize, entries: Out<u32>, table: Out<&cl_icd_dispatch>) -> cl_int {
    status(|| {
        entries.set((size_of::<cl_icd_dispatch>() / size_of::<usize>()) as u32);
        table.set(&DISPATCH);
        Ok(())
    })
}
