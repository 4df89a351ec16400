//! What kind of GPU to be, and the environment variables that choose it.

use std::path::PathBuf;
use std::sync::Arc;

use cruller_eu::math::MathSkew;
use cruller_eu::quirks::Quirks;
use cruller_hw::Part;
use cruller_jit::{Backend, Options, Store};

/// How kernels are executed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Translated to the best vector instructions of the host, or interpreted if it lacks AVX2.
    #[default]
    Jit,
    /// The JIT without AVX-512.
    Avx2,
    /// The strict interpreter.
    Interpret,
}

/// The settings of a [`Gpu`](crate::Gpu). Skewed math, a defect and statistics each imply the interpreter.
#[derive(Clone, Debug)]
pub struct Config {
    pub part: Part,
    pub engine: Engine,
    pub math_skew: MathSkew,
    pub quirks: Quirks,
    /// A file to which each launch appends one line of JSON.
    pub stats: Option<PathBuf>,
    /// For tests: the JIT checks each of its steps, and a kernel that it refuses is a fault.
    pub verifies: bool,
    /// Where translations are kept between processes.
    pub store: Option<Arc<dyn Store>>,
}

/// An environment variable holds a value that means nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable} is `{value}`; it must be one of: {expected}")]
pub struct ConfigError {
    variable: &'static str,
    value: String,
    expected: String,
}

const ENGINES: &[(&str, Engine)] = &[("jit", Engine::Jit), ("avx2", Engine::Avx2), ("interpret", Engine::Interpret)];
const SKEWS: &[(&str, MathSkew)] =
    &[("none", MathSkew::None), ("up", MathSkew::Up), ("down", MathSkew::Down), ("scatter", MathSkew::Scatter)];

impl Config {
    pub fn new(part: Part, engine: Engine) -> Self {
        Self {
            part,
            engine,
            math_skew: MathSkew::None,
            quirks: Quirks::default(),
            stats: None,
            verifies: cfg!(debug_assertions),
            store: None,
        }
    }

    /// Reads `CRULLER_ENGINE`, `CRULLER_MATH_SKEW`, `CRULLER_STATS` and `CRULLER_VERIFY`.
    pub fn from_env(part: Part) -> Result<Self, ConfigError> {
        Ok(Self {
            part,
            engine: choice("CRULLER_ENGINE", ENGINES)?,
            math_skew: choice("CRULLER_MATH_SKEW", SKEWS)?,
            quirks: Quirks::default(),
            stats: std::env::var_os("CRULLER_STATS").filter(|path| !path.is_empty()).map(PathBuf::from),
            verifies: cfg!(debug_assertions) || std::env::var_os("CRULLER_VERIFY").is_some_and(|value| value == "1"),
            store: None,
        })
    }

    /// How to translate, unless kernels are to be interpreted or the processor is too old.
    pub(crate) fn jit(&self) -> Option<Options> {
        let backend = if self.engine == Engine::Avx2 { Backend::avx2() } else { Backend::best() };
        Some(Options { backend: backend.filter(|_| !self.interprets())?, verify: self.verifies })
    }

    /// How many 32-bit lanes the host computes at once. The interpreter is taken for an EU, which has eight.
    pub fn host_lanes(&self) -> u32 {
        self.jit().map_or(8, |options| options.backend.target().lanes as u32)
    }

    pub(crate) fn interprets(&self) -> bool {
        self.engine == Engine::Interpret
            || self.math_skew != MathSkew::None
            || self.stats.is_some()
            || self.quirks.defect.is_some()
    }
}

fn choice<T: Copy + Default>(variable: &'static str, choices: &[(&str, T)]) -> Result<T, ConfigError> {
    let Some(value) = std::env::var_os(variable).filter(|value| !value.is_empty()) else {
        return Ok(T::default());
    };
    choices.iter().find(|(name, _)| value == *name).map(|&(_, choice)| choice).ok_or_else(|| ConfigError {
        variable,
        value: value.to_string_lossy().into_owned(),
        expected: choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "),
    })
}
