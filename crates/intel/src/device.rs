//! The device that the runtime sees.

use std::sync::Arc;

use cruller_compiler::{Executable, Machine};
use cruller_hw::abi::MAX_SAMPLERS;
use cruller_hw::state::SurfaceState;
use cruller_hw::{Part, WIDE_ADDRESS_BITS};
use cruller_runtime::HostMemory;
use cruller_runtime::device::{
    Device, DeviceBuffer, DeviceImage, DeviceInfo, DeviceKind, DeviceProgram, Failure, ImageLimits, ImageShape,
    ImageStorage, Importer, Stream, Topology,
};
use cruller_softgpu::Config;

use crate::buffer::Buffer;
use crate::debugger::Debugger;
use crate::gpu::{Gpu, MAX_SURFACE};
use crate::image::Image;
use crate::launcher::{LaunchableProgram, Launcher};
use crate::program::Program;
use crate::transfers::TransferKernels;
use crate::transport::i915::{I915, Identity};
use crate::transport::{Capabilities, PAGE, Soft, Transport};
use crate::{Cancel, Settings, features, formats, stream};

pub(crate) struct GenDevice {
    gpu: Arc<Gpu>,
    launcher: Arc<Launcher>,
    info: DeviceInfo,
    machine: Machine,
    transfer_kernels: Arc<TransferKernels>,
}

impl GenDevice {
    pub fn new(part: Part, transport: Box<dyn Transport>, debugger: Option<Debugger>) -> Self {
        let (capabilities, mut machine) = (transport.capabilities(), features::machine(part.model));
        let asked = debugger.iter().flat_map(|debugger| debugger.tool.features());
        machine.target.features.extend(asked.map(|&feature| feature.to_owned()));
        let gpu = Arc::new(Gpu { part, transport, capabilities });
        Self {
            launcher: Arc::new(Launcher::new(gpu.clone(), debugger)),
            gpu,
            info: describe(&part, capabilities),
            transfer_kernels: Arc::new(TransferKernels::new(machine.clone())),
            machine,
        }
    }

    pub fn hardware(transport: I915) -> Self {
        let &Identity { part, eus, max_clock_mhz, .. } = transport.identity();
        let mut device = Self::new(part, Box::new(transport), None);
        device.info.compute_units = eus;
        device.info.topology = Some(topology(&part));
        device.info.clock_mhz = max_clock_mhz.unwrap_or(device.info.clock_mhz);
        device
    }

    pub fn software(settings: &Settings, cancel: Option<Arc<Cancel>>) -> Self {
        // A group runs on one host thread, so no subslice need hold it, and SIMD16 code serves groups of 1,024.
        let part = settings.config.part.with_room_for(cruller_softgpu::host_threads());
        let config = Config { part, ..settings.config.clone() };
        let debugger = settings.tool.clone().map(|(tool, file)| Debugger::new(tool, file));
        let mut device = Self::new(part, Box::new(Soft::new(config, cancel)), debugger);
        device.info = DeviceInfo {
            name: format!("Cruller Software GPU ({}, {})", part.model, part.name),
            vendor: "Cruller".to_owned(),
            vendor_id: 0,
            uuid: uuid(0, &part),
            kind: settings.kind,
            // As many groups as this run at once, which kernels that wait for each other rely on.
            compute_units: cruller_softgpu::host_threads() as u32,
            timer_resolution_ns: 1,
            busy_lanes: settings.config.host_lanes(),
            ..device.info
        };
        device
    }
}

