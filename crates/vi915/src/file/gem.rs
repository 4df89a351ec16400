//! Requests about buffer objects. Source: the `ioctl` functions under `gem/`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cruller_hw::i915::*;
use cruller_hw::state::Tiling;
use cruller_softgpu::{Access, Defect};
use libc::{EINVAL, ENODEV, ENXIO};

use super::{Call, File, NodeKind};
use crate::object::Object;
use crate::{Errno, PAGE, Result, require};

/// An object's offset for `mmap` is its handle, shifted by this.
const MMAP_SHIFT: u32 = 32;
const APERTURE_BYTES: u64 = 1 << 31;
const LARGEST_OBJECT: u64 = i32::MAX as u64 * PAGE;

impl File {
    pub fn object(&self, handle: u32) -> Result<Arc<Object>> {
        self.objects.lock().get(handle)
    }

    pub fn object_at(&self, offset: u64) -> Result<Arc<Object>> {
        require(offset.trailing_zeros() >= MMAP_SHIFT, EINVAL)?;
        self.object((offset >> MMAP_SHIFT) as u32).map_err(|_| Errno(EINVAL))
    }

    pub(super) fn gem_requests(&self, call: Call) -> Call {
        call.on(|request| self.create(request))
            .on(|request| self.userptr(request))
            .on(|request: &mut GemClose| self.objects.lock().remove(request.handle, EINVAL).map(drop))
            .on(|request| self.mmap(request))
            .on(|request| self.mmap_offset(request))
            .on(|request| self.set_domain(request))
            .on(|request| self.wait(request))
            .on(|request| self.busy(request))
            .on(|request| self.set_tiling(request))
            .on(|request| self.get_tiling(request))
            .on(|request| self.set_caching(request))
            .on(|request| self.flink(request))
            .on(|request| self.open_name(request))
            .on(|request: &mut GemGetCaching| {
                self.object(request.handle).map(|o| request.caching = o.caching.load(Relaxed))
            })
            .on(|request: &mut GemMadvise| self.object(request.handle).map(|_| request.retained = 1))
            .on(|request: &mut GemGetAperture| {
                (request.aper_size, request.aper_available_size) = (APERTURE_BYTES, APERTURE_BYTES);
                Ok(())
            })
    }

    fn add(&self, object: Object) -> Result<u32> {
        require(!self.device.faults.memory.once(), libc::ENOMEM)?;
        Ok(self.objects.lock().add(Arc::new(object)))
    }

    fn create(&self, request: &mut GemCreate) -> Result {
        require(request.size != 0, EINVAL)?;
        require(request.size <= LARGEST_OBJECT, libc::E2BIG)?;
        request.size = request.size.next_multiple_of(PAGE);
        let caching = if self.device.part.model.has_llc() { caching::CACHED } else { caching::NONE };
        request.handle = self.add(Object::allocate(request.size, caching)?)?;
        Ok(())
    }

    fn userptr(&self, request: &mut GemUserptr) -> Result {
        let GemUserptr { user_ptr, user_size, flags, .. } = *request;
        let read_only = flags & userptr::READ_ONLY != 0;
        require(flags & !(userptr::READ_ONLY | userptr::PROBE | userptr::UNSYNCHRONIZED) == 0, EINVAL)?;
        require(user_size <= LARGEST_OBJECT, libc::E2BIG)?;
        require(user_size != 0 && (user_ptr | user_size).is_multiple_of(PAGE), EINVAL)?;
        require(user_ptr.saturating_add(user_size) < 1 << 56, libc::EFAULT)?;
        require(flags & userptr::UNSYNCHRONIZED == 0, ENODEV)?;
        require(!read_only || self.device.part.model.has_read_only_pages(), ENODEV)?;
        let loses_writes = read_only || self.device.faults.quirks.has(Defect::HostMemory);
        let object = Object::borrow(user_ptr, user_size, if loses_writes { Access::Read } else { Access::ReadWrite });
        if flags & userptr::PROBE != 0 {
            object.probe()?;
        }
        request.handle = self.add(object)?;
        Ok(())
    }

    fn mmap(&self, request: &mut GemMmap) -> Result {
        require(request.flags <= 1, EINVAL)?;
        let rights = libc::PROT_READ | libc::PROT_WRITE;
        let alias = self.object(request.handle)?.alias(request.offset, request.size, rights, None)?;
        request.addr_ptr = alias.expose_provenance() as u64;
        Ok(())
    }

