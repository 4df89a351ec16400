//! The transport through Linux's i915 driver.
//!
//! From Gen8 each context has an address space of its own, and objects are pinned where the driver puts them. Before
//! that all programs share one, so the kernel places the objects and patches the batch.
//!
//! Every object but a dma-buf is coherent with the processor's caches: through the shared cache, or on the Atom models
//! by snooping. So the host never flushes, and a mapped buffer is always the buffer itself.

mod client;
mod context;
mod dma_buf;
mod node;
mod probe;

use std::io;
use std::ops::Range;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cruller_hw::i915::{self, ExecObject, GemCreate, GemSetCaching, GemSetDomain, domain, object};
use cruller_hw::state::Tiling;
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;
use parking_lot::Mutex;

use self::client::Client;
pub(crate) use self::context::Queued;
pub(crate) use self::dma_buf::DmaBuf;
use self::dma_buf::Imports;
use self::node::Node;
pub(crate) use self::probe::render_nodes;
pub use self::probe::{Identity, Problem, read_clock};
use super::addresses::{Addresses, Lease};
use super::{Batch, Foreign, Object, PAGE, Purpose, Ticket, Traits, Transport, Use};

/// The GPU writes its caches back in whole lines, so a buffer must not share one with the application's other data.
const CACHE_LINE: usize = 64;

pub(crate) struct I915 {
    home: Arc<Home>,
    pub identity: Identity,
    /// Where objects are pinned, if they are.
    addresses: Option<Addresses>,
    /// Held by whoever runs a batch to its end, so that a reset has one batch to blame.
    turn: Mutex<()>,
}

/// The first opening of the node, and all that knows the handles of its objects.
struct Home {
    node: Arc<Node>,
    imports: Mutex<Imports>,
    client: Mutex<Client>,
}

/// The kernel's name for an object.
struct Handle {
    home: Arc<Home>,
    number: u32,
    /// Whether it is registered in [`Home::imports`].
    is_shared: AtomicBool,
}

impl Drop for Handle {
    fn drop(&mut self) {
        // A forked child has nothing to close, and a thread that it lacks may hold a lock.
        if Failure::unless_in(self.home.node.opener).is_err() {
            return;
        }
        let mut imports = self.is_shared.get_mut().then(|| self.home.imports.lock());
        if imports.as_mut().is_none_or(|imports| dma_buf::forget(imports, self.number)) {
            self.home.client.lock().forget(self.number);
            self.home.node.close(self.number);
        }
    }
}

/// The claim of an [`Object`].
struct Gem {
    handle: Handle,
    /// Where the object's bytes start in the kernel's, which is whole pages.
    start: u64,
    /// If it is made of the process's own pages.
    user_pages: Option<Range<usize>>,
    /// Dropped after the handle, so that no two objects are ever pinned at one address.
    _lease: Option<Lease>,
}

impl Gem {
    fn of(object: &Object) -> &Gem {
        object.claim.downcast_ref().expect("a batch holds only its own transport's objects")
    }

    fn into_object(handle: Handle, host: HostMemory, lease: Option<Lease>, user_pages: Option<Range<usize>>) -> Object {
        let start = (host.address() % PAGE) as u64;
        Object::new(
            host,
            lease.as_ref().map_or(0, Lease::start) + start,
            Gem { handle, start, user_pages, _lease: lease },
        )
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
        let node = Arc::new(node);
        let home = Home { client: Client::new(path, node.clone()).into(), node, imports: Mutex::default() };
        Ok(I915 { home: Arc::new(home), identity, addresses, turn: Mutex::default() })
    }

    fn lease(&self, size: usize, purpose: Purpose) -> Result<Option<Lease>, Failure> {
        self.addresses.as_ref().map(|addresses| addresses.lease(size, purpose)).transpose()
    }

    fn handle(&self, number: u32) -> Handle {
        Handle { home: self.home.clone(), number, is_shared: false.into() }
    }

    fn create(&self, size: usize) -> io::Result<(Handle, HostMemory)> {
        let handle = self.handle(self.home.node.ask(GemCreate { size: size as u64, ..Default::default() })?.handle);
        if !self.identity.part.model.has_llc() {
            self.home.node.ask(GemSetCaching { handle: handle.number, caching: i915::caching::CACHED })?;
        }
        let host = self.home.node.map(handle.number, size, self.identity.maps_by_offset)?;
        Ok((handle, host))
    }

    /// Makes an object of the pages around `host`. Such objects are always coherent.
    fn wrap(&self, host: &HostMemory) -> io::Result<(Handle, Range<usize>)> {
        let first = host.address() / PAGE * PAGE;
        let size = (host.address() + host.len()).next_multiple_of(PAGE) - first;
        let handle = self.handle(self.home.node.wrap_pages(first, size)?);
        // This pins the pages once. Read-only memory and device memory fail here, not in the middle of a launch.
        self.home.node.ask(GemSetDomain { handle: handle.number, read_domains: domain::CPU, write_domain: 0 })?;
        Ok((handle, first..first + size))
    }

