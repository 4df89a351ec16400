//! What happens to a function between translation and the back end. `tests/ssa` has text files for each pass.

mod chains;
mod guards;
mod logic;
mod lookups;
mod masks;
mod order;
mod schedule;
mod spreads;
mod waits;

pub use schedule::Schedule;

use crate::ssa::{Function, Target};

pub struct Pass {
    pub name: &'static str,
    pub serves: fn(&Target) -> bool,
    pub run: fn(&mut Function),
}

/// A [`Schedule`] comes after them.
pub const PASSES: &[Pass] = &[
    Pass { name: "assign_masks", serves: |target| target.masks, run: masks::assign_masks },
    Pass { name: "fuse_guards", serves: |target| target.masks, run: guards::fuse_guards },
    // After the masks have left, so that only logic on data is fused.
    Pass { name: "fuse_logic", serves: |target| target.ternary_logic, run: logic::fuse_logic },
    Pass { name: "spread_loads", serves: |_| true, run: spreads::spread_loads },
    // After `spread_loads`, which takes the loads that are not used as scalars.
    Pass { name: "index_lookups", serves: |_| true, run: lookups::index_lookups },
    // After the fusing passes, which do better with the operations that they take.
    Pass { name: "shorten_chains", serves: |_| true, run: chains::shorten_chains },
];
