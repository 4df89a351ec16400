//! Why a batch stopped early.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    #[error("the batch was cancelled")]
    Cancelled,
    #[error("address {0:#x} is in none of the batch's buffers, or in one that cannot be written")]
    BadAddress(u64),
    /// A command or a state that hardware would not accept.
    #[error("bad command or state: {0}")]
    BadState(String),
    /// Instruction bytes that do not decode, or that break a rule of the hardware.
    #[error("invalid code: {0}")]
    InvalidCode(String),
    /// Valid code did something for which hardware promises no result.
    #[error("undefined on hardware: {0}")]
    Undefined(String),
    /// Hardware could do it, but the software GPU cannot.
    #[error("not supported by the software GPU: {0}")]
    Unsupported(String),
    #[error("cannot write statistics to {0}")]
    Statistics(String),
    #[error("internal error in the software GPU: {0}")]
    Internal(String),
}

/// A fault and its place. The commands before it have taken effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The GPU address of the command.
    pub command: Option<u64>,
    /// The instruction's distance in bytes from the kernel's entry point.
    pub instruction: Option<u32>,
    pub group: Option<[u32; 3]>,
}

impl FaultKind {
    pub fn at(self, instruction: u32) -> Fault {
        Fault { instruction: Some(instruction), ..self.into() }
    }
}

impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Self {
        Self { kind, command: None, instruction: None, group: None }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        match (self.instruction, self.command) {
            (Some(offset), _) => write!(f, ", at instruction {offset:#x}")?,
            (None, Some(address)) => write!(f, ", in the command at {address:#x}")?,
            (None, None) => {}
        }
        self.group.map_or(Ok(()), |[x, y, z]| write!(f, " of work-group ({x}, {y}, {z})"))
    }
}

impl std::error::Error for Fault {}

/// Turns a bug in the software GPU into a fault of the batch.
pub fn contain_panic(work: impl FnOnce() -> Result<(), Fault>) -> Result<(), Fault> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(FaultKind::Internal(panic_text(&*panic).to_owned()).into()))
}

pub fn panic_text(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied()).unwrap_or("panic")
}
