//! What the front ends and the optimiser need to know about a device.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{KernelInfo, NativeAtomics, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// 32 or 64: the width of `size_t`, and of a pointer of any address space in memory.
    pub pointer_bits: u32,
    /// Without this, 64-bit integer arithmetic is lowered to 32-bit pairs.
    pub native_int64: bool,
    /// Without this, `f64` has no division, square root or conversion to `f32`, and they are built of other operations.
    pub full_doubles: bool,
    /// Whether `float` arithmetic keeps denormals. `half` and `double` always do.
    pub float_denormals: bool,
    pub atomics: NativeAtomics,
    /// Whether an access traced to one buffer is lowered to a [`Surface`](crate::Surface) and an offset.
    pub surfaces: bool,
    /// How many of a kernel's buffers and images can have a surface. Further buffers are reached by their addresses.
    pub argument_surfaces: usize,
    /// The most bytes that one load or store moves for a work-item at the cost of one.
    pub widest_access_bytes: u32,
    /// Whether the unused dwords of such a load cost nothing.
    pub loads_skip_dwords: bool,
    /// How much of a group's local memory may stand in for private memory.
    pub spare_local_bytes: u32,
    /// The most bytes of a private array that the back end might keep in registers. With 0 it takes no
    /// [`PrivateArray`](crate::PrivateArray) at all.
    pub register_array_bytes: u32,
    /// How often a short loop that loads is unrolled by four. More suits a device that hides latency within a thread.
    pub unroll_rounds: u32,
    /// In rising order.
    pub sub_group_sizes: Vec<u32>,
    /// The largest sub-group that a kernel gets unless it needs a larger one.
    pub usual_sub_group_size: u32,
    /// Where a group's width is a multiple of this, a sub-group is expected to lie within one row. Only costs depend on it.
    pub row_lanes: u32,
    /// The most sub-groups in a work-group.
    pub most_sub_groups: u32,
    /// OpenCL extensions (`cl_khr_fp64`) and OpenCL C features (`__opencl_c_images`). Each is a predefined macro.
    pub features: Vec<String>,
}

impl Target {
    /// The most work-items that any target may have in a group.
    pub const MOST_GROUP_ITEMS: u32 = 1024;
    /// The sizes that any target's sub-groups may have. A ballot is an `i32`, so none is larger.
    pub const POSSIBLE_SUB_GROUP_SIZES: [u32; 3] = [8, 16, 32];
    /// The feature that asks for a checking build, which tells the software GPU of every access.
    pub const CHECKS: &str = "cl_cruller_checks";
    /// The feature that keeps the source's text with the code.
    pub const SOURCES: &str = "cl_cruller_sources";

    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|offered| offered == feature)
    }

    /// The type of `size_t`.
    pub fn size_type(&self) -> Type {
        if self.pointer_bits == 32 { Type::I32 } else { Type::I64 }
    }

    /// Bytes that a value takes in memory.
    pub fn size_of(&self, ty: Type) -> u32 {
        if ty.space().is_some() { self.pointer_bits / 8 } else { ty.bits().div_ceil(8) }
    }

    /// The sizes that a kernel's sub-groups may have. A large work-group rules out the small ones.
    pub fn sub_group_range(&self, info: &KernelInfo) -> RangeInclusive<u32> {
        if let Some(required) = info.required_sub_group_size {
            return required..=required;
        }
        let holds_group = |&size: &u32| info.required_items() <= Some(u64::from(size * self.most_sub_groups));
        let least = self.sub_group_sizes.iter().copied().find(holds_group).unwrap_or(self.usual_sub_group_size);
        least..=least.max(self.usual_sub_group_size)
    }

    /// A 64-bit device with the given features and nothing to emulate.
    pub fn with_features(features: &[&str]) -> Target {
        Target {
            pointer_bits: 64,
            native_int64: true,
            full_doubles: true,
            float_denormals: true,
            atomics: NativeAtomics::default(),
            surfaces: true,
            argument_surfaces: 128,
            widest_access_bytes: 16,
            loads_skip_dwords: false,
            spare_local_bytes: 32 << 10,
            register_array_bytes: 0,
            unroll_rounds: 1,
            sub_group_sizes: vec![8, 16],
            usual_sub_group_size: 16,
            row_lanes: 16,
            most_sub_groups: 64,
            features: features.iter().map(|&feature| feature.to_owned()).collect(),
        }
    }
}
