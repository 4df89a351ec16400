//! Intel's assembler as the judge of our tables.

use cruller_hw::Model;
use cruller_hw::isa::{Layout, Located, assemble, decode, decode_program, disassemble, parse_program, trim_padding};
use std::process::Command;

const PLATFORMS: [(Model, &str); 4] =
    [(Model::Hsw, "-p=7p5"), (Model::Bdw, "-p=8"), (Model::Skl, "-p=9"), (Model::Icl, "-p=11")];

fn iga(arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let (from, to) = (directory.path().join("in"), directory.path().join("out"));
    std::fs::write(&from, input).unwrap();
    let run = Command::new("iga64").args(arguments).arg(&from).arg("-o").arg(&to).output();
    let run = run.expect("iga64 must be installed: it is in Debian's libigc-tools");
    assert!(run.status.success(), "iga64 {arguments:?}: {}", String::from_utf8_lossy(&run.stderr));
    std::fs::read(to).unwrap()
}

fn forms(model: Model) -> String {
    let is_for_model = |line: &&str| line.split_once(" // ").is_none_or(|(_, models)| models.contains(model.name()));
    include_str!("forms.asm").lines().filter(is_for_model).flat_map(|line| [line, "\n"]).collect()
}

fn assert_same(model: Model, found: &[Located], expected: &[Located]) {
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!(found, expected, "{model}: {}", expected.inst.display(model));
    }
    assert_eq!(found.len(), expected.len());
}

#[test]
fn we_read_what_iga_assembles() {
    for (model, platform) in PLATFORMS {
        let code = iga(&[platform, "-a"], forms(model).as_bytes());
        let decoded = decode_program(model, trim_padding(&code)).unwrap();
        assert_same(model, &decoded, &parse_program(model, &forms(model)).unwrap());
    }
}

#[test]
fn iga_reads_what_we_assemble() {
    for (model, platform) in PLATFORMS {
        let listing = String::from_utf8(iga(&[platform, "-d"], &assemble(model, &forms(model)).unwrap())).unwrap();
        assert_same(model, &parse_program(model, &listing).unwrap(), &parse_program(model, &forms(model)).unwrap());
    }
}

#[test]
fn iga_assembles_our_listing() {
    for (model, platform) in PLATFORMS {
        let code = assemble(model, &forms(model)).unwrap();
        let theirs = iga(&[platform, "-a"], disassemble(model, &code).unwrap().as_bytes());
        let decoded = decode_program(model, trim_padding(&theirs)).unwrap();
        assert_same(model, &decoded, &decode_program(model, &code).unwrap());
    }
}

/// Compact words that step through every index of every table.
fn compact_words(model: Model) -> Vec<u64> {
    // `mov` suits the types that have an immediate first source.
    let (add, mov, mad) = (0x40, 0x01, 0x5b);
    let fields = |op: u64, control: u64, types: u64, offsets: u64, region: u64| {
        op | control << 8 | types << 13 | offsets << 18 | 1 << 29 | region << 30 | 28 << 35 | 0x0006_0402 << 40
    };
    let mut words = Vec::new();
    for index in 0..32 {
        words.extend([fields(add, index, 18, 0, 28), fields(add, 11, 12, index, 28), fields(add, 11, 18, 0, index)]);
        words.extend([fields(add, 11, index, 0, 28), fields(mov, 11, index, 0, 28)]);
    }
    if matches!(model, Model::Bdw | Model::Skl) {
        words
            .extend((0..16).map(|indices| mad | indices << 8 | 2 << 12 | 1 << 29 | 1 << 32 | 5 << 37 | 0x2_0406 << 43));
    }
    words
}

#[test]
fn iga_expands_compact_instructions_as_we_do() {
    for (model, platform) in PLATFORMS {
        // Keep what iga64's syntax can state: no Align16 except with three sources.
        let is_plain = |word: &u64| {
            decode(model, &word.to_le_bytes()).is_ok_and(|(inst, _)| {
                let is_aligned = |offset: Option<u32>, bytes| offset.is_none_or(|offset| offset % bytes == 0);
                let mut sources = inst.sources().iter().filter_map(|src| src.as_reg());
                inst.align16 == (inst.op.layout() == Layout::ThreeSrc)
                    && inst.dst.place.as_grf().is_some()
                    && is_aligned(inst.dst.place.grf_address(), inst.dst.ty.bytes())
                    && sources
                        .all(|src| src.place.as_arf().is_none() && is_aligned(src.place.grf_address(), src.ty.bytes()))
            })
        };
        let code: Vec<u8> = compact_words(model).into_iter().filter(is_plain).flat_map(u64::to_le_bytes).collect();
        assert!(code.len() > 90 * 8, "only {} words were kept", code.len() / 8);
        let listing = String::from_utf8(iga(&[platform, "-d"], &code)).unwrap();
        assert_same(model, &decode_program(model, &code).unwrap(), &parse_program(model, &listing).unwrap());
    }
}
