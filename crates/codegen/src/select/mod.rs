//! Chooses Gen instructions for the IR's, following the plan of the structure pass.
//!
//! `kernel` sets each function up, `control` walks its plan, and `selector` hands each instruction to the module for
//! its kind. Those read operands from `values`, and append to `code`.

mod arguments;
mod arrays;
mod atomics;
mod barriers;
mod blocks;
mod booleans;
mod calls;
mod code;
mod compare;
mod control;
mod convert;
mod flags;
mod float;
mod image;
mod integer;
mod kernel;
mod lanes;
mod memory;
mod message;
mod multiply;
mod pointer;
mod private;
mod queries;
mod selector;
mod sources;
mod thread;
mod types;
mod values;

pub use calls::CallArea;
pub use kernel::{Choices, Selection, select};
pub use thread::Denormals;
