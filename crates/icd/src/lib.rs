//! Cruller's OpenCL entry points: `libcruller.so`.
//!
//! An entry point turns C's arguments into Rust's types, calls `cruller-runtime`, and turns errors and panics into
//! codes. `ffi` has the tools for that: it checks handles against a table, and reads or writes every other pointer.
//! `roots` has the platform and its devices, and `offered` their extensions. Most other files hold the calls for one
//! kind of object or one extension, and `dispatch` lists them all for the ICD loader.

// The functions have OpenCL's names and parameters.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod absent;
mod buffer;
mod built_in;
mod command_buffer;
mod context;
mod device;
mod device_queue;
mod dispatch;
mod event;
mod ffi;
mod image;
mod image_format;
mod kernel;
mod layer;
mod memory;
mod offered;
mod pipe;
mod platform;
mod program;
mod queue;
mod roots;
mod sampler;
mod sharing;
mod svm;
mod unified;
mod variable;
mod watch;
