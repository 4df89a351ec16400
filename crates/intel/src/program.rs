//! Programs and kernels in the GPU's memory.

use std::sync::Arc;

use cruller_compiler::{Code, Executable};
use cruller_hw::abi;
use cruller_hw::isa::rules::PREFETCH_BYTES;
use cruller_ir::{KernelInfo, ProgramData};
use cruller_runtime::device::Failure;
use parking_lot::Mutex;

use crate::buffer::Buffer;
use crate::gpu::Gpu;
use crate::pace::Pace;
use crate::transport::{Object, Purpose};

#[derive(Clone)]
pub(crate) struct Program {
    pub gpu: Arc<Gpu>,
    pub executable: Arc<Executable>,
    /// The `constant` and `global` variables, if there are any.
    pub data: Option<Arc<Buffer>>,
}

impl Program {
    pub fn load(gpu: Arc<Gpu>, executable: Arc<Executable>) -> Result<Self, Failure> {
        let data = (!executable.data.bytes.is_empty()).then(|| load_data(&gpu, &executable.data)).transpose()?;
        Ok(Self { gpu, executable, data: data.map(Arc::new) })
    }

    /// Copies the code of the kernel at this index to the GPU.
    pub fn kernel(&self, index: usize) -> Result<Kernel, Failure> {
        let Code::Gen(abi) = &self.executable.kernels[index].code else {
            return Err(Failure::Fault("the program was compiled for another kind of device".to_owned()));
        };
        let code = self.gpu.allocate(abi.code.len() + PREFETCH_BYTES, Purpose::Driver)?;
        code.host.write(0, &abi.code);
        Ok(Kernel { program: self.clone(), index, code, pace: Arc::default() })
    }
}

fn load_data(gpu: &Gpu, data: &ProgramData) -> Result<Buffer, Failure> {
    let mut buffer = gpu.allocate_buffer(data.bytes.len())?;
    let object = Arc::get_mut(&mut buffer.object).expect("nothing else has the new object");
    let pointer_bytes = gpu.part.generation().pointer_bits() as usize / 8;
    object.host.write(0, &data.placed_at(object.address(), pointer_bytes));
    if gpu.capabilities.relocates {
        object.inner_pointers.extend(data.pointers(pointer_bytes).map(|(offset, target)| (offset, target as u32)));
    }
    Ok(buffer)
}

pub(crate) struct Kernel {
    pub program: Program,
    pub index: usize,
    pub code: Object,
    pub pace: Arc<Mutex<Pace>>,
}

impl Kernel {
    pub fn info(&self) -> &KernelInfo {
        &self.program.executable.kernels[self.index].info
    }

    pub fn gpu(&self) -> &Gpu {
        &self.program.gpu
    }

    pub fn abi(&self) -> &abi::Kernel {
        match &self.program.executable.kernels[self.index].code {
            Code::Gen(abi) => abi,
            _ => unreachable!("only Gen code is loaded"),
        }
    }
}
