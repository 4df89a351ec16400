//! The execution units of the software GPU: what one launch consists of, and what its instructions do.
//!
//! [`interp`] is the specification. The JIT is built on the same launch, memory and faults, and calls the interpreter
//! for the few instructions that it does not translate.

pub mod cancel;
pub mod clock;
pub mod dispatch;
pub mod fault;
pub mod interp;
pub mod math;
pub mod memory;
pub mod observe;
pub mod program;
pub mod quirks;
pub mod shared;
pub mod thread;
pub mod timing;
