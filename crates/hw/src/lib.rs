//! Facts about Intel Gen7 to Gen11 GPUs, as tables.

#![forbid(unsafe_code)]

pub mod abi;
pub mod cache;
mod capability;
pub mod cmd;
pub mod errata;
pub mod i915;
pub mod isa;
mod layout;
pub mod message;
pub mod mmio;
mod model;
mod part;
pub mod state;
pub mod timing;

pub use layout::{Layout, LayoutError};
pub use model::{ADDRESS_MASK, Gen, Model, WIDE_ADDRESS_BITS};
pub use part::{Part, UnknownModel};
