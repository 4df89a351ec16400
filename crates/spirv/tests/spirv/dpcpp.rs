//! What DPC++ writes and Clang does not.

use cruller_compiler::{Compiler, Input, Options};
use cruller_runtime::{Command, Direction, HostMemory};
use cruller_testkit::{Engine, Model, Setup, clang};

use crate::assembled::{results, stores};
use crate::tools::{assemble, build};

#[test]
fn aliasing_scopes_and_loop_controls_change_nothing() {
    let aliasing = "%domain = OpAliasDomainDeclINTEL %scope = OpAliasScopeDeclINTEL %domain
        %list = OpAliasScopeListDeclINTEL %scope";
    // The assembler cannot spell the operands of `AliasScopeINTELMask`, so the copy's first word and mask are numbers.
    let body = format!(
        "OpBranch %loop %loop = OpLabel %i = OpPhi %uint %c0 %entry %next %loop %next = OpIAdd %uint %i %c1
        %more = OpULessThan %bool %next %c4 OpLoopControlINTEL 1 OpBranchConditional %more %loop %end %end = OpLabel
        {} OpNop !0x00090040 %at1 %out %c4 !0x10002 !4 %list !2 !4",
        stores(&["next", "c0"])
    );
    assert_eq!(results(&assemble(aliasing, "", &body), &[]), [4, 4]);
}

#[test]
fn integers_of_odd_widths_wrap_and_have_signs() {
    let declarations = "%i3 = OpTypeInt 3 0 %five = OpConstant %i3 5 %two = OpConstant %i3 2";
    let body = format!(
        "%cut = OpUConvert %i3 %c4 %sum = OpIAdd %i3 %five %cut %wrapped = OpUConvert %uint %sum
        %unsigned = OpUConvert %uint %five %signed = OpSConvert %uint %five
        %half = OpUDiv %i3 %five %two %low = OpShiftRightLogical %i3 %five %two %both = OpIAdd %i3 %half %low
        %parts = OpUConvert %uint %both {} OpSwitch %five %end 5 %hit %hit = OpLabel
        %less = OpULessThan %bool %two %five %order = OpSelect %uint %less %c1 %c2 OpStore %at4 %order OpBranch %end %end = OpLabel",
        stores(&["wrapped", "unsigned", "signed", "parts", "c0"])
    );
    assert_eq!(results(&assemble("", declarations, &body), &[]), [1, 5, -3, 3, 1]);
}

#[test]
fn an_integer_of_three_bytes_leaves_the_fourth_alone() {
    let declarations =
        "%i24 = OpTypeInt 24 0 %short = OpTypePointer CrossWorkgroup %i24 %word = OpConstant %uint 0x11f23344";
    let body = format!(
        "{} %from = OpBitcast %short %at0 %to = OpBitcast %short %at1 %three = OpLoad %i24 %from OpStore %to %three
        %signed = OpSConvert %uint %three OpStore %at0 %signed",
        stores(&["word", "c0"])
    );
    assert_eq!(results(&assemble("", declarations, &body), &[]), [0xfff2_3344_u32 as i32, 0xf2_3344]);
}

#[test]
fn bfloat16_rounds_to_even_and_keeps_nans() {
    for (bits, rounded) in [(0x3f80_8000, 0x3f80), (0x3f81_8000, 0x3f82), (0x7f7f_ffff, 0x7f80), (0x7f80_0001, 0x7fc0)]
    {
        let declarations = format!("%ushort = OpTypeInt 16 0 %bits = OpConstant %uint {bits}");
        // `OpConvertFToBF16INTEL` and `OpConvertBF16ToFINTEL`, which the assembler is too old for.
        let body = format!(
            "%x = OpBitcast %float %bits !0x000417e4 %ushort %short %x OpNop !0x000417e5 %float %y %short OpNop
            %back = OpBitcast %uint %y {}",
            stores(&["back"])
        );
        assert_eq!(results(&assemble("", &declarations, &body), &[]), [rounded << 16]);
    }
}

#[test]
fn a_table_may_be_continued() {
    let declarations = format!(
        "%length = OpConstant %uint 65534 %last = OpConstant %uint 65533 %array = OpTypeArray %uint %length
        %whole = OpTypePointer UniformConstant %array %one = OpTypePointer UniformConstant %uint
        %values = OpConstantComposite %array {} OpConstantCompositeContinuedINTEL %c2 %c3
        %table = OpVariable %whole UniformConstant %values",
        "%c1 ".repeat(65532)
    );
    let body = "%place = OpAccessChain %one %table %last %value = OpLoad %uint %place OpStore %out %value";
    assert_eq!(results(&assemble("", &declarations, body), &[]), [3]);
}

