//! The table of built-in variables, with the work-item function that OpenCL C has for each.

use spirv::BuiltIn;

/// What a work-item function gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A `size_t` for each of three dimensions, and `beyond` for any other.
    Dimensions {
        beyond: u64,
    },
    /// A `size_t` that counts through all dimensions.
    Linear,
    Int,
    /// A `uint4` with a bit for each lane.
    Mask,
}

const IDS: Form = Form::Dimensions { beyond: 0 };
const SIZES: Form = Form::Dimensions { beyond: 1 };

pub const FUNCTIONS: &[(BuiltIn, &str, Form)] = &[
    (BuiltIn::GlobalInvocationId, "get_global_id", IDS),
    (BuiltIn::LocalInvocationId, "get_local_id", IDS),
    (BuiltIn::WorkgroupId, "get_group_id", IDS),
    (BuiltIn::GlobalOffset, "get_global_offset", IDS),
    (BuiltIn::GlobalSize, "get_global_size", SIZES),
    (BuiltIn::WorkgroupSize, "get_local_size", SIZES),
    (BuiltIn::EnqueuedWorkgroupSize, "get_enqueued_local_size", SIZES),
    (BuiltIn::NumWorkgroups, "get_num_groups", SIZES),
    (BuiltIn::GlobalLinearId, "get_global_linear_id", Form::Linear),
    (BuiltIn::LocalInvocationIndex, "get_local_linear_id", Form::Linear),
    (BuiltIn::WorkDim, "get_work_dim", Form::Int),
    (BuiltIn::SubgroupSize, "get_sub_group_size", Form::Int),
    (BuiltIn::SubgroupMaxSize, "get_max_sub_group_size", Form::Int),
    (BuiltIn::NumSubgroups, "get_num_sub_groups", Form::Int),
    (BuiltIn::NumEnqueuedSubgroups, "get_enqueued_num_sub_groups", Form::Int),
    (BuiltIn::SubgroupId, "get_sub_group_id", Form::Int),
    (BuiltIn::SubgroupLocalInvocationId, "get_sub_group_local_id", Form::Int),
    (BuiltIn::SubgroupEqMask, "get_sub_group_eq_mask", Form::Mask),
    (BuiltIn::SubgroupGeMask, "get_sub_group_ge_mask", Form::Mask),
    (BuiltIn::SubgroupGtMask, "get_sub_group_gt_mask", Form::Mask),
    (BuiltIn::SubgroupLeMask, "get_sub_group_le_mask", Form::Mask),
    (BuiltIn::SubgroupLtMask, "get_sub_group_lt_mask", Form::Mask),
];
