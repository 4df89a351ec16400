//! The passes that leave only what a back end takes. [`kernel`] has those that need all of a kernel's functions at once.

mod arguments;
mod arrays;
mod atomics;
mod division;
mod doubles;
mod generic;
mod images;
mod int64;
mod kernel;
mod layout;
mod legalise;
mod origins;
mod pointers;
mod printf;
mod probes;
mod unaligned;

pub use division::{declare_helpers, helpers};
pub use images::resolve_handles;
pub use int64::split_int64;
pub use kernel::*;
pub use layout::DataLayout;
pub use legalise::legalise;
pub use unaligned::split_unaligned;
