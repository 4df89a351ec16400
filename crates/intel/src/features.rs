//! The one table of each model's extensions and optional OpenCL C features.

use cruller_compiler::{Backend, Machine};
use cruller_hw::Gen::{self, Gen7, Gen8};
use cruller_hw::isa::rules;
use cruller_hw::{Model, Part};
use cruller_ir::Target;

/// What three quarters of the register file hold for each lane of SIMD8.
const REGISTER_ARRAY_BYTES: u32 = 384;

/// Each name, and the first generation that offers it.
const FEATURES: &[(&str, Gen)] = &[
    ("cl_khr_byte_addressable_store", Gen7),
    ("cl_khr_global_int32_base_atomics", Gen7),
    ("cl_khr_global_int32_extended_atomics", Gen7),
    ("cl_khr_local_int32_base_atomics", Gen7),
    ("cl_khr_local_int32_extended_atomics", Gen7),
    ("cl_khr_3d_image_writes", Gen7),
    ("cl_khr_depth_images", Gen7),
    ("cl_khr_fp16", Gen8),
    ("cl_khr_fp64", Gen8),
    ("cl_khr_subgroups", Gen7),
    ("cl_khr_subgroup_ballot", Gen7),
    ("cl_khr_subgroup_extended_types", Gen7),
    ("cl_khr_subgroup_non_uniform_vote", Gen7),
    ("cl_khr_subgroup_shuffle", Gen7),
    ("cl_khr_subgroup_shuffle_relative", Gen7),
    ("cl_intel_subgroups", Gen7),
    ("cl_intel_subgroups_short", Gen7),
    ("cl_intel_required_subgroup_size", Gen7),
    ("__opencl_c_int64", Gen7),
    ("__opencl_c_fp64", Gen8),
    ("__opencl_c_images", Gen7),
    ("__opencl_c_3d_image_writes", Gen7),
    ("__opencl_c_read_write_images", Gen7),
    ("__opencl_c_subgroups", Gen7),
    ("__opencl_c_work_group_collective_functions", Gen7),
    ("__opencl_c_atomic_order_acq_rel", Gen7),
    ("__opencl_c_atomic_order_seq_cst", Gen7),
    ("__opencl_c_atomic_scope_device", Gen7),
    // A generic pointer needs spare bits for its tag, and a pointer kept in a variable needs buffers that stay put.
    ("__opencl_c_generic_address_space", Gen8),
    ("__opencl_c_program_scope_global_variables", Gen8),
];

/// What the compiler needs to know about a model.
pub fn machine(model: Model) -> Machine {
    let generation = model.generation();
    let offered = FEATURES.iter().filter(|&&(_, first)| generation >= first);
    let target = Target {
        pointer_bits: generation.pointer_bits(),
        native_int64: generation >= Gen8,
        float_denormals: generation >= Gen8,
        surfaces: true,
        register_array_bytes: REGISTER_ARRAY_BYTES,
        sub_group_sizes: [8, 16, 32].into_iter().filter(|&size| size <= rules::widest_thread(generation)).collect(),
        usual_sub_group_size: 16,
        most_sub_groups: Part::MOST_GROUP_THREADS,
        features: offered.map(|&(name, _)| name.to_owned()).collect(),
    };
    Machine { backend: Backend::Gen(model), target }
}
