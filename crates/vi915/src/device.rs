//! The process's one virtual device.

use std::error::Error;
use std::sync::{OnceLock, Weak};

use cruller_hw::{Model, Part};
use cruller_softgpu::{Config, Gpu, Quirks};
use parking_lot::Mutex;

use crate::faults::Faults;
use crate::object::Object;
use crate::report;
use crate::ring::Ring;
use crate::tree::Tree;

pub struct Device {
    pub part: Part,
    pub gpu: Gpu,
    pub faults: Faults,
    pub tree: Tree,
    pub ring: Ring,
    /// The objects that have global names, which count from 1.
    pub named: Mutex<Vec<Weak<Object>>>,
}

static DEVICE: OnceLock<Option<Device>> = OnceLock::new();

impl Device {
    /// The device, made on first use. If that fails, the reason is reported once and there is no device.
    pub fn get() -> Option<&'static Device> {
        let create = || {
            cruller_guest::start_log();
            Device::create().inspect_err(|error| report(error)).ok()
        };
        DEVICE.get_or_init(create).as_ref()
    }

    /// The device, if the process has looked for it.
    pub fn existing() -> Option<&'static Device> {
        DEVICE.get()?.as_ref()
    }

    fn create() -> Result<Device, Box<dyn Error>> {
        extern "C" fn remove_tree() {
            Device::existing().inspect(|device| device.tree.remove());
        }
        let variable = |name| std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        let faults: Faults = variable("CRULLER_I915_FAULTS").parse()?;
        let mut part: Part = match variable("CRULLER_MODEL").as_str() {
            "" => Model::default().default_part(),
            name => name.parse()?,
        };
        part.eus_per_subslice = part.eus_per_subslice.min(faults.eus_per_subslice.unwrap_or(u32::MAX));
        let swizzles_tiles = faults.quirks.swizzles_tiles && part.model.may_swizzle_tiles();
        let gpu = Gpu::new(Config { quirks: Quirks { swizzles_tiles, ..faults.quirks }, ..Config::from_env(part)? });
        let tree = Tree::create(part).map_err(|error| format!("cannot make a temporary directory: {error}"))?;
        // SAFETY: the function lives as long as this library, and libc runs it if the library is unloaded.
        unsafe { libc::atexit(remove_tree) };
        Ok(Device { part, gpu, faults, tree, ring: Ring::default(), named: Mutex::default() })
    }
}
