//! The JIT's SSA form: 32-bit scalars, and vectors of such lanes. It names no processor: a [`Target`] says how many
//! lanes a vector has, and which operations the back end offers.
//!
//! Pure operations float. [`Builder`] folds them as they are made and keeps one copy of each, and scheduling later
//! drops the unused ones and gives the rest a block. Accesses to memory stay in the block that made them, and nothing
//! moves past an effect that was made after it.
//!
//! Blocks are numbered in the order of layout: a block follows its dominators, and a loop is one run of blocks.
//! [`Block::SETUP`] runs once for each hardware thread. The rest is a loop over work-groups.

mod builder;
mod cfg;
mod facts;
mod fold;
mod function;
mod lanes;
mod op;
mod qwords;
mod shuffle;
mod target;
mod text;
mod verify;
mod words;

pub use builder::Builder;
pub use cfg::Cfg;
pub use facts::Facts;
pub use function::{Block, BlockData, Class, Exit, Function, Node, Phi, Uses, Value};
pub use lanes::{LaneSet, Lanes, MOST_LANES, Pattern, Picks, QUAD};
pub use op::*;
pub use shuffle::{Lane, LaneMap};
pub use target::Target;
