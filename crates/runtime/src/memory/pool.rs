//! Released buffers, kept for the next of their size. Asking the system costs more than most kernels.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::device::{DeviceBuffer, Failure};

/// The largest buffer that is kept.
pub(super) const LARGEST: usize = 32 << 20;
const MOST_BYTES: usize = 256 << 20;
const MOST_BUFFERS: usize = 128;

/// What a buffer must have in common with the one that it stands in for: a share, a device's index and a size.
type Kind = (u64, usize, usize);

struct Pool {
    /// The newest is last.
    buffers: VecDeque<(Kind, Arc<dyn DeviceBuffer>)>,
    bytes: usize,
}

/// One for the process, so that the bounds hold however many contexts there are. No buffer is freed while it is locked.
static POOL: Mutex<Pool> = Mutex::new(Pool { buffers: VecDeque::new(), bytes: 0 });

impl Pool {
    fn remove(&mut self, index: usize) -> Option<Arc<dyn DeviceBuffer>> {
        let ((.., size), buffer) = self.buffers.remove(index)?;
        self.bytes -= size;
        Some(buffer)
    }

    fn remove_all(&mut self, unwanted: impl Fn(Kind) -> bool) -> Vec<Arc<dyn DeviceBuffer>> {
        std::iter::from_fn(|| self.remove(self.buffers.iter().position(|&(kind, _)| unwanted(kind))?)).collect()
    }
}

/// A context's part of the pool. No buffer passes to another context.
pub(crate) struct PoolShare(u64);

impl Default for PoolShare {
    fn default() -> PoolShare {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        PoolShare(COUNT.fetch_add(1, Ordering::Relaxed))
    }
}

impl PoolShare {
    /// The newest, which the caches are likeliest to hold.
    pub fn take(&self, device: usize, size: usize) -> Option<Arc<dyn DeviceBuffer>> {
        let mut pool = POOL.lock();
        let index = pool.buffers.iter().rposition(|&(kind, _)| kind == (self.0, device, size))?;
        pool.remove(index)
    }

    pub fn keep(&self, device: usize, size: usize, buffer: Arc<dyn DeviceBuffer>) {
        if size > LARGEST || Arc::strong_count(&buffer) > 1 {
            return;
        }
        let (mut evicted, mut pool) = (Vec::new(), POOL.lock());
        while pool.buffers.len() >= MOST_BUFFERS || pool.bytes + size > MOST_BYTES {
            evicted.push(pool.remove(0));
        }
        pool.bytes += size;
        pool.buffers.push_back(((self.0, device, size), buffer));
    }
}

impl Drop for PoolShare {
    fn drop(&mut self) {
        let _freed = POOL.lock().remove_all(|(share, ..)| share == self.0);
    }
}

/// Makes an allocation. If memory is short, it frees the buffers that are kept for reuse, and tries again.
pub fn reclaiming<T>(mut allocate: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    let first = allocate();
    if !matches!(first, Err(Failure::OutOfHostMemory | Failure::OutOfDeviceMemory)) {
        return first;
    }
    let freed = POOL.lock().remove_all(|_| true);
    if freed.is_empty() {
        return first;
    }
    drop(freed);
    allocate()
}
