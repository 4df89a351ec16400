//! What a device's reader accepts, as OpenCL's SPIR-V queries report it.

use std::ffi::CStr;

use cruller_ir::Target;
use spirv::Capability::{self, *};

/// The extended instruction sets. Those of debugging information are read past.
pub const INSTRUCTION_SETS: &[&CStr] = &[c"OpenCL.std", c"OpenCL.DebugInfo.100"];

/// The feature that a device must have, if any; then the SPIR-V extensions and capabilities that come with it.
type Row = (Option<&'static str>, &'static [&'static CStr], &'static [Capability]);

const OFFERED: &[Row] = &[
    (None, &[], &[Addresses, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, Vector16, UniformDecoration]),
    (None, &[c"SPV_KHR_expect_assume", c"SPV_KHR_no_integer_wrap_decoration"], &[ExpectAssumeKHR]),
    (None, &[c"SPV_KHR_linkonce_odr"], &[]),
    (None, &[c"SPV_INTEL_bfloat16_conversion"], &[BFloat16ConversionINTEL]),
    (None, &[c"SPV_INTEL_memory_access_aliasing"], &[MemoryAccessAliasingINTEL]),
    (None, &[c"SPV_INTEL_unstructured_loop_controls"], &[UnstructuredLoopControlsINTEL]),
    (Some("cl_khr_fp16"), &[], &[Float16]),
    (Some("cl_khr_fp64"), &[], &[Float64]),
    (Some("__opencl_c_generic_address_space"), &[], &[GenericPointer]),
    (Some("__opencl_c_images"), &[], &[ImageBasic, Image1D, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer]),
    (Some("__opencl_c_read_write_images"), &[], &[ImageReadWrite]),
    (Some("__opencl_c_pipes"), &[], &[Pipes]),
    (Some("__opencl_c_device_enqueue"), &[], &[DeviceEnqueue]),
    (Some("cl_khr_extended_bit_ops"), &[c"SPV_KHR_bit_instructions"], &[BitInstructions]),
    (
        Some("cl_khr_integer_dot_product"),
        &[c"SPV_KHR_integer_dot_product"],
        &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
    ),
    (Some("cl_khr_int64_base_atomics"), &[], &[Int64Atomics]),
    (
        Some("cl_ext_float_atomics"),
        &[c"SPV_EXT_shader_atomic_float_add", c"SPV_EXT_shader_atomic_float_min_max"],
        &[AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT],
    ),
    (
        Some("__opencl_c_ext_fp16_global_atomic_add"),
        &[c"SPV_EXT_shader_atomic_float16_add"],
        &[AtomicFloat16AddEXT, AtomicFloat16MinMaxEXT],
    ),
    (Some("__opencl_c_ext_fp64_global_atomic_add"), &[], &[AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT]),
    (Some("cl_khr_subgroups"), &[], &[Groups, SubgroupDispatch]),
    (Some("cl_khr_subgroup_ballot"), &[], &[GroupNonUniformBallot]),
    (Some("cl_khr_subgroup_clustered_reduce"), &[], &[GroupNonUniformClustered]),
    (Some("cl_khr_subgroup_non_uniform_arithmetic"), &[], &[GroupNonUniformArithmetic]),
    (Some("cl_khr_subgroup_non_uniform_vote"), &[], &[GroupNonUniform, GroupNonUniformVote]),
    (Some("cl_khr_subgroup_rotate"), &[c"SPV_KHR_subgroup_rotate"], &[GroupNonUniformRotateKHR]),
    (Some("cl_khr_subgroup_shuffle"), &[], &[GroupNonUniformShuffle]),
    (Some("cl_khr_subgroup_shuffle_relative"), &[], &[GroupNonUniformShuffleRelative]),
    (
        Some("cl_khr_work_group_uniform_arithmetic"),
        &[c"SPV_KHR_uniform_group_instructions"],
        &[GroupUniformArithmeticKHR],
    ),
    (
        Some("cl_intel_spirv_subgroups"),
        &[c"SPV_INTEL_subgroups"],
        &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL],
    ),
    (Some("cl_intel_spirv_media_block_io"), &[c"SPV_INTEL_media_block_io"], &[SubgroupImageMediaBlockIOINTEL]),
];

fn rows(target: &Target) -> impl Iterator<Item = &'static Row> {
    OFFERED.iter().filter(|(needed, ..)| needed.is_none_or(|feature| target.has(feature)))
}

pub fn extensions(target: &Target) -> impl Iterator<Item = &'static CStr> {
    rows(target).flat_map(|&(_, extensions, _)| extensions).copied()
}

/// By their numbers.
pub fn capabilities(target: &Target) -> impl Iterator<Item = u32> {
    rows(target).flat_map(|&(.., capabilities)| capabilities).map(|&capability| capability as u32)
}
