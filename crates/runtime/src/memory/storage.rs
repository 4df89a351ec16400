//! The bytes behind memory objects, and their movement between the devices of a context.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};

use super::image::support_on;
use super::{Allocation, PoolShare};
use crate::device::{Device, DeviceBuffer, DeviceImage, DeviceInfo, Failure, ImageShape, Layout, Region};
use crate::{Context, HostMemory, Result, require};

/// One value for each device of a context, made when that device first needs it.
pub(crate) struct PerDevice<T>(Box<[OnceLock<T>]>);

impl<T> PerDevice<T> {
    pub fn new(devices: usize) -> PerDevice<T> {
        PerDevice((0..devices).map(|_| OnceLock::new()).collect())
    }

    pub fn get_or_make(&self, device: usize, make: impl FnOnce() -> Result<T, Failure>) -> Result<&T, Failure> {
        match self.0[device].get() {
            Some(made) => Ok(made),
            None => make().map(|made| self.0[device].get_or_init(|| made)),
        }
    }
}

enum Content {
    Bytes(usize, PerDevice<Arc<dyn DeviceBuffer>>),
    /// Every device works on the same bytes. Offsets count from the start of the allocation's block.
    Shared(Allocation),
    Pixels(ImageShape, PerDevice<Arc<dyn DeviceImage>>),
}

impl Content {
    fn check_on(&self, info: &DeviceInfo) -> Result<()> {
        let bytes = match self {
            Content::Bytes(size, _) => *size,
            Content::Shared(allocation) => allocation.check_on(info).map(|()| allocation.size())?,
            Content::Pixels(shape, _) => {
                support_on(info, *shape).map(|_| shape.format.extent(shape.size).iter().product())?
            }
        };
        require(bytes as u64 <= info.max_allocation, Failure::OutOfDeviceMemory.into())
    }
}

/// One allocation. A buffer shares it with its sub-buffers and with the images made over it.
pub(crate) struct Storage {
    devices: Vec<Arc<dyn Device>>,
    content: Content,
    /// The device whose copy is current.
    owner: Mutex<usize>,
    /// Where the buffers come from and go to, if they are the driver's own.
    pool: Option<Arc<PoolShare>>,
    /// Someone else may go on using the bytes, so they must not serve another buffer.
    is_exported: AtomicBool,
}

impl Drop for Storage {
    fn drop(&mut self) {
        let pool = self.pool.as_ref().filter(|_| !*self.is_exported.get_mut());
        let (Some(pool), Content::Bytes(size, PerDevice(buffers))) = (pool, &mut self.content) else { return };
        for (device, buffer) in buffers.iter_mut().enumerate() {
            buffer.take().into_iter().for_each(|buffer| pool.keep(device, *size, buffer));
        }
    }
}

impl Storage {
    fn new(devices: &[Arc<dyn Device>], content: Content) -> Arc<Storage> {
        Arc::new(Storage {
            devices: devices.to_vec(),
            content,
            owner: Mutex::new(0),
            pool: None,
            is_exported: false.into(),
        })
    }

    /// Storage that starts on the first device that allows it, and that device's index.
    fn placed(context: &Context, content: Content) -> Result<(Arc<Storage>, usize)> {
        let home = context.first_to_pass(|info| content.check_on(info))?;
        let (devices, pool) = (context.devices().to_vec(), Some(context.pool.clone()));
        Ok((Arc::new(Storage { devices, content, owner: Mutex::new(home), pool, is_exported: false.into() }), home))
    }

    pub fn bytes(context: &Context, size: usize) -> Result<(Arc<Storage>, usize)> {
        Storage::placed(context, Content::Bytes(size, PerDevice::new(context.devices().len())))
    }

    /// Storage that is `host` itself, if the device can do that. Several devices each need a copy of their own.
    pub fn imported(devices: &[Arc<dyn Device>], host: &HostMemory) -> Option<Arc<Storage>> {
        let [device] = devices else { return None };
        Some(Storage::of_buffer(devices, host.len(), device.import(host)?))
    }

    /// Storage that the context's only device has made already.
    pub fn of_buffer(devices: &[Arc<dyn Device>], size: usize, buffer: Arc<dyn DeviceBuffer>) -> Arc<Storage> {
        Storage::new(devices, Content::Bytes(size, PerDevice(Box::new([buffer.into()]))))
    }

