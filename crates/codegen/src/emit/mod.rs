//! Turns placed code into the hardware's instructions: splits the wide ones, expands the compound ones, aims the branches.

mod control;
mod emitter;
mod errata;
mod functions;
mod indirect;
mod macros;
mod operands;
mod program;
mod tidy;

pub use functions::{Placed, emit};
pub use macros::{MACRO_LANES, macro_registers};
