//! How memory and batches reach a GPU.

mod addresses;
pub(crate) mod i915;
mod soft;

use std::any::Any;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cruller_hw::cache::L3Atomics;
use cruller_hw::state::Tiling;
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;
use cruller_softgpu::Observer;

pub(crate) use soft::Soft;

pub(crate) const PAGE: usize = HostMemory::PAGE;

pub(crate) trait Transport: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// As for a [`Device`](cruller_runtime::device::Device::check_process).
    fn check_process(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// At least `size` bytes. The GPU address starts a page.
    fn allocate(&self, size: usize, purpose: Purpose) -> Result<Object, Failure>;

    /// Lets the GPU use the application's memory in place, if that is safe.
    fn import(&self, host: &HostMemory) -> Option<Object>;

    /// Maps whole pages at their host address.
    fn share(&self, host: &HostMemory) -> Result<Object, Failure>;

    /// Opens a dma-buf, if [`Capabilities::imports_descriptors`].
    fn import_descriptor(&self, _descriptor: BorrowedFd<'_>) -> io::Result<Foreign> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Makes a dma-buf of an object whose rows have this tiling and pitch.
    fn export(&self, _object: &Arc<Object>, _tiling: Tiling, _pitch: u32) -> io::Result<OwnedFd> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Makes a dma-buf of the object that has this global name.
    fn open_name(&self, _name: u32) -> io::Result<OwnedFd> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Queues a batch behind those before it. Its objects must be kept, and its heap and end mark left alone, until
    /// the ticket has been waited for. A reset also fails the batches that were queued behind the guilty one.
    fn submit(&self, batch: &Batch<'_>) -> Result<Ticket, Failure>;

    /// Submits a batch and waits for it. Such a batch is never lost to the hang of another that was run this way.
    fn run(&self, batch: &Batch<'_>) -> Result<Option<Duration>, Failure> {
        self.submit(batch)?.wait()
    }

    /// Gets ready for the kernels of a batch, and runs none of them.
    fn rehearse(&self, _: &Batch<'_>) {}
}

/// A batch that was submitted.
#[must_use]
pub(crate) enum Ticket {
    /// It has run already, and its kernels took this long.
    Done(Duration),
    /// It has run already, and failed at the command with this offset in the heap.
    Stopped(usize, Failure),
    Queued(i915::Queued),
}

impl Ticket {
    /// The host then sees all that the batch wrote. A transport without a clock tells how long the kernels ran, since
    /// applications tune themselves by that and must not be misled by a first launch.
    pub fn wait(self) -> Result<Option<Duration>, Failure> {
        match self {
            Ticket::Done(time) => Ok(Some(time)),
            Ticket::Stopped(_, failure) => Err(failure),
            Ticket::Queued(queued) => queued.wait().map(|()| None),
        }
    }
}

/// The few ways in which a transport changes what the driver builds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    pub address_bits: u32,
    /// Objects may move between batches, so each address in a batch needs a relocation.
    pub relocates: bool,
    pub l3_atomics: L3Atomics,
    /// Tiled images are worth the cost of converting them.
    pub tiles_images: bool,
    /// The GPU's clock times a launch better than the host's.
    pub has_clock: bool,
    pub imports_descriptors: bool,
    /// A batch runs after its submission has returned.
    pub queues_batches: bool,
    /// A long batch is reset, and stops the desktop until then.
    pub limits_time: bool,
    /// A kernel's first launch takes milliseconds more, unless it was [rehearsed](Transport::rehearse).
    pub translates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A buffer or an image.
    Data,
    /// Code, states or scratch. They lie in the first 4 GiB, since their base addresses misbehave above it
    /// (`Wa32bitGeneralStateOffset` and `Wa32bitInstructionBaseOffset` in the kernel's `i915_drm.h`).
    Driver,
}

/// Memory that both the host and the GPU can reach.
pub(crate) struct Object {
    /// Gives the object back to its transport. It is dropped first, while the memory is still there.
    claim: Box<dyn Any + Send + Sync>,
    pub host: HostMemory,
    /// The GPU address of the first byte of `host`, as last seen.
    address: AtomicU64,
    /// Offsets of dwords that point into the object itself, and where they point. They follow it when it moves.
    pub inner_pointers: Vec<(u32, u32)>,
    /// If someone else owns the memory.
    pub dma_buf: Option<i915::DmaBuf>,
}

/// An imported dma-buf, with the layout that the kernel has on record for it.
pub(crate) struct Foreign {
    pub object: Arc<Object>,
    pub tiling: Tiling,
    /// The address bits whose parity flips bit 6 of a tiled image.
    pub swizzle: u64,
}

impl Object {
    fn new(host: HostMemory, address: u64, claim: impl Any + Send + Sync) -> Self {
        Self { claim: Box::new(claim), host, address: address.into(), inner_pointers: Vec::new(), dma_buf: None }
    }

    pub fn address(&self) -> u64 {
        self.address.load(Ordering::Relaxed)
    }
}

/// What a batch does with an object. To write includes to read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Usage {
    Read,
    Write,
}

/// An object that a batch needs.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub object: &'a Object,
    /// The address that the batch was built for.
    pub address: u64,
    pub usage: Usage,
}

/// A dword of the heap that holds an address within a used object.
#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: u32,
    /// An index into [`Batch::uses`].
    pub target: usize,
}

pub(crate) struct Batch<'a> {
    /// Each object once. The first is the heap, which starts with the commands.
    pub uses: &'a [Use<'a>],
    pub command_bytes: u32,
    pub relocations: &'a [Relocation],
    /// Where the batch stores the clock when its work is done, if [`Capabilities::has_clock`].
    pub end_mark: Option<HostMemory>,
    /// Only the software GPU can be watched.
    pub observer: Option<Observer>,
}
