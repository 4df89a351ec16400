//! What the software GPU is, and the environment variables that choose it.

use std::path::PathBuf;
use std::sync::Arc;

use cruller_compiler::{Cache, cache_directory};
use cruller_hw::{Model, UnknownModel};
use cruller_runtime::device::DeviceKind;
use cruller_softgpu::{Config, ConfigError, Engine, Store};

use crate::Tool;

/// The choices that make a software GPU.
#[derive(Clone, Debug)]
pub struct Settings {
    pub config: Config,
    /// What applications are told that it is.
    pub kind: DeviceKind,
    /// What watches its launches, and the file for the records.
    pub tool: Option<(Tool, PathBuf)>,
}

/// An environment variable holds a value that means nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingsError {
    #[error("CRULLER_MODEL: {0}")]
    Model(#[from] UnknownModel),
    #[error("CRULLER_DEVICE_TYPE is `{0}`; it must be one of: cpu, gpu")]
    DeviceType(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

impl Settings {
    pub fn new(model: Model, engine: Engine) -> Self {
        Self { config: Config::new(model.default_part(), engine), kind: DeviceKind::Cpu, tool: None }
    }

    /// Reads `CRULLER_MODEL`, `CRULLER_DEVICE_TYPE`, and the variables of [`Config::from_env`] and [`Tool`].
    pub fn from_env() -> Result<Self, SettingsError> {
        let part = variable("CRULLER_MODEL").map_or(Ok(Model::default().default_part()), |name| name.parse())?;
        let kind = match variable("CRULLER_DEVICE_TYPE") {
            None => DeviceKind::Cpu,
            Some(kind) if kind.eq_ignore_ascii_case("cpu") => DeviceKind::Cpu,
            Some(kind) if kind.eq_ignore_ascii_case("gpu") => DeviceKind::Gpu,
            Some(other) => return Err(SettingsError::DeviceType(other)),
        };
        let store = cache_directory().map(|folder| Arc::new(DiskCache(folder.join("translations"))) as _);
        Ok(Self { config: Config { store, ..Config::from_env(part)? }, kind, tool: Tool::from_env() })
    }
}

/// Keeps the JIT's translations beside the compiler's executables.
#[derive(Debug)]
struct DiskCache(PathBuf);

impl Store for DiskCache {
    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        Cache::for_key(&self.0, key).load_bytes()
    }

    fn put(&self, key: &[u8], bytes: &[u8]) {
        Cache::for_key(&self.0, key).store_bytes(bytes);
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}
