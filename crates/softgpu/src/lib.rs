//! An Intel Gen GPU in software.
//!
//! It sees what silicon would see: batches, states and instruction bytes. Map host buffers into an [`AddressSpace`],
//! and give [`Gpu::run`] the address of a batch. No batch can reach host memory outside those buffers.

mod config;
mod gpu;
mod kernels;
mod launch;
mod pool;
mod sampling;
mod streamer;
mod worker;

pub use config::{Config, ConfigError, Engine};
pub use cruller_eu::cancel::Cancel;
pub use cruller_eu::fault::{Fault, FaultKind};
pub use cruller_eu::math::MathSkew;
pub use cruller_eu::memory::{Access, AddressSpace};
pub use cruller_eu::observe::{InstructionTiming, Observer, Probe, Probes, Timing};
pub use cruller_eu::quirks::{Defect, Quirks};
pub use cruller_jit::Store;
pub use gpu::Gpu;
pub use kernels::CodeMemory;
pub use pool::{DefaultFloatState, host_threads, in_parallel};
pub use streamer::Context;
