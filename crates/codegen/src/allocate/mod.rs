//! Register allocation: lives, the allocator, spill code, and a checker of the result.

mod allocation;
mod allocator;
mod check;
mod file;
mod lives;
mod skips;
mod spill;

pub use allocation::Allocation;
pub use allocator::{Effort, Limits, allocate, pressure};
pub use check::check;
pub use file::registers;
pub use spill::{FarSpills, Spiller, rewrite, scratch_message, staging_registers};
