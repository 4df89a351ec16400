//! Facts about Intel Gen7 to Gen9 GPUs, as tables.

#![forbid(unsafe_code)]

pub mod abi;
pub mod isa;
pub mod message;
mod model;
mod part;

pub use model::{Gen, Model, UnknownModel};
pub use part::Part;
