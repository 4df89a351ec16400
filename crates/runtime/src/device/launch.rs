//! Loaded programs, their kernels, and one launch.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use cruller_compiler::Executable;

use super::{DeviceBuffer, DeviceImage, Failure, SamplerMode};

pub trait DeviceProgram: Send + Sync {
    /// The kernel at this index of the executable. The runtime asks once for each, when it is first needed.
    fn kernel(&self, index: usize) -> Result<Arc<dyn DeviceKernel>, Failure>;

    /// The buffer that holds the program's variables, if it has any.
    fn data(&self) -> Option<Arc<dyn DeviceBuffer>>;
}

pub trait DeviceKernel: Any + Send + Sync {
    /// Those of this code.
    fn limits(&self) -> KernelLimits;

    /// The largest sub-groups that a variant could have. It would run as many of them in a group as this code does.
    fn largest_sub_group(&self) -> usize {
        self.limits().sub_group_size
    }

    /// Whether it may reach memory through pointers that it loads, and so needs [`Launch::indirect`].
    fn follows_pointers(&self) -> bool {
        false
    }

    /// The one kernel of an executable that has no data, and uses the variables of this kernel's program.
    fn variant(&self, executable: &Arc<Executable>) -> Result<Arc<dyn DeviceKernel>, Failure>;

    /// Whether the device must compile something for the first launch, which [`rehearse`](Self::rehearse) does early.
    fn needs_rehearsal(&self) -> bool {
        false
    }

    /// Gets ready for a launch. It reads and writes none of the arguments' memory.
    fn rehearse(&self, _: &Launch<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs to the end. Returns the time taken, if the device has a better clock for that than the host's.
    fn launch(&self, launch: &Launch<'_>) -> Result<Option<Duration>, Failure>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelLimits {
    pub max_work_group_size: usize,
    pub sub_group_size: usize,
    /// Bytes of private memory for each work-item, spills included.
    pub private_size: u64,
}

/// No size is 0. Unused dimensions have offset 0 and sizes of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    /// Where this does not divide `global`, the last group of that dimension is smaller. For a kernel with uniform
    /// work-groups that happens only if it [ignores them](cruller_ir::KernelInfo::ignores_groups).
    pub local: [usize; 3],
}

#[derive(PartialEq)]
pub struct Launch<'a> {
    pub range: NdRange,
    /// One for each of the kernel's arguments, of the matching kind.
    pub args: &'a [Arg<'a>],
    /// One for each argument, if the kernel was built for checking. Otherwise none.
    pub grants: &'a [Grant],
    /// Bytes of local memory for each group: the kernel's own variables, then its arguments.
    pub local_size: u32,
    /// Shared memory that the kernel may reach through pointers that it loads. The list is short, and no buffer comes
    /// twice, unless the kernel was built for checking: then it has each allocation.
    pub indirect: &'a [BufferRange<'a>],
    /// For a kernel with `printf` sites. The runtime prepares it and prints from it.
    pub printf: Option<BufferRange<'a>>,
    /// Whether anyone wants the time that the launch takes.
    pub timed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arg<'a> {
    /// A scalar, vector or aggregate.
    Value(&'a [u8]),
    /// `None` is a null pointer.
    Buffer(Option<BufferRange<'a>>),
    /// A pointer that lies in no allocation. The kernel's code takes it as a flat address.
    Address(u64),
    /// An offset into the group's local memory.
    Local(u32),
    Image(&'a dyn DeviceImage),
    Sampler(SamplerMode),
}

/// What the application lets a kernel do with an argument. Only a checker holds it to that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grant {
    pub readable: bool,
    pub writable: bool,
    /// The bytes of a `local` argument.
    pub local_size: u32,
}

impl Grant {
    pub const ALL: Grant = Grant { readable: true, writable: true, local_size: 0 };
}

/// A pointer to the byte at `offset`, with `size` bytes from there to the end of its memory object.
///
/// The object starts at a multiple of 128, which is `before` bytes earlier. Only a pointer into shared memory has any.
#[derive(Clone, Copy, PartialEq)]
pub struct BufferRange<'a> {
    pub buffer: &'a dyn DeviceBuffer,
    pub offset: usize,
    pub size: usize,
    pub before: usize,
}

impl<'a> BufferRange<'a> {
    /// A pointer to the start of a memory object.
    pub fn new(buffer: &'a dyn DeviceBuffer, offset: usize, size: usize) -> BufferRange<'a> {
        BufferRange { buffer, offset, size, before: 0 }
    }

    /// All of the memory object, as offsets into the buffer.
    pub fn object(&self) -> Range<usize> {
        self.offset - self.before..self.offset + self.size
    }
}
