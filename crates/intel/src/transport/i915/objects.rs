//! The kernel's GEM objects: making them, sharing them and closing them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use cruller_hw::i915::{self, GemCreate, GemGetTiling, GemSetCaching, GemSetDomain, GemSetTiling, domain};
use cruller_hw::state::Tiling;
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;
use parking_lot::Mutex;

use super::client::Client;
use super::node::{self, Node, failure};
use super::{DmaBuf, Identity};
use crate::transport::addresses::{Addresses, Lease};
use crate::transport::{Foreign, Object, PAGE, Purpose};

/// The GPU writes its caches back in whole lines, so a buffer must not share one with the application's other data.
const CACHE_LINE: usize = 64;

/// The first opening of the node, and all that knows the handles of its objects.
pub(super) struct ObjectTable {
    pub node: Arc<Node>,
    pub identity: Identity,
    /// Where objects are pinned, if they are.
    addresses: Option<Addresses>,
    imports: Mutex<Imports>,
    pub client: Mutex<Client>,
}

/// The kernel gives one handle for a dma-buf however often it is imported, and a batch may name it only once.
/// So imports of it share one object, which for a dma-buf of the driver's own is the one that was exported.
type Imports = HashMap<u32, Weak<Object>>;

/// The kernel's name for an object.
struct Handle {
    table: Arc<ObjectTable>,
    number: u32,
    /// Whether it is registered in [`ObjectTable::imports`].
    is_shared: AtomicBool,
}

impl Drop for Handle {
    fn drop(&mut self) {
        // A forked child has nothing to close, and a thread that it lacks may hold a lock.
        if Failure::unless_in(self.table.node.opener).is_err() {
            return;
        }
        let mut imports = self.is_shared.get_mut().then(|| self.table.imports.lock());
        if imports.as_mut().is_none_or(|imports| forget(imports, self.number)) {
            self.table.client.lock().forget(self.number);
            self.table.node.close(self.number);
        }
    }
}

/// The claim of an [`Object`].
pub(super) struct Gem {
    handle: Handle,
    /// Where the object's bytes start in the kernel's, which is whole pages.
    pub start: u64,
    /// If it is made of the process's own pages.
    user_pages: Option<Range<usize>>,
    /// Dropped after the handle, so that no two objects are ever pinned at one address.
    _lease: Option<Lease>,
}

impl Gem {
    pub fn of(object: &Object) -> &Gem {
        object.claim.downcast_ref().expect("a batch holds only its own transport's objects")
    }

