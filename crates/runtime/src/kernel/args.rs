//! Kernel arguments.

use std::sync::{Arc, Weak};

use cruller_ir::{ArgInfo, ArgKind, ArgRole, ImageAccess, ImageDim, KernelInfo, Surface};
use smallvec::SmallVec;

use super::reasons;
use crate::device::{ChannelOrder, DeviceInfo, FormatSupport, Grant, ImageKind, SamplerMode};
use crate::{Context, DeviceQueue, Error, Memory, Result, Sampler, SharedPointer, ensure, require};

/// What the application sets an argument to.
#[derive(Clone)]
pub enum ArgValue<'a> {
    /// A scalar, vector or aggregate.
    Bytes(&'a [u8]),
    /// A buffer or an image. The kernel does not keep it alive, though a launch does.
    Memory(&'a Arc<Memory>),
    Null,
    Shared(SharedPointer),
    /// A pointer that lies in no allocation.
    Address(u64),
    /// This many bytes of local memory.
    Local(usize),
    Sampler(&'a Sampler),
    Queue(&'a Arc<DeviceQueue>),
}

#[derive(Clone)]
pub(crate) enum Binding {
    Value(SmallVec<[u8; 16]>),
    Null,
    Buffer(Weak<Memory>),
    Shared(SharedPointer),
    Address(u64),
    Local(LocalArg),
    Image(Weak<Memory>),
    Sampler(SamplerMode),
    Queue(Arc<DeviceQueue>),
}

#[derive(Clone, Copy)]
pub(crate) struct LocalArg {
    size: u64,
    align: u64,
}

impl LocalArg {
    /// Takes room after `end`, and gives its offset.
    pub fn place(self, end: &mut u64) -> u64 {
        let offset = end.checked_next_multiple_of(self.align).unwrap_or(u64::MAX);
        *end = offset.saturating_add(self.size);
        offset
    }
}

/// Everything set on a kernel. A launch shares it, and setting an argument then makes a copy.
#[derive(Clone)]
pub(crate) struct Bindings {
    pub args: Vec<Option<Binding>>,
    /// Kept alive for the launches that follow pointers into them.
    pub indirect: Arc<[SharedPointer]>,
}

impl Bindings {
    /// With only the compiler's own arguments set. A launch gives those their values.
    pub fn new(kernel: &KernelInfo) -> Bindings {
        let args = kernel.args.iter().map(|arg| (arg.role == ArgRole::Nursery).then_some(Binding::Null)).collect();
        Bindings { args, indirect: Arc::default() }
    }

    /// The memory objects among the arguments. An argument that is unset or released is an error.
    pub fn objects(&self, kernel: &KernelInfo) -> Result<SmallVec<[Arc<Memory>; 8]>> {
        let objects = self.args.iter().filter_map(|binding| match binding {
            Some(Binding::Buffer(memory) | Binding::Image(memory)) => Some(memory.upgrade()),
            Some(_) => None,
            None => Some(None),
        });
        objects.collect::<Option<_>>().ok_or_else(|| missing_args(kernel, &self.args))
    }

    /// Setting an argument asks only that some device of the context can use it.
    pub fn check_on(&self, device: &DeviceInfo, kernel: &KernelInfo) -> Result<()> {
        self.args.iter().flatten().zip(&kernel.args).try_for_each(|(binding, arg)| match (binding, arg.kind) {
            (Binding::Image(memory), ArgKind::Image { access, .. }) => {
                let support = memory.upgrade().ok_or(Error::InvalidKernelArgs)?.image_support_on(device)?;
                require(allows(support, access), Error::ImageFormatNotSupported)
            }
            (Binding::Shared(pointer), _) => pointer.storage.check_on(device),
            _ => Ok(()),
        })
    }

    /// The arguments whose memory no surface can cover. A shared pointer may move anywhere in its allocation,
    /// and one that lies in none anywhere at all.
    pub fn large_buffers(&self) -> Vec<u16> {
        let size = |binding: &Option<Binding>| match binding {
            Some(Binding::Buffer(memory)) => memory.upgrade().map_or(0, |memory| memory.size()),
            Some(Binding::Shared(pointer)) => pointer.allocation().size(),
            Some(Binding::Address(_)) => usize::MAX,
            _ => 0,
        };
        let large = (0..).zip(&self.args).filter(|(_, binding)| size(binding) as u64 >= Surface::BYTES_LIMIT);
        large.map(|(index, _)| index).collect()
    }

    pub fn grants(&self) -> Vec<Grant> {
        let grant = |binding: &Binding| match binding {
            Binding::Buffer(memory) => {
                let flags = memory.upgrade().map(|memory| memory.flags()).unwrap_or_default();
                Grant { readable: flags.kernels_read(), writable: flags.kernels_write(), ..Grant::ALL }
            }
            Binding::Local(local) => Grant { local_size: local.size as u32, ..Grant::ALL },
            _ => Grant::ALL,
        };
        self.args.iter().flatten().map(grant).collect()
    }

    pub fn local_size(&self, info: &KernelInfo) -> u64 {
        let mut end = info.local_size.into();
        for binding in self.args.iter().flatten() {
            if let Binding::Local(local) = binding {
                local.place(&mut end);
            }
        }
        end
    }
}

impl Binding {
    pub fn new(context: &Context, arg: &ArgInfo, value: ArgValue) -> Result<Binding> {
        match (arg.role, value) {
            (ArgRole::Plain, value) => Binding::plain(context, arg.kind, value),
            (ArgRole::Pipe(_), ArgValue::Memory(memory)) => {
                context.require_same(memory.context())?;
                memory.as_pipe().map(|_| Binding::Buffer(Arc::downgrade(memory))).ok_or(Error::InvalidMemory)
            }
            (ArgRole::Pipe(_), ArgValue::Null) => Err(Error::InvalidMemory),
            (ArgRole::Queue, ArgValue::Queue(queue)) if std::ptr::eq(&**queue.context(), context) => {
                Ok(Binding::Queue(queue.clone()))
            }
            (ArgRole::Queue, _) => Err(Error::InvalidDeviceQueue),
            _ => Err(Error::InvalidArgValue),
        }
    }

    fn plain(context: &Context, kind: ArgKind, value: ArgValue) -> Result<Binding> {
        match (kind, value) {
            (ArgKind::Value { size, .. } | ArgKind::Aggregate { size, .. }, ArgValue::Bytes(bytes)) => {
                require(bytes.len() == size as usize, Error::InvalidArgSize)?;
                Ok(Binding::Value(bytes.into()))
            }
            (ArgKind::Buffer(_), ArgValue::Null) => Ok(Binding::Null),
            (ArgKind::Buffer(_), ArgValue::Address(address)) => Ok(Binding::Address(address)),
            (ArgKind::Buffer(_), ArgValue::Shared(pointer)) => Ok(Binding::Shared(pointer)),
            (ArgKind::Buffer(_), ArgValue::Memory(memory)) => {
                context.require_same(memory.context())?;
                ensure(memory.is_buffer(), || Error::InvalidMemory.because("it is given an image or a pipe"))?;
                Ok(Binding::Buffer(Arc::downgrade(memory)))
            }
            (ArgKind::Local { align }, ArgValue::Local(size)) => {
                // Kernels cast such pointers to wider types, so each gets at least the alignment of a `float4`.
                Ok(Binding::Local(LocalArg { size: size as u64, align: align.max(16).into() }))
            }
            (ArgKind::Image { dim, access, depth }, ArgValue::Memory(memory)) => {
                check_image(context, memory, dim, access, depth).map(|()| Binding::Image(Arc::downgrade(memory)))
            }
            (ArgKind::Sampler, ArgValue::Sampler(sampler)) => {
                context.require_same(&sampler.context).map(|()| Binding::Sampler(sampler.mode))
            }
            _ => Err(Error::InvalidArgValue),
        }
    }
}

fn check_image(context: &Context, memory: &Memory, dim: ImageDim, access: ImageAccess, depth: bool) -> Result<()> {
    context.require_same(memory.context())?;
    let shape = memory.as_image().ok_or_else(|| Error::InvalidMemory.because("it is given a buffer"))?.shape;
    let kind = match dim {
        ImageDim::D1 => ImageKind::D1,
        ImageDim::D1Buffer => ImageKind::D1Buffer,
        ImageDim::D1Array => ImageKind::D1Array,
        ImageDim::D2 => ImageKind::D2,
        ImageDim::D2Array => ImageKind::D2Array,
        ImageDim::D3 => ImageKind::D3,
    };
    let is_of_type = shape.kind == kind && depth == (shape.format.order == ChannelOrder::Depth);
    ensure(is_of_type, || Error::InvalidArgValue.because("it is given an image of another type"))?;
    let support = context.format_support(shape.format).ok_or(Error::ImageFormatNotSupported)?;
    let flags = memory.flags();
    let may_read = access == ImageAccess::Write || flags.kernels_read();
    let may_write = access == ImageAccess::Read || flags.kernels_write();
    ensure(may_read && may_write, || {
        let error = Error::InvalidArgValue.because("the image's flags forbid the access that the kernel declares");
        error.fix("create the image with CL_MEM_READ_WRITE")
    })?;
    ensure(allows(support, access), || Error::InvalidArgValue.because("kernels cannot write the image's format so"))
}

fn allows(support: FormatSupport, access: ImageAccess) -> bool {
    match access {
        ImageAccess::Read => true,
        ImageAccess::Write => support.write,
        ImageAccess::ReadWrite => support.read_write,
    }
}

/// For a launch with arguments that were never set, or whose memory is gone.
fn missing_args(kernel: &KernelInfo, bindings: &[Option<Binding>]) -> Error {
    let fault = |(index, binding): (usize, &Option<Binding>)| match binding {
        None => Some(format!("{} was never set", reasons::title(kernel, index))),
        Some(Binding::Buffer(memory) | Binding::Image(memory)) if memory.strong_count() == 0 => {
            Some(format!("the memory object in {} has been released", reasons::title(kernel, index)))
        }
        Some(_) => None,
    };
    let faults: Vec<String> = bindings.iter().enumerate().filter_map(fault).collect();
    let fix = "set each argument with clSetKernelArg, and keep its memory object until the launch is enqueued";
    Error::InvalidKernelArgs.because(faults.join("; ")).fix(fix)
}
