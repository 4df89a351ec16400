//! `cruller doctor`: why a GPU is missing or fails its self-test, and what to do about it.

use std::fmt::Write;
use std::process::ExitCode;

use cruller_intel::{Finding, Identity, Problem, SelfTest, Settings};

const NO_NODE: &str = "\
No render node was found in /dev/dri.
  What to do: check that the GPU is enabled in the firmware and that the i915 module is loaded (`lsmod`, `dmesg`).
  A container needs the node passed in, as with `docker run --device /dev/dri`.
";

/// Prints a report fit for a bug tracker. It succeeds if the settings make sense and some hardware works.
pub fn run() -> ExitCode {
    let findings = cruller_intel::probe(SelfTest::Again);
    let settings = Settings::from_env();
    let kernel = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_else(|_| "unknown".to_owned());
    println!("Cruller {} (build {})", env!("CARGO_PKG_VERSION"), cruller_compiler::BUILD);
    println!("Linux {} on {}", kernel.trim(), std::env::consts::ARCH);
    for (name, value) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CRULLER_")) {
        println!("{}={value:?}", name.display());
    }
    match &settings {
        Ok(settings) => println!("\nThe software GPU is a {}.", settings.config.part.name),
        Err(error) => println!("\nThe software GPU is not listed: {error}"),
    }
    if findings.is_empty() {
        print!("\n{NO_NODE}");
    }
    for finding in &findings {
        print!("\n{}", describe(finding));
    }
    let healthy = settings.is_ok() && findings.iter().any(|finding| finding.device.is_ok());
    if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn describe(finding: &Finding) -> String {
    let mut text = format!("{}\n", finding.node.display());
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
            "after Gen9, use Intel's compute runtime or Mesa's rusticl. GPUs before Gen7 cannot run OpenCL."
        }
        Problem::OldKernel(_) => "install a newer Linux kernel.",
        Problem::SelfTest(_) if lacks_parser => {
            "install Linux 4.2 or later. Without its command parser, this GPU is denied local memory."
        }
        _ => "file a bug with this report, `sudo dmesg | grep i915`, and after a hang /sys/class/drm/card*/error.",
    }
}