    /// What the client's current context calls the object.
    pub fn handle_in(&self, client: &mut Client) -> io::Result<u32> {
        client.handle(self.handle.number, self.user_pages.as_ref())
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

/// Whether the handle of an import that is going should be closed: not if a newer import has taken it over.
fn forget(imports: &mut Imports, number: u32) -> bool {
    imports.get(&number).is_some_and(|object| object.strong_count() == 0) && imports.remove(&number).is_some()
}

impl ObjectTable {
    pub fn new(path: &Path, node: Node, identity: Identity) -> ObjectTable {
        let addresses = identity.part.model.has_wide_addresses().then(|| Addresses::new(identity.address_bits));
        let node = Arc::new(node);
        ObjectTable {
            client: Client::new(path, node.clone()).into(),
            node,
            identity,
            addresses,
            imports: Mutex::default(),
        }
    }

    /// If not, the kernel places the objects for each batch.
    pub fn pins_objects(&self) -> bool {
        self.addresses.is_some()
    }

    pub fn allocate(self: &Arc<Self>, size: usize, purpose: Purpose) -> Result<Object, Failure> {
        Failure::unless_in(self.node.opener)?;
        let size = size.next_multiple_of(PAGE);
        let lease = self.lease(size, purpose)?;
        let (handle, host) = self.create(size).map_err(|error| failure("allocating a buffer", &error))?;
        Ok(Gem::into_object(handle, host, lease, None))
    }

    pub fn import(self: &Arc<Self>, host: &HostMemory) -> Option<Object> {
        if !host.address().is_multiple_of(CACHE_LINE) || !host.len().is_multiple_of(CACHE_LINE) {
            return None;
        }
        let (handle, pages) = self.wrap(host).ok()?;
        Some(Gem::into_object(handle, host.clone(), self.lease(pages.len(), Purpose::Data).ok()?, Some(pages)))
    }

    pub fn share(self: &Arc<Self>, host: &HostMemory) -> Result<Object, Failure> {
        let addresses = self.addresses.as_ref().ok_or(Failure::OutOfDeviceMemory)?;
        let lease = addresses.lease_at(host.address() as u64, host.len())?;
        let (handle, pages) = self.wrap(host).map_err(|error| failure("sharing memory", &error))?;
        Ok(Gem::into_object(handle, host.clone(), Some(lease), Some(pages)))
    }

    pub fn export_dma_buf(&self, object: &Arc<Object>, tiling: Tiling, pitch: u32) -> io::Result<OwnedFd> {
        let gem = Gem::of(object);
        if gem.user_pages.is_some() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let handle = gem.handle.number;
        if tiling != Tiling::Linear && object.dma_buf.is_none() {
            let tiling_mode = i915::tiling::mode(tiling);
            self.node.ask(GemSetTiling { handle, tiling_mode, stride: pitch, swizzle_mode: 0 })?;
        }
        self.imports.lock().insert(handle, Arc::downgrade(object));
        gem.handle.is_shared.store(true, Ordering::Relaxed);
        self.node.export(handle)
    }

    pub fn import_dma_buf(self: &Arc<Self>, descriptor: BorrowedFd<'_>) -> io::Result<Foreign> {
        let mut file = File::from(descriptor.try_clone_to_owned()?);
        let mut imports = self.imports.lock();
        let number = self.node.import(descriptor)?;
        let object = match imports.get(&number).and_then(Weak::upgrade) {
            Some(object) => object,
            None => {
                // Until it is registered, an error closes the handle the plain way.
                imports.remove(&number);
                let handle = self.handle(number);
                let size = file.seek(SeekFrom::End(0))? as usize;
                let host = match node::map_descriptor(file.as_fd(), 0, size) {
                    // Intel's media driver exports descriptors that only read. Its objects are i915's own, though.
                    Err(error) if error.raw_os_error() == Some(libc::EACCES) => self.map(number, size),
                    mapped => mapped,
                }?;
                let lease = self.lease(size, Purpose::Data).map_err(|_| io::ErrorKind::OutOfMemory)?;
                handle.is_shared.store(true, Ordering::Relaxed);
                Arc::new(Object { dma_buf: Some(DmaBuf(file)), ..Gem::into_object(handle, host, lease, None) })
            }
        };
        imports.insert(number, Arc::downgrade(&object));
        drop(imports);

        let told = self.node.ask(GemGetTiling { handle: number, ..Default::default() }).unwrap_or_default();
        let tiling = i915::tiling::layout(told.tiling_mode).unwrap_or(Tiling::Linear);
        Ok(Foreign { object, tiling, swizzle: i915::swizzle::bits(told.swizzle_mode) })
    }

    fn map(&self, number: u32, size: usize) -> io::Result<HostMemory> {
        match self.identity.maps_by_offset {
            true => self.node.map_by_offset(number, size),
            false => self.node.map_by_request(number, size),
        }
    }

    fn lease(&self, size: usize, purpose: Purpose) -> Result<Option<Lease>, Failure> {
        self.addresses.as_ref().map(|addresses| addresses.lease(size, purpose)).transpose()
    }

    fn handle(self: &Arc<Self>, number: u32) -> Handle {
        Handle { table: self.clone(), number, is_shared: false.into() }
    }

    fn create(self: &Arc<Self>, size: usize) -> io::Result<(Handle, HostMemory)> {
        let handle = self.handle(self.node.ask(GemCreate { size: size as u64, ..Default::default() })?.handle);
        if !self.identity.part.model.has_llc() {
            self.node.ask(GemSetCaching { handle: handle.number, caching: i915::caching::CACHED })?;
        }
        let host = self.map(handle.number, size)?;
        Ok((handle, host))
    }

    /// Makes an object of the pages around `host`. Such objects are always coherent.
    fn wrap(self: &Arc<Self>, host: &HostMemory) -> io::Result<(Handle, Range<usize>)> {
        let first = host.address() / PAGE * PAGE;
        let size = (host.address() + host.len()).next_multiple_of(PAGE) - first;
        let handle = self.handle(self.node.wrap_pages(first, size)?);
        // This pins the pages once. Read-only memory and device memory fail here, not in the middle of a launch.
        self.node.ask(GemSetDomain { handle: handle.number, read_domains: domain::CPU, write_domain: 0 })?;
        Ok((handle, first..first + size))
    }
}
