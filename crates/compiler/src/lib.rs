//! Cruller's compiler driver: build options, the pipeline, linking, program binaries and the cache.
//!
//! [`Compiler`] is the way in. Its calls never panic, and run on a stack of their own.

#![forbid(unsafe_code)]

mod back;
mod binary;
mod cache;
mod calls;
mod check;
mod compiler;
mod dump;
mod executable;
mod export;
mod failure;
mod forms;
mod front;
mod link;
mod machine;
mod migrate;
mod options;
mod program;
mod seal;
mod shape;
mod stored;
mod texts;
mod threads;
mod unit;
mod unsupported;
mod variant;

pub use cache::{Cache, cache_directory};
pub use calls::Outcome;
pub use compiler::Compiler;
pub use cruller_spirv::offered as spirv_offered;
pub use executable::{Code, Executable, Kernel};
use failure::Failure;
pub use failure::InvalidBinary;
pub use front::Input;
pub use machine::{Backend, Machine};
pub use options::{Options, OptionsError, Stage};
pub use program::{BinaryType, Program};
pub use seal::BUILD;
pub use shape::{Plan, Shape};
pub use threads::panic_text;
