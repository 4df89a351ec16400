//! Finds a launch's faults in the probes of a checking build. [`cruller_ir::Checks`] describes those.
//!
//! `checker` hands each probe to the `seat` of its host thread. That takes it through `bounds`, `values` and `races`,
//! while `group` follows barriers and fences. `words` turns each `fault` into a finding.

mod bounds;
mod checker;
mod copies;
mod fault;
mod footprint;
mod group;
mod launch;
mod links;
mod objects;
mod order;
mod probe;
mod races;
mod scene;
mod seat;
mod shadow;
mod staged;
mod stamp;
mod taints;
mod texels;
mod timeout;
mod values;
mod words;

pub use checker::Checker;
pub use scene::{Argument, Scene};
