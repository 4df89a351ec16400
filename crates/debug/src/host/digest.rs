//! Tells whether the application's memory has changed, or is gone. Reading it by way of the system cannot crash.

use std::fs::File;
use std::hash::Hasher;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rustc_hash::FxHasher;

const CHUNK_BYTES: usize = 64 << 10;

/// `None` if the memory is gone.
pub(super) fn digest(rows: impl IntoIterator<Item = Range<usize>>) -> Option<u64> {
    let (memory, mut hasher, mut chunk) = (File::open("/proc/self/mem").ok()?, FxHasher::default(), Vec::new());
    for row in rows {
        for start in row.clone().step_by(CHUNK_BYTES) {
            chunk.resize(CHUNK_BYTES.min(row.end - start), 0);
            memory.read_exact_at(&mut chunk, start as u64).ok()?;
            hasher.write(&chunk);
        }
    }
    Some(hasher.finish())
}

/// Whether the process has lost either end of these bytes.
pub(super) fn is_gone(bytes: Range<usize>) -> bool {
    let can_tell = digest([]).is_some();
    can_tell && digest([bytes.start, bytes.end - 1].map(|at| at..at + 1)).is_none()
}
