use cruller_compiler::{BinaryType, Compiler, InvalidBinary, Program};
use cruller_hw::Model;
use cruller_ir::Target;

use crate::{build, compiler, contents, options, succeeded};

const SOURCE: &str = "constant int table[] = {FIRST, 2, 3};\nkernel void k(global int *x) { *x = table[*x]; }";

#[test]
fn a_binary_holds_its_code() {
    let skl = compiler(Model::Skl);
    let program = build(&skl, SOURCE, "-DFIRST=9");
    assert_eq!(contents(&skl.load(&program.to_binary()).unwrap()), contents(&program));
}

#[test]
fn a_binary_that_is_expected_is_the_same() {
    let mut skl = compiler(Model::Skl);
    let later = build(&skl, SOURCE, "-DFIRST=9").to_binary();
    skl.expects_binary = true;
    assert_eq!(build(&skl, SOURCE, "-DFIRST=9").to_binary(), later);
}

#[test]
fn another_model_compiles_it_again() {
    let bdw = compiler(Model::Bdw);
    let loaded = bdw.load(&build(&compiler(Model::Skl), SOURCE, "-DFIRST=9").to_binary()).unwrap();
    assert!(loaded.executable().is_none());
    let finished = succeeded(bdw.finish(&loaded, &options("")));
    assert_eq!(finished.executable().unwrap().data.bytes, [9, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
}

fn holds(binary: &[u8], text: &str) -> bool {
    binary.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn a_binary_holds_spirv_and_no_source() {
    let source = "int helper(int given) { int doubled = given * 2; return doubled + 31337; }
                  kernel void k(global int *x) { *x = helper(*x); }";
    let binary = build(&compiler(Model::Skl), source, "").to_binary();
    assert!(holds(&binary, "\x03\x02\x23\x07"));
    for text in ["helper", "given", "doubled", "31337", "kernel void"] {
        assert!(!holds(&binary, text), "{text}");
    }
}

fn device(model: Model, pointer_bits: u32, features: &[&str]) -> Compiler {
    let mut compiler = compiler(model);
    compiler.machine.target =
        Target { pointer_bits, native_int64: pointer_bits == 64, ..Target::with_features(features) };
    compiler
}

/// The error is the build log.
fn moved(program: &Program, to: &Compiler) -> Result<Program, String> {
    let outcome = to.finish(&to.load(&program.to_binary()).unwrap(), &options(""));
    outcome.program.ok_or(outcome.log)
}

#[test]
fn each_kind_of_device_reads_the_source_in_its_own_way() {
    let source = "constant uchar sizes[4] = {sizeof(size_t), sizeof(0.5)};
                  kernel void k(global float *x, int i) { *x = *x * 0.1 + sizes[i]; }";
    let devices = [
        (device(Model::Skl, 64, &["cl_khr_fp64"]), [8, 8, 0, 0]),
        (device(Model::Bdw, 64, &[]), [8, 4, 0, 0]),
        (device(Model::Hsw, 32, &[]), [4, 4, 0, 0]),
    ];
    let mut program = build(&devices[0].0, source, "");
    // Each takes the binary that the one before it gives.
    for (to, sizes) in devices.iter().cycle().skip(1).take(3) {
        program = moved(&program, to).unwrap();
        assert_eq!(program.executable().unwrap().data.bytes, sizes);
    }
}

#[test]
fn doubles_move_between_pointer_widths() {
    let [wide, narrow] =
        [(Model::Skl, 64), (Model::Ivb, 32)].map(|(model, bits)| device(model, bits, &["cl_khr_fp64"]));
    let source =
        "constant uchar sizes[4] = {sizeof(size_t)}; kernel void k(global double *x, int i) { *x += sizes[i]; }";
    for (from, to, size) in [(&wide, &narrow, 4), (&narrow, &wide, 8)] {
        assert_eq!(moved(&build(from, source, ""), to).unwrap().executable().unwrap().data.bytes[0], size);
    }
}

#[test]
fn what_another_device_lacks_is_named() {
    let (from, to) = (device(Model::Skl, 64, &["cl_khr_fp64", "cl_khr_subgroups"]), device(Model::Bdw, 64, &[]));
    let log = |source| moved(&build(&from, source, ""), &to).unwrap_err();
    assert!(log("kernel void k(global double *x) { *x *= 3; }").contains("64-bit pointers and no doubles"));
    assert!(
        log("kernel void k(global int *x) { *x = get_sub_group_id(); }").contains("no built-in `get_sub_group_id()`")
    );
}

#[test]
fn arguments_and_attributes_come_back() {
    let source = "typedef struct { int a; char b; } pair;
        __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(float4)))
        kernel void k(global const uint *restrict from, volatile local long2 *shared, pair both, uchar3 small) {}";
    let program = build(&compiler(Model::Skl), source, "-cl-kernel-arg-info");
    let again = moved(&program, &compiler(Model::Bdw)).unwrap();
    let [before, after] = [&program, &again].map(|program| &program.executable().unwrap().kernels[0].info);
    assert!(before.attributes.contains("vec_type_hint(float4)") && before == after, "{before:?} became {after:?}");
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
    let samples: [&[u8]; _] = [
        include_bytes!("samples/v1-source.bin"),
        include_bytes!("samples/v1-spirv.bin"),
        // Its table is `{sizeof(long long) + 1, sizeof(1ll) / 4, 3}`.
        include_bytes!("samples/v1-long-long.bin"),
        // Its table needs `(int4)(true)` to be -1, an assigned `true` 1, a large constant unsigned and `vec_step` an `int`.
        include_bytes!("samples/v1-booleans.bin"),
        // Made from v2-source.cl, which has all that version 2 imports or keeps beside its SPIR-V.
        include_bytes!("samples/v2-source.bin"),
    ];
    for sample in samples {
        let skl = compiler(Model::Skl);
        let loaded = skl.load(sample).unwrap();
        assert_eq!(loaded.binary_type(), BinaryType::Executable);
        assert!(!holds(&loaded.to_binary(), "kernel void"));
        for finished in [succeeded(skl.finish(&loaded, &options(""))), moved(&loaded, &skl).unwrap()] {
            let executable = finished.executable().unwrap();
            assert_eq!((executable.kernels[0].info.name.as_str(), executable.kernels[0].info.args.len()), ("k", 1));
            assert_eq!(executable.data.bytes, [9, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
        }
    }
}
