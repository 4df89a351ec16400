//! The machine and its GPUs, in words that are fit for a bug tracker: they name no user, host or path of the owner's.

use std::fmt::Write;

use cruller_intel::{Finding, Identity, Problem, Settings, SettingsError};

pub const NO_NODE: &str = "
No render node was found in /dev/dri.
  What to do: check that the GPU is enabled in the firmware and that the i915 module is loaded (`lsmod`, `dmesg`).
  A container needs the node passed in, as with `docker run --device /dev/dri`.
";

/// Variables that hold a choice. Others may hold a path.
const SHOWN: [&str; 7] = ["MODEL", "ENGINE", "DEVICE_TYPE", "SIMD_WIDTH", "MATH_SKEW", "VERIFY", "I915_FAULTS"];

pub fn describe_machine(settings: &Result<Settings, SettingsError>) -> String {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_else(|_| "unknown".to_owned());
    // Whoever builds a kernel may put any name after its version.
    let version = release.trim().split(['-', '+', '_']).next().unwrap_or_default();
    let mut text = format!("Cruller {} (build {})\n", env!("CARGO_PKG_VERSION"), cruller_compiler::BUILD);
    let _ = writeln!(text, "Linux {version} on {}", std::env::consts::ARCH);
    for (name, value) in std::env::vars_os() {
        let _ = match name.to_string_lossy().strip_prefix("CRULLER_") {
            Some(name) if SHOWN.contains(&name) => writeln!(text, "CRULLER_{name}={value:?}"),
            Some(name) => writeln!(text, "CRULLER_{name} is set"),
            None => Ok(()),
        };
    }
    let _ = match settings {
        Ok(settings) => writeln!(text, "\nThe software GPU is a {}.", settings.config.part.name),
        Err(error) => writeln!(text, "\nThe software GPU is not listed: {error}"),
    };
    text
}

pub fn describe(finding: &Finding) -> String {
    let mut text = format!("\n{}\n", finding.node.display());
    if let Some(Identity { part, revision, eus, address_bits, command_parser_version, .. }) = &finding.identity {
        let (name, id, model, subslices) = (part.name, part.pci_id, part.model, part.subslices());
        let _ = writeln!(text, "  {name} ({model}), PCI id {id:#06x}, revision {revision}");
        let _ = writeln!(text, "  {eus} EUs in {subslices} subslices, {address_bits}-bit addresses");
        let _ = writeln!(text, "  Command parser version {command_parser_version}");
    }
    let _ = match &finding.device {
        Ok(_) => writeln!(text, "  It passed the self-test, and is listed."),
        Err(problem) => writeln!(
            text,
            "  It is not listed: {problem}.\n  What to do: {}",
            remedy(problem, finding.identity.as_ref())
        ),
    };
    text
}

fn remedy(problem: &Problem, identity: Option<&Identity>) -> &'static str {
    let lacks_parser =
        identity.is_some_and(|gpu| gpu.part.model.has_command_parser() && gpu.command_parser_version < 2);
    match problem {
        Problem::Permission => {
            "join the group that owns the node, as with `sudo usermod -aG render $USER`, and log in again."
        }
        Problem::OtherVendor(_) => "nothing. That GPU needs its own maker's OpenCL driver, or Mesa's.",
        Problem::OtherDriver(_) | Problem::UnsupportedModel(_) => {
            "after Gen11, use Intel's compute runtime or Mesa's rusticl. GPUs before Gen7 cannot run OpenCL."
        }
        Problem::OldKernel(_) => "install a newer Linux kernel.",
        Problem::SelfTest(_) if lacks_parser => {
            "install Linux 4.2 or later. Without its command parser, this GPU is denied local memory."
        }
        _ => "file a bug with this report, `sudo dmesg | grep i915`, and after a hang /sys/class/drm/card*/error.",
    }
}

#[cfg(test)]
mod tests {
    use cruller_hw::Gen;

    use super::*;

    #[test]
    fn only_gpus_beyond_the_supported_ones_are_sent_elsewhere() {
        let [oldest, .., newest] = Gen::ALL;
        let advice = remedy(&Problem::UnsupportedModel(0x9a49), None);
        assert!(advice.contains(&format!("after {newest},")) && advice.contains(&format!("before {oldest} ")));
    }
}
