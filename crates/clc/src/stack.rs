//! Gives a deeply nested program a large stack, and spares every other build the address space.

use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use crate::diagnostic::Result;
use crate::session::Session;
use crate::source::Loc;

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

/// Runs a stage here, and again on a deep stack if it outgrows this one.
pub(crate) fn with_enough_stack<T: Send>(
    session: &mut Session,
    stage: impl Fn(&mut Session) -> Result<T> + Sync,
) -> Result<T> {
    /// However many builds there are, the process has one deep stack.
    static TURN: Mutex<()> = Mutex::new(());

    let earlier = session.diagnostics.clone();
    session.stack = Stack::Usual;
    match stage(session) {
        _ if session.stack == Stack::Outgrown => (session.diagnostics, session.stack) = (earlier, Stack::Deep),
        result => return result,
    }
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let builder = thread::Builder::new().name("cruller-deep".into()).stack_size(STACK_BYTES * DEEP_FACTOR as usize);
    let joined = thread::scope(|scope| builder.spawn_scoped(scope, || stage(session)).map(|handle| handle.join()));
    match joined {
        Ok(result) => result.unwrap_or_else(|payload| panic::resume_unwind(payload)),
        Err(error) => Err(session.diagnostics.fatal(Loc::NONE, format!("no stack for so deep a program: {error}"))),
    }
}
