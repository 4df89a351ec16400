//! What happens when memory is short.

use std::sync::OnceLock;

use super::Failure;

static FREE_CACHES: OnceLock<fn() -> bool> = OnceLock::new();

/// Names the function that frees the memory which is only kept for reuse. It tells whether there was any.
pub(crate) fn on_shortage(free_caches: fn() -> bool) {
    FREE_CACHES.get_or_init(|| free_caches);
}

/// Makes an allocation. If memory is short, it frees the buffers that are kept for reuse, and tries again.
pub fn reclaiming<T>(mut allocate: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    let first = allocate();
    let is_short = matches!(first, Err(Failure::OutOfHostMemory | Failure::OutOfDeviceMemory));
    if is_short && FREE_CACHES.get().is_some_and(|free_caches| free_caches()) { allocate() } else { first }
}
