//! The one platform, and its list of devices.

use std::sync::{Arc, LazyLock};

use cruller_runtime::device::{Device, DeviceKind};
use cruller_runtime::{Attachment, Error, Object, Result, require};
use opencl_sys::*;

use crate::device::extensions;
use crate::entry::status;
use crate::handle::Handle;
use crate::info::{Info, reply};
use crate::pointer::Out;
use crate::sharing::external;

pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.1 Cruller ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: cl_version = make_version(3, 1, 0);

/// The extensions that the runtime gives every device.
pub const EXTENSIONS: &[&str] = &[
    "cl_khr_icd",
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_versioning",
    "cl_khr_gl_sharing",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
    "cl_intel_accelerator",
    "cl_intel_motion_estimation",
];

/// Those that are not 1.0.0. Programs check the exact version of a provisional extension.
const VERSIONS: &[(&str, cl_version)] = &[
    ("cl_ext_buffer_device_address", make_version(1, 0, 2)),
    ("cl_intel_unified_shared_memory", make_version(1, 2, 0)),
    ("cl_khr_integer_dot_product", make_version(2, 0, 0)),
    ("cl_khr_command_buffer", make_version(0, 9, 8)),
    ("cl_khr_command_buffer_mutable_dispatch", make_version(0, 9, 5)),
];

pub struct Platform(Attachment);

pub struct RootDevice {
    pub device: Arc<dyn Device>,
    attachment: Attachment,
}

impl Object for Platform {
    fn attachment(&self) -> &Attachment {
        &self.0
    }
}

impl Object for RootDevice {
    fn attachment(&self) -> &Attachment {
        &self.attachment
    }
}

static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
    // The hook belongs to this library's own copy of the standard library. A panic becomes an error code.
    if !cfg!(debug_assertions) {
        std::panic::set_hook(Box::new(|_| {}));
    }
    Arc::new(Platform(Attachment::new()))
});

/// Under `cruller check` or `profile`, the software GPU is the only device, whichever type a program asks for.
static IS_WATCHED: LazyLock<bool> = LazyLock::new(|| cruller_intel::Tool::from_env().is_some());

static DEVICES: LazyLock<Vec<Arc<RootDevice>>> = LazyLock::new(|| {
    let root = |device| Arc::new(RootDevice { device, attachment: Attachment::new() });
    cruller_guest::start_log();
    // The software GPU comes last, after all hardware.
    let nvidia = if *IS_WATCHED { Vec::new() } else { cruller_nvidia::devices() };
    nvidia.into_iter().chain(cruller_intel::devices()).map(root).collect()
});

pub fn platform() -> Handle<Platform> {
    Handle::of(&PLATFORM)
}

/// Null means the default platform, which is this one.
fn check(platform: Handle<Platform>) -> Result<()> {
    if platform.is_null() { Ok(()) } else { platform.get().map(drop) }
}

pub fn device_handle(device: &Arc<dyn Device>) -> Handle<RootDevice> {
    DEVICES.iter().find(|root| Arc::ptr_eq(&root.device, device)).map_or(Handle::NULL, Handle::of)
}

impl Handle<RootDevice> {
    pub fn device(self) -> Result<Arc<dyn Device>> {
        Ok(self.get()?.device.clone())
    }
}

pub fn device_type(device: &dyn Device) -> cl_device_type {
    match device.info().kind {
        DeviceKind::Cpu => CL_DEVICE_TYPE_CPU,
        DeviceKind::Gpu => CL_DEVICE_TYPE_GPU,
    }
}

/// At least one. The default device is the first.
pub fn devices_of_type(types: cl_device_type) -> Result<Vec<Arc<dyn Device>>> {
    let kinds = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    // Spare bits are ignored, as by Intel's driver. OpenCV sets them to ask for any type.
    require(types & (kinds | CL_DEVICE_TYPE_DEFAULT) != 0, Error::InvalidDeviceType)?;
    let wanted = |&(index, root): &(usize, &Arc<RootDevice>)| {
        let own = if *IS_WATCHED { CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU } else { device_type(&*root.device) };
        types & own != 0 || index == 0 && types & CL_DEVICE_TYPE_DEFAULT != 0
    };
    let devices: Vec<_> = DEVICES.iter().enumerate().filter(wanted).map(|(_, root)| root.device.clone()).collect();
    require(!devices.is_empty(), Error::DeviceNotFound).map(|()| devices)
}

/// Those that every device has.
fn common_extensions() -> Vec<&'static str> {
    let of = |root: &'static Arc<RootDevice>| extensions(&*root.device);
    let mut common: Vec<_> = DEVICES.first().map_or_else(|| EXTENSIONS.to_vec(), |first| of(first).collect());
    common.retain(|&name| DEVICES.iter().all(|root| of(root).any(|offered| offered == name)));
    common
}

/// Extensions as a list of `cl_name_version`.
pub fn with_versions<'a>(extensions: impl IntoIterator<Item = &'a str>) -> Info {
    let version = |name| VERSIONS.iter().find(|&&(other, _)| other == name).map_or(make_version(1, 0, 0), |row| row.1);
    Info::list(extensions.into_iter().map(|name| Info::named(name, version(name))))
}

pub fn check_room<T: Copy>(room: u32, list: Out<T>, count: Out<u32>) -> Result<()> {
    require(if list.is_null() { !count.is_null() } else { room != 0 }, Error::InvalidValue)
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
            external::PLATFORM_HANDLE_TYPES => {
                external::handle_types(common_extensions().contains(&external::EXTENSION))
            }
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
