//! Requests about contexts. Source: `gem/i915_gem_context.c`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cruller_hw::i915::{
    self, ContextCreate, ContextDestroy, ContextGetParam, ContextSetParam, ResetStats, context_param,
};
use libc::EINVAL;

use super::{Call, File};
use crate::ring::Context;
use crate::{Errno, Result, require};

impl File {
    pub fn context(&self, id: u32) -> Result<Arc<Context>> {
        if id == 0 { Ok(Arc::clone(&self.default_context)) } else { self.contexts.lock().get(id) }
    }

    pub(super) fn context_requests(&self, call: Call) -> Call {
        call.on(|request| self.create_context(request))
            .on(|request| self.get_context_param(request))
            .on(|request| self.set_context_param(request))
            .on(|request| self.reset_stats(request))
            .on(|request: &mut ContextDestroy| {
                require(request.pad == 0, EINVAL)?;
                self.contexts.lock().remove(request.ctx_id, libc::ENOENT).map(|context| context.destroy())
            })
    }

    /// `pad` holds the extended request's flags. Its extensions choose among engines, and this device has one.
    fn create_context(&self, request: &mut ContextCreate) -> Result {
        require(request.pad == 0, EINVAL)?;
        require(!self.device.faults.memory.once(), libc::ENOMEM)?;
        require(!self.record.lock().is_banned(), libc::EIO)?;
        request.ctx_id = self.contexts.lock().add(Context::new(&self.record));
        Ok(())
    }

    fn get_context_param(&self, request: &mut ContextGetParam) -> Result {
        let context = self.context(request.ctx_id)?;
        request.size = 0;
        request.value = match request.param {
            context_param::GTT_SIZE => 1 << i915::address_bits(self.device.part.model),
            context_param::BANNABLE => 1,
            context_param::PRIORITY => 0,
            context_param::RECOVERABLE => (!context.unrecoverable.load(Relaxed)).into(),
            context_param::PERSISTENCE => (!context.transient.load(Relaxed)).into(),
            _ => return Err(Errno(EINVAL)),
        };
        Ok(())
    }

    fn set_context_param(&self, request: &mut ContextSetParam) -> Result {
        let (context, off) = (self.context(request.ctx_id)?, request.value == 0);
        require(request.size == 0, EINVAL)?;
        match request.param {
            context_param::BANNABLE => require(!off, libc::EPERM)?,
            context_param::PRIORITY => return Err(Errno(libc::ENODEV)),
            context_param::RECOVERABLE => context.unrecoverable.store(off, Relaxed),
            context_param::PERSISTENCE => {
                // Cancelling needs pre-emption.
                require(!off || self.device.part.model.has_preemption(), libc::ENODEV)?;
                context.transient.store(off, Relaxed);
            }
            _ => return Err(Errno(EINVAL)),
        }
        Ok(())
    }

    fn reset_stats(&self, request: &mut ResetStats) -> Result {
        require(request.flags == 0 && request.pad == 0, EINVAL)?;
        let context = self.context(request.ctx_id)?;
        let (batch_active, batch_pending) = (context.resets.load(Relaxed), context.innocent_resets.load(Relaxed));
        *request = ResetStats { ctx_id: request.ctx_id, batch_active, batch_pending, ..ResetStats::default() };
        Ok(())
    }
}
