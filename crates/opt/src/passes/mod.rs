//! The passes that serve every target, a file each. `loop_form`, `slot_uses` and `spans` are what they share.

mod branches;
mod compact;
mod copies;
mod forward_loads;
mod hoist;
mod index_by_select;
mod inline;
mod loop_form;
mod merge_accesses;
mod narrow;
mod promote;
mod reassociate;
mod rotate;
mod slot_uses;
mod spans;
mod unroll;
mod unroll_partly;
mod watch;

pub use branches::simplify_branches;
pub use compact::compact;
pub use copies::expand_copies;
pub use forward_loads::forward_loads;
pub use hoist::hoist_invariants;
pub use index_by_select::index_by_select;
pub use inline::{inline_calls, is_worth_inlining};
pub use merge_accesses::merge_accesses;
pub use narrow::narrow_int64;
pub use promote::promote_slots;
pub use reassociate::reassociate_addresses;
pub use rotate::rotate_loops;
pub use slot_uses::{SlotUses, moved};
pub use unroll::unroll_loops;
pub use unroll_partly::unroll_partly;
pub use watch::{drop_needless_watches, watch};
