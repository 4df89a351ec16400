//! Builds OpenCL C and runs it through the runtime, on a chosen software GPU.
//!
//! ```
//! use cruller_testkit::{Engine, Model, Setup};
//!
//! let source = "kernel void scale(global int *x, int by) { x[get_global_id(0)] *= by; }";
//! let program = Setup::new(Model::Ivb, Engine::Interpret).simd(8).build(source, "");
//! let x = program.buffer(&[1, 2, 3]);
//! program.run("scale", &[3], None, &[&x, &5]);
//! assert_eq!(x.read(), [5, 10, 15]);
//! ```
//!
//! Calls panic with the reason when they fail, apart from those that start with `try_`.

#![forbid(unsafe_code)]

mod args;
pub mod clang;
pub mod file;
pub mod paths;
mod program;
mod route;
mod setup;

pub use args::{Arg, Buffer, Local, Null, Scalar};
pub use cruller_hw::Model;
pub use cruller_intel::{Engine, MathSkew};
pub use program::Program;
pub use route::{Route, rebuilt};
pub use setup::Setup;
