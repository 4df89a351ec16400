//! What other producers write and Clang does not.

use cruller_ir::Target;
use cruller_runtime::WorkSize;
use cruller_spirv::{Options, Specialization, specializations, translate};
use cruller_testkit::{Engine, Model, Setup};

use crate::tools::{assemble, build};

/// Stores the values with these names through `%out`.
pub fn stores(names: &[&str]) -> String {
    let store =
        |(index, name)| format!("%at{index} = OpPtrAccessChain %global %out %c{index} OpStore %at{index} %{name} ");
    names.iter().enumerate().map(store).collect()
}

pub fn results<const N: usize>(module: &[u8], constants: &[(u32, Vec<u8>)]) -> [i32; N] {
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

/// Each operation that a kernel's `OpSpecConstantOp` may name, with its type, its operands and the bits that it gives.
const OPERATIONS: &str = "uint SConvert %byte = -2; uint UConvert %byte = 254; float FConvert %double = 0x40200000;
    uint SNegate %c3 = -3; uint Not %c3 = -4; uint IAdd %c3 %c4 = 7; uint ISub %c3 %c4 = -1; uint IMul %c3 %c4 = 12;
    uint UDiv %minus %c4 = 0x3ffffffe; uint SDiv %minus %c2 = -3; uint UMod %minus %c4 = 1; uint SRem %minus %c3 = -1;
    uint SMod %minus %c3 = 2; uint UDiv %c1 %c0 = 0; uint ShiftRightLogical %minus %c4 = 0xfffffff;
    uint ShiftRightArithmetic %minus %c1 = -4; uint ShiftLeftLogical %c3 %c2 = 12; uint BitwiseOr %c3 %c4 = 7;
    uint BitwiseXor %c3 %c1 = 2; uint BitwiseAnd %c3 %c2 = 2; uint4 VectorShuffle %lanes %lanes 6 0 0 0 = 3;
    uint CompositeExtract %lanes 3 = 4; uint4 CompositeInsert %minus %lanes 0 = -7; bool LogicalOr %yes %no = 1;
    bool LogicalAnd %yes %no = 0; bool LogicalNot %no = 1; bool LogicalEqual %no %no = 1;
    bool LogicalNotEqual %no %no = 0; uint Select %no %c1 %c2 = 2; bool IEqual %c1 %c1 = 1; bool INotEqual %c1 %c1 = 0;
    bool ULessThan %minus %c1 = 0; bool SLessThan %minus %c1 = 1; bool UGreaterThan %minus %c1 = 1;
    bool SGreaterThan %minus %c1 = 0; bool ULessThanEqual %c1 %c1 = 1; bool SLessThanEqual %c1 %minus = 0;
    bool UGreaterThanEqual %c1 %minus = 0; bool SGreaterThanEqual %c1 %minus = 1; uint ConvertFToS %a = -7;
    uint ConvertFToU %b = 3; float ConvertSToF %minus = 0xc0e00000; float ConvertUToF %c2 = 0x40000000;
    uint Bitcast %b = 0x40400000; float FNegate %b = 0xc0400000; float FAdd %a %b = 0xc0800000;
    float FSub %a %b = 0xc1200000; float FMul %a %b = 0xc1a80000; float FDiv %b %b = 0x3f800000;
    float FRem %a %b = 0xbf800000; float FMod %a %b = 0x40000000; float QuantizeToF16 %tenth = 0x3dccc000";

#[test]
fn every_operation_on_specialisation_constants_can_initialise_a_variable() {
    for (operation, bits) in OPERATIONS.split(';').map(|row| row.trim().split_once(" = ").unwrap()) {
        let as_word = match operation.split(' ').next().unwrap() {
            "bool" => "Select %x %c1 %c0",
            "uint4" => "CompositeExtract %x 0",
            "float" => "Bitcast %x",
            _ => "IAdd %x %c0",
        };
        let declarations = format!(
            "%f64 = OpTypeFloat 64 %double = OpSpecConstant %f64 2.5 %byte = OpSpecConstant %uchar 254
            %minus = OpSpecConstant %uint 0xfffffff9 %yes = OpSpecConstantTrue %bool %no = OpSpecConstantFalse %bool
            %a = OpSpecConstant %float -7 %b = OpSpecConstant %float 3 %tenth = OpSpecConstant %float 0.1
            %lanes = OpSpecConstantComposite %uint4 %c1 %c2 %c3 %c4 %x = OpSpecConstantOp %{operation}
            %word = OpSpecConstantOp %uint {as_word} %variable = OpVariable %global CrossWorkgroup %word"
        );
        let module = assemble("", &declarations, "%value = OpLoad %uint %variable OpStore %out %value");
        let expected = bits.strip_prefix("0x").map_or_else(|| bits.parse(), |hex| i64::from_str_radix(hex, 16));
        assert_eq!(results(&module, &[]), [expected.unwrap() as i32], "{operation}");
    }
}

#[test]
fn specialisation_constants_compute_with_addresses() {
    let declarations = "%vectors = OpTypePointer CrossWorkgroup %uint4 %generic = OpTypePointer Generic %uint
        %lanes = OpConstantComposite %uint4 %c1 %c2 %c3 %c4 %v = OpVariable %vectors CrossWorkgroup %lanes
        %first = OpSpecConstantOp %global AccessChain %v %c0 %third = OpSpecConstantOp %global PtrAccessChain %first %c2
        %any = OpSpecConstantOp %generic PtrCastToGeneric %third %back = OpSpecConstantOp %global GenericCastToPtr %any
        %start = OpSpecConstantOp %ulong ConvertPtrToU %v %end = OpSpecConstantOp %ulong ConvertPtrToU %back
        %gap = OpSpecConstantOp %ulong ISub %end %start %apart = OpSpecConstantOp %uint UConvert %gap
        %array = OpTypeArray %uint %apart %again = OpSpecConstantOp %global ConvertUToPtr %end
        %low = OpSpecConstantOp %uint UConvert %end %c64 = OpConstant %uint 64 %offset = OpSpecConstantOp %uint UMod %low %c64";
    let body = format!("%value = OpLoad %uint %again {}", stores(&["apart", "value", "offset"]));
    assert_eq!(results(&assemble("OpDecorateId %v AlignmentId %c64", declarations, &body), &[]), [8, 3, 8]);
}

#[test]
fn bit_fields_and_dot_products() {
    let declarations = "%x = OpConstant %uint 0x80ff0263 %c32 = OpConstant %uint 32 %most = OpConstant %uint 0x7ffffff0
        %byte = OpConstant %uchar 3 %lanes = OpConstantComposite %uint4 %c1 %c2 %c3 %c4";
    let body = "%signed = OpBitFieldSExtract %uint %x %c4 %c3 %plain = OpBitFieldUExtract %uint %x %c4 %c3
        %all = OpBitFieldSExtract %uint %x %c0 %c32 %put = OpBitFieldInsert %uint %c1 %x %c4 %c3
        %mirror = OpBitReverse %uchar %byte %reversed = OpUConvert %uint %mirror";
    let module =
        assemble("", declarations, &format!("{body} {}", stores(&["signed", "plain", "all", "put", "reversed"])));
    assert_eq!(results(&module, &[]), [-2, 6, 0x80ff_0263_u32 as i32, 0x31, 0xc0]);
    let body = "%u = OpUDot %uint %lanes %lanes %s = OpSDot %uint %x %x PackedVectorFormat4x8Bit
        %mixed = OpSUDot %uint %x %x PackedVectorFormat4x8Bit %sat = OpSDotAccSat %uint %lanes %lanes %most";
    let module = assemble("", declarations, &format!("{body} {}", stores(&["u", "s", "mixed", "sat"])));
    assert_eq!(results(&module, &[]), [30, 99 * 99 + 4 + 1 + 128 * 128, 99 * 99 + 4 - 255 - 128 * 128, i32::MAX]);
}

#[test]
fn a_volatile_decoration_covers_derived_pointers() {
    let body = "%at = OpPtrAccessChain %global %out %c1 %x = OpLoad %uint %at OpStore %at %x OpCopyMemory %out %at";
    for (annotation, expected) in [("", 0), ("OpDecorate %out Volatile", 4)] {
        let module =
            translate(&assemble(annotation, "", body), &Target::with_features(&[]), Options::default()).unwrap();
        let accesses = module.functions.values().flat_map(|func| func.all_insts()).filter_map(|inst| inst.op.access());
        assert_eq!(accesses.filter(|access| access.volatile).count(), expected);
    }
}

#[test]
fn a_kernel_may_require_a_number_of_sub_groups() {
    let declarations = "%input = OpTypePointer Input %uint %count = OpVariable %input Input";
    let module = |modes: &str| {
        let annotations =
            format!("OpExecutionMode %k SubgroupsPerWorkgroup 4 {modes} OpDecorate %count BuiltIn NumSubgroups");
        assemble(&annotations, declarations, "%n = OpLoad %uint %count OpStore %out %n")
    };
    let setup = Setup::new(Model::Skl, Engine::Interpret);
    for modes in ["", "OpExecutionMode %k LocalSize 32 1 1", "OpExecutionMode %k LocalSize 64 1 1"] {
        let program = build(setup, &module(modes), &[]).unwrap();
        let out = program.output::<u32>(1);
        program.run("k", &[256], None, &[&out]);
        assert_eq!(out.read(), [4], "{modes}");
        assert!(program.try_run("k", WorkSize { global: &[256], local: Some(&[8]), offset: None }, &[&out]).is_err());
    }
    assert!(build(setup, &module("OpExecutionMode %k LocalSize 8 1 1"), &[]).is_err());
}
