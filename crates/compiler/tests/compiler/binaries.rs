use cruller_compiler::{BinaryType, InvalidBinary};
use cruller_hw::Model;

use crate::{build, compiler, contents, options, succeeded};

const SOURCE: &str = "constant int table[] = {FIRST, 2, 3};\nkernel void k(global int *x) { *x = table[*x]; }";

#[test]
fn a_binary_holds_its_code() {
    let skl = compiler(Model::Skl);
    let program = build(&skl, SOURCE, "-DFIRST=9");
    assert_eq!(contents(&skl.load(&program.to_binary()).unwrap()), contents(&program));
}

#[test]
fn another_model_compiles_it_again() {
    let bdw = compiler(Model::Bdw);
    let loaded = bdw.load(&build(&compiler(Model::Skl), SOURCE, "-DFIRST=9").to_binary()).unwrap();
    assert!(loaded.executable().is_none());
    let finished = succeeded(bdw.finish(&loaded, &options("")));
    assert_eq!(finished.executable().unwrap().data.bytes, [9, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
}

#[test]
fn any_damage_is_noticed() {
    let skl = compiler(Model::Skl);
    let binary = build(&skl, SOURCE, "-DFIRST=9").to_binary();
    for at in 0..binary.len() {
        let mut changed = binary.clone();
        changed[at] ^= 0x10;
        assert!(skl.load(&changed).is_err() && skl.load(&binary[..at]).is_err(), "at byte {at}");
    }
    assert_eq!(skl.load(b"\x7fELF and so on").unwrap_err(), InvalidBinary::Foreign);
    assert_eq!(skl.load(b"CRULLER\0\x07\0\0\0").unwrap_err(), InvalidBinary::TooNew(7));
}

/// The samples were written by earlier builds, and must never be replaced.
#[test]
fn every_format_version_still_opens() {
    let samples: [&[u8]; 4] = [
        include_bytes!("samples/v1-source.bin"),
        include_bytes!("samples/v1-spirv.bin"),
        // Its table is `{sizeof(long long) + 1, sizeof(1ll) / 4, 3}`.
        include_bytes!("samples/v1-long-long.bin"),
        include_bytes!("samples/v2-source.bin"),
    ];
    for sample in samples {
        let skl = compiler(Model::Skl);
        let loaded = skl.load(sample).unwrap();
        assert_eq!(loaded.binary_type(), BinaryType::Executable);
        let finished = succeeded(skl.finish(&loaded, &options("")));
        let executable = finished.executable().unwrap();
        assert_eq!((executable.kernels[0].info.name.as_str(), executable.kernels[0].info.args.len()), ("k", 1));
        assert_eq!(executable.data.bytes, [9, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
    }
}
