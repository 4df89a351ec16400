//! Bad modules give errors: no panic, no hang and no huge allocation. `cruller-fuzzkit` tries damaged ones.

use cruller_ir::Target;
use cruller_spirv::{Options, translate};
use cruller_testkit::paths::listed;

use crate::tools::{assemble, compile};

fn target() -> Target {
    Target::with_features(&["cl_khr_fp16", "cl_khr_fp64", "__opencl_c_generic_address_space"])
}

fn error(module: &[u8], target: &Target) -> String {
    translate(module, target, Options::default()).unwrap_err().to_string()
}

#[test]
fn mistakes_are_named() {
    let doubling: String = (1..40).map(|n| format!("%s{n} = OpTypeStruct %s{0} %s{0} ", n - 1)).collect();
    let nesting: String = (1..300).map(|n| format!("%s{n} = OpTypeStruct %s{} ", n - 1)).collect();
    let cases = [
        ("", "%x = OpIAdd %uint %c1 %nothing", "is not defined"),
        ("%f = OpConstant %float 1", "%x = OpIAdd %uint %c1 %f", "types differ"),
        ("", "%x = OpIAdd %ulong %c1 %c1", "result's type"),
        ("", "%x = OpFAdd %uint %c1 %c1", "invalid code"),
        ("", "OpBranch %c1 %next = OpLabel", "not a label"),
        ("", "OpBranch %next %next = OpLabel %x = OpPhi %uint %c1 %next", "no value from"),
        ("", "%x = OpDPdx %float %c1", "not supported"),
        ("%v = OpConstantNull %uint4", "%x = OpCompositeExtract %uint %v 4", "no part 4"),
        (
            "%v = OpVariable %global CrossWorkgroup %low = OpSpecConstantOp %uint ConvertPtrToU %v
            %w = OpVariable %global CrossWorkgroup %low",
            "",
            "not known until run time",
        ),
        ("%n = OpConstant %uint 4000000000 %a = OpTypeArray %uint %n", "", "more than 2147483647 bytes"),
        ("%n = OpConstant %uint 400000000 %a = OpTypeArray %uint %n", "%x = OpUndef %a", "past the limit"),
        (&format!("%s0 = OpTypeStruct {doubling}"), "%x = OpUndef %s39", "past the limit"),
        (&format!("%s0 = OpTypeStruct {nesting}"), "", "256 deep"),
    ];
    for (declarations, body, expected) in cases {
        let error = error(&assemble("", declarations, body), &target());
        assert!(error.contains(expected), "{body}: {error}");
    }
}

#[test]
fn what_the_device_lacks_is_named() {
    let mut module = assemble("", "%double = OpTypeFloat 64", "");
    assert!(error(&module, &Target::with_features(&[])).contains("cl_khr_fp64"));
    assert!(error(&module, &Target { pointer_bits: 32, ..target() }).contains("Physical32"));
    module[5] = 7;
    assert_eq!(error(&module, &target()), "SPIR-V 1.7 is not supported: 1.0 to 1.6 are");
}

#[test]
fn the_benchmarks_translate() {
    for path in listed("bench/kernels", "cl") {
        let module = compile(&path, "-target spir64 -O2").or_else(|_| compile(&path, "-target spir64 -O0")).unwrap();
        translate(&module, &target(), Options::default()).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    }
}

#[test]
fn a_mode_that_would_change_results_is_not_ignored() {
    for mode in ["RoundingModeRTZ 32", "DenormFlushToZero 64", "Initializer"] {
        let module = assemble(&format!("OpExecutionMode %k {mode}"), "", "");
        assert!(error(&module, &target()).contains("execution mode"), "{mode}");
    }
}
