//! Released buffers, kept for the next of their size. Asking the system costs more than most kernels.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::device::{DeviceBuffer, on_shortage};
use crate::per_device::DeviceIndex;

/// The largest buffer that is kept.
pub(super) const LARGEST: usize = 32 << 20;
const MOST_BYTES: usize = 256 << 20;
const MOST_BUFFERS: usize = 128;

/// What a buffer must have in common with the one that it stands in for.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Kind {
    share: u64,
    device: DeviceIndex,
    size: usize,
}

struct Pool {
    /// The newest is last.
    buffers: VecDeque<(Kind, Arc<dyn DeviceBuffer>)>,
    bytes: usize,
}

/// One for the process, so that the bounds hold however many contexts there are. No buffer is freed while it is locked.
static POOL: Mutex<Pool> = Mutex::new(Pool { buffers: VecDeque::new(), bytes: 0 });

impl Pool {
    fn remove(&mut self, index: usize) -> Option<Arc<dyn DeviceBuffer>> {
        let (kind, buffer) = self.buffers.remove(index)?;
        self.bytes -= kind.size;
        Some(buffer)
    }

    fn remove_all(&mut self, unwanted: impl Fn(Kind) -> bool) -> Vec<Arc<dyn DeviceBuffer>> {
        std::iter::from_fn(|| self.remove(self.buffers.iter().position(|&(kind, _)| unwanted(kind))?)).collect()
    }
}

/// A context's part of the pool. No buffer passes to another context.
pub(super) struct PoolShare(u64);

impl Default for PoolShare {
    fn default() -> PoolShare {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        on_shortage(free_all);
        PoolShare(COUNT.fetch_add(1, Ordering::Relaxed))
    }
}

impl PoolShare {
    /// The newest, which the caches are likeliest to hold.
    pub fn take(&self, device: DeviceIndex, size: usize) -> Option<Arc<dyn DeviceBuffer>> {
        let mut pool = POOL.lock();
        let index = pool.buffers.iter().rposition(|&(kind, _)| kind == Kind { share: self.0, device, size })?;
        pool.remove(index)
    }

    pub fn keep(&self, device: DeviceIndex, size: usize, buffer: Arc<dyn DeviceBuffer>) {
        if size > LARGEST || Arc::strong_count(&buffer) > 1 {
            return;
        }
        let (mut evicted, mut pool) = (Vec::new(), POOL.lock());
        while pool.buffers.len() >= MOST_BUFFERS || pool.bytes + size > MOST_BYTES {
            evicted.push(pool.remove(0));
        }
        pool.bytes += size;
        pool.buffers.push_back((Kind { share: self.0, device, size }, buffer));
    }
}

impl Drop for PoolShare {
    fn drop(&mut self) {
        let _freed = POOL.lock().remove_all(|kind| kind.share == self.0);
    }
}

/// Tells whether the pool held anything.
fn free_all() -> bool {
    let freed = POOL.lock().remove_all(|_| true);
    !freed.is_empty()
}
