//! Cruller's optimisation and lowering passes.
//!
//! [`optimise`] works on a linked module, callees first. [`Lowering`] then makes of each kernel what a back end takes,
//! and [`rearrange`] fits that to one shape of launch. `pipeline.rs` lists the passes that each of them runs.

#![forbid(unsafe_code)]

mod bit_fields;
mod call_graph;
mod children;
mod dead_code;
mod edit;
mod env;
mod error;
mod groups;
mod lower;
mod lowering;
mod optimise;
mod passes;
mod pipeline;
mod rewrite;
mod steps;
#[cfg(test)]
mod tests;
mod variant;

pub use children::add_children;
pub use edit::expand;
use env::Env;
pub use env::Settings;
pub use error::{Error, MOST_INSTRUCTIONS};
pub use lower::declare_helpers;
pub use lowering::Lowering;
pub use optimise::{optimise, promote_variables};
pub use rewrite::evaluate;
pub use variant::rearrange;
