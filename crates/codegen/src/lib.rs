//! Cruller's IR to Gen machine code.
//!
//! Each function goes through these stages. `docs/internals/codegen.md` explains them.
//!
//! | stage | result |
//! |---|---|
//! | `legalize` | a reducible graph, with one back edge a loop |
//! | `structure` | a list of blocks, jumps and structured branches |
//! | `select` | instructions of the thread's full width, over variables |
//! | `clean`, `coalesce` | the same, with fewer moves |
//! | `widen` | for SIMD32, a second half |
//! | `schedule` | earlier loads |
//! | `allocate` | registers, and spill code |
//! | `emit` | bytes |

#![forbid(unsafe_code)]

mod allocate;
mod clean;
mod coalesce;
mod compile;
mod emit;
mod error;
mod interface;
mod legalize;
mod mir;
mod options;
mod placement;
mod prepare;
mod schedule;
mod select;
mod selected;
mod stages;
mod structure;
mod widen;

pub use compile::{compile, machine_ir};
pub use error::Error;
pub use options::Options;
pub use selected::Compiled;
pub use stages::run_stages;
