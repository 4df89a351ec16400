//! Cruller's device for Intel Gen GPUs: memory, states and batches.
//!
//! One builder makes every batch. A transport carries it, to the kernel's i915 driver or to the software GPU.
//!
//! From the bottom up: `transport` and `gpu` give memory; `buffer`, `image` and `program` lie in it; `launch` makes
//! batches; `launcher` runs one launch and `stream` many; and `device` offers it all to the runtime.

#![deny(unsafe_code)]

mod buffer;
mod debugger;
mod device;
mod features;
mod formats;
mod gpu;
mod hardware;
mod image;
mod import;
mod launch;
mod launcher;
mod pace;
mod program;
mod self_test;
mod settings;
mod stream;
mod transfers;
mod transport;

use std::sync::Arc;

use cruller_runtime::device::Device;

pub use cruller_softgpu::{Cancel, Config, DefaultFloatState, Engine, MathSkew};
pub use debugger::Tool;
pub use features::machine;
pub use hardware::{Finding, open_untested, probe};
pub use self_test::SelfTest;
pub use settings::{Settings, SettingsError};
pub use transport::i915::{Identity, Problem, read_clock};

/// The devices that the environment asks for: hardware first, then the software GPU.
///
/// With a `CRULLER_` variable that means nothing, the software GPU is left out. [`Settings::from_env`] says why.
pub fn devices() -> Vec<Arc<dyn Device>> {
    let found = if Tool::from_env().is_some() { Vec::new() } else { probe(SelfTest::Remembered) };
    let usable = |Finding { node, device, .. }| {
        device.inspect_err(|problem| log::warn!("{} is not listed: {problem}", node.display())).ok()
    };
    let settings = Settings::from_env().inspect_err(|error| log::warn!("the software GPU is not listed: {error}"));
    found.into_iter().filter_map(usable).chain(settings.iter().map(software_device)).collect()
}

/// A software GPU.
pub fn software_device(settings: &Settings) -> Arc<dyn Device> {
    Arc::new(device::GenDevice::software(settings, None))
}

/// A software GPU whose launches `cancel` can stop. They must not overlap.
pub fn cancellable_software_device(settings: &Settings, cancel: Arc<Cancel>) -> Arc<dyn Device> {
    Arc::new(device::GenDevice::software(settings, Some(cancel)))
}
