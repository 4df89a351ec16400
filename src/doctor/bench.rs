//! What a probe works with: one GPU, with the probes' kernels built for it.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cruller_hw::Part;
use cruller_runtime::device::ImageShape;
use cruller_runtime::{
    ArgValue, Command, Context, HostMemory, ImageDescription, Kernel, Memory, MemoryFlags, Program, Queue, WorkSize,
};

/// What went wrong, in words for the report.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct Bench {
    pub node: PathBuf,
    pub part: Part,
    /// It times each launch, and so gives each a batch of its own.
    pub queue: Arc<Queue>,
    program: Arc<Program>,
}

impl Bench {
    /// Opens the node anew, without the self-test: probes are wanted most where that fails.
    pub fn open(node: &Path) -> Outcome<Bench> {
        let (identity, device) = cruller_intel::open_untested(node)?;
        let context = Context::new(device);
        let program = Program::from_source(&context, include_str!("probes.cl"));
        program.build(&[], "-cl-std=CL3.0").map_err(|_| format!("the kernels do not build: {}", program.log()))?;
        Ok(Bench { node: node.to_owned(), part: identity.part, queue: Queue::new(&context), program })
    }

    pub fn buffer(&self, words: impl IntoIterator<Item = u32>) -> Outcome<Arc<Memory>> {
        Ok(Memory::buffer_from(self.queue.context(), &to_bytes(words))?)
    }

    pub fn zeros(&self, words: usize) -> Outcome<Arc<Memory>> {
        self.buffer(std::iter::repeat_n(0, words))
    }

    pub fn image(&self, shape: ImageShape, words: impl IntoIterator<Item = u32>) -> Outcome<Arc<Memory>> {
        let pixels = HostMemory::copy_of(&to_bytes(words))?;
        Ok(Memory::image(self.queue.context(), MemoryFlags::COPY_HOST, ImageDescription::new(shape), Some(pixels))?)
    }

    pub fn largest_group(&self, name: &str) -> Outcome<usize> {
        Ok(Kernel::new(&self.program, name)?.compiled(None)?.max_work_group_size())
    }

    /// A launch whose groups have the size `local`, or one of the driver's choice if that is empty.
    pub fn command(&self, name: &str, global: &[usize], local: &[usize], args: &[ArgValue]) -> Outcome<Command> {
        let kernel = Kernel::new(&self.program, name)?;
        args.iter().enumerate().try_for_each(|(index, arg)| kernel.set_arg(index, arg.clone()))?;
        let local = Some(local).filter(|local| !local.is_empty());
        Ok(Command::launch(&self.queue, &kernel, WorkSize { global, local, offset: None })?)
    }

    pub fn run(&self, name: &str, global: &[usize], local: &[usize], args: &[ArgValue]) -> Outcome {
        self.queue.run(self.command(name, global, local, args)?)?;
        Ok(())
    }

    /// Fails unless a buffer or an image holds these words.
    pub fn expect(&self, what: impl Debug, memory: &Arc<Memory>, expected: impl IntoIterator<Item = u32>) -> Outcome {
        compare(what, &self.queue.read(memory)?, expected)
    }
}

pub fn to_bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// `expected` may go on for longer than what was found.
pub fn compare(what: impl Debug, found: &[u8], expected: impl IntoIterator<Item = u32>) -> Outcome {
    let words = found.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let mut wrong = words.zip(expected).enumerate().filter(|(_, (found, expected))| found != expected);
    let Some((index, (first, expected))) = wrong.next() else { return Ok(()) };
    let (count, all) = (1 + wrong.count(), found.len() / 4);
    Err(format!("{what:?}: {count} of {all} words are wrong, and word {index} is {first:#x}, not {expected:#x}").into())
}
