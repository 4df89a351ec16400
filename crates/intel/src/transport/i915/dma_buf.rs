//! Objects that are shared with another driver or process.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use cruller_hw::i915::{self, GemGetTiling, GemOpen, GemSetTiling, sync};
use cruller_hw::state::Tiling;

use super::node::Node;
use super::{Gem, I915, node};
use crate::transport::{Foreign, Object, Purpose};

/// The kernel gives one handle for a dma-buf however often it is imported, and a batch may name it only once.
/// So imports of it share one object, which for a dma-buf of the driver's own is the one that was exported.
pub(super) type Imports = HashMap<u32, Weak<Object>>;

/// An open dma-buf. The processor's caches are not coherent with it on every model.
pub(crate) struct DmaBuf(File);

impl DmaBuf {
    /// Brackets the host's use of the bytes. At the start it also waits for other devices.
    pub fn sync(&self, end: bool) -> io::Result<()> {
        let flags = sync::READ_WRITE | if end { sync::END } else { 0 };
        // SAFETY: the request has no pointers.
        let result = unsafe { node::send(self.0.as_fd(), i915::DmaBufSync { flags }) };
        match result {
            // Kernels before 4.6 lack the request.
            Err(error) if error.raw_os_error() != Some(libc::ENOTTY) => Err(error),
            _ => Ok(()),
        }
    }
}

/// Only an opening of the primary node that the display server has approved may use a global name. The render node may
/// not. A program that has such a name got it through such an opening, so that one is asked.
pub(super) fn open_name(name: u32) -> io::Result<OwnedFd> {
    let open = |node: Node| {
        node.driver_name().ok().filter(|driver| driver == "i915")?;
        let handle = node.ask(GemOpen { name, ..Default::default() }).ok()?.handle;
        let exported = node.export(handle);
        node.close(handle);
        Some(exported)
    };
    Node::all_open()?.find_map(open).ok_or(io::ErrorKind::NotFound)?
}

impl I915 {
    pub(super) fn export_dma_buf(&self, object: &Arc<Object>, tiling: Tiling, pitch: u32) -> io::Result<OwnedFd> {
        let gem = Gem::of(object);
        if gem.user_pages.is_some() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let handle = gem.handle.number;
        if tiling != Tiling::Linear && object.dma_buf.is_none() {
            let tiling_mode = i915::tiling::mode(tiling);
            self.home.node.ask(GemSetTiling { handle, tiling_mode, stride: pitch, swizzle_mode: 0 })?;
        }
        self.home.imports.lock().insert(handle, Arc::downgrade(object));
        gem.handle.is_shared.store(true, Ordering::Relaxed);
        self.home.node.export(handle)
    }

    pub(super) fn import_dma_buf(&self, descriptor: BorrowedFd<'_>) -> io::Result<Foreign> {
        let mut file = File::from(descriptor.try_clone_to_owned()?);
        let mut imports = self.home.imports.lock();
        let number = self.home.node.import(descriptor)?;
        let object = match imports.get(&number).and_then(Weak::upgrade) {
            Some(object) => object,
            None => {
                // Until it is registered, an error closes the handle the plain way.
                imports.remove(&number);
                let handle = self.handle(number);
                let size = file.seek(SeekFrom::End(0))? as usize;
                let host = match node::map_descriptor(file.as_fd(), 0, size) {
                    // Intel's media driver exports descriptors that only read. Its objects are i915's own, though.
                    Err(error) if error.raw_os_error() == Some(libc::EACCES) => {
                        self.home.node.map(number, size, self.identity.maps_by_offset)
                    }
                    mapped => mapped,
                }?;
                let lease = self.lease(size, Purpose::Data).map_err(|_| io::ErrorKind::OutOfMemory)?;
                handle.is_shared.store(true, Ordering::Relaxed);
                Arc::new(Object { dma_buf: Some(DmaBuf(file)), ..Gem::into_object(handle, host, lease, None) })
            }
        };
        imports.insert(number, Arc::downgrade(&object));
        drop(imports);

        let told = self.home.node.ask(GemGetTiling { handle: number, ..Default::default() }).unwrap_or_default();
        let tiling = i915::tiling::layout(told.tiling_mode).unwrap_or(Tiling::Linear);
        Ok(Foreign { object, tiling, swizzle: i915::swizzle::bits(told.swizzle_mode) })
    }
}

/// Whether the handle of an import that is going should be closed: not if a newer import has taken it over.
pub(super) fn forget(imports: &mut Imports, number: u32) -> bool {
    imports.get(&number).is_some_and(|object| object.strong_count() == 0) && imports.remove(&number).is_some()
}
