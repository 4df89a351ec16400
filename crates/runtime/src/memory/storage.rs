//! The bytes behind memory objects, and their movement between the devices of a context.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::Allocation;
use super::pool::PoolShare;
use crate::device::{Device, DeviceBuffer, DeviceImage, DeviceInfo, Failure, ImageShape, Layout, Region};
use crate::per_device::{DeviceIndex, PerDevice};
use crate::{Context, HostMemory, Result, require};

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
                info.images.support_for(*shape).map(|_| shape.format.extent(shape.size).iter().product())?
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
    owner: Mutex<DeviceIndex>,
    /// Where the buffers come from and go to, if they are the driver's own.
    pool: Option<Arc<PoolShare>>,
    /// Someone else may go on using the bytes, so they must not serve another buffer.
    is_exported: AtomicBool,
}

impl Drop for Storage {
    fn drop(&mut self) {
        let pool = self.pool.as_ref().filter(|_| !*self.is_exported.get_mut());
        let (Some(pool), Content::Bytes(size, buffers)) = (pool, &mut self.content) else { return };
        buffers.drain().for_each(|(device, buffer)| pool.keep(device, *size, buffer));
    }
}

impl Storage {
    fn new(devices: &[Arc<dyn Device>], content: Content) -> Arc<Storage> {
        Arc::new(Storage {
            devices: devices.to_vec(),
            content,
            owner: Mutex::new(DeviceIndex::FIRST),
            pool: None,
            is_exported: false.into(),
        })
    }

    /// Storage that starts on the first device that allows it, and that device's index.
    fn placed(context: &Context, content: Content) -> Result<(Arc<Storage>, DeviceIndex)> {
        let home = context.first_to_pass(|info| content.check_on(info))?;
        let (devices, pool) = (context.devices().to_vec(), Some(context.state::<Arc<PoolShare>>().clone()));
        Ok((Arc::new(Storage { devices, content, owner: Mutex::new(home), pool, is_exported: false.into() }), home))
    }

    pub fn bytes(context: &Context, size: usize) -> Result<(Arc<Storage>, DeviceIndex)> {
        Storage::placed(context, Content::Bytes(size, PerDevice::new(context.devices().len())))
    }

    /// Storage that is `host` itself, if the device can do that. Several devices each need a copy of their own.
    pub fn imported(devices: &[Arc<dyn Device>], host: &HostMemory) -> Option<Arc<Storage>> {
        let [device] = devices else { return None };
        Some(Storage::of_buffer(devices, host.len(), device.import(host)?))
    }

    /// Storage that the context's only device has made already.
    pub fn of_buffer(devices: &[Arc<dyn Device>], size: usize, buffer: Arc<dyn DeviceBuffer>) -> Arc<Storage> {
        Storage::new(devices, Content::Bytes(size, PerDevice::only(buffer)))
    }

    pub fn of_image(devices: &[Arc<dyn Device>], shape: ImageShape, image: Arc<dyn DeviceImage>) -> Arc<Storage> {
        Storage::new(devices, Content::Pixels(shape, PerDevice::only(image)))
    }

    pub fn shared(devices: &[Arc<dyn Device>], allocation: Allocation) -> Arc<Storage> {
        Storage::new(devices, Content::Shared(allocation))
    }

    pub fn pixels(context: &Context, shape: ImageShape) -> Result<(Arc<Storage>, DeviceIndex)> {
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

    pub fn buffer(&self, device: DeviceIndex) -> Result<&Arc<dyn DeviceBuffer>, Failure> {
        self.buffer_to_write(device, 0)
    }

    /// The same, for a caller that is about to write `written` of its bytes.
    pub fn buffer_to_write(&self, device: DeviceIndex, written: usize) -> Result<&Arc<dyn DeviceBuffer>, Failure> {
        match &self.content {
            Content::Bytes(size, buffers) => buffers.get_or_make(device, || self.allocate(device, *size, written)),
            Content::Shared(allocation) => allocation.buffer(device),
            Content::Pixels(..) => unreachable!("an image's own storage is not linear"),
        }
    }

    fn allocate(&self, device: DeviceIndex, size: usize, written: usize) -> Result<Arc<dyn DeviceBuffer>, Failure> {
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

    pub fn image(&self, device: DeviceIndex) -> Result<&Arc<dyn DeviceImage>, Failure> {
        let Content::Pixels(shape, images) = &self.content else { unreachable!("linear storage holds no image") };
        images.get_or_make(device, || self.devices[device].create_image(shape, None))
    }

    /// Makes `device`'s copy the current one, and keeps it so while the guard lives.
    pub fn lease(&self, device: DeviceIndex) -> Result<Option<MutexGuard<'_, DeviceIndex>>, Failure> {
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

    fn transfer(&self, from: DeviceIndex, to: DeviceIndex) -> Result<(), Failure> {
        match self.content {
            Content::Bytes(size, _) => {
                let source = self.buffer(from)?;
                source.sync_to_host(0..size)?;
                self.buffer(to)?.write_at(0, &source.host()?.slice(0, size))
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
