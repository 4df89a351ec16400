//! The limits of what is read besides OpenCL C.

use cruller_compiler::{Input, InvalidBinary, Options, Stage};
use cruller_hw::{Model, isa};
use cruller_testkit::clang;

use crate::{capped, compiler, each, refuses};

fn spirv() {
    let nesting = each(257, |n| format!("%s{} = OpTypeStruct %s{n} ", n + 1));
    let array = |length: u32| format!("%n = OpConstant %uint {length} %array = OpTypeArray %uint %n");
    // These words alone would allow 11 million scalars.
    let long = each(3, |n| format!("%text{n} = OpString \"{}\" ", "x".repeat(200_000)));
    for (declarations, body, complaint) in [
        (format!("%s0 = OpTypeStruct %uint {nesting}"), "", "more than 256 deep"),
        (array(1 << 29), "", "more than 2147483647 bytes"),
        (array(1 << 28), "%x = OpUndef %array", "past the limit of 2097152 scalars"),
        (
            array(40_000) + " %private = OpTypePointer Function %array",
            "%p = OpVariable %private Function %x = OpLoad %array %p Aligned 1",
            "past the limit of 2097152 scalars",
        ),
        (long + &array(9_000_000), "%x = OpUndef %array", "up to 8388608"),
        ("OpDecorate %k Alignment 4 ".repeat(65), "", "more than 64 decorations"),
    ] {
        let module = clang::assemble(&format!(
            r#"OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k "k"
            %void = OpTypeVoid %uint = OpTypeInt 32 0 %kernel = OpTypeFunction %void {declarations}
            %k = OpFunction %void None %kernel %entry = OpLabel {body} OpReturn OpFunctionEnd"#
        ));
        refuses(Model::Skl, Input::SpirV { module: &module, constants: &[] }, "", complaint);
    }
    refuses(Model::Skl, Input::SpirV { module: &vec![0; (64 << 20) + 4], constants: &[] }, "", "limit of 64 MiB");
}

fn options() {
    let refusal = Options::parse(&" ".repeat((16 << 20) + 1), Stage::Compile).unwrap_err();
    assert_eq!(refusal.to_string(), "the build options exceed the limit of 16 MiB");
}

fn binaries() {
    let compiler = compiler(Model::Skl);
    let object = compiler.compile(Input::Source(b""), &[], &Options::default()).program.unwrap();
    let log = compiler.link(&vec![&object; 65_537], &Options::default()).log;
    assert!(log.contains("limit of 65536 units"), "{log}");
    let (start, mut binary) = (object.to_binary(), vec![0; (512 << 20) + 1]);
    binary[..start.len()].copy_from_slice(&start);
    assert_eq!(compiler.load(&binary).unwrap_err(), InvalidBinary::TooLarge);
}

fn assembly() {
    let refusal = isa::assemble(Model::Skl, &"\n".repeat(4_000_001)).unwrap_err();
    assert!(refusal.message.contains("limit of 4000000 lines"), "{refusal}");
    let refusal = isa::decode_program(Model::Skl, &vec![0; (64 << 20) + 16]).unwrap_err();
    assert!(refusal.to_string().contains("limit of 64 MiB"), "{refusal}");
}

#[test]
fn other_inputs_past_a_limit() {
    let _turn = capped();
    spirv();
    options();
    binaries();
    assembly();
}
