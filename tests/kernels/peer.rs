//! The kernel files as Cruller's SPIR-V, on the first device of the system's ICD loader.
//! docs/writing/spirv.md has the command.

use std::error::Error;
use std::ptr::null;

use cruller_compiler::{Compiler, Options, Stage};
use cruller_testkit::Model;
use cruller_testkit::file::{Argument, KernelFile, Run};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_mem};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Peer {
    context: Context,
    queue: CommandQueue,
}

impl Peer {
    fn build(&self, file: &KernelFile) -> Result<Program> {
        let compiler = Compiler::new(cruller_intel::machine(Model::Skl));
        let (module, log) = compiler.spirv(file.input(), &Options::parse(file.options(), Stage::Compile)?);
        Ok(Program::create_and_build_from_il(&self.context, &module.ok_or(log)?, file.options())?)
    }

    fn check(&self, program: &Program, run: &Run) -> Result<()> {
        let (kernel, mut outputs) = (Kernel::create(program, &run.kernel)?, Vec::new());
        for (argument, index) in run.args.iter().zip(0..) {
            let (bytes, size) = match argument {
                Argument::Buffer { before, after } => {
                    let contents = before.as_ptr().cast_mut().cast();
                    // SAFETY: the driver only copies from the pointer, and as many bytes as it has.
                    let buffer =
                        unsafe { Buffer::create(&self.context, CL_MEM_COPY_HOST_PTR, before.len(), contents) }?;
                    let handle = buffer.get().addr().to_ne_bytes();
                    outputs.push((index, buffer, after));
                    (Some(handle.to_vec()), handle.len())
                }
                Argument::Value(bytes) => (Some(bytes.clone()), bytes.len()),
                Argument::Local(size) => (None, *size),
                Argument::Null => (None, size_of::<cl_mem>()),
            };
            let value = bytes.as_ref().map_or(null(), |bytes| bytes.as_ptr().cast());
            // SAFETY: the value is null, or has `size` bytes.
            unsafe { set_kernel_arg(kernel.get(), index, size, value) }.map_err(|code| format!("error {code}"))?;
        }
        let [offset, local] = [&run.offset, &run.local].map(|sizes| sizes.as_deref().map_or(null(), <[_]>::as_ptr));
        let (dimensions, global) = (run.global.len() as u32, run.global.as_ptr());
        // SAFETY: each list of sizes is null or has one for each dimension, and the buffers outlive the launch.
        unsafe { self.queue.enqueue_nd_range_kernel(kernel.get(), dimensions, offset, global, local, &[]) }?.wait()?;
        for (index, buffer, expected) in outputs {
            let mut found = vec![0u8; expected.bytes.len()];
            // SAFETY: the read blocks, and is of the buffer's own length.
            unsafe { self.queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, &mut found, &[]) }?;
            expected.compare(&found).map_err(|error| format!("argument {index}: {error}"))?;
        }
        Ok(())
    }
}

/// A run that the driver also fails from source says nothing about our SPIR-V, and is only listed.
#[test]
#[ignore = "needs a driver that takes SPIR-V"]
fn another_driver_runs_our_spirv() -> Result<()> {
    let device = Device::new(*get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("there is no OpenCL device")?);
    let context = Context::from_device(&device)?;
    let peer = Peer { queue: CommandQueue::create_default(&context, 0)?, context };
    let (mut right, mut wrong) = (0, 0);
    // Only Cruller keeps a stray access inside its buffer.
    for (name, file) in crate::corpus::files().into_iter().filter(|(_, file)| !file.needs("surfaces")) {
        let program = peer.build(&file).map_err(|error| error.to_string());
        let from_source = std::cell::LazyCell::new(|| {
            Program::create_and_build_from_source(&peer.context, file.source(), file.options())
        });
        for run in file.runs() {
            let Err(error) = program.as_ref().map_err(|log| log.clone().into()).and_then(|ours| peer.check(ours, run))
            else {
                right += 1;
                continue;
            };
            let is_ours = from_source.as_ref().is_ok_and(|theirs| peer.check(theirs, run).is_ok());
            println!("{name}: `{}`{}: {error}", run.kernel, if is_ours { "" } else { " (also from source)" });
            wrong += usize::from(is_ours);
        }
    }
    println!("{}: {right} runs are right", device.name()?);
    assert!(wrong == 0 && right > 0, "{wrong} runs are wrong");
    Ok(())
}
