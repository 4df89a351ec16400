//! The JIT.

use crate::dispatch::Dispatch;
use crate::interp::Interpreter;
use crate::launch::Kernel;

/// The compiled forms of one program.
#[derive(Default)]
pub(crate) struct Cache {}

/// The JIT's memory on one host thread.
#[derive(Default)]
pub(crate) struct Workspace {}

/// The compiled kernel for a dispatch, or `None` to have it interpreted.
pub(crate) fn prepare(_: &Dispatch) -> Option<impl Kernel> {
    None::<Interpreter>
}
