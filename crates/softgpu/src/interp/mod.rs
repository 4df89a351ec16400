//! The strict interpreter.

use std::ops::Range;

use crate::dispatch::Dispatch;
use crate::launch::{Kernel, Worker};
use crate::memory::Span;
use crate::thread::Thread;
use crate::{Fault, FaultKind};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub instructions: u64,
    pub messages: u64,
}

#[derive(Default)]
pub(crate) struct Interpreter(parking_lot::Mutex<Counts>);

impl Interpreter {
    pub fn counts(&self) -> Counts {
        *self.0.lock()
    }
}

impl Kernel for Interpreter {
    fn run(&self, _: &Dispatch, _: &mut Worker, _: Range<u64>) -> Result<(), Fault> {
        Err(FaultKind::Unsupported("kernels".into()).into())
    }
}

/// Executes instruction `index` on the channels in `thread.enabled`. It must not be a branch, `ret` or `wait`.
/// `local` is the group's local memory. The host's floating-point state must be the default.
pub(crate) fn execute(dispatch: &Dispatch, local: Span, thread: &mut Thread, index: u32) -> Result<(), Fault> {
    let _ = (dispatch, local, thread, index);
    Err(FaultKind::Unsupported("kernels".into()).into())
}
