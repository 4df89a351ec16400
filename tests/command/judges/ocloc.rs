//! Intel's offline compiler.

use cruller_hw::Model;

use super::corpus::{Binary, Source};
use crate::sandbox::{Sandbox, finish};

pub fn compile(model: Model, source: &Source) -> Vec<Binary> {
    let here = Sandbox::new();
    let options = format!("{} -I {}", source.options, source.path.parent().unwrap().display());
    let mut command = here.command("ocloc");
    command.args(["compile", "-q", "--format", "zebin", "-output", "k.elf", "-output_no_suffix"]);
    let device = model.name().replace("icl", "icllp");
    let ran = finish(command.args(["-device", &device, "-options", &options, "-file"]).arg(&source.path));
    if ran.code != Some(0) {
        assert!(source.is_excused_on(model), "ocloc cannot build {} for {model}:\n{}", source.name(), ran.stdout);
        println!("{model}: not built by ocloc: {}", source.name());
        return Vec::new();
    }
    let elf = here.read("k.elf");
    let binary = |(section, code): (&str, &[u8])| {
        let name = format!("{}: {}", source.name(), section.strip_prefix(".text.")?);
        Some(Binary { name, model, code: code.to_vec() })
    };
    sections(&elf).filter_map(binary).collect()
}

/// The names and contents of a little-endian ELF64 file's sections.
fn sections(elf: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let number =
        |at: usize, bytes: usize| elf[at..at + bytes].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let (table, entry_size, count, names) = (number(0x28, 8), number(0x3a, 2), number(0x3c, 2), number(0x3e, 2));
    let header = move |index| table + index * entry_size;
    let contents = move |index| &elf[number(header(index) + 0x18, 8)..][..number(header(index) + 0x20, 8)];
    (0..count).map(move |index| {
        let name = std::ffi::CStr::from_bytes_until_nul(&contents(names)[number(header(index), 4)..]).unwrap();
        (name.to_str().unwrap(), contents(index))
    })
}
