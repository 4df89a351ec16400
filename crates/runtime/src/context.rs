//! Contexts.

use std::any::Any;
use std::sync::Arc;

use crate::device::{Device, DeviceInfo, Failure, FormatSupport, ImageFormat};
use crate::object::{Destructors, objects};
use crate::per_device::DeviceIndex;
use crate::type_map::TypeMap;
use crate::{Attachment, Error, Result, ensure, require};

/// Hears why something failed.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    devices: Vec<Arc<dyn Device>>,
    listener: Option<Listener>,
    state: TypeMap,
    attachment: Attachment,
    destructors: Destructors,
}
objects!(Context);

impl Context {
    pub fn new(device: Arc<dyn Device>) -> Arc<Context> {
        Context::with(vec![device], None).expect("there is a device")
    }

    /// A device named twice counts once.
    pub fn with(named: Vec<Arc<dyn Device>>, listener: Option<Listener>) -> Result<Arc<Context>> {
        require(!named.is_empty(), Error::InvalidValue)?;
        let mut devices: Vec<Arc<dyn Device>> = Vec::new();
        for device in named {
            if !devices.iter().any(|known| Arc::ptr_eq(known, &device)) {
                devices.push(device);
            }
        }
        Ok(Arc::new(Context {
            devices,
            listener,
            state: TypeMap::default(),
            attachment: Attachment::new(),
            destructors: Destructors::default(),
        }))
    }

    pub fn devices(&self) -> &[Arc<dyn Device>] {
        &self.devices
    }

    /// What one part of the runtime keeps for each context, such as the list of queues or the spare `printf` buffers.
    /// Those parts are built on the context, so it knows none of their types.
    pub(crate) fn state<T: Any + Default + Send + Sync>(&self) -> &T {
        self.state.get()
    }

    pub fn on_destroy(&self, call: impl FnOnce() + Send + 'static) {
        self.destructors.add(call);
    }

    /// The formats that some device offers, with what any of them can do.
    pub fn image_formats(&self) -> Vec<FormatSupport> {
        let mut all: Vec<FormatSupport> = Vec::new();
        for offered in self.devices.iter().flat_map(|device| &device.info().images.formats) {
            if all.iter().all(|known| known.format != offered.format) {
                all.extend(self.format_support(offered.format));
            }
        }
        all
    }

    pub(crate) fn format_support(&self, format: ImageFormat) -> Option<FormatSupport> {
        let each = self.devices.iter().filter_map(|device| device.info().images.support(format));
        each.reduce(|a, b| FormatSupport {
            format,
            write: a.write || b.write,
            read_write: a.read_write || b.read_write,
        })
    }

    pub(crate) fn index_of(&self, device: &Arc<dyn Device>) -> Result<DeviceIndex> {
        let index = self.devices.iter().position(|known| Arc::ptr_eq(known, device));
        index.map(DeviceIndex).ok_or_else(|| Error::InvalidDevice.because("the device is not one of the context's"))
    }

    /// The index of the first device that passes `check`, or else why the first of all does not.
    pub(crate) fn first_to_pass(&self, check: impl Fn(&DeviceInfo) -> Result<()>) -> Result<DeviceIndex> {
        let passing = self.devices.iter().position(|device| check(device.info()).is_ok());
        passing.map_or_else(|| check(self.devices[0].info()).map(|()| 0), Ok).map(DeviceIndex)
    }

    /// A size is allowed if any of the devices allows it.
    pub(crate) fn check_buffer_size(&self, size: usize) -> Result<()> {
        let most = self.devices.iter().map(|device| device.info().max_allocation).max().unwrap_or(0);
        ensure((1..=most).contains(&(size as u64)), || {
            Error::InvalidBufferSize.because(format!("the size is {size} bytes, and must be from 1 to {most}"))
        })
    }

    /// Tells the listener of a failure, and makes it an error.
    pub(crate) fn report(&self, failure: Failure) -> Error {
        self.tell(&failure.to_string());
        Error::Device(failure)
    }

    pub(crate) fn tell(&self, reason: &str) {
        log::warn!("{reason}");
        if let Some(listener) = &self.listener {
            listener(reason);
        }
    }

    pub(crate) fn require_same(&self, other: &Context) -> Result<()> {
        require(std::ptr::eq(self, other), Error::InvalidContext)
    }
}