    /// The kernel's lists of a batch's objects and their relocations. The heap goes last, as the kernel wants.
    fn lists(&self, batch: &Batch<'_>, handles: &[u32]) -> (Vec<ExecObject>, Vec<i915::Relocation>) {
        let placement = if self.addresses.is_some() { object::PINNED | object::SUPPORTS_48B_ADDRESS } else { 0 };
        let mut relocations = Vec::new();
        let mut objects = Vec::with_capacity(batch.uses.len());
        for (index, used) in batch.uses.iter().enumerate().rev() {
            let (gem, earlier) = (Gem::of(used.object), relocations.len());
            // What these hold now is not known, so the kernel is given an address that the object cannot have.
            let inner = used.object.inner_pointers.iter();
            relocations.extend(inner.map(|&(offset, target)| relocation(handles[index], offset, target, u64::MAX)));
            if index == 0 {
                relocations.extend(
                    batch
                        .relocations
                        .iter()
                        .map(|at| heap_relocation(used, at.offset, &batch.uses[at.target], handles[at.target])),
                );
            }
            objects.push(ExecObject {
                handle: handles[index],
                relocation_count: (relocations.len() - earlier) as u32,
                offset: i915::canonical(used.address - gem.start),
                flags: placement | if used.written { object::WRITE } else { 0 },
                ..Default::default()
            });
        }
        (objects, relocations)
    }

    fn queue(&self, batch: &Batch<'_>) -> io::Result<Queued> {
        let mut client = self.home.client.lock();
        let context = client.context()?;
        let handles =
            batch.uses.iter().map(|used| client.handle(Gem::of(used.object))).collect::<io::Result<Vec<_>>>()?;
        drop(client);
        let end_mark = batch.end_mark.clone().expect("this transport has a clock");
        let queued = Queued::new(context.clone(), handles[0], end_mark);
        let (mut objects, mut relocations) = self.lists(batch, &handles);
        let sent = context.node.execute(context.id, &mut objects, &mut relocations, batch.command_bytes);
        if sent.as_ref().is_err_and(is_ban) {
            context.retire();
        }
        sent?;
        if self.addresses.is_none() {
            for (used, placed) in batch.uses.iter().rev().zip(&objects) {
                used.object.address.store(placed.offset + Gem::of(used.object).start, Ordering::Relaxed);
            }
        }
        Ok(queued)
    }
}

fn is_ban(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EIO)
}

fn relocation(target_handle: u32, offset: u32, delta: u32, presumed_offset: u64) -> i915::Relocation {
    let offset = offset.into();
    i915::Relocation { target_handle, delta, offset, presumed_offset, read_domains: domain::RENDER, write_domain: 0 }
}

/// The kernel rewrites the whole dword, so the flags that share it with the address travel in the delta.
fn heap_relocation(heap: &Use<'_>, offset: u32, target: &Use<'_>, handle: u32) -> i915::Relocation {
    let mut dword = [0; 4];
    heap.object.host.read(offset as usize, &mut dword);
    let presumed = target.address - Gem::of(target.object).start;
    relocation(handle, offset, u32::from_le_bytes(dword).wrapping_sub(presumed as u32), presumed)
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
            queues_batches: true,
            limits_time: true,
        }
    }

    fn check_process(&self) -> Result<(), Failure> {
        Failure::unless_in(self.home.node.opener)
    }

    fn allocate(&self, size: usize, purpose: Purpose) -> Result<Object, Failure> {
        self.check_process()?;
        let size = size.next_multiple_of(PAGE);
        let lease = self.lease(size, purpose)?;
        let (handle, host) = self.create(size).map_err(|error| failure("allocating a buffer", &error))?;
        Ok(Gem::into_object(handle, host, lease, None))
    }

    fn import(&self, host: &HostMemory) -> Option<Object> {
        if !host.address().is_multiple_of(CACHE_LINE) || !host.len().is_multiple_of(CACHE_LINE) {
            return None;
        }
        let (handle, pages) = self.wrap(host).ok()?;
        Some(Gem::into_object(handle, host.clone(), self.lease(pages.len(), Purpose::Data).ok()?, Some(pages)))
    }

    fn share(&self, host: &HostMemory) -> Result<Object, Failure> {
        let addresses = self.addresses.as_ref().ok_or(Failure::OutOfDeviceMemory)?;
        let lease = addresses.lease_at(host.address() as u64, host.len())?;
        let (handle, pages) = self.wrap(host).map_err(|error| failure("sharing memory", &error))?;
        Ok(Gem::into_object(handle, host.clone(), Some(lease), Some(pages)))
    }

    fn import_descriptor(&self, descriptor: BorrowedFd<'_>) -> io::Result<Foreign> {
        self.import_dma_buf(descriptor)
    }

    fn export(&self, object: &Arc<Object>, tiling: Tiling, pitch: u32) -> io::Result<OwnedFd> {
        self.export_dma_buf(object, tiling, pitch)
    }

    fn open_name(&self, name: u32) -> io::Result<OwnedFd> {
        dma_buf::open_name(name)
    }

    fn submit(&self, batch: &Batch<'_>) -> Result<Ticket, Failure> {
        let queued = match self.queue(batch) {
            // The batch has not run, so a new context can take it.
            Err(error) if is_ban(&error) => self.queue(batch),
            queued => queued,
        };
        queued.map(Ticket::Queued).map_err(|error| failure("submitting a batch", &error))
    }

    fn run(&self, batch: &Batch<'_>) -> Result<Option<Duration>, Failure> {
        let turn = self.turn.lock();
        let outcome = self.submit(batch)?.wait();
        // Other queues get their turn between the slices of a long launch.
        parking_lot::MutexGuard::unlock_fair(turn);
        outcome
    }
}
