//! One GPU and its limits.

use std::ffi::CStr;
use std::sync::Arc;

use cruller_compiler::{Backend, Executable, Machine};
use cruller_runtime::HostMemory;
use cruller_runtime::device::{
    Device, DeviceBuffer, DeviceImage, DeviceInfo, DeviceKind, DeviceProgram, Failure, ImageLimits, ImageShape,
    ImageStorage, Resident, SharedKind, Stream,
};
use parking_lot::Mutex;

use crate::buffer::Buffer;
use crate::context::Context;
use crate::cuda::{Cuda, DeviceId};
use crate::image::Image;
use crate::program::Program;
use crate::staging::Staging;
use crate::{formats, stream};

#[derive(Clone, Copy)]
enum Attribute {
    BlockThreads = 1,
    BlockWidth = 2,
    BlockHeight = 3,
    BlockDepth = 4,
    ClockKhz = 13,
    TextureAlignment = 14,
    Multiprocessors = 16,
    CacheBytes = 38,
    PitchAlignment = 51,
    MajorCapability = 75,
    ManagedMemory = 83,
    PinnedMemoryAtItsHostAddress = 91,
    /// What a block can have, if its function asks.
    SharedMemory = 97,
}

/// What the compiler needs to know about any of these GPUs.
pub fn machine() -> Machine {
    Machine { backend: Backend::Ptx, target: cruller_ptx::target() }
}

pub struct Gpu {
    cuda: &'static Cuda,
    id: DeviceId,
    info: DeviceInfo,
    machine: Machine,
    /// Made on first use.
    context: Mutex<Option<Arc<Context>>>,
    /// The same. All streams share it.
    staging: Arc<Mutex<Option<Staging>>>,
}

impl Gpu {
    pub fn new(cuda: &'static Cuda, id: DeviceId) -> Option<Gpu> {
        Some(Gpu {
            cuda,
            id,
            info: describe(cuda, id)?,
            machine: machine(),
            context: Mutex::new(None),
            staging: Arc::default(),
        })
    }

    pub fn context(&self) -> Result<Arc<Context>, Failure> {
        self.check_process()?;
        let mut context = self.context.lock();
        match &*context {
            Some(made) => Ok(made.clone()),
            None => Ok(context.insert(Context::new(self.cuda, self.id, self.info.local_memory_size)?).clone()),
        }
    }
}

/// `None` for a GPU too old for the PTX that is generated.
fn describe(cuda: &Cuda, id: DeviceId) -> Option<DeviceInfo> {
    use Attribute::*;
    let get = |attribute: Attribute| {
        // SAFETY: the device came from the driver.
        u32::try_from(cuda.get(|value| unsafe { (cuda.device_attribute)(value, attribute as u32, id) }).ok()?).ok()
    };
    get(MajorCapability).filter(|&major| major >= 7)?;
    let mut name = [0; 256];
    // SAFETY: the driver writes no more than the length given.
    cuda.check(unsafe { (cuda.device_name)(name.as_mut_ptr(), name.len() as i32, id) }).ok()?;
    // SAFETY: the device came from the driver.
    let memory = cuda.get(|bytes| unsafe { (cuda.device_memory)(bytes, id) }).ok()? as u64;
    Some(DeviceInfo {
        topology: None,
        name: CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into(),
        vendor: "NVIDIA Corporation".into(),
        vendor_id: 0x10de,
        // SAFETY: the device came from the driver.
        uuid: cuda.get(|uuid| unsafe { (cuda.device_uuid)(uuid, id) }).ok()?,
        kind: DeviceKind::Gpu,
        compute_units: get(Multiprocessors)?,
        clock_mhz: get(ClockKhz)? / 1000,
        timer_resolution_ns: 1000,
        max_work_group_size: get(BlockThreads)? as usize,
        max_work_item_sizes: [get(BlockWidth)?, get(BlockHeight)?, get(BlockDepth)?].map(|size| size as usize),
        preferred_work_group_size: 256,
        busy_lanes: 32,
        // Half of CUDA's 4 KiB: the rest is for the launch's own fields.
        max_parameter_size: 2048,
        global_memory_size: memory,
        max_allocation: memory / 4,
        max_constant_buffer_size: memory / 4,
        local_memory_size: get(SharedMemory)?.into(),
        cache_size: get(CacheBytes)?.into(),
        cache_line_size: 128,
        unified_memory: false,
        shared_virtual_memory: false,
        unified_allocations: get(ManagedMemory)? != 0 && get(PinnedMemoryAtItsHostAddress)? != 0,
        // Volta's limits for surfaces and textures, from the CUDA programming guide's table of capabilities.
        images: ImageLimits {
            formats: formats::supported(),
            max_2d: [32768; 2],
            max_planar_height: 0,
            max_3d: [16384; 3],
            max_array_size: 2048,
            max_buffer_size: 1 << 27,
            pitch_alignment: get(PitchAlignment)?,
            base_alignment: get(TextureAlignment)?,
            offset_alignment: get(TextureAlignment)? as usize,
            max_read_args: 128,
            max_write_args: 64,
            max_samplers: 32,
        },
    })
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn allocate(&self, size: usize) -> Result<Arc<dyn DeviceBuffer>, Failure> {
        Ok(Arc::new(Buffer::new(&self.context()?, size)?))
    }

    /// Kernels would reach host memory across the bus, so a copy serves better.
    fn import(&self, _: &HostMemory) -> Option<Arc<dyn DeviceBuffer>> {
        None
    }

    fn share(&self, host: &HostMemory) -> Result<Arc<dyn DeviceBuffer>, Failure> {
        Ok(Arc::new(Buffer::on_host(&self.context()?, host)?))
    }

    fn allocate_resident(&self, kind: SharedKind, size: usize) -> Result<Option<Resident>, Failure> {
        let (buffer, host) = match kind {
            SharedKind::Device | SharedKind::Buffer => (Arc::new(Buffer::new(&self.context()?, size)?), None),
            SharedKind::Shared => Buffer::managed(&self.context()?, size).map(|(buffer, host)| (buffer, Some(host)))?,
            SharedKind::Host | SharedKind::Virtual => return Ok(None),
        };
        Ok(Some(Resident { address: buffer.memory.handle as usize, buffer, host }))
    }

    fn create_image(&self, shape: &ImageShape, storage: Option<ImageStorage>) -> Result<Arc<dyn DeviceImage>, Failure> {
        Ok(Arc::new(Image::new(&self.context()?, *shape, storage)?))
    }

    fn stream(&self) -> Result<Option<Box<dyn Stream>>, Failure> {
        Ok(Some(Box::new(stream::Stream::new(&self.context()?, self.staging.clone())?)))
    }

    fn check_process(&self) -> Result<(), Failure> {
        Failure::unless_in(self.cuda.opener)
    }

    fn load(&self, executable: &Arc<Executable>) -> Result<Box<dyn DeviceProgram>, Failure> {
        Ok(Box::new(Program::new(self.context()?, executable.clone())?))
    }
}
