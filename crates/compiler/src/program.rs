//! What a build gives: the units that went into it, and perhaps their code.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::options::Switches;
use crate::unit::Unit;
use crate::{Executable, Machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryType {
    Object,
    Library,
    Executable,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) binary_type: BinaryType,
    pub(crate) units: Vec<Arc<Unit>>,
    pub(crate) executable: Option<Arc<Executable>>,
    pub(crate) machine: Machine,
}

impl Program {
    pub fn binary_type(&self) -> BinaryType {
        self.binary_type
    }

    pub fn executable(&self) -> Option<&Arc<Executable>> {
        self.executable.as_ref()
    }

    /// Whether any part was compiled with `-g`, under which `enqueue_kernel` says why it failed.
    pub fn is_debug(&self) -> bool {
        self.units.iter().any(|unit| unit.options().is_ok_and(|options| options.has(Switches::DEBUG)))
    }
}
