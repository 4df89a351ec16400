//! A CUDA context, entered only for the length of each call so that the application's own stays current.

use std::sync::Arc;

use cruller_runtime::device::{Failure, reclaiming};

use crate::cuda::{Cuda, DeviceId, Handle, NON_BLOCKING, Status, THREAD_STREAM};

pub struct Context {
    cuda: &'static Cuda,
    handle: Handle,
    pub local_memory_bytes: u64,
}

impl Context {
    pub fn new(cuda: &'static Cuda, device: DeviceId, local_memory_bytes: u64) -> Result<Arc<Context>, Failure> {
        // SAFETY: the device came from the driver.
        cuda.get(|handle| unsafe { (cuda.context_create)(handle, 0, device) })?;
        // SAFETY: creating the context pushed it on this thread's stack.
        let handle = cuda.get(|handle| unsafe { (cuda.context_pop)(handle) })?;
        Ok(Arc::new(Context { cuda, handle, local_memory_bytes }))
    }

    /// Runs `work` with the context current.
    pub fn enter<T>(&self, work: impl FnOnce(&Cuda) -> Result<T, Failure>) -> Result<T, Failure> {
        let cuda = self.cuda;
        Failure::unless_in(cuda.opener)?;
        // SAFETY: the context lives until `self` is dropped.
        cuda.check(unsafe { (cuda.context_push)(self.handle) })?;
        let result = work(cuda);
        // SAFETY: it was pushed above.
        _ = unsafe { (cuda.context_pop)(&mut 0) };
        result
    }

    /// Runs `submit`, and waits for what it put on this thread's stream, even if it failed part of the way.
    pub fn run(&self, submit: impl FnOnce(&Cuda) -> Result<(), Failure>) -> Result<(), Failure> {
        self.enter(|cuda| {
            let submitted = submit(cuda);
            // SAFETY: the context is current.
            cuda.check(unsafe { (cuda.stream_wait)(THREAD_STREAM) }).and(submitted)
        })
    }

    pub fn create_stream(self: &Arc<Self>) -> Result<Object, Failure> {
        // SAFETY: the context is current.
        self.create(|cuda, stream| unsafe { (cuda.stream_create)(stream, NON_BLOCKING) }, |cuda| cuda.stream_destroy)
    }

    /// Makes an object that `release` ends when it is dropped.
    pub fn create(
        self: &Arc<Self>,
        mut make: impl FnMut(&Cuda, &mut Handle) -> Status,
        release: impl FnOnce(&Cuda) -> unsafe extern "C" fn(Handle) -> Status,
    ) -> Result<Object, Failure> {
        let handle = reclaiming(|| self.enter(|cuda| cuda.get(|handle| make(cuda, handle))))?;
        Ok(Object { context: self.clone(), handle, release: release(self.cuda) })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: nothing refers to the context any more, so no thread has it current.
        _ = unsafe { (self.cuda.context_destroy)(self.handle) };
    }
}

/// Memory, an array, a module, a texture, a surface, a stream, a graph or an event.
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
