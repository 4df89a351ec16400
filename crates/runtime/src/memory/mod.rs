//! Memory objects: buffers, sub-buffers, images and pipes, and shared memory.

mod allocation;
mod color;
mod description;
mod flags;
mod foreign;
mod heap;
mod image;
mod mapping;
mod pipe;
mod planar;
mod pool;
mod shared;
mod storage;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use allocation::Allocation;
pub(crate) use color::pack_color;
pub use description::ImageDescription;
pub use flags::MemoryFlags;
pub(crate) use heap::Extent;
pub(crate) use mapping::Mapping;
pub use mapping::{MapAccess, Mapped};
pub use shared::{SharedPointer, SharedRequest};
pub(crate) use storage::{Storage, staging};

use crate::device::{BufferRange, DeviceImage, Failure, ImageShape, Layout, SharedKind};
use crate::object::{Destructors, objects};
use crate::per_device::{DeviceIndex, PerDevice};
use crate::{Attachment, Context, Error, HostMemory, Result, ensure, require};

/// The size of `long16`, OpenCL's largest type. Sub-buffers start at multiples of it.
pub const BASE_ALIGNMENT: usize = 128;

pub struct Memory {
    flags: MemoryFlags,
    size: usize,
    pub(crate) storage: Arc<Storage>,
    /// Where the object starts in linear storage.
    pub(crate) start: usize,
    image: Option<Image>,
    pipe: Option<Pipe>,
    /// The application's memory, under `CL_MEM_USE_HOST_PTR`.
    host: Option<HostMemory>,
    /// Where the object is mapped if neither the application nor the device gives it a place.
    shadow: OnceLock<HostMemory>,
    pub(crate) mappings: Mutex<Vec<Mapping>>,
    attachment: Attachment,
    // An object's destructors run before those of its parent and its context.
    destructors: Destructors,
    parent: Option<Arc<Memory>>,
    context: Arc<Context>,
}
objects!(Memory);

/// What makes a memory object an image.
pub struct Image {
    pub shape: ImageShape,
    /// How the pixels lie in the application's memory or the parent buffer, and so in a mapping.
    pub layout: Layout,
    /// For an image over another object's storage.
    views: PerDevice<Arc<dyn DeviceImage>>,
}

impl Image {
    /// Where a pixel lies under [`Image::layout`].
    pub(crate) fn offset_of(&self, [x, y, z]: [usize; 3]) -> usize {
        self.layout.row(y, z) + x * self.shape.format.pixel_size()
    }
}

/// What makes a memory object a pipe.
#[derive(Clone, Copy, Debug)]
pub struct Pipe {
    pub packet_size: u32,
    pub max_packets: u32,
}

impl Memory {
    fn new(context: &Arc<Context>, flags: MemoryFlags, size: usize, storage: Arc<Storage>) -> Memory {
        Memory {
            flags,
            size,
            storage,
            start: 0,
            image: None,
            pipe: None,
            host: None,
            shadow: OnceLock::new(),
            mappings: Mutex::default(),
            attachment: Attachment::new(),
            destructors: Destructors::default(),
            parent: None,
            context: context.clone(),
        }
    }

    /// An object over `size` bytes of this one.
    fn child(self: &Arc<Self>, flags: MemoryFlags, offset: usize, size: usize) -> Memory {
        Memory {
            start: self.start + offset,
            host: self.host.as_ref().map(|host| host.slice(offset, size.min(host.len() - offset))),
            parent: Some(self.clone()),
            ..Memory::new(&self.context, flags, size, self.storage.clone())
        }
    }

    /// `host` holds `size` bytes, to copy or to use as `flags` say.
    pub fn buffer(
        context: &Arc<Context>,
        flags: MemoryFlags,
        size: usize,
        host: Option<HostMemory>,
    ) -> Result<Arc<Memory>> {
        context.check_buffer_size(size)?;
        flags.check_host_pointer(host.as_ref())?;
        let used = host.clone().filter(|_| flags.uses_host());
        let in_place = match used.as_ref().map(|host| (host, context.find_shared(host.address()))) {
            Some((_, Some(shared))) => {
                require(size <= shared.rest(), Error::InvalidBufferSize)?;
                Some((shared.storage, shared.offset))
            }
            Some((host, None)) => Storage::imported(context.devices(), host).map(|storage| (storage, 0)),
            None => None,
        };
        let (storage, start) = match in_place {
            Some(placed) => placed,
            None => (allocate(context, size, host.as_ref())?, 0),
        };
        Ok(Arc::new(Memory { start, host: used, ..Memory::new(context, flags, size, storage) }))
    }

