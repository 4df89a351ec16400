//! The walk that most passes share: it folds constants and branches, applies identities and numbers values, while a
//! pass replaces the instructions that it cares about.
//!
//! It also runs on lowered code, so no rule may bring in an operation that lowering removes.

mod bits;
mod evaluate;
mod float_rules;
mod integer_rules;
mod other_rules;
mod rewriter;

pub use evaluate::{evaluate, float_bits};
pub use rewriter::{Rewriter, rewrite, simplify};
