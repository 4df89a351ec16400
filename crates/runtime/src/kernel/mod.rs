//! Kernel objects.

mod args;
mod compiled;
mod group_size;
mod pace;
mod reasons;
mod recent;
mod variants;

use std::sync::Arc;

use cruller_ir::{ArgInfo, KernelInfo};
use parking_lot::Mutex;

pub use args::ArgValue;
pub(crate) use args::{Binding, Bindings};
pub(crate) use compiled::Blocks;
pub use compiled::Compiled;
pub(crate) use group_size::items;
pub(crate) use variants::Fitted;

use crate::device::Device;
use crate::object::objects;
use crate::per_device::DeviceIndex;
use crate::program::KernelToken;
use crate::{Attachment, Error, Memory, Program, Result, SharedPointer, require};

pub struct Kernel {
    /// For each device of the context that the program is built for. There is at least one.
    compiled: Vec<Option<Arc<Compiled>>>,
    bindings: Mutex<Arc<Bindings>>,
    attachment: Attachment,
    token: KernelToken,
    program: Arc<Program>,
}
objects!(Kernel);

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Kernel>> {
        let (compiled, token) = program.instantiate(name)?;
        let mut infos = compiled.iter().flatten().map(|compiled| compiled.info());
        let first = infos.next().ok_or_else(|| unknown_name(program, name))?;
        let same_args =
            |other: &KernelInfo| other.args.iter().map(|arg| arg.kind).eq(first.args.iter().map(|arg| arg.kind));
        require(infos.all(same_args), Error::InvalidKernelDefinition)?;
        let bindings = Mutex::new(Arc::new(Bindings::new(first)));
        Ok(Arc::new(Kernel { compiled, bindings, attachment: Attachment::new(), token, program: program.clone() }))
    }

    /// Another kernel object with the same arguments.
    pub fn duplicate(&self) -> Arc<Kernel> {
        Arc::new(Kernel {
            compiled: self.compiled.clone(),
            bindings: Mutex::new(self.bindings()),
            attachment: Attachment::new(),
            token: self.token.clone(),
            program: self.program.clone(),
        })
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    pub fn info(&self) -> &KernelInfo {
        self.compiled.iter().flatten().next().expect("a kernel is built for some device").info()
    }

    /// The device may be left out if the kernel is built for only one.
    pub fn compiled(&self, device: Option<&Arc<dyn Device>>) -> Result<&Arc<Compiled>> {
        let mut all = self.compiled.iter().flatten();
        let found = match device {
            Some(device) => self.compiled[self.program.context().index_of(device)?].as_ref(),
            None => all.next().filter(|_| all.next().is_none()),
        };
        found.ok_or(Error::InvalidDevice)
    }

    pub(crate) fn compiled_for(&self, device: DeviceIndex) -> Result<&Arc<Compiled>> {
        self.compiled.get(device.0).and_then(Option::as_ref).ok_or(Error::InvalidExecutable)
    }

    pub fn arg(&self, index: usize) -> Result<&ArgInfo> {
        self.info().given_args().get(index).ok_or_else(|| reasons::no_such_arg(self.info(), index))
    }

    /// Names the argument in an error's reason.
    pub fn blame_arg(&self, index: usize, error: Error) -> Error {
        reasons::about_arg(self.info(), index, error)
    }

    pub fn set_arg(&self, index: usize, value: ArgValue) -> Result<()> {
        let binding = Binding::new(self.program.context(), self.arg(index)?, value);
        let binding = binding.map_err(|error| self.blame_arg(index, error))?;
        Arc::make_mut(&mut self.bindings.lock()).args[index] = Some(binding);
        Ok(())
    }

    pub fn has_all_arguments(&self) -> bool {
        self.bindings.lock().args.iter().all(Option::is_some)
    }

    /// The bytes that a scalar, vector or aggregate is set to.
    pub fn value_arg(&self, index: usize) -> Option<Vec<u8>> {
        if let Some(Binding::Value(bytes)) = self.bindings().args.get(index)? { Some(bytes.to_vec()) } else { None }
    }

    /// The buffer or image that an argument is set to.
    pub fn memory_arg(&self, index: usize) -> Option<Arc<Memory>> {
        match self.bindings().args.get(index)? {
            Some(Binding::Buffer(memory) | Binding::Image(memory)) => memory.upgrade(),
            _ => None,
        }
    }

    /// Names the shared memory that the kernel reaches other than through its arguments.
    pub fn set_indirect(&self, pointers: Vec<SharedPointer>) {
        Arc::make_mut(&mut self.bindings.lock()).indirect = pointers.into();
    }

    /// Bytes of local memory that a group takes with the arguments set so far.
    pub fn local_memory(&self, compiled: &Compiled) -> u64 {
        self.bindings().local_size(compiled.info())
    }

    pub(crate) fn bindings(&self) -> Arc<Bindings> {
        self.bindings.lock().clone()
    }
}

fn unknown_name(program: &Program, name: &str) -> Error {
    let names = program.kernel_names().unwrap_or_default();
    // C reserves such names. Bindings that show kernels as attributes look for them when asked for private ones.
    if name.starts_with('_') && !names.iter().any(|known| known.starts_with('_')) {
        return Error::InvalidKernelName;
    }
    let error = Error::InvalidKernelName.because(format!("the program has no kernel `{name}`"));
    let distance = |known: &&String| strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase());
    match names.iter().min_by_key(distance) {
        Some(nearest) => error.fix(format!("the nearest name is `{nearest}`")),
        None => error.fix("it has no kernel at all: declare the function with `kernel`"),
    }
}
