//! The work-item functions, which SPIR-V has as variables.

use cruller_ir::Type;
use spirv::{BuiltIn, Capability, Op};

use super::call::Call;
use super::code::Code;
use super::sections::Need;
use crate::binary::Id;

#[derive(Clone, Copy)]
pub struct WorkItemFact {
    variable: BuiltIn,
    /// For one that has three dimensions, its value in any other.
    beyond: Option<u64>,
    needs: &'static [Need],
}

impl WorkItemFact {
    pub fn named(name: &str) -> Option<WorkItemFact> {
        const BALLOT: &[Need] = &[Need::MinorVersion(3), Need::Capability(Capability::GroupNonUniformBallot)];
        let (variable, beyond, needs): (_, _, &[Need]) = match name.strip_prefix("get_")? {
            "global_id" => (BuiltIn::GlobalInvocationId, Some(0), &[]),
            "local_id" => (BuiltIn::LocalInvocationId, Some(0), &[]),
            "group_id" => (BuiltIn::WorkgroupId, Some(0), &[]),
            "global_offset" => (BuiltIn::GlobalOffset, Some(0), &[]),
            "global_size" => (BuiltIn::GlobalSize, Some(1), &[]),
            "local_size" => (BuiltIn::WorkgroupSize, Some(1), &[]),
            "enqueued_local_size" => (BuiltIn::EnqueuedWorkgroupSize, Some(1), &[]),
            "num_groups" => (BuiltIn::NumWorkgroups, Some(1), &[]),
            "work_dim" => (BuiltIn::WorkDim, None, &[]),
            "sub_group_size" => (BuiltIn::SubgroupSize, None, &[]),
            "max_sub_group_size" => (BuiltIn::SubgroupMaxSize, None, &[]),
            "num_sub_groups" => (BuiltIn::NumSubgroups, None, &[]),
            "enqueued_num_sub_groups" => (BuiltIn::NumEnqueuedSubgroups, None, &[]),
            "sub_group_id" => (BuiltIn::SubgroupId, None, &[]),
            "sub_group_local_id" => (BuiltIn::SubgroupLocalInvocationId, None, &[]),
            "sub_group_eq_mask" => (BuiltIn::SubgroupEqMask, None, BALLOT),
            "sub_group_ge_mask" => (BuiltIn::SubgroupGeMask, None, BALLOT),
            "sub_group_gt_mask" => (BuiltIn::SubgroupGtMask, None, BALLOT),
            "sub_group_le_mask" => (BuiltIn::SubgroupLeMask, None, BALLOT),
            "sub_group_lt_mask" => (BuiltIn::SubgroupLtMask, None, BALLOT),
            _ => return None,
        };
        Some(WorkItemFact { variable, beyond, needs })
    }

    pub fn write(self, code: &mut Code, call: Call) -> Id {
        code.out.require(self.needs);
        let Some(beyond) = self.beyond else { return self.load(code, call.results) };
        let size = call.results[0];
        let beyond = code.out.constant(size, beyond);
        let in_dimension = |code: &mut Code, dimension| {
            let all = self.load(code, &[size; 3]);
            code.scalar(Op::CompositeExtract, size, &[all, dimension])
        };
        match call.first_constant {
            Some(known @ 0..3) => in_dimension(code, known as u32),
            Some(_) => beyond,
            None => (0..3).fold(beyond, |otherwise, candidate| {
                let (value, number) = (in_dimension(code, candidate), code.out.int(candidate));
                let is_chosen = code.scalar(Op::IEqual, Type::I1, &[call.args[0], number]);
                code.scalar(Op::Select, size, &[is_chosen, value, otherwise])
            }),
        }
    }

    fn load(self, code: &mut Code, lanes: &[Type]) -> Id {
        let ty = code.out.bundle(lanes);
        let variable = code.out.input(self.variable, ty);
        code.compute(Op::Load, ty, &[variable])
    }
}
