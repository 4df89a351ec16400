//! The transport through Linux's i915 driver.
//!
//! From Gen8 each context has an address space of its own, and objects are pinned where the driver puts them. Before
//! that all programs share one, so the kernel places the objects and patches the batch.
//!
//! Every object but a dma-buf is coherent with the processor's caches: through the shared cache, or on the Atom models
//! by snooping. So the host never flushes, and a mapped buffer is always the buffer itself.

mod context;
mod dma_buf;
mod node;
mod probe;

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cruller_hw::i915::{self, ExecObject, GemClose, GemCreate, GemSetCaching, GemSetDomain, domain, object};
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;
use parking_lot::Mutex;

use self::context::Context;
pub(crate) use self::dma_buf::DmaBuf;
use self::dma_buf::Imports;
use self::node::Node;
pub(crate) use self::probe::render_nodes;
pub use self::probe::{Identity, Problem};
use super::addresses::{Addresses, Lease};
use super::{Batch, Foreign, Object, PAGE, Purpose, Traits, Transport, Use};

/// The GPU writes its caches back in whole lines, so a buffer must not share one with the application's other data.
const CACHE_LINE: usize = 64;

pub(crate) struct I915 {
    node: Arc<Node>,
    pub identity: Identity,
    /// Where objects are pinned, if they are.
    addresses: Option<Addresses>,
    /// Made on first use and after a reset. It is locked while a batch runs, so a reset has one batch to blame.
    context: Mutex<Option<Context>>,
    imports: Imports,
}

/// The kernel's name for an object.
struct Handle {
    node: Arc<Node>,
    number: u32,
    /// Where it is registered, if it names a dma-buf.
    imports: Option<Imports>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut imports = self.imports.as_ref().map(|imports| imports.lock());
        if imports.as_mut().is_none_or(|imports| dma_buf::forget(imports, self.number)) {
            // Nothing can be done about a failure, and closing the node frees the object too.
            let _ = self.node.ask(GemClose { handle: self.number, pad: 0 });
        }
    }
}

/// The claim of an [`Object`].
struct Gem {
    handle: Handle,
    /// Where the object's bytes start in the kernel's, which is whole pages.
    start: u64,
    /// Dropped after the handle, so that no two objects are ever pinned at one address.
    _lease: Option<Lease>,
}

impl Gem {
    fn of(object: &Object) -> &Gem {
        object.claim.downcast_ref().expect("a batch holds only its own transport's objects")
    }

    fn into_object(handle: Handle, host: HostMemory, lease: Option<Lease>) -> Object {
        let start = (host.address() % PAGE) as u64;
        Object::new(host, lease.as_ref().map_or(0, Lease::start) + start, Gem { handle, start, _lease: lease })
    }
}

fn failure(action: &str, error: &io::Error) -> Failure {
    match error.raw_os_error() {
        Some(libc::ENOMEM | libc::ENOSPC | libc::E2BIG) => Failure::OutOfDeviceMemory,
        _ => Failure::Fault(format!("{action}: {error}")),
    }
}

impl I915 {
    pub fn open(path: &Path) -> Result<I915, Problem> {
        let (node, identity) = probe::open(path)?;
        let addresses = (identity.part.model.has_wide_addresses()).then(|| Addresses::new(identity.address_bits));
        Ok(I915 { node: Arc::new(node), identity, addresses, context: Mutex::new(None), imports: Imports::default() })
    }

    fn lease(&self, size: usize, purpose: Purpose) -> Result<Option<Lease>, Failure> {
        self.addresses.as_ref().map(|addresses| addresses.lease(size, purpose)).transpose()
    }

    fn handle(&self, number: u32) -> Handle {
        Handle { node: self.node.clone(), number, imports: None }
    }

    fn create(&self, size: usize) -> io::Result<(Handle, HostMemory)> {
        let handle = self.handle(self.node.ask(GemCreate { size: size as u64, ..Default::default() })?.handle);
        if !self.identity.part.model.has_llc() {
            self.node.ask(GemSetCaching { handle: handle.number, caching: i915::caching::CACHED })?;
        }
        let host = self.node.map(handle.number, size, self.identity.maps_by_offset)?;
        Ok((handle, host))
    }

    /// Makes an object of the pages around `host`. Such objects are always coherent.
    fn wrap(&self, host: &HostMemory) -> io::Result<(Handle, usize)> {
        let first = host.address() / PAGE * PAGE;
        let size = (host.address() + host.len()).next_multiple_of(PAGE) - first;
        let handle = self.handle(self.node.wrap_pages(first, size)?);
        // This pins the pages once. Read-only memory and device memory fail here, not in the middle of a launch.
        self.node.ask(GemSetDomain { handle: handle.number, read_domains: domain::CPU, write_domain: 0 })?;
        Ok((handle, size))
    }

