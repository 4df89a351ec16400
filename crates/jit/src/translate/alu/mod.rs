//! Makes an instruction's results from its sources' bits. It knows nothing of registers or memory.

mod bits;
mod context;
mod convert;
mod float;
mod floats;
mod integer;
mod ints;
mod longs;

pub use context::Alu;
pub use float::float;
pub use integer::integer;
pub use longs::completed_product;
