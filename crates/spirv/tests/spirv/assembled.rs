//! What other producers write and Clang does not.

use cruller_spirv::{Specialization, specializations};
use cruller_testkit::{Engine, Model, Setup};

use crate::tools::{assemble, build};

/// Stores the values with these names through `%out`.
fn stores(names: &[&str]) -> String {
    let store =
        |(index, name)| format!("%at{index} = OpPtrAccessChain %global %out %c{index} OpStore %at{index} %{name} ");
    names.iter().enumerate().map(store).collect()
}

fn results<const N: usize>(module: &[u8], constants: &[(u32, Vec<u8>)]) -> [i32; N] {
    let program =
        build(Setup::new(Model::Skl, Engine::Interpret), module, constants).unwrap_or_else(|log| panic!("{log}"));
    let out = program.output::<i32>(N);
    program.run("k", &[1], None, &[&out]);
    out.read().try_into().unwrap()
}

#[test]
fn specialisation_constants_size_arrays_and_choose() {
    let declarations = "%n = OpSpecConstant %uint 2 %flag = OpSpecConstantFalse %bool %wide = OpSpecConstant %ulong 1
        %length = OpSpecConstantOp %uint IAdd %n %c1 %array = OpTypeArray %uint %length
        %private = OpTypePointer Function %array %chosen = OpSpecConstantOp %uint Select %flag %c3 %c4
        %vector = OpSpecConstantComposite %uint4 %c0 %n %c0 %c0 %lane = OpSpecConstantOp %uint CompositeExtract %vector 1";
    let body =
        format!("%x = OpVariable %private Function %size = OpSizeOf %uint %x {}", stores(&["size", "chosen", "lane"]));
    let module =
        assemble("OpDecorate %n SpecId 1 OpDecorate %flag SpecId 2 OpDecorate %wide SpecId 7", declarations, &body);
    let listed = [(1, 4), (2, 1), (7, 8)].map(|(id, size)| Specialization { id, size });
    assert_eq!(specializations(&module).unwrap(), listed);
    assert_eq!(results(&module, &[]), [12, 4, 2]);
    assert_eq!(results(&module, &[(1, vec![9, 0, 0, 0]), (2, vec![1])]), [40, 3, 9]);
}

#[test]
fn a_constant_of_no_real_width_cannot_be_specialised() {
    let declarations = "%vast = OpTypeInt 0xff800020 0 %n = OpSpecConstantTrue %vast";
    assert_eq!(specializations(&assemble("OpDecorate %n SpecId 1", declarations, "")).unwrap(), []);
}

#[test]
fn remainders_and_carries_in_either_byte_order() {
    let declarations = "%minus7 = OpConstant %uint 0xfffffff9 %pair = OpTypeStruct %uint %uint
        %a = OpConstant %float -7 %b = OpConstant %float 3";
    let body = "%smod = OpSMod %uint %minus7 %c3 %srem = OpSRem %uint %minus7 %c3
        %f = OpFMod %float %a %b %fmod = OpConvertFToS %uint %f
        %sum = OpIAddCarry %pair %minus7 %minus7 %carry = OpCompositeExtract %uint %sum 1
        %product = OpUMulExtended %pair %minus7 %c4 %high = OpCompositeExtract %uint %product 1";
    let module = assemble("", declarations, &format!("{body} {}", stores(&["smod", "srem", "fmod", "carry", "high"])));
    assert_eq!(results(&module, &[]), [2, -1, 2, 1, 3]);
    let swapped: Vec<u8> = module.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    assert_eq!(results(&swapped, &[]), [2, -1, 2, 1, 3]);
}

#[test]
fn aggregates_are_values_through_calls_and_phis_in_blocks_of_any_order() {
    let declarations = "%two = OpTypeArray %uint %c2 %record = OpTypeStruct %uchar %two %uint4
        %zero = OpConstantNull %record %edit = OpTypeFunction %record %record
        %f = OpFunction %record None %edit %given = OpFunctionParameter %record %start = OpLabel
        %old = OpCompositeExtract %uint %given 1 1 %new = OpIAdd %uint %old %c3
        %edited = OpCompositeInsert %record %new %given 1 1 OpReturnValue %edited OpFunctionEnd";
    let body = format!(
        "OpBranch %loop
        %exit = OpLabel %lanes = OpCompositeExtract %uint4 %next 2 %put = OpVectorInsertDynamic %uint4 %lanes %total %c2
        %got = OpVectorExtractDynamic %uint %put %c2 %other = OpVectorExtractDynamic %uint %put %c1 {} OpBranch %end
        %loop = OpLabel %now = OpPhi %record %zero %entry %next %loop %next = OpFunctionCall %record %f %now
        %total = OpCompositeExtract %uint %next 1 1 OpSwitch %total %loop 7 %end 9 %exit %end = OpLabel",
        stores(&["got", "other"])
    );
    assert_eq!(results(&assemble("", declarations, &body), &[]), [9, 0]);
}

#[test]
fn a_copy_whose_size_is_known_late() {
    let declarations = "%table = OpTypePointer UniformConstant %uint4 %big = OpConstant %uint 0x01020304
        %values = OpConstantComposite %uint4 %big %big %big %big %source = OpVariable %table UniformConstant %values";
    let body = format!(
        "{} %first = OpLoad %uint %out %size = OpIAdd %uint %first %c2 OpCopyMemorySized %out %source %size",
        stores(&["c4", "c0"])
    );
    assert_eq!(results(&assemble("", declarations, &body), &[]), [0x0102_0304, 0x0304]);
}

#[test]
fn a_built_in_variable_may_be_declared_constant() {
    let declarations = "%ids = OpTypeVector %ulong 3 %pointer = OpTypePointer UniformConstant %ids
        %sizes = OpVariable %pointer UniformConstant";
    let body =
        "%all = OpLoad %ids %sizes %z = OpCompositeExtract %ulong %all 2 %n = OpUConvert %uint %z OpStore %out %n";
    assert_eq!(results(&assemble("OpDecorate %sizes BuiltIn GlobalSize", declarations, body), &[]), [1]);
}

#[test]
fn pointers_are_compared_and_subtracted() {
    let body = "%far = OpPtrAccessChain %global %out %c3 %apart = OpPtrDiff %uint %out %far
        %same = OpPtrEqual %bool %out %far %chosen = OpSelect %uint %same %c1 %c2";
    assert_eq!(results(&assemble("", "", &format!("{body} {}", stores(&["apart", "chosen"]))), &[]), [-3, 2]);
}
