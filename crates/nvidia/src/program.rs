//! A program's variables, and its kernels as modules that the driver has compiled.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::time::Duration;

use cruller_compiler::{Code, Executable};
use cruller_ir::ProgramData;
use cruller_runtime::HostMemory;
use cruller_runtime::device::{DeviceBuffer, DeviceKernel, DeviceProgram, Failure, KernelLimits, Launch};

use crate::buffer::Buffer;
use crate::context::{Context, Object};
use crate::cuda::{Cuda, Handle};
use crate::launch::Kernel;

const ERROR_LOG: u32 = 5;
const ERROR_LOG_BYTES: u32 = 6;
const MOST_THREADS: u32 = 0;
const PRIVATE_BYTES: u32 = 3;
const MOST_SHARED_BYTES: u32 = 8;
/// The built-in library's work-group functions have room for this many sub-groups.
const MOST_SUB_GROUPS: usize = 64;

pub struct Program {
    pub context: Arc<Context>,
    pub executable: Arc<Executable>,
    pub data: Option<Arc<Buffer>>,
}

impl Program {
    pub fn new(context: Arc<Context>, executable: Arc<Executable>) -> Result<Program, Failure> {
        let data = (!executable.data.bytes.is_empty()).then(|| upload(&context, &executable.data)).transpose()?;
        Ok(Program { context, executable, data: data.map(Arc::new) })
    }

    fn compile(&self, text: &str) -> Result<Object, Failure> {
        let text = CString::new(text).map_err(|_| Failure::Fault("the program binary holds broken PTX".into()))?;
        let mut log = [0u8; 2048];
        let (mut options, mut values) =
            ([ERROR_LOG, ERROR_LOG_BYTES], [log.as_mut_ptr().expose_provenance(), log.len() - 1]);
        // SAFETY: the text ends in a zero, both arrays have two entries, and the log has the room that they state.
        let load = |cuda: &Cuda, module: &mut Handle| unsafe {
            (cuda.module_load)(module, text.as_ptr(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        self.context.create(load, |cuda| cuda.module_unload).map_err(|failure| {
            match (failure, CStr::from_bytes_until_nul(&log)) {
                (Failure::Fault(reason), Ok(log)) => Failure::Fault(format!("{reason}\n{}", log.to_string_lossy())),
                (other, _) => other,
            }
        })
    }
}

fn upload(context: &Arc<Context>, data: &ProgramData) -> Result<Buffer, Failure> {
    let buffer = Buffer::new(context, data.bytes.len())?;
    let bytes = data.placed_at(buffer.memory.handle, size_of::<Handle>());
    <dyn DeviceBuffer>::write_at(&buffer, 0, &HostMemory::copy_of(&bytes)?)?;
    Ok(buffer)
}

impl DeviceProgram for Program {
    fn data(&self) -> Option<Arc<dyn DeviceBuffer>> {
        self.data.clone().map(|data| data as _)
    }

    fn kernel(&self, index: usize) -> Result<Arc<dyn DeviceKernel>, Failure> {
        let Code::Ptx(code) = &self.executable.kernels[index].code else {
            return Err(Failure::Fault("the kernel was compiled for another kind of device".into()));
        };
        let (module, name) =
            (self.compile(&code.text)?, CString::new(cruller_ptx::ENTRY).expect("the name has no zero"));
        let (function, threads, private_size) = self.context.enter(|cuda| {
            // SAFETY: the module is live, and the name ends in a zero.
            let function =
                cuda.get(|function| unsafe { (cuda.module_function)(function, module.handle, name.as_ptr()) })?;
            // SAFETY: the function is the module's.
            cuda.check(unsafe {
                (cuda.function_set_attribute)(function, MOST_SHARED_BYTES, self.context.local_memory_bytes as i32)
            })?;
            // SAFETY: the same.
            let get = |attribute| cuda.get(|value| unsafe { (cuda.function_attribute)(value, attribute, function) });
            Ok((function, get(MOST_THREADS)? as usize, get(PRIVATE_BYTES)? as u64))
        })?;
        let sub_group_size = code.sub_group_size as usize;
        let limits = KernelLimits {
            max_work_group_size: threads.min(MOST_SUB_GROUPS * sub_group_size),
            sub_group_size,
            private_size,
        };
        let (fields, param_bytes) = (code.fields.clone(), code.param_bytes as usize);
        Ok(Arc::new(Kernel { module, function, limits, fields, param_bytes, data: self.data.clone() }))
    }
}

impl DeviceKernel for Kernel {
    fn limits(&self) -> KernelLimits {
        self.limits
    }

    /// Every pointer is an address here. The runtime pins the host's allocations as it lists them.
    fn follows_pointers(&self) -> bool {
        true
    }

    fn variant(&self, executable: &Arc<Executable>) -> Result<Arc<dyn DeviceKernel>, Failure> {
        Program { context: self.module.context.clone(), executable: executable.clone(), data: self.data.clone() }
            .kernel(0)
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<Option<Duration>, Failure> {
        self.run(launch)
    }
}
