//! The platform's queries.

use cruller_runtime::{Error, Result};
use opencl_sys::*;

use crate::ffi::{Handle, Out, check_room, reply, status};
use crate::offered::{NUMERIC_VERSION, PROFILE, VERSION, common_extensions, with_versions};
use crate::roots::{Platform, RootDevice, device_handle, devices_of_type, platform};
use crate::sharing::external;

/// Null means the default platform, which is this one.
fn check(platform: Handle<Platform>) -> Result<()> {
    if platform.is_null() { Ok(()) } else { platform.get().map(drop) }
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetPlatformIDs(room: u32, platforms: Out<Handle<Platform>>, count: Out<u32>) -> cl_int {
    status(|| check_room(room, platforms, count).map(|()| platforms.set_list(room, &[platform()], count)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clIcdGetPlatformIDsKHR(room: u32, platforms: Out<Handle<Platform>>, count: Out<u32>) -> cl_int {
    clGetPlatformIDs(room, platforms, count)
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        check(platform)?;
        Ok(match name {
            CL_PLATFORM_PROFILE => PROFILE.into(),
            CL_PLATFORM_VERSION => VERSION.into(),
            CL_PLATFORM_NUMERIC_VERSION => NUMERIC_VERSION.into(),
            CL_PLATFORM_NAME => "Cruller".into(),
            CL_PLATFORM_VENDOR => "The Cruller project".into(),
            external::PLATFORM_HANDLE_TYPES => external::platform_handle_types(),
            CL_PLATFORM_EXTENSIONS => common_extensions().join(" ").as_str().into(),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => with_versions(common_extensions()),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
            CL_PLATFORM_ICD_SUFFIX_KHR => "CRULLER".into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetDeviceIDs(
    platform: Handle<Platform>,
    types: cl_device_type,
    room: u32,
    devices: Out<Handle<RootDevice>>,
    count: Out<u32>,
) -> cl_int {
    status(|| {
        check(platform)?;
        check_room(room, devices, count)?;
        count.set(0);
        devices.set_list(room, &devices_of_type(types)?.iter().map(device_handle).collect::<Vec<_>>(), count);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> cl_int {
    status(|| platform.get().map(drop))
}
