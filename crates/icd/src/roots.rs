//! The objects that no call creates: the one platform, and its devices.

use std::sync::{Arc, LazyLock};

use cruller_runtime::device::{Device, DeviceKind};
use cruller_runtime::{Attachment, Error, Object, Result, require};
use opencl_sys::*;

use crate::ffi::{Handle, Kind};

pub struct Platform(Attachment);

pub struct RootDevice {
    device: Arc<dyn Device>,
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

impl Kind for Platform {
    const INVALID: Error = Error::InvalidPlatform;
    const NOUN: &str = "platform";
    type Kept = ();
}

impl Kind for RootDevice {
    const INVALID: Error = Error::InvalidDevice;
    const NOUN: &str = "device";
    type Kept = ();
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

pub fn devices() -> impl Iterator<Item = &'static dyn Device> {
    DEVICES.iter().map(|root| &*root.device)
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
