//! Choosing a device, and `cruller devices`.

use std::sync::Arc;

use cruller_hw::Part;
use cruller_intel::{SelfTest, Settings};
use cruller_runtime::device::{Device, DeviceKind};

use crate::error::{Error, Result};
use crate::files;

#[derive(clap::Args)]
pub struct ModelChoice {
    /// The GPU: ivb, byt, hsw, bdw, chv, skl, bxt, icl, ehl, kbl, cfl, glk, jsl or a PCI id [default: $CRULLER_MODEL, or skl]
    #[arg(short, long, value_name = "MODEL")]
    pub model: Option<Part>,
}

impl ModelChoice {
    pub fn part(&self) -> Result<Part> {
        self.model.map_or_else(|| Ok(settings()?.config.part), Ok)
    }

    /// The software GPU of the model if one was named, and otherwise the first device.
    pub fn device(&self) -> Result<Arc<dyn Device>> {
        let mut settings = settings()?;
        if let Some(part) = self.model {
            settings.config.part = part;
        } else if settings.tool.is_none()
            && let Some(gpu) = first_hardware()
        {
            return Ok(gpu);
        }
        Ok(cruller_intel::software_device(&settings))
    }
}

fn first_hardware() -> Option<Arc<dyn Device>> {
    let intel = || cruller_intel::probe(SelfTest::Remembered).into_iter().find_map(|gpu| gpu.device.ok());
    cruller_nvidia::devices().into_iter().next().or_else(intel)
}

/// The software GPU that the environment asks for.
pub fn settings() -> Result<Settings> {
    Settings::from_env().map_err(Error::new)
}

pub fn list() -> Result<()> {
    let software = cruller_intel::software_device(&settings()?);
    let mut text: String = cruller_nvidia::devices().iter().map(|device| describe(&**device)).collect();
    for finding in cruller_intel::probe(SelfTest::Remembered) {
        text += &match finding.device {
            Ok(device) => describe(&*device),
            Err(problem) => format!("{} is not usable: {problem}\n", finding.node.display()),
        };
    }
    files::print((text + &describe(&*software)).as_bytes())
}

fn describe(device: &dyn Device) -> String {
    let info = device.info();
    let rows = [
        ("type", if info.kind == DeviceKind::Gpu { "GPU" } else { "CPU" }.to_string()),
        ("compute units", info.compute_units.to_string()),
        ("largest work-group", info.max_work_group_size.to_string()),
        ("pointers", format!("{} bits", device.machine().target.pointer_bits)),
        ("global memory", format!("{} MiB", info.global_memory_size >> 20)),
        ("local memory", format!("{} KiB", info.local_memory_size >> 10)),
    ];
    rows.iter().fold(format!("{}\n", info.name), |text, (name, value)| text + &format!("  {name:<20}{value}\n"))
}
