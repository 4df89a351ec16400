//! SPIR-V 1.0 to 1.6, in the Kernel execution model, to Cruller's IR and back: [`translate`] and [`write()`].

#![forbid(unsafe_code)]

mod binary;
mod clk;
mod error;
pub mod offered;
mod read;
mod work_item;
mod write;

pub use error::Error;
pub use read::{Options, Specialization, specializations, translate, translate_stored};
pub use write::{has_instruction, write};
