//! Programs and kernels in the GPU's memory.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use cruller_compiler::{Code, Executable};
use cruller_hw::abi;
use cruller_hw::isa::{GRF_BYTES, GRF_COUNT, rules};
use cruller_ir::{KernelInfo, ProgramData};
use cruller_runtime::device::{DeviceBuffer, DeviceKernel, DeviceProgram, Failure, KernelLimits, Launch};
use parking_lot::Mutex;

use crate::buffer::Buffer;
use crate::device::Shared;
use crate::launch::{self, Job, Pace};
use crate::transport::{Object, Purpose};

/// The EU fetches up to eight instructions past the last, so they must be mapped (Beignet, commit ed3e7867).
const PREFETCH_BYTES: usize = 128;

#[derive(Clone)]
pub(crate) struct Program {
    pub device: Arc<Shared>,
    pub executable: Arc<Executable>,
    /// The `constant` and `global` variables, if there are any.
    pub data: Option<Arc<Buffer>>,
}

impl Program {
    pub fn load(device: Arc<Shared>, executable: Arc<Executable>) -> Result<Self, Failure> {
        let data = (!executable.data.bytes.is_empty()).then(|| load_data(&device, &executable.data)).transpose()?;
        Ok(Self { device, executable, data: data.map(Arc::new) })
    }
}

fn load_data(device: &Shared, data: &ProgramData) -> Result<Buffer, Failure> {
    let mut buffer = device.allocate_buffer(data.bytes.len())?;
    let object = Arc::get_mut(&mut buffer.object).expect("nothing else has the new object");
    let pointer_bytes = device.part.generation().pointer_bits() as usize / 8;
    object.host.write(0, &data.placed_at(object.address(), pointer_bytes));
    if device.traits.relocates {
        object.inner_pointers.extend(data.pointers(pointer_bytes).map(|(offset, target)| (offset, target as u32)));
    }
    Ok(buffer)
}

impl DeviceProgram for Program {
    fn data(&self) -> Option<Arc<dyn DeviceBuffer>> {
        self.data.clone().map(|data| data as _)
    }

    fn kernel(&self, index: usize) -> Result<Arc<dyn DeviceKernel>, Failure> {
        let Code::Gen(abi) = &self.executable.kernels[index].code else {
            return Err(Failure::Fault("the program was compiled for another kind of device".to_owned()));
        };
        let code = self.device.allocate(abi.code.len() + PREFETCH_BYTES, Purpose::Driver)?;
        code.host.write(0, &abi.code);
        Ok(Arc::new(Kernel { program: self.clone(), index, code, pace: Arc::default() }))
    }
}

pub(crate) struct Kernel {
    pub program: Program,
    pub index: usize,
    pub code: Object,
    pub pace: Arc<Mutex<Pace>>,
}

impl Kernel {
    pub fn of(kernel: &dyn DeviceKernel) -> &Kernel {
        (kernel as &dyn Any).downcast_ref().expect("the runtime hands a device only its own kernels")
    }

    pub fn info(&self) -> &KernelInfo {
        &self.program.executable.kernels[self.index].info
    }

    pub fn abi(&self) -> &abi::Kernel {
        match &self.program.executable.kernels[self.index].code {
            Code::Gen(abi) => abi,
            _ => unreachable!("only Gen code is loaded"),
        }
    }

    fn max_group_threads(&self) -> u32 {
        let (abi, part) = (self.abi(), &self.program.device.part);
        // A power of two, since programs halve the largest group in their reductions.
        let threads: u32 = 1 << part.max_group_threads().ilog2();
        threads.min(launch::max_payload_threads(part, abi)).min(launch::max_private_threads(abi))
    }
}

impl DeviceKernel for Kernel {
    fn limits(&self) -> KernelLimits {
        let (abi, part) = (self.abi(), &self.program.device.part);
        KernelLimits {
            max_work_group_size: (self.max_group_threads() * abi.simd_width).min(part.max_work_group_size()) as usize,
            sub_group_size: abi.simd_width as usize,
            private_size: (u64::from(abi.private_bytes) + u64::from(abi.scratch_bytes)) / u64::from(abi.simd_width),
        }
    }

    fn follows_pointers(&self) -> bool {
        self.abi().uses_flat_addresses
    }

    fn largest_sub_group(&self) -> usize {
        let (abi, model) = (self.abi(), self.program.device.part.model);
        if self.info().required_sub_group_size.is_some() {
            return abi.simd_width as usize;
        }
        let growths = [
            rules::widest_thread(model.generation()) / abi.simd_width,
            // At worst, all that is in registers now would be spilled too.
            abi::max_spill_bytes(model) / abi.scratch_bytes.saturating_add(GRF_COUNT * GRF_BYTES),
            launch::max_private_threads(abi) / self.max_group_threads().max(1),
        ];
        (abi.simd_width << growths.into_iter().fold(u32::MAX, u32::min).max(1).ilog2()) as usize
    }

    fn variant(&self, executable: &Arc<Executable>) -> Result<Arc<dyn DeviceKernel>, Failure> {
        Program { executable: executable.clone(), ..self.program.clone() }.kernel(0)
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<Option<Duration>, Failure> {
        let (device, job) = (&self.program.device, Job::new(self, launch)?);
        let mut workspace = device.take_workspace();
        let time = match &device.debugger {
            None => workspace.run(&job, None),
            Some(debugger) => debugger.watch(self, launch, |observer| workspace.run(&job, Some(observer))),
        }?;
        device.give_back(workspace);
        Ok(Some(time))
    }
}
