//! A compiler's settings, and what follows from them and a build's options.

use std::borrow::Cow;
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
    /// A built program's binary will be asked for, so its SPIR-V is written while its kernels are compiled.
    pub expects_binary: bool,
}

impl Compiler {
    /// A compiler with the user's cache. It verifies in debug builds, and where `CRULLER_VERIFY` is `1`.
    /// `CRULLER_SIMD_WIDTH` can force a width.
    pub fn new(machine: Machine) -> Compiler {
        let verify = cfg!(debug_assertions) || std::env::var_os("CRULLER_VERIFY").is_some_and(|value| value == "1");
        let forced = std::env::var("CRULLER_SIMD_WIDTH").ok().and_then(|width| width.parse().ok());
        let simd_width = forced.filter(|width| Target::POSSIBLE_SUB_GROUP_SIZES.contains(width));
        let cache = cache_directory().map(|root| root.join("programs"));
        Compiler { machine, simd_width, verify, cache, expects_binary: false }
    }

    pub(crate) fn settings<'a>(&self, target: &'a Target, options: &Options) -> Settings<'a> {
        Settings { target, optimise: !options.has(Switches::NO_OPTIMISATION), verify: self.verify }
    }

    /// The machine's target, as the options and a forced width change it.
    pub(crate) fn target(&self, options: &Options) -> Cow<'_, Target> {
        let mut target = Cow::Borrowed(&self.machine.target);
        if options.has(Switches::FLUSH_DENORMALS) {
            target.to_mut().float_denormals = false;
        }
        if let Some(forced) = self.simd_width.filter(|width| target.sub_group_sizes.contains(width)) {
            target.to_mut().usual_sub_group_size = forced.max(target.usual_sub_group_size);
        }
        target
    }

    /// `subject` is all that is compiled. Units are preprocessed, so a changed header is a different entry.
    pub(crate) fn cache_entry(&self, subject: &impl Serialize) -> Option<Cache> {
        let folder = self.cache.as_deref()?;
        Some(Cache::for_key(folder, &encode(&(&self.machine, self.simd_width, self.verify, subject))))
    }
}
