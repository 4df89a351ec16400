//! The choices that should not change a kernel's results.

use std::fmt;
use std::sync::{Arc, LazyLock};

use cruller_compiler::Input;
use cruller_hw::Model;
use cruller_intel::{Engine, MathSkew, Settings};
use cruller_runtime::device::Device;

use crate::Program;

/// A software GPU, and how to compile for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    pub model: Model,
    pub engine: Engine,
    /// Forced on kernels that do not require one. `None` leaves it to the compiler.
    pub simd_width: Option<u32>,
    pub optimise: bool,
    pub math_skew: MathSkew,
}

impl Setup {
    pub fn new(model: Model, engine: Engine) -> Setup {
        Setup { model, engine, simd_width: None, optimise: true, math_skew: MathSkew::None }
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
        let machine = stand_in().map_or_else(|| cruller_intel::machine(self.model), |device| device.machine().clone());
        if feature == "surfaces" { machine.target.surfaces } else { machine.target.has(feature) }
    }

    /// A new device, which shares nothing with any other.
    pub fn device(self) -> Arc<dyn Device> {
        if let Some(device) = stand_in() {
            return device;
        }
        let mut settings = Settings::new(self.model, self.engine);
        settings.config.math_skew = self.math_skew;
        cruller_intel::software_device(&settings)
    }

    #[track_caller]
    pub fn build(self, source: &str, options: &str) -> Program {
        self.try_build(Input::Source(source.as_bytes()), options).unwrap_or_else(|log| panic!("{self}: {log}"))
    }

    /// Takes SPIR-V too. The error is the build log.
    pub fn try_build(self, input: Input<'_>, options: &str) -> Result<Program, String> {
        Program::build(self, self.device(), input, options)
    }
}

/// With `CRULLER_TEST_NVIDIA` set, the first NVIDIA GPU takes the place of every software GPU.
fn stand_in() -> Option<Arc<dyn Device>> {
    static DEVICE: LazyLock<Option<Arc<dyn Device>>> = LazyLock::new(|| {
        std::env::var_os("CRULLER_TEST_NVIDIA")?;
        Some(cruller_nvidia::devices().into_iter().next().expect("there is no NVIDIA GPU"))
    });
    DEVICE.clone()
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.model, self.engine)?;
        if let Some(width) = self.simd_width {
            write!(f, " SIMD{width}")?;
        }
        if self.math_skew != MathSkew::None {
            write!(f, " skewed {:?}", self.math_skew)?;
        }
        f.write_str(if self.optimise { "" } else { " unoptimised" })
    }
}
