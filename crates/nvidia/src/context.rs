//! A CUDA context of Cruller's own, so that a faulting kernel cannot spoil the application's.

use std::sync::Arc;

use cruller_runtime::device::Failure;
use parking_lot::RwLock;

use crate::cuda::{Cuda, DeviceId, Handle, Status, THREAD_STREAM};

pub struct Context {
    cuda: &'static Cuda,
    /// `None` once a fault has destroyed the context and all that was in it.
    handle: RwLock<Option<Handle>>,
}

fn lost() -> Failure {
    Failure::Fault("an earlier kernel faulted, and this object was lost with the GPU's context".into())
}

impl Context {
    pub fn new(cuda: &'static Cuda, device: DeviceId) -> Result<Arc<Context>, Failure> {
        // SAFETY: the device came from the driver.
        cuda.get(|handle| unsafe { (cuda.context_create)(handle, 0, device) })?;
        // SAFETY: creating the context pushed it on this thread's stack.
        let handle = cuda.get(|handle| unsafe { (cuda.context_pop)(handle) })?;
        Ok(Arc::new(Context { cuda, handle: RwLock::new(Some(handle)) }))
    }

    pub fn is_lost(&self) -> bool {
        self.handle.read_recursive().is_none()
    }

    /// Fails unless `other` is this very context.
    pub fn admit(self: &Arc<Self>, other: &Arc<Context>) -> Result<(), Failure> {
        if Arc::ptr_eq(self, other) { Ok(()) } else { Err(lost()) }
    }

    /// Runs `work` with the context current, and then puts back the application's.
    pub fn enter<T>(&self, work: impl FnOnce(&Cuda) -> Result<T, Failure>) -> Result<T, Failure> {
        let (cuda, guard) = (self.cuda, self.handle.read_recursive());
        let handle = guard.ok_or_else(lost)?;
        // SAFETY: the guard keeps the context alive.
        cuda.check(unsafe { (cuda.context_push)(handle) })?;
        let result = work(cuda);
        // SAFETY: it was pushed above.
        _ = unsafe { (cuda.context_pop)(&mut 0) };
        result
    }

    /// Runs `submit`, and waits for what it put on this thread's stream. A failed wait loses the context.
    pub fn run(&self, submit: impl FnOnce(&Cuda) -> Result<(), Failure>) -> Result<(), Failure> {
        // SAFETY: the context is current.
        let (submitted, finished) =
            self.enter(|cuda| Ok((submit(cuda), unsafe { (cuda.stream_wait)(THREAD_STREAM) })))?;
        if finished != Status::SUCCESS {
            self.destroy();
        }
        self.cuda.check(finished).and(submitted)
    }

    /// Makes an object that `release` ends when it is dropped.
    pub fn create(
        self: &Arc<Self>,
        make: impl FnOnce(&Cuda, &mut Handle) -> Status,
        release: fn(&Cuda) -> unsafe extern "C" fn(Handle) -> Status,
    ) -> Result<Object, Failure> {
        let handle = self.enter(|cuda| cuda.get(|handle| make(cuda, handle)))?;
        Ok(Object { context: self.clone(), handle, release: release(self.cuda) })
    }

    fn destroy(&self) {
        if let Some(handle) = self.handle.write().take() {
            // SAFETY: the write lock shows that no thread has it current, and none can again.
            _ = unsafe { (self.cuda.context_destroy)(handle) };
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.destroy();
    }
}

/// Memory, an array, a module, a texture, a surface or an event.
pub struct Object {
    pub context: Arc<Context>,
    pub handle: Handle,
    release: unsafe extern "C" fn(Handle) -> Status,
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the handle was made in this context, and `release` is the call that ends its kind.
        _ = self.context.enter(|cuda| cuda.check(unsafe { (self.release)(self.handle) }));
    }
}