    pub fn of_image(devices: &[Arc<dyn Device>], shape: ImageShape, image: Arc<dyn DeviceImage>) -> Arc<Storage> {
        Storage::new(devices, Content::Pixels(shape, PerDevice(Box::new([image.into()]))))
    }

    pub fn shared(devices: &[Arc<dyn Device>], allocation: Allocation) -> Arc<Storage> {
        Storage::new(devices, Content::Shared(allocation))
    }

    pub fn pixels(context: &Context, shape: ImageShape) -> Result<(Arc<Storage>, usize)> {
        Storage::placed(context, Content::Pixels(shape, PerDevice::new(context.devices().len())))
    }

    /// A context allows what any of its devices does, so another may have to refuse it.
    pub fn check_on(&self, info: &DeviceInfo) -> Result<()> {
        self.content.check_on(info)
    }

    pub fn keep_from_pool(&self) {
        self.is_exported.store(true, Ordering::Relaxed);
    }

    pub fn is_linear(&self) -> bool {
        !matches!(self.content, Content::Pixels(..))
    }

    pub fn allocation(&self) -> Option<&Allocation> {
        if let Content::Shared(allocation) = &self.content { Some(allocation) } else { None }
    }

    pub fn buffer(&self, device: usize) -> Result<&Arc<dyn DeviceBuffer>, Failure> {
        self.buffer_to_write(device, 0)
    }

    /// The same, for a caller that is about to write `written` of its bytes.
    pub fn buffer_to_write(&self, device: usize, written: usize) -> Result<&Arc<dyn DeviceBuffer>, Failure> {
        match &self.content {
            Content::Bytes(size, buffers) => buffers.get_or_make(device, || self.allocate(device, *size, written)),
            Content::Shared(allocation) => allocation.buffer(device),
            Content::Pixels(..) => unreachable!("an image's own storage is not linear"),
        }
    }

    fn allocate(&self, device: usize, size: usize, written: usize) -> Result<Arc<dyn DeviceBuffer>, Failure> {
        let Some(used) = self.pool.as_ref().and_then(|pool| pool.take(device, size)) else {
            return self.devices[device].allocate(size);
        };
        // The host's memory comes zeroed when it is new, and programs have come to count on that.
        if written < size && self.devices[device].info().unified_memory {
            used.fill(0..size, &[0])?;
        }
        used.forget();
        Ok(used)
    }

    pub fn image(&self, device: usize) -> Result<&Arc<dyn DeviceImage>, Failure> {
        let Content::Pixels(shape, images) = &self.content else { unreachable!("linear storage holds no image") };
        images.get_or_make(device, || self.devices[device].create_image(shape, None))
    }

    /// Makes `device`'s copy the current one, and keeps it so while the guard lives.
    pub fn lease(&self, device: usize) -> Result<Option<MutexGuard<'_, usize>>, Failure> {
        if self.devices.len() == 1 || self.allocation().is_some() {
            return Ok(None);
        }
        let mut owner = self.owner.lock();
        if *owner != device {
            self.transfer(*owner, device)?;
            *owner = device;
        }
        Ok(Some(owner))
    }

    fn transfer(&self, from: usize, to: usize) -> Result<(), Failure> {
        match self.content {
            Content::Bytes(size, _) => {
                let (source, extent) = (self.buffer(from)?, [size, 1, 1]);
                let layout = Layout::packed(0, extent);
                source.sync_to_host(0..size)?;
                self.buffer(to)?.write(layout, &source.host()?, layout, extent)
            }
            Content::Pixels(shape, _) => {
                let region = Region { origin: [0; 3], size: shape.size };
                let (staging, layout) = staging(shape.format.extent(shape.size))?;
                self.image(from)?.read(region, &staging, layout)?;
                self.image(to)?.write(region, &staging, layout)
            }
            Content::Shared(..) => Ok(()),
        }
    }
}

/// Host memory for a block of rows on its way between two places that cannot reach each other.
pub(crate) fn staging(extent: [usize; 3]) -> Result<(HostMemory, Layout), Failure> {
    Ok((HostMemory::allocate(extent.iter().product(), 1)?, Layout::packed(0, extent)))
}
