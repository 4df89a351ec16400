//! The one table of each model's extensions and optional OpenCL C features.

use cruller_compiler::{Backend, Machine};
use cruller_hw::isa::rules;
use cruller_hw::{Model, Part, abi};
use cruller_ir::{NativeAtomics, Target};

/// What three quarters of the register file hold for each lane of SIMD8.
const REGISTER_ARRAY_BYTES: u32 = 384;
/// The program's data, the printf buffer, private memory, arguments that do not fit in registers, and all memory.
const OWN_SURFACES: usize = 5;
/// Half of what every model has.
const SPARE_LOCAL_BYTES: u32 = 32 << 10;

type IsOffered = fn(Model) -> bool;
const ALWAYS: IsOffered = |_| true;

/// Each name, and which models offer it. [`Target::with_derived_features`] adds those that are built from these.
const FEATURES: &[(&str, IsOffered)] = &[
    ("cl_khr_byte_addressable_store", ALWAYS),
    ("cl_khr_global_int32_base_atomics", ALWAYS),
    ("cl_khr_global_int32_extended_atomics", ALWAYS),
    ("cl_khr_local_int32_base_atomics", ALWAYS),
    ("cl_khr_local_int32_extended_atomics", ALWAYS),
    ("cl_khr_int64_base_atomics", Model::has_qword_atomics),
    ("cl_khr_3d_image_writes", ALWAYS),
    ("cl_khr_depth_images", ALWAYS),
    ("cl_khr_fp16", Model::has_halves),
    ("cl_khr_fp64", Model::has_doubles),
    ("cl_khr_subgroups", ALWAYS),
    ("cl_khr_subgroup_ballot", ALWAYS),
    ("cl_khr_subgroup_extended_types", ALWAYS),
    ("cl_khr_subgroup_non_uniform_vote", ALWAYS),
    ("cl_khr_subgroup_shuffle", ALWAYS),
    ("cl_khr_subgroup_shuffle_relative", ALWAYS),
    ("cl_intel_subgroups", ALWAYS),
    ("cl_intel_subgroups_short", ALWAYS),
    ("cl_intel_required_subgroup_size", ALWAYS),
    ("cl_intel_media_block_io", ALWAYS),
    ("cl_intel_spirv_media_block_io", ALWAYS),
    ("__opencl_c_int64", ALWAYS),
    ("__opencl_c_fp64", Model::has_doubles),
    ("__opencl_c_images", ALWAYS),
    ("__opencl_c_3d_image_writes", ALWAYS),
    ("__opencl_c_read_write_images", ALWAYS),
    ("__opencl_c_subgroups", ALWAYS),
    ("__opencl_c_work_group_collective_functions", ALWAYS),
    ("__opencl_c_atomic_order_acq_rel", ALWAYS),
    ("__opencl_c_atomic_order_seq_cst", ALWAYS),
    ("__opencl_c_atomic_scope_device", ALWAYS),
    // A generic pointer needs spare bits for its tag, and a pointer kept in a variable needs buffers that stay put.
    ("__opencl_c_generic_address_space", Model::has_wide_addresses),
    ("__opencl_c_program_scope_global_variables", Model::has_wide_addresses),
    ("__opencl_c_pipes", Model::has_wide_addresses),
    ("__opencl_c_device_enqueue", Model::has_wide_addresses),
    // OpenCL C 2.0 demands it. Without fine-grained sharing it reaches no further than the device.
    ("__opencl_c_atomic_scope_all_devices", Model::has_wide_addresses),
];

/// What the compiler needs to know about a model.
pub fn machine(model: Model) -> Machine {
    let generation = model.generation();
    let offered = FEATURES.iter().filter(|(_, is_offered)| is_offered(model));
    let target = Target {
        pointer_bits: generation.pointer_bits(),
        native_int64: model.has_qwords(),
        full_doubles: model.has_math_macros(),
        float_denormals: model.has_denormal_modes(),
        atomics: NativeAtomics { float_min_max: model.has_float_atomics(), ..NativeAtomics::default() },
        surfaces: true,
        argument_surfaces: abi::MAX_BINDINGS - OWN_SURFACES,
        widest_access_bytes: 16,
        loads_skip_dwords: true,
        spare_local_bytes: SPARE_LOCAL_BYTES,
        unroll_rounds: 1,
        register_array_bytes: REGISTER_ARRAY_BYTES,
        sub_group_sizes: [8, 16, 32].into_iter().filter(|&size| size <= rules::widest_thread(generation)).collect(),
        usual_sub_group_size: 16,
        row_lanes: 16,
        most_sub_groups: Part::MOST_GROUP_THREADS,
        features: offered.map(|&(name, _)| name.to_owned()).collect(),
    };
    Machine { backend: Backend::Gen(model), target: target.with_derived_features() }
}
