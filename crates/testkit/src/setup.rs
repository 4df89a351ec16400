//! The choices that should not change a kernel's results.

use std::fmt;
use std::sync::{Arc, LazyLock};

use cruller_hw::Model;
use cruller_intel::{Engine, MathSkew, Settings};
use cruller_runtime::device::Device;

use crate::Route;

/// A GPU, and how to compile for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    pub model: Model,
    pub engine: Engine,
    /// Forced on kernels that do not require one. `None` leaves it to the compiler.
    pub simd_width: Option<u32>,
    pub optimise: bool,
    pub route: Route,
    pub math_skew: MathSkew,
    /// The first NVIDIA GPU takes the software GPU's place. `CRULLER_TEST_NVIDIA` makes that the default.
    pub on_nvidia: bool,
}

impl Setup {
    pub fn new(model: Model, engine: Engine) -> Setup {
        let on_nvidia = std::env::var_os("CRULLER_TEST_NVIDIA").is_some();
        Setup {
            model,
            engine,
            simd_width: None,
            optimise: true,
            route: Route::chosen(),
            math_skew: MathSkew::None,
            on_nvidia,
        }
    }

    pub fn nvidia() -> Setup {
        Setup { on_nvidia: true, ..Setup::new(Model::Skl, Engine::Jit) }
    }

    /// Both engines at both widths.
    pub fn all_of(model: Model) -> impl Iterator<Item = Setup> {
        let engines = move |width| [Engine::Interpret, Engine::Jit].map(|engine| Setup::new(model, engine).simd(width));
        [8, 16].into_iter().flat_map(engines)
    }

    /// [`Setup::all_of`] every model.
    pub fn all() -> impl Iterator<Item = Setup> {
        Model::ALL.into_iter().flat_map(Setup::all_of)
    }

    pub fn simd(self, width: u32) -> Setup {
        Setup { simd_width: Some(width), ..self }
    }

    pub fn unoptimised(self) -> Setup {
        Setup { optimise: false, ..self }
    }

    pub fn skewed(self, math_skew: MathSkew) -> Setup {
        Setup { math_skew, ..self }
    }

    /// Whether the model offers an extension, an OpenCL C feature, or `surfaces`, which keep accesses inside a buffer.
    pub fn has(self, feature: &str) -> bool {
        let machine = if self.on_nvidia { cruller_nvidia::machine() } else { cruller_intel::machine(self.model) };
        if feature == "surfaces" { machine.target.surfaces } else { machine.target.has(feature) }
    }

    /// A software GPU is new, and shares nothing with any other.
    pub fn device(self) -> Arc<dyn Device> {
        static NVIDIA: LazyLock<Arc<dyn Device>> =
            LazyLock::new(|| cruller_nvidia::devices().into_iter().next().expect("there is no NVIDIA GPU"));
        if self.on_nvidia {
            return NVIDIA.clone();
        }
        let mut settings = Settings::new(self.model, self.engine);
        settings.config.verifies = true;
        settings.config.math_skew = self.math_skew;
        cruller_intel::software_device(&settings)
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.on_nvidia { f.write_str("NVIDIA") } else { write!(f, "{} {:?}", self.model, self.engine) }?;
        if let Some(width) = self.simd_width {
            write!(f, " SIMD{width}")?;
        }
        if self.math_skew != MathSkew::None {
            write!(f, " skewed {:?}", self.math_skew)?;
        }
        f.write_str(if self.optimise { "" } else { " unoptimised" })
    }
}
