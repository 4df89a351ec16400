//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use cruller_runtime::device::Device;
use cruller_runtime::{Context, Error, Listener, Result};
use opencl_sys::*;

use crate::ffi::{Handle, In, Info, Notify, Out, UserData, counted, created, keep, kept, reply, status};
use crate::roots::{Platform, RootDevice, device_handle, devices_of_type};
use crate::sharing::{gl, va};

type ErrorCallback = Option<extern "C" fn(*const c_char, *const c_void, usize, UserData)>;

counted!(Context, clRetainContext, clReleaseContext);

fn create(
    properties: In<cl_context_properties>,
    callback: ErrorCallback,
    data: UserData,
    devices: impl FnOnce() -> Result<Vec<Arc<dyn Device>>>,
) -> Result<Arc<Context>> {
    let properties = properties.properties(Error::InvalidProperty)?;
    for [name, value] in properties.pairs() {
        match name {
            CL_CONTEXT_PLATFORM => Handle::<Platform>::at(value as usize).get().map(drop)?,
            CL_CONTEXT_INTEROP_USER_SYNC if matches!(value, 0 | 1) => {}
            _ if name == CL_CONTEXT_SHOW_DIAGNOSTICS_INTEL as isize => {}
            va::CONTEXT_DISPLAY => va::check_display(value)?,
            _ if gl::PROPERTIES.contains(&name) => {}
            _ => return Err(Error::InvalidProperty),
        }
    }
    data.check(callback.is_some())?;
    let listener = callback.map(|callback| -> Listener {
        Box::new(move |reason| {
            let reason = CString::new(reason.replace('\0', " ")).unwrap_or_default();
            callback(reason.as_ptr(), ptr::null(), 0, data);
        })
    });
    let context = keep(Context::with(devices()?, listener)?, properties);
    gl::join(&context).map(|()| context)
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateContext(
    properties: In<cl_context_properties>,
    count: u32,
    devices: In<Handle<RootDevice>>,
    callback: ErrorCallback,
    data: UserData,
    error: Out<cl_int>,
) -> Handle<Context> {
    created(error, || create(properties, callback, data, || devices.list(count)?.map(Handle::device).collect()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    types: cl_device_type,
    callback: ErrorCallback,
    data: UserData,
    error: Out<cl_int>,
) -> Handle<Context> {
    created(error, || create(properties, callback, data, || devices_of_type(types)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_context_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let context = context.get()?;
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => Handle::references(&context).into(),
            CL_CONTEXT_NUM_DEVICES => (context.devices().len() as u32).into(),
            CL_CONTEXT_DEVICES => Info::list(context.devices().iter().map(device_handle)),
            CL_CONTEXT_PROPERTIES => kept(&context).into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    callback: Notify<Handle<Context>>,
    data: UserData,
) -> cl_int {
    status(|| {
        let (object, callback) = (context.get()?, callback.ok_or(Error::InvalidValue)?);
        object.on_destroy(move || callback(context, data));
        Ok(())
    })
}