    /// A buffer that starts as a copy of `bytes`.
    pub fn buffer_from(context: &Arc<Context>, bytes: &[u8]) -> Result<Arc<Memory>> {
        Memory::buffer(context, MemoryFlags::COPY_HOST, bytes.len(), Some(HostMemory::copy_of(bytes)?))
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: MemoryFlags, offset: usize, size: usize) -> Result<Arc<Memory>> {
        ensure(self.is_buffer() && self.parent.is_none(), || {
            Error::InvalidMemory.because("a sub-buffer cannot be made from an image, a pipe or another sub-buffer")
        })?;
        let flags = flags.within(self.flags)?;
        require(size != 0, Error::InvalidBufferSize)?;
        self.check_range(offset, size)?;
        ensure(offset.is_multiple_of(BASE_ALIGNMENT), || {
            let error =
                Error::MisalignedSubBuffer.because(format!("the origin {offset} is no multiple of {BASE_ALIGNMENT}"));
            error.fix("align it to CL_DEVICE_MEM_BASE_ADDR_ALIGN, which counts bits")
        })?;
        Ok(Arc::new(self.child(flags, offset, size)))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn flags(&self) -> MemoryFlags {
        self.flags
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn parent(&self) -> Option<&Arc<Memory>> {
        self.parent.as_ref()
    }

    /// A sub-buffer's offset in its parent, and otherwise 0.
    pub fn offset(&self) -> usize {
        self.parent.as_ref().map_or(0, |parent| self.start - parent.start)
    }

    pub fn is_buffer(&self) -> bool {
        self.image.is_none() && self.pipe.is_none()
    }

    pub fn as_image(&self) -> Option<&Image> {
        self.image.as_ref()
    }

    pub fn host(&self) -> Option<&HostMemory> {
        self.host.as_ref()
    }

    pub fn uses_shared_memory(&self) -> bool {
        self.storage.allocation().is_some_and(|allocation| allocation.kind == SharedKind::Virtual)
    }

    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }

    pub fn on_destroy(&self, call: impl FnOnce() + Send + 'static) {
        self.destructors.add(call);
    }

    /// Undoes the newest map that gave `address`, with no command.
    pub fn forget_mapping(&self, address: usize) {
        _ = self.take_mapping(address);
    }

    pub(crate) fn take_mapping(&self, address: usize) -> Result<Mapping> {
        let mut mappings = self.mappings.lock();
        let index = mappings.iter().rposition(|mapping| mapping.address() == address);
        let index = index.ok_or_else(|| {
            let error = Error::InvalidValue.because("the object is not mapped at this pointer");
            error.fix("unmap once for each map, with the very pointer that the map gave")
        })?;
        Ok(mappings.remove(index))
    }

    pub(crate) fn check_range(&self, offset: usize, size: usize) -> Result<()> {
        ensure(offset <= self.size && size <= self.size - offset, || {
            let reason = format!("{size} bytes at offset {offset} pass the end of the buffer, which has {}", self.size);
            Error::InvalidValue
                .because(reason)
                .fix("count sizes and offsets in bytes, here and where the buffer is created")
        })
    }

    pub(crate) fn range(&self, device: DeviceIndex) -> Result<BufferRange<'_>, Failure> {
        Ok(BufferRange::new(&**self.storage.buffer(device)?, self.start, self.size))
    }

    /// Where the whole object appears when it is mapped, and whether that is the device's own view of it.
    pub(crate) fn map_target(&self) -> Result<(HostMemory, bool), Failure> {
        let reachable = self.storage.is_linear() && self.context.devices().len() == 1;
        let view = || Ok(self.storage.buffer(DeviceIndex::FIRST)?.host()?.slice(self.start, self.size));
        let view: Option<HostMemory> = reachable.then(view).transpose()?;
        match (&self.host, view, self.shadow.get()) {
            (Some(host), view, _) => Ok((host.clone(), view.is_some_and(|view| view.address() == host.address()))),
            (None, Some(view), _) => Ok((view, true)),
            (None, None, Some(shadow)) => Ok((shadow.clone(), false)),
            (None, None, None) => {
                let shadow = HostMemory::allocate(self.size, BASE_ALIGNMENT)?;
                Ok((self.shadow.get_or_init(|| shadow).clone(), false))
            }
        }
    }
}

/// A large buffer is allocated at once, so that a lack of memory is reported by the call that asked for it. A small one
/// waits for its first command, by when those before it may have left one in the pool.
fn allocate(context: &Context, size: usize, contents: Option<&HostMemory>) -> Result<Arc<Storage>> {
    let (storage, home) = Storage::bytes(context, size)?;
    let allocated = match contents {
        Some(contents) => storage.buffer_to_write(home, size).and_then(|to| to.write_at(0, &contents.slice(0, size))),
        None if size > pool::LARGEST => storage.buffer(home).map(drop),
        None => Ok(()),
    };
    allocated.map_err(|failure| context.report(failure))?;
    Ok(storage)
}
