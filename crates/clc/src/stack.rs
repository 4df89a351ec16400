//! Gives a deeply nested program a large stack, and spares every other build the address space.

use std::sync::{Mutex, PoisonError};
use std::{io, panic, thread};

/// The stack that every entry point must be called on.
pub const STACK_BYTES: usize = 16 << 20;
/// How many times that the deepest accepted program needs, in an unoptimised build of this crate.
const DEEP_FACTOR: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stack {
    Usual,
    /// The usual one, which has proved too small.
    Outgrown,
    Deep,
}

impl Stack {
    /// Whether a recursion must stop at `depth`. On the usual stack it stops early, and the stage is run again.
    #[inline]
    pub(crate) fn stops_at(&mut self, depth: u32, limit: u32) -> bool {
        if *self == Stack::Deep {
            return depth >= limit;
        }
        if depth < limit / DEEP_FACTOR {
            return false;
        }
        *self = Stack::Outgrown;
        true
    }
}

/// Runs `work` on a thread with the deep stack.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    /// However many builds there are, the process has one deep stack.
    static TURN: Mutex<()> = Mutex::new(());

    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let builder = thread::Builder::new().name("cruller-deep".into()).stack_size(STACK_BYTES * DEEP_FACTOR as usize);
    let joined = thread::scope(|scope| builder.spawn_scoped(scope, work).map(|handle| handle.join()))?;
    Ok(joined.unwrap_or_else(|payload| panic::resume_unwind(payload)))
}
