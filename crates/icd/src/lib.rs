//! Cruller's OpenCL entry points: `libcruller.so`.
//!
//! An entry point turns C's arguments into Rust's types, calls `cruller-runtime`, and turns errors and panics into
//! codes. Handles are checked against a table (`handle`), and every other pointer is read or written in `pointer`.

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
mod entry;
mod event;
mod handle;
mod image;
mod info;
mod kernel;
mod memory;
mod pipe;
mod platform;
mod pointer;
mod program;
mod queue;
mod sampler;
mod sharing;
mod svm;
mod unified;
mod variable;
mod watch;
