//! OpenCL's objects and rules in safe Rust, over the [`device::Device`] trait.

#![deny(unsafe_code)]

pub mod device;
mod host;

pub use host::HostMemory;
