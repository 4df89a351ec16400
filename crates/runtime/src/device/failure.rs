//! Why a device could not do its work.

use std::any::Any;

use cruller_compiler::panic_text;
use cruller_guest::Process;

/// Why a device could not do what it was asked. The text reaches the context's callback.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("out of host memory")]
    OutOfHostMemory,
    #[error("out of device memory")]
    OutOfDeviceMemory,
    /// The work needs more of something than the device has.
    #[error("{0}")]
    OutOfResources(String),
    /// The work started and went wrong: a kernel faulted or hung, or the device was lost.
    #[error("{0}")]
    Fault(String),
}

impl Failure {
    /// Refuses work in a child of the process that opened a GPU: the two would share its memory and its handles.
    pub fn unless_in(opener: Process) -> Result<(), Failure> {
        if opener.is_current() {
            return Ok(());
        }
        Err(Failure::Fault("the GPU cannot be used in a child of the process that opened it".into()))
    }

    /// A caught panic, which is a bug in the driver.
    pub fn from_panic(panic: &(dyn Any + Send)) -> Failure {
        Failure::Fault(format!("internal error in Cruller: {}", panic_text(panic)))
    }
}
