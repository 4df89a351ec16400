//! Contexts.

use std::sync::Arc;

use crate::device::{Device, Failure, FormatSupport, ImageFormat};
use crate::memory::SharedAllocations;
use crate::object::{Destructors, objects};
use crate::{Attachment, Error, Result, require};

/// Hears why something failed.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    devices: Vec<Arc<dyn Device>>,
    properties: Vec<isize>,
    listener: Option<Listener>,
    pub(crate) shared: SharedAllocations,
    attachment: Attachment,
    destructors: Destructors,
}
objects!(Context);

impl Context {
    pub fn new(device: Arc<dyn Device>) -> Arc<Context> {
        Context::with(vec![device], Vec::new(), None).expect("there is a device")
    }

    /// `properties` are only kept, to be given back. A device named twice counts once.
    pub fn with(
        named: Vec<Arc<dyn Device>>,
        properties: Vec<isize>,
        listener: Option<Listener>,
    ) -> Result<Arc<Context>> {
        require(!named.is_empty(), Error::InvalidValue)?;
        let mut devices: Vec<Arc<dyn Device>> = Vec::new();
        for device in named {
            if !devices.iter().any(|known| Arc::ptr_eq(known, &device)) {
                devices.push(device);
            }
        }
        let (shared, attachment, destructors) = Default::default();
        Ok(Arc::new(Context { devices, properties, listener, shared, attachment, destructors }))
    }

    pub fn devices(&self) -> &[Arc<dyn Device>] {
        &self.devices
    }

    pub fn properties(&self) -> &[isize] {
        &self.properties
    }

    pub fn on_destroy(&self, call: impl FnOnce() + Send + 'static) {
        self.destructors.add(call);
    }

    /// The formats that every device offers, with what they can all do.
    pub fn image_formats(&self) -> impl Iterator<Item = FormatSupport> {
        self.devices[0].info().images.formats.iter().filter_map(|first| self.format_support(first.format))
    }

    pub(crate) fn format_support(&self, format: ImageFormat) -> Option<FormatSupport> {
        self.devices.iter().try_fold(FormatSupport { format, write: true, read_write: true }, |all, device| {
            let one = device.info().images.formats.iter().find(|support| support.format == format)?;
            Some(FormatSupport { format, write: all.write && one.write, read_write: all.read_write && one.read_write })
        })
    }

    pub(crate) fn index_of(&self, device: &Arc<dyn Device>) -> Result<usize> {
        self.devices.iter().position(|known| Arc::ptr_eq(known, device)).ok_or(Error::InvalidDevice)
    }

    /// A limit that holds on every device.
    pub(crate) fn least<T: Ord>(&self, limit: impl Fn(&crate::device::DeviceInfo) -> T) -> T {
        self.devices.iter().map(|device| limit(device.info())).min().expect("a context has a device")
    }

    /// Tells the listener of a failure, and makes it an error.
    pub(crate) fn report(&self, failure: Failure) -> Error {
        self.tell(&failure.to_string());
        Error::Device(failure)
    }

    pub(crate) fn tell(&self, reason: &str) {
        if let Some(listener) = &self.listener {
            listener(reason);
        }
    }

    pub(crate) fn require_same(&self, other: &Context) -> Result<()> {
        require(std::ptr::eq(self, other), Error::InvalidContext)
    }
}