    /// The kernel's lists of a batch's objects and their relocations. The heap goes last, as the kernel wants.
    fn lists(&self, batch: &Batch<'_>) -> (Vec<ExecObject>, Vec<i915::Relocation>) {
        let placement = if self.addresses.is_some() { object::PINNED | object::SUPPORTS_48B_ADDRESS } else { 0 };
        let mut relocations = Vec::new();
        let mut objects = Vec::with_capacity(batch.uses.len());
        for (index, used) in batch.uses.iter().enumerate().rev() {
            let (gem, earlier) = (Gem::of(used.object), relocations.len());
            // What these hold now is not known, so the kernel is given an address that the object cannot have.
            let inner = used.object.inner_pointers.iter();
            relocations.extend(inner.map(|&(offset, target)| relocation(gem, offset, target, u64::MAX)));
            if index == 0 {
                relocations.extend(
                    batch.relocations.iter().map(|at| heap_relocation(used, at.offset, &batch.uses[at.target])),
                );
            }
            objects.push(ExecObject {
                handle: gem.handle.number,
                relocation_count: (relocations.len() - earlier) as u32,
                offset: i915::canonical(used.address - gem.start),
                flags: placement | if used.written { object::WRITE } else { 0 },
                ..Default::default()
            });
        }
        (objects, relocations)
    }

    /// Queues a batch in the context, which is made if there is none.
    fn queue(&self, context: &mut Option<Context>, batch: &Batch<'_>) -> io::Result<()> {
        if context.is_none() {
            *context = Some(Context::new(&self.node)?);
        }
        let id = context.as_ref().map_or(0, |context| context.id);
        let (mut objects, mut relocations) = self.lists(batch);
        self.node.execute(id, &mut objects, &mut relocations, batch.command_bytes)?;
        if self.addresses.is_none() {
            for (used, placed) in batch.uses.iter().rev().zip(&objects) {
                used.object.address.store(placed.offset + Gem::of(used.object).start, Ordering::Relaxed);
            }
        }
        Ok(())
    }
}

fn relocation(target: &Gem, offset: u32, delta: u32, presumed_offset: u64) -> i915::Relocation {
    let (target_handle, offset) = (target.handle.number, offset.into());
    i915::Relocation { target_handle, delta, offset, presumed_offset, read_domains: domain::RENDER, write_domain: 0 }
}

/// The kernel rewrites the whole dword, so the flags that share it with the address travel in the delta.
fn heap_relocation(heap: &Use<'_>, offset: u32, target: &Use<'_>) -> i915::Relocation {
    let mut dword = [0; 4];
    heap.object.host.read(offset as usize, &mut dword);
    let gem = Gem::of(target.object);
    let presumed = target.address - gem.start;
    relocation(gem, offset, u32::from_le_bytes(dword).wrapping_sub(presumed as u32), presumed)
}

impl Transport for I915 {
    fn traits(&self) -> Traits {
        Traits {
            address_bits: self.identity.address_bits,
            relocates: self.addresses.is_none(),
            // Source: the list of versions in the kernel's `i915_cmd_parser.c`.
            sets_l3_atomics: self.identity.command_parser_version >= 4,
            tiles_images: !self.identity.part.model.may_swizzle_tiles(),
            has_clock: true,
            imports_descriptors: true,
            joins_launches: true,
        }
    }

    fn check_process(&self) -> Result<(), Failure> {
        Failure::unless_in(self.node.opener)
    }

    fn allocate(&self, size: usize, purpose: Purpose) -> Result<Object, Failure> {
        self.check_process()?;
        let size = size.next_multiple_of(PAGE);
        let lease = self.lease(size, purpose)?;
        let (handle, host) = self.create(size).map_err(|error| failure("allocating a buffer", &error))?;
        Ok(Gem::into_object(handle, host, lease))
    }

    fn import(&self, host: &HostMemory) -> Option<Object> {
        if !host.address().is_multiple_of(CACHE_LINE) || !host.len().is_multiple_of(CACHE_LINE) {
            return None;
        }
        let (handle, size) = self.wrap(host).ok()?;
        Some(Gem::into_object(handle, host.clone(), self.lease(size, Purpose::Data).ok()?))
    }

    fn share(&self, host: &HostMemory) -> Result<Object, Failure> {
        let addresses = self.addresses.as_ref().ok_or(Failure::OutOfDeviceMemory)?;
        let lease = addresses.lease_at(host.address() as u64, host.len())?;
        let (handle, _) = self.wrap(host).map_err(|error| failure("sharing memory", &error))?;
        Ok(Gem::into_object(handle, host.clone(), Some(lease)))
    }

    fn import_descriptor(&self, descriptor: BorrowedFd<'_>) -> io::Result<Foreign> {
        self.import_dma_buf(descriptor)
    }

    fn submit(&self, batch: &Batch<'_>) -> Result<Option<Duration>, Failure> {
        let mut context = self.context.lock();
        let mut queued = self.queue(&mut context, batch);
        if queued.as_ref().is_err_and(|error| error.raw_os_error() == Some(libc::EIO)) {
            // The context was banned while idle. The batch has not run, so a new context can take it.
            *context = None;
            queued = self.queue(&mut context, batch);
        }
        queued.map_err(|error| failure("submitting a batch", &error))?;
        let running = context.take().expect("a batch was just queued in it");
        running.wait(Gem::of(batch.uses[0].object).handle.number)?;
        *context = Some(running);
        Ok(None)
    }
}
