//! From scheduled SSA to x86-64 with AVX2 or AVX-512, in one pass over the blocks.
//!
//! `machine` knows where each value is. The files named for kinds of operation ask it for operands, and choose the
//! instructions. `emit` takes them through the function.

mod asm;
mod atomic;
mod backend;
mod codes;
mod edges;
mod emit;
mod gather;
mod lanewise;
mod lifetimes;
mod machine;
mod masks;
mod memory;
mod registers;
mod routines;
mod scalar;
mod scatter;
mod shuffle;
mod slots;
mod threads;
mod vector;

pub use asm::Image;
pub use backend::Backend;
pub use emit::emit;
