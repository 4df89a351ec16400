//! The JIT: translates Gen machine code for the host processor. `docs/internals/jit.md` describes it.
//!
//! Gen code goes through `translate` to the [`ssa`] form, through the [`passes`], and to a back end, `x86`.

mod compile;
mod ids;
mod images;
mod layout;
pub mod passes;
mod refusal;
mod rows;
mod runtime;
mod slow;
pub mod ssa;
mod translate;
mod translations;
mod variant;
mod x86;

pub use compile::Options;
pub use refusal::Refusal;
pub use runtime::{Launch, Workspace};
pub use translations::{Store, Translations};
pub use variant::LARGE_PROGRAM;
pub use x86::Backend;
