//! Sync objects, through which Mesa waits for its batches. Source: the kernel's `drm.h`.

use std::time::Duration;

use cruller_hw::i915::{SyncobjCreate, SyncobjDestroy, SyncobjWait};
use libc::EINVAL;

use super::{Call, File};
use crate::user::User;
use crate::{Errno, Result, require};

const CREATE_SIGNALED: u32 = 1;
const WAIT_ALL: u32 = 1;

impl File {
    /// The batch that signals a sync object, once one has been given to it.
    pub fn fence(&self, handle: u32) -> Result<Option<u64>> {
        self.fences.lock().get(handle)
    }

    pub fn set_fence(&self, handle: u32, batch: Option<u64>) -> Result {
        self.fences.lock().items.get_mut(&handle).map(|fence| *fence = batch).ok_or(Errno(libc::ENOENT))
    }

    pub(super) fn sync_requests(&self, call: Call) -> Call {
        call.on(|request| self.wait_for_fences(request))
            .on(|request: &mut SyncobjDestroy| self.fences.lock().remove(request.handle, EINVAL).map(drop))
            .on(|request: &mut SyncobjCreate| {
                require(request.flags & !CREATE_SIGNALED == 0, EINVAL)?;
                request.handle = self.fences.lock().add((request.flags == CREATE_SIGNALED).then_some(0));
                Ok(())
            })
    }

    fn wait_for_fences(&self, request: &mut SyncobjWait) -> Result {
        let mut batches = Vec::new();
        for (index, handle) in (0..).zip(User::<u32>::new(request.handles).read_all(request.count_handles)?) {
            batches.push((self.fence(handle)?.ok_or(Errno(EINVAL))?, index));
        }
        let chosen = if request.flags & WAIT_ALL == 0 { batches.iter().min() } else { batches.iter().max() };
        let &(batch, index) = chosen.ok_or(Errno(EINVAL))?;
        request.first_signaled = index;
        let deadline = Duration::from_nanos(request.timeout_nsec.max(0) as u64);
        self.device.ring.wait(batch, Some(deadline.saturating_sub(monotonic_time())))
    }
}

fn monotonic_time() -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live structure.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}
