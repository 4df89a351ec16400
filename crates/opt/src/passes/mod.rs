//! The passes that serve every target.

mod branches;
mod copies;
mod dead_code;
mod hoist;
mod index_by_select;
pub mod inline;
mod loop_form;
mod memory;
mod merge_accesses;
mod narrow;
mod promote;
mod reassociate;
mod rotate;
mod slot_uses;
mod unroll;
mod unroll_partly;
mod watch;

pub use branches::simplify_branches;
pub use copies::expand_copies;
pub use dead_code::remove_dead_code;
pub use hoist::hoist;
pub use index_by_select::index_by_select;
pub use memory::forward_memory;
pub use merge_accesses::merge_accesses;
pub use narrow::narrow;
pub use promote::promote;
pub use reassociate::reassociate_addresses;
pub use rotate::rotate;
pub use slot_uses::{SlotUses, moved};
pub use unroll::unroll;
pub use unroll_partly::unroll_partly;
pub use watch::{drop_needless_watches, watch};
