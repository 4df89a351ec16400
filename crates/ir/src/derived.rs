//! The extensions and features that the library and the optimiser build from what a device has.

use crate::Target;

const SUB_GROUPS: &[&str] = &["cl_khr_subgroups"];
const INTEL_SUB_GROUPS: &[&str] = &["cl_intel_subgroups"];
const HALF: &[&str] = &["cl_khr_fp16"];
const INT64_ATOMICS: &str = "cl_khr_int64_base_atomics";
const DOUBLE_ATOMICS: &[&str] = &["cl_khr_fp64", INT64_ATOMICS];

/// Each name, and all that it needs.
const DERIVED: &[(&str, &[&str])] = &[
    ("cl_khr_extended_bit_ops", &[]),
    ("cl_khr_integer_dot_product", &[]),
    ("__opencl_c_integer_dot_product_input_4x8bit", &[]),
    ("__opencl_c_integer_dot_product_input_4x8bit_packed", &[]),
    ("cl_khr_subgroup_clustered_reduce", SUB_GROUPS),
    ("cl_khr_subgroup_non_uniform_arithmetic", SUB_GROUPS),
    ("cl_khr_subgroup_rotate", SUB_GROUPS),
    ("cl_khr_work_group_uniform_arithmetic", &["__opencl_c_work_group_collective_functions"]),
    ("cl_intel_spirv_subgroups", INTEL_SUB_GROUPS),
    ("cl_intel_subgroup_local_block_io", INTEL_SUB_GROUPS),
    ("cl_intel_subgroups_char", INTEL_SUB_GROUPS),
    ("cl_intel_subgroups_long", INTEL_SUB_GROUPS),
    ("cl_khr_int64_extended_atomics", &[INT64_ATOMICS]),
    ("cl_ext_float_atomics", &[]),
    ("__opencl_c_ext_fp16_global_atomic_load_store", HALF),
    ("__opencl_c_ext_fp16_global_atomic_add", HALF),
    ("__opencl_c_ext_fp16_global_atomic_min_max", HALF),
    ("__opencl_c_ext_fp16_local_atomic_load_store", HALF),
    ("__opencl_c_ext_fp16_local_atomic_add", HALF),
    ("__opencl_c_ext_fp16_local_atomic_min_max", HALF),
    ("__opencl_c_ext_fp32_global_atomic_add", &[]),
    ("__opencl_c_ext_fp32_global_atomic_min_max", &[]),
    ("__opencl_c_ext_fp32_local_atomic_add", &[]),
    ("__opencl_c_ext_fp32_local_atomic_min_max", &[]),
    ("__opencl_c_ext_fp64_global_atomic_add", DOUBLE_ATOMICS),
    ("__opencl_c_ext_fp64_global_atomic_min_max", DOUBLE_ATOMICS),
    ("__opencl_c_ext_fp64_local_atomic_add", DOUBLE_ATOMICS),
    ("__opencl_c_ext_fp64_local_atomic_min_max", DOUBLE_ATOMICS),
];

impl Target {
    /// Adds every extension and feature that can be built from those that it lists.
    pub fn with_derived_features(mut self) -> Target {
        for &(name, needs) in DERIVED {
            if needs.iter().all(|need| self.has(need)) {
                self.features.push(name.to_owned());
            }
        }
        self
    }
}
