//! A compiler's settings, and what follows from them and a build's options.

use std::path::PathBuf;

use cruller_ir::Target;
use cruller_opt::Settings;
use serde::Serialize;

use crate::options::Switches;
use crate::seal::encode;
use crate::{Cache, Machine, Options, cache_directory};

/// Compiles for one machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiler {
    pub machine: Machine,
    /// Forces the SIMD width of kernels that do not require one. Before Gen8, 32 gives 16.
    pub simd_width: Option<u32>,
    /// Checks the IR after each pass, the register allocation and the machine code.
    pub verify: bool,
    /// Where executables are remembered.
    pub cache: Option<PathBuf>,
}

impl Compiler {
    /// A compiler with the user's cache. It verifies in debug builds, and where `CRULLER_VERIFY` is `1`.
    /// `CRULLER_SIMD_WIDTH` can force a width.
    pub fn new(machine: Machine) -> Compiler {
        let verify = cfg!(debug_assertions) || std::env::var_os("CRULLER_VERIFY").is_some_and(|value| value == "1");
        let forced = std::env::var("CRULLER_SIMD_WIDTH").ok().and_then(|width| width.parse().ok());
        let simd_width = forced.filter(|width| Target::POSSIBLE_SUB_GROUP_SIZES.contains(width));
        Compiler { machine, simd_width, verify, cache: cache_directory().map(|root| root.join("programs")) }
    }

    pub(crate) fn settings<'a>(&self, target: &'a Target, options: &Options) -> Settings<'a> {
        Settings { target, optimise: !options.has(Switches::NO_OPTIMISATION), verify: self.verify }
    }

    pub(crate) fn target(&self, options: &Options) -> Target {
        let target = &self.machine.target;
        let forced = self.simd_width.filter(|width| target.sub_group_sizes.contains(width));
        Target {
            float_denormals: target.float_denormals && !options.has(Switches::FLUSH_DENORMALS),
            usual_sub_group_size: forced.unwrap_or(0).max(target.usual_sub_group_size),
            ..target.clone()
        }
    }

    /// `subject` is all that is compiled. Units are preprocessed, so a changed header is a different entry.
    pub(crate) fn cache_entry(&self, subject: &impl Serialize) -> Option<Cache> {
        let folder = self.cache.as_deref()?;
        Some(Cache::for_key(folder, &encode(&(&self.machine, self.simd_width, self.verify, subject))))
    }
}
