//! A built program with its context and queue.

use std::sync::Arc;

use cruller_compiler::{Code, Compiler, Input, Options, Stage};
use cruller_hw::abi;
use cruller_runtime::device::{Device, ImageKind, ImageShape};
use cruller_runtime::{
    self as runtime, Command, Context, HostMemory, ImageDescription, Kernel, Memory, MemoryFlags, Queue, WorkSize,
};

use crate::{Arg, Buffer, Scalar, Setup};

pub struct Program {
    setup: Setup,
    compiled: cruller_compiler::Program,
    program: Arc<runtime::Program>,
    queue: Arc<Queue>,
    /// What the context's callback has heard.
    reports: Arc<std::sync::Mutex<String>>,
}

impl Setup {
    #[track_caller]
    pub fn build(self, source: &str, options: &str) -> Program {
        self.try_build(Input::Source(source.as_bytes()), options).unwrap_or_else(|log| panic!("{self}: {log}"))
    }

    /// Takes SPIR-V too. The error is the build log.
    pub fn try_build(self, input: Input<'_>, options: &str) -> Result<Program, String> {
        Program::build(self, self.device(), input, options)
    }
}

impl Program {
    /// Compiles as `setup` says, with every check on and without the cache, for a device of that model.
    pub fn build(setup: Setup, device: Arc<dyn Device>, input: Input<'_>, options: &str) -> Result<Program, String> {
        let options = format!("{options} {}", if setup.optimise { "" } else { "-cl-opt-disable" });
        let options = Options::parse(&options, Stage::Compile).map_err(|error| error.to_string())?;
        let mut compiler = Compiler::new(device.machine().clone());
        (compiler.simd_width, compiler.verify, compiler.cache) = (setup.simd_width, true, None);
        Program::load(setup, device, setup.route.build(&compiler, input, &options)?)
    }

    /// The same code on another engine.
    #[track_caller]
    pub fn on(&self, engine: crate::Engine) -> Program {
        let setup = Setup { engine, ..self.setup };
        Program::load(setup, setup.device(), self.compiled.clone()).unwrap_or_else(|error| panic!("{setup}: {error}"))
    }

    /// A program that was compiled for this device.
    pub fn load(setup: Setup, device: Arc<dyn Device>, compiled: cruller_compiler::Program) -> Result<Program, String> {
        let reports = Arc::new(std::sync::Mutex::new(String::new()));
        let heard = reports.clone();
        let listener = Box::new(move |text: &str| heard.lock().expect("no holder panics").push_str(text));
        let context = Context::with(vec![device.clone()], Some(listener)).map_err(|error| error.to_string())?;
        let program = runtime::Program::from_compiled(&context, &device, compiled.clone())
            .and_then(|program| program.build(&[], "").map(|()| program))
            .map_err(|error| format!("the runtime refuses the compiler's program: {error}"))?;
        Ok(Program { setup, compiled, program, queue: Queue::new(&context), reports })
    }

    /// For all that this crate has no short way to do. The queue leads to the context.
    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    /// A kernel's machine code, and how it is launched.
    #[track_caller]
    pub fn code(&self, name: &str) -> &abi::Kernel {
        let kernels = &self.compiled.executable().expect("a build gives an executable").kernels;
        match kernels.iter().find(|kernel| kernel.info.name == name).map(|kernel| &kernel.code) {
            Some(Code::Gen(code)) => code,
            _ => panic!("there is no Gen kernel `{name}`"),
        }
    }

    #[track_caller]
    pub fn buffer<T: Scalar>(&self, values: &[T]) -> Buffer<T> {
        Buffer::new(&self.queue, values)
    }

    /// A buffer for results, filled with bytes of `0xcd` so that one left unwritten shows.
    #[track_caller]
    pub fn output<T: Scalar>(&self, len: usize) -> Buffer<T> {
        self.buffer(&vec![T::from_bytes(&[0xcd; 8][..size_of::<T>()]); len])
    }

    /// An image with these pixels. That of a 1D buffer gets a buffer too.
    #[track_caller]
    pub fn image(&self, shape: ImageShape, bytes: &[u8]) -> Arc<Memory> {
        let (context, description) = (self.queue.context(), ImageDescription::new(shape));
        let made = match shape.kind {
            ImageKind::D1Buffer => Memory::buffer_from(context, bytes).and_then(|parent| {
                let description = ImageDescription { parent: Some(parent), ..description };
                Memory::image(context, MemoryFlags::new(0)?, description, None)
            }),
            _ => Memory::image(context, MemoryFlags::COPY_HOST, description, HostMemory::copy_of(bytes).ok()),
        };
        made.expect("an image can be made")
    }

    /// For arguments that [`Arg`] does not cover.
    pub fn kernel(&self, name: &str) -> Result<Arc<Kernel>, String> {
        Kernel::new(&self.program, name).map_err(|error| error.to_string())
    }

    /// Runs a kernel to its end.
    #[track_caller]
    pub fn run(&self, name: &str, global: &[usize], local: Option<&[usize]>, args: &[&dyn Arg]) {
        if let Err(error) = self.try_run(name, WorkSize { global, local, offset: None }, args) {
            panic!("{}: `{name}`: {error}", self.setup);
        }
    }

    pub fn try_run(&self, name: &str, size: WorkSize<'_>, args: &[&dyn Arg]) -> Result<(), String> {
        let kernel = self.kernel(name)?;
        for (index, arg) in args.iter().enumerate() {
            arg.set(&kernel, index).map_err(|error| format!("argument {index}: {error}"))?;
        }
        let result = Command::launch(&self.queue, &kernel, size).and_then(|launch| self.queue.run(launch));
        let reports = std::mem::take(&mut *self.reports.lock().expect("no holder panics"));
        result.map(drop).map_err(|error| if reports.is_empty() { error.to_string() } else { reports })
    }
}
