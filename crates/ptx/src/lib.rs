//! Cruller's IR to NVIDIA's PTX. The driver's assembler allocates registers and schedules.
//!
//! No text from the user's program appears in the output, not even the kernel's name.

#![forbid(unsafe_code)]

mod arithmetic;
mod bits;
mod emitter;
mod function;
mod images;
mod lanes;
mod meetings;
mod memory;
mod params;

use cruller_ir::{LoweredKernel, NativeAtomics, Target};
use emitter::{Emitter, Shared};
pub use function::ENTRY;
use lanes::WARP;
pub use params::{Field, ImageField};
use serde::{Deserialize, Serialize};

const FEATURES: &[&str] = &[
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_subgroups",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_intel_subgroups",
    "cl_intel_subgroups_short",
    "cl_intel_required_subgroup_size",
    "__opencl_c_int64",
    "__opencl_c_fp64",
    "__opencl_c_images",
    "__opencl_c_3d_image_writes",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_pipes",
    "__opencl_c_device_enqueue",
];

/// What the front ends and the optimiser are told about every GPU that runs this PTX.
pub fn target() -> Target {
    let sub_group_sizes = vec![8, 16, WARP];
    let atomics = NativeAtomics { local_int64: true, float_add: true, float_min_max: false };
    let usual = Target::with_features(FEATURES).with_derived_features();
    Target { surfaces: false, unroll_rounds: 2, atomics, sub_group_sizes, usual_sub_group_size: WARP, ..usual }
}

/// A PTX module, and how to launch its entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    pub text: String,
    pub sub_group_size: u32,
    /// The entry takes one block of this many bytes, or its first 4 KiB. Local memory is the launch's dynamic shared memory.
    pub param_bytes: u32,
    /// What goes at each offset of the block, little-endian.
    pub fields: Vec<(u32, Field)>,
}

/// `sub_group_size` is for a kernel that requires none.
pub fn compile(kernel: &LoweredKernel, sub_group_size: Option<u32>) -> Kernel {
    let sub_group_size = kernel.info.required_sub_group_size.or(sub_group_size).unwrap_or(WARP);
    let mut shared = Shared { kernel, sub_group_size, params: params::Params::default() };
    // `activemask` sets the floor, which the drivers of CUDA 9.2 meet; the driver compiles for the GPU that it has.
    let mut text = String::from(".version 6.2\n.target sm_70\n.address_size 64\n");
    text += ".extern .shared .align 128 .b8 local_memory[];\n";
    for id in kernel.functions.keys() {
        text += &Emitter::function(&mut shared, id);
    }
    Kernel { text, sub_group_size, param_bytes: shared.params.bytes(), fields: shared.params.fields }
}
