//! Intel's assembler and disassembler.

use cruller_hw::Model;
use cruller_hw::isa::{self, Located};

use super::corpus::{Binary, Complaints, decode};
use crate::sandbox::{Finished, Sandbox, finish};

/// The low-power models use the encodings of their generation, which is all that `iga64` can be asked for.
fn platform(model: Model) -> Option<&'static str> {
    match model {
        Model::Ivb | Model::Byt | Model::Chv => None,
        Model::Hsw => Some("-p=7p5"),
        Model::Bdw => Some("-p=8"),
        Model::Skl | Model::Bxt => Some("-p=9"),
        Model::Icl | Model::Ehl => Some("-p=11"),
    }
}

pub fn knows(model: Model) -> bool {
    platform(model).is_some()
}

fn iga(here: &Sandbox, model: Model, arguments: &[&str]) -> Finished {
    finish(here.command("iga64").args(platform(model)).args(arguments))
}

fn differences(binary: &Binary, found: &[Located], what: &str) -> Complaints {
    let (meant, model) = (decode(binary), binary.model);
    let differing = meant.iter().zip(found).filter(|(meant, found)| meant != found);
    let describe = |(meant, found): (&Located, &Located)| {
        format!("{binary}: byte {}: {} {what} {}", meant.offset, meant.inst.display(model), found.inst.display(model))
    };
    let count =
        (meant.len() != found.len()).then(|| format!("{binary}: {} instructions {what} {}", meant.len(), found.len()));
    differing.map(describe).chain(count).collect()
}

/// Leaves the listing in `k.asm`.
fn disassemble(here: &Sandbox, binary: &Binary) -> Complaints {
    here.write("k.bin", isa::trim_padding(&binary.code));
    let ran = iga(here, binary.model, &["-d", "k.bin", "-o", "k.asm"]);
    if ran.code != Some(0) {
        return vec![format!("{binary}: iga64 cannot read it: {}", ran.stderr)];
    }
    match isa::parse_program(binary.model, &String::from_utf8_lossy(&here.read("k.asm"))) {
        Ok(listed) => differences(binary, &listed, "is listed by iga64 as"),
        Err(error) => vec![format!("{binary}: iga64's listing: {error}")],
    }
}

pub fn reads_as_we_do(binary: &Binary) -> Complaints {
    disassemble(&Sandbox::new(), binary)
}

/// It reads the code as we do, and assembles its own listing to the same instructions with no warning.
pub fn round_trip(binary: &Binary) -> Complaints {
    let here = Sandbox::new();
    let complaints = disassemble(&here, binary);
    if !complaints.is_empty() {
        return complaints;
    }
    let ran = iga(&here, binary.model, &["-a", "-Wregions", "k.asm", "-o", "again.bin"]);
    if ran.code != Some(0) || ran.stderr.contains("warning") {
        return vec![format!("{binary}: {}", ran.stderr.lines().take(3).collect::<Vec<_>>().join("\n"))];
    }
    let again = Binary { name: binary.name.clone(), code: here.read("again.bin"), ..*binary };
    differences(binary, &decode(&again), "comes back from iga64 as")
}

#[test]
fn a_bad_region_draws_a_warning() {
    let code = isa::assemble(Model::Skl, "mov (4|M0) r2.0<1>:f r4.0<8;8,1>:f").unwrap();
    let complaints = round_trip(&Binary { name: "canary".into(), model: Model::Skl, code });
    assert!(complaints.iter().any(|complaint| complaint.contains("warning")), "{complaints:?}");
}
