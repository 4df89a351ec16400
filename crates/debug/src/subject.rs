//! The kernel that a tool watches.

use std::sync::Arc;

use cruller_compiler::Executable;
use cruller_ir::KernelInfo;

/// One kernel of a program.
#[derive(Clone)]
pub struct Subject {
    pub executable: Arc<Executable>,
    pub index: usize,
}

impl Subject {
    pub(crate) fn info(&self) -> &KernelInfo {
        &self.executable.kernels[self.index].info
    }
}