fn describe(part: &Part, capabilities: Capabilities) -> DeviceInfo {
    // The rest of both is left to the host and to the driver's own objects.
    let global_memory_size = host_memory().min(1 << capabilities.address_bits) / 4 * 3;
    let max_allocation = global_memory_size / 2 / PAGE as u64 * PAGE as u64;
    let max_surface = max_allocation.min(MAX_SURFACE);
    DeviceInfo {
        name: format!("Intel {} ({:#06x})", part.name, part.pci_id),
        vendor: "Intel(R) Corporation".to_owned(),
        vendor_id: Part::VENDOR_ID.into(),
        uuid: uuid(Part::VENDOR_ID, part),
        kind: DeviceKind::Gpu,
        compute_units: part.eus(),
        clock_mhz: 1000,
        timer_resolution_ns: (1_000_000_000 / part.timestamp_hz) as usize,
        max_work_group_size: part.max_work_group_size() as usize,
        max_work_item_sizes: [part.max_work_group_size() as usize; 3],
        preferred_work_group_size: 256,
        busy_lanes: 8,
        max_parameter_size: 2048,
        global_memory_size,
        max_allocation,
        max_constant_buffer_size: max_surface,
        local_memory_size: part.model.local_memory_bytes().into(),
        cache_size: 256 << 10,
        cache_line_size: 64,
        unified_memory: true,
        shared_virtual_memory: capabilities.address_bits >= WIDE_ADDRESS_BITS,
        unified_allocations: capabilities.address_bits >= WIDE_ADDRESS_BITS,
        images: ImageLimits {
            formats: formats::supported(),
            max_2d: [16384; 2],
            max_planar_height: SurfaceState::MAX_PLANAR_HEIGHT as usize,
            max_3d: if part.model.has_large_volumes() { [16384, 16384, 2048] } else { [2048; 3] },
            max_array_size: 2048,
            max_buffer_size: (max_surface / 16).min(SurfaceState::MAX_TYPED_ELEMENTS) as usize,
            pitch_alignment: 4,
            base_alignment: 4,
            offset_alignment: 1,
            max_read_args: 128,
            max_write_args: 64,
            max_samplers: MAX_SAMPLERS as u32,
        },
        topology: None,
    }
}

/// A machine has one integrated GPU at most, so its PCI ids suffice.
fn uuid(vendor_id: u16, part: &Part) -> [u8; 16] {
    (u128::from(part.pci_id) << 16 | u128::from(vendor_id)).to_le_bytes()
}

fn topology(part: &Part) -> Topology {
    let &Part { slices, subslices_per_slice, eus_per_subslice, threads_per_eu, .. } = part;
    let (version, pci_id) = (part.model.generation().number(), part.pci_id.into());
    Topology { version, pci_id, slices, subslices_per_slice, eus_per_subslice, threads_per_eu }
}

#[allow(unsafe_code)]
fn host_memory() -> u64 {
    // SAFETY: `sysconf` only answers a question.
    let (pages, page_size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    u64::try_from(pages.saturating_mul(page_size)).unwrap_or(0).max(1 << 30)
}

impl Device for GenDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn allocate(&self, size: usize) -> Result<Arc<dyn DeviceBuffer>, Failure> {
        let buffer = self.gpu.allocate_buffer(size)?;
        let contents = self.launcher.debugger.as_ref().and_then(|debugger| debugger.contents(size));
        Ok(Arc::new(Buffer { contents, ..buffer }))
    }

    fn import(&self, host: &HostMemory) -> Option<Arc<dyn DeviceBuffer>> {
        Some(Arc::new(Buffer::new(self.gpu.transport.import(host)?, host.len())))
    }

    fn share(&self, host: &HostMemory) -> Result<Arc<dyn DeviceBuffer>, Failure> {
        Ok(Arc::new(Buffer::new(self.gpu.transport.share(host)?, host.len())))
    }

    fn create_image(&self, shape: &ImageShape, storage: Option<ImageStorage>) -> Result<Arc<dyn DeviceImage>, Failure> {
        let debugger = self.launcher.debugger.as_ref().filter(|_| storage.is_none());
        let mut image = Image::new(&self.gpu, shape, storage)?;
        image.contents = debugger.and_then(|debugger| debugger.contents(1));
        Ok(Arc::new(image))
    }

    fn importer(&self) -> Option<&dyn Importer> {
        self.gpu.capabilities.imports_descriptors.then_some(&*self.gpu)
    }

    fn stream(&self) -> Result<Option<Box<dyn Stream>>, Failure> {
        // A debugger watches one launch at a time.
        let stream = || Box::new(stream::Stream::new(self.launcher.clone(), self.transfer_kernels.clone())) as _;
        Ok(self.launcher.debugger.is_none().then(stream))
    }

    fn check_process(&self) -> Result<(), Failure> {
        self.gpu.transport.check_process()
    }

    fn load(&self, executable: &Arc<Executable>) -> Result<Box<dyn DeviceProgram>, Failure> {
        let program = Program::load(self.gpu.clone(), executable.clone())?;
        Ok(Box::new(LaunchableProgram { program, launcher: self.launcher.clone() }))
    }
}
