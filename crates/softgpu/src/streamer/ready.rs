//! What one walker leaves for the next.

use std::sync::Arc;

use cruller_eu::dispatch::{Payload, SurfaceTable};
use cruller_hw::cmd::Walker;

use crate::kernels::Kernel;

/// What was made of the state for the last walker. Like the hardware's caches, it serves until the state changes.
pub(super) struct Ready {
    pub walker: Walker,
    pub kernel: Arc<Kernel>,
    pub payload: Payload,
    pub surfaces: SurfaceTable,
    pub translated: Option<cruller_jit::Launch>,
}
