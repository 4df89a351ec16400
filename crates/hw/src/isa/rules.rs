//! What the hardware allows.

use crate::{Gen, Model};

/// Whether one instruction can mix F and HF operands, other than to convert.
/// Source: Mesa's `elk_eu_validate.c` and `elk_eu_emit.c`.
pub fn has_mixed_floats(model: Model) -> bool {
    model == Model::Chv || model.generation() >= Gen::Gen9
}
