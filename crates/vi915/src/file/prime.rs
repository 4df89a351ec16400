//! Requests that turn objects into dma-bufs and back.

use std::sync::Arc;

use cruller_hw::i915::{PrimeFdToHandle, PrimeHandleToFd};
use cruller_softgpu::Access;
use libc::EINVAL;

use super::{Call, File};
use crate::descriptors::{self, Opened};
use crate::{Errno, Result, require};

impl File {
    pub(super) fn prime_requests(&self, call: Call) -> Call {
        call.on(|request| self.export(request)).on(|request| self.import(request))
    }

    fn export(&self, request: &mut PrimeHandleToFd) -> Result {
        let flags = request.flags as i32;
        require(flags & !(libc::O_CLOEXEC | libc::O_RDWR) == 0, EINVAL)?;
        let object = self.object(request.handle)?;
        require(!object.is_borrowed(), EINVAL)?;
        let size = object.size;
        let access = if flags & libc::O_RDWR == 0 { Access::Read } else { Access::ReadWrite };
        request.fd = descriptors::open(Opened::DmaBuf(object, access), c"dmabuf", size, flags)?;
        Ok(())
    }

    /// A file has one handle for an object, however often it imports it.
    fn import(&self, request: &mut PrimeFdToHandle) -> Result {
        require(descriptors::inode_of(request.fd).is_some(), libc::EBADF)?;
        let Some(Opened::DmaBuf(object, _)) = descriptors::find(request.fd) else { return Err(Errno(EINVAL)) };
        let mut objects = self.objects.lock();
        let known = objects.items.iter().find(|(_, other)| Arc::ptr_eq(other, &object)).map(|(&handle, _)| handle);
        request.handle = known.unwrap_or_else(|| objects.add(object));
        Ok(())
    }
}
