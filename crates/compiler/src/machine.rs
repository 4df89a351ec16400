//! The device that is compiled for.

use cruller_hw::Model;
use cruller_ir::Target;
use serde::{Deserialize, Serialize};

/// The instruction set to compile to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Backend {
    Gen(Model),
    Ptx,
}

/// All that the compiler knows about a device.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Machine {
    pub backend: Backend,
    pub target: Target,
}