    fn mmap_offset(&self, request: &mut GemMmapOffset) -> Result {
        require(request.flags <= 3 && request.extensions == 0, EINVAL)?;
        let object = self.object(request.handle)?;
        // Hardware's aperture would show a tiled object as linear. Plain memory cannot.
        let detiles = request.flags == mmap_offset::GTT && object.tiling.lock().0 != tiling::NONE;
        require(!object.is_borrowed() && !detiles, ENODEV)?;
        request.offset = u64::from(request.handle) << MMAP_SHIFT;
        Ok(())
    }

    fn set_domain(&self, request: &mut GemSetDomain) -> Result {
        let GemSetDomain { handle, read_domains, write_domain } = *request;
        require((read_domains | write_domain) & !(domain::CPU | domain::GTT | domain::WC) == 0, EINVAL)?;
        require(write_domain == 0 || write_domain == read_domains, EINVAL)?;
        let object = self.object(handle)?;
        self.device.ring.wait_idle(&object)?;
        object.pin()
    }

    fn wait(&self, request: &mut GemWait) -> Result {
        require(request.flags == 0, EINVAL)?;
        let (batch, started) = (self.object(request.bo_handle)?.last_batch.load(Relaxed), Instant::now());
        let result = self.device.ring.wait(batch, request.timeout_ns.try_into().ok().map(Duration::from_nanos));
        if request.timeout_ns > 0 {
            request.timeout_ns = (request.timeout_ns - started.elapsed().as_nanos() as i64).max(0);
        }
        result
    }

    fn busy(&self, request: &mut GemBusy) -> Result {
        /// The render engine reads and writes the object.
        const RENDERING: u32 = 1 << 16 | 1;
        let idle = self.device.ring.wait(self.object(request.handle)?.last_batch.load(Relaxed), Some(Duration::ZERO));
        request.busy = idle.map_or(RENDERING, |()| 0);
        Ok(())
    }

    fn set_tiling(&self, request: &mut GemSetTiling) -> Result {
        const LARGEST_STRIDE: u32 = 256 << 10;
        let object = self.object(request.handle)?;
        require(!object.is_borrowed(), ENXIO)?;
        match tiling::layout(request.tiling_mode).ok_or(Errno(EINVAL))? {
            Tiling::Linear => request.stride = 0,
            tiled => require(
                (1..=LARGEST_STRIDE).contains(&request.stride) && request.stride.is_multiple_of(tiled.tile().0),
                EINVAL,
            )?,
        }
        *object.tiling.lock() = (request.tiling_mode, request.stride);
        request.swizzle_mode = self.swizzle_mode(request.tiling_mode);
        Ok(())
    }

    fn swizzle_mode(&self, tiling_mode: u32) -> u32 {
        let tiling = tiling::layout(tiling_mode).filter(|_| self.device.gpu.config().quirks.swizzles_tiles);
        tiling.map_or(swizzle::NONE, swizzle::of)
    }

    fn get_tiling(&self, request: &mut GemGetTiling) -> Result {
        request.tiling_mode = self.object(request.handle)?.tiling.lock().0;
        request.swizzle_mode = self.swizzle_mode(request.tiling_mode);
        request.phys_swizzle_mode = request.swizzle_mode;
        Ok(())
    }

    fn set_caching(&self, request: &mut GemSetCaching) -> Result {
        require(request.caching <= caching::DISPLAY, EINVAL)?;
        let object = self.object(request.handle)?;
        require(!object.is_borrowed() || request.caching == caching::CACHED, ENXIO)?;
        object.caching.store(request.caching, Relaxed);
        Ok(())
    }

    fn flink(&self, request: &mut GemFlink) -> Result {
        require(self.kind == NodeKind::Primary, libc::EACCES)?;
        let (object, mut named) = (Arc::downgrade(&self.object(request.handle)?), self.device.named.lock());
        let index = named.iter().position(|known| known.ptr_eq(&object)).unwrap_or_else(|| {
            named.push(object);
            named.len() - 1
        });
        request.name = index as u32 + 1;
        Ok(())
    }

    /// Each call gives a new handle.
    fn open_name(&self, request: &mut GemOpen) -> Result {
        require(self.kind == NodeKind::Primary, libc::EACCES)?;
        let object =
            request.name.checked_sub(1).and_then(|index| self.device.named.lock().get(index as usize)?.upgrade());
        let object = object.ok_or(Errno(libc::ENOENT))?;
        request.size = object.size;
        request.handle = self.objects.lock().add(object);
        Ok(())
    }
}