#[test]
fn an_inline_function_may_be_defined_by_several_modules() {
    let compiler = Compiler::new(Setup::new(Model::Skl, Engine::Jit).device().machine().clone());
    let object = |linkage: &str| {
        let module = clang::assemble(&format!(
            r#"OpCapability Addresses OpCapability Kernel OpCapability Linkage OpMemoryModel Physical64 OpenCL
            OpDecorate %f LinkageAttributes "f" {linkage} %void = OpTypeVoid %signature = OpTypeFunction %void
            %f = OpFunction %void None %signature %entry = OpLabel OpReturn OpFunctionEnd"#
        ));
        compiler.compile(Input::SpirV { module: &module, constants: &[] }, &[], &Options::default()).program.unwrap()
    };
    let caller = Input::Source(b"void f(void); kernel void k(void) { f(); }");
    let caller = compiler.compile(caller, &[], &Options::default()).program.unwrap();
    let links = |a, b| compiler.link(&[&caller, &object(a), &object(b)], &Options::default()).program.is_some();
    assert!(links("LinkOnceODR", "LinkOnceODR") && links("LinkOnceODR", "Export") && links("Export", "LinkOnceODR"));
    assert!(!links("Export", "Export"));
}

#[test]
fn the_host_reaches_a_variable_by_its_name() {
    // `OpDecorate` with `HostAccessINTEL`, read and write, under the name "seed".
    let decoration = r#"OpNop !0x00060047 %seed !6147 !3 "seed""#;
    let declarations = "%other = OpVariable %global CrossWorkgroup %c1 %seed = OpVariable %global CrossWorkgroup %c2";
    let body = "%old = OpLoad %uint %seed %new = OpIAdd %uint %old %c1 OpStore %seed %new";
    let built = build(Setup::new(Model::Skl, Engine::Jit), &assemble(decoration, declarations, body), &[]).unwrap();
    let (queue, kernel, host) =
        (built.queue(), built.kernel("k").unwrap(), HostMemory::copy_of(&[41, 0, 0, 0]).unwrap());
    let copy =
        |place, direction| queue.run(Command::copy_variable(queue, kernel.program(), place, host.clone(), direction)?);
    copy(("seed", 0), Direction::ToDevice).unwrap();
    built.run("k", &[1], None, &[&built.output::<i32>(1)]);
    copy(("seed", 0), Direction::ToHost).unwrap();
    assert_eq!(host.to_vec(), [42, 0, 0, 0]);
    assert!(copy(("seed", 1), Direction::ToHost).is_err() && copy(("other", 0), Direction::ToHost).is_err());
}

#[test]
fn a_built_in_variable_may_be_global_and_read_in_parts() {
    let declarations = "%sizes = OpTypeVector %ulong 3 %whole = OpTypePointer CrossWorkgroup %sizes
        %size = OpVariable %whole CrossWorkgroup";
    let body = "%start = OpBitcast %global %size %second = OpInBoundsPtrAccessChain %global %start %c2
        %height = OpLoad %uint %second OpStore %out %height";
    assert_eq!(results(&assemble("OpDecorate %size BuiltIn GlobalSize", declarations, body), &[]), [1]);
}

#[test]
fn the_translators_multiplication_with_overflow_is_known_by_its_name() {
    let name = r#"OpDecorate %f LinkageAttributes "spirv.llvm_umul_with_overflow_i32" Export"#;
    let declarations = "%pair = OpTypeStruct %uint %bool %nothing = OpUndef %pair %most = OpConstant %uint 0xffffffff
        %signature = OpTypeFunction %pair %uint %uint %f = OpFunction %pair None %signature
        %a = OpFunctionParameter %uint %b = OpFunctionParameter %uint %start = OpLabel OpReturnValue %nothing OpFunctionEnd";
    for (factor, wanted) in [("c3", [6, 0]), ("most", [-2, 1])] {
        let body = format!(
            "%both = OpFunctionCall %pair %f %{factor} %c2 %product = OpCompositeExtract %uint %both 0
            %overflowed = OpCompositeExtract %bool %both 1 %flag = OpSelect %uint %overflowed %c1 %c0 {}",
            stores(&["product", "flag"])
        );
        assert_eq!(results(&assemble(name, declarations, &body), &[]), wanted);
    }
}
