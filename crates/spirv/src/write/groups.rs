//! What the work-items of a group or a sub-group do together.

use cruller_ir::{BuiltinKey, Scope, SourceType, Type};
use spirv::{Capability, GroupOperation, Op};

use super::call::{Call, NO_RESULT};
use super::code::Code;
use super::memory::scope;
use super::sections::Need;
use crate::binary::Id;

const fn non_uniform(capability: Capability) -> [Need; 2] {
    [Need::MinorVersion(3), Need::Capability(capability)]
}

const fn intel(capability: Capability) -> [Need; 2] {
    [Need::Extension("SPV_INTEL_subgroups"), Need::Capability(capability)]
}

const GROUPS: &[Need] = &[Need::Capability(Capability::Groups)];
const MORE_GROUPS: &[Need] =
    &[Need::Extension("SPV_KHR_uniform_group_instructions"), Need::Capability(Capability::GroupUniformArithmeticKHR)];
const ELECT: &[Need] = &non_uniform(Capability::GroupNonUniform);
const VOTE: &[Need] = &non_uniform(Capability::GroupNonUniformVote);
const BALLOT: &[Need] = &non_uniform(Capability::GroupNonUniformBallot);
const SHUFFLE: &[Need] = &non_uniform(Capability::GroupNonUniformShuffle);
const RELATIVE: &[Need] = &non_uniform(Capability::GroupNonUniformShuffleRelative);
const ARITHMETIC: &[Need] = &non_uniform(Capability::GroupNonUniformArithmetic);
const CLUSTERED: &[Need] = &non_uniform(Capability::GroupNonUniformClustered);
const ROTATE: &[Need] = &[
    Need::MinorVersion(3),
    Need::Extension("SPV_KHR_subgroup_rotate"),
    Need::Capability(Capability::GroupNonUniformRotateKHR),
];
const INTEL_SHUFFLE: &[Need] = &intel(Capability::SubgroupShuffleINTEL);
const INTEL_BUFFERS: &[Need] = &intel(Capability::SubgroupBufferBlockIOINTEL);
const INTEL_IMAGES: &[Need] = &intel(Capability::SubgroupImageBlockIOINTEL);
const INTEL_MEDIA: &[Need] =
    &[Need::Extension("SPV_INTEL_media_block_io"), Need::Capability(Capability::SubgroupImageMediaBlockIOINTEL)];

/// Where SPIR-V has a boolean for OpenCL C's `int`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Truth {
    Nowhere,
    Argument,
    Result,
    Both,
}

/// Each built-in's name after `sub_group_` or `work_group_`.
const PLAIN: &[(&str, Op, Truth, &[Need])] = &[
    ("all", Op::GroupAll, Truth::Both, GROUPS),
    ("any", Op::GroupAny, Truth::Both, GROUPS),
    ("broadcast", Op::GroupBroadcast, Truth::Nowhere, GROUPS),
    ("elect", Op::GroupNonUniformElect, Truth::Result, ELECT),
    ("non_uniform_all", Op::GroupNonUniformAll, Truth::Both, VOTE),
    ("non_uniform_any", Op::GroupNonUniformAny, Truth::Both, VOTE),
    ("non_uniform_all_equal", Op::GroupNonUniformAllEqual, Truth::Result, VOTE),
    ("non_uniform_broadcast", Op::GroupNonUniformBroadcast, Truth::Nowhere, BALLOT),
    ("broadcast_first", Op::GroupNonUniformBroadcastFirst, Truth::Nowhere, BALLOT),
    ("ballot", Op::GroupNonUniformBallot, Truth::Argument, BALLOT),
    ("inverse_ballot", Op::GroupNonUniformInverseBallot, Truth::Result, BALLOT),
    ("ballot_bit_extract", Op::GroupNonUniformBallotBitExtract, Truth::Result, BALLOT),
    ("ballot_find_lsb", Op::GroupNonUniformBallotFindLSB, Truth::Nowhere, BALLOT),
    ("ballot_find_msb", Op::GroupNonUniformBallotFindMSB, Truth::Nowhere, BALLOT),
    ("shuffle", Op::GroupNonUniformShuffle, Truth::Nowhere, SHUFFLE),
    ("shuffle_xor", Op::GroupNonUniformShuffleXor, Truth::Nowhere, SHUFFLE),
    ("shuffle_up", Op::GroupNonUniformShuffleUp, Truth::Nowhere, RELATIVE),
    ("shuffle_down", Op::GroupNonUniformShuffleDown, Truth::Nowhere, RELATIVE),
    ("rotate", Op::GroupNonUniformRotateKHR, Truth::Nowhere, ROTATE),
    ("clustered_rotate", Op::GroupNonUniformRotateKHR, Truth::Nowhere, ROTATE),
];

const BIT_COUNTS: &[(&str, GroupOperation)] = &[
    ("ballot_bit_count", GroupOperation::Reduce),
    ("ballot_inclusive_scan", GroupOperation::InclusiveScan),
    ("ballot_exclusive_scan", GroupOperation::ExclusiveScan),
];

const EXTENTS: &[(&str, GroupOperation)] = &[
    ("reduce_", GroupOperation::Reduce),
    ("scan_inclusive_", GroupOperation::InclusiveScan),
    ("scan_exclusive_", GroupOperation::ExclusiveScan),
    ("clustered_reduce_", GroupOperation::ClusteredReduce),
];

/// The instructions for floats, for signed integers and for unsigned ones.
type Combinations = &'static [(&'static str, [Op; 3])];

const UNIFORM: Combinations = &[
    ("add", [Op::GroupFAdd, Op::GroupIAdd, Op::GroupIAdd]),
    ("min", [Op::GroupFMin, Op::GroupSMin, Op::GroupUMin]),
    ("max", [Op::GroupFMax, Op::GroupSMax, Op::GroupUMax]),
];

const MORE_UNIFORM: Combinations = &[
    ("mul", [Op::GroupFMulKHR, Op::GroupIMulKHR, Op::GroupIMulKHR]),
    ("and", [Op::GroupBitwiseAndKHR; 3]),
    ("or", [Op::GroupBitwiseOrKHR; 3]),
    ("xor", [Op::GroupBitwiseXorKHR; 3]),
    ("logical_and", [Op::GroupLogicalAndKHR; 3]),
    ("logical_or", [Op::GroupLogicalOrKHR; 3]),
    ("logical_xor", [Op::GroupLogicalXorKHR; 3]),
];

const NON_UNIFORM: Combinations = &[
    ("add", [Op::GroupNonUniformFAdd, Op::GroupNonUniformIAdd, Op::GroupNonUniformIAdd]),
    ("mul", [Op::GroupNonUniformFMul, Op::GroupNonUniformIMul, Op::GroupNonUniformIMul]),
    ("min", [Op::GroupNonUniformFMin, Op::GroupNonUniformSMin, Op::GroupNonUniformUMin]),
    ("max", [Op::GroupNonUniformFMax, Op::GroupNonUniformSMax, Op::GroupNonUniformUMax]),
    ("and", [Op::GroupNonUniformBitwiseAnd; 3]),
    ("or", [Op::GroupNonUniformBitwiseOr; 3]),
    ("xor", [Op::GroupNonUniformBitwiseXor; 3]),
    ("logical_and", [Op::GroupNonUniformLogicalAnd; 3]),
    ("logical_or", [Op::GroupNonUniformLogicalOr; 3]),
    ("logical_xor", [Op::GroupNonUniformLogicalXor; 3]),
];

#[derive(Clone, Copy)]
pub struct Collective {
    op: Op,
    /// Intel's instructions name none.
    scope: Option<Scope>,
    extent: Option<GroupOperation>,
    truth: Truth,
    needs: &'static [Need],
}

impl Collective {
    pub fn of(BuiltinKey { name, params }: &BuiltinKey) -> Option<Collective> {
        let (scope, name) = match name.split_once("_group_")? {
            ("intel_sub", name) if name.starts_with("shuffle") || name.contains("block_") => {
                return Collective::intel(name, params);
            }
            ("sub" | "intel_sub", name) => (Some(Scope::SubGroup), name),
            ("work", name) => (Some(Scope::WorkGroup), name),
            _ => return None,
        };
        if let Some(&(_, op, truth, needs)) = PLAIN.iter().find(|row| row.0 == name) {
            return Some(Collective { op, scope, extent: None, truth, needs });
        }
        if let Some(&(_, extent)) = BIT_COUNTS.iter().find(|row| row.0 == name) {
            let op = Op::GroupNonUniformBallotBitCount;
            return Some(Collective { op, scope, extent: Some(extent), truth: Truth::Nowhere, needs: BALLOT });
        }
        let (name, combinations, needs) = match name.strip_prefix("non_uniform_") {
            Some(name) => (name, NON_UNIFORM, ARITHMETIC),
            None if name.starts_with("clustered_") => (name, NON_UNIFORM, CLUSTERED),
            None if UNIFORM.iter().any(|row| name.ends_with(row.0)) => (name, UNIFORM, GROUPS),
            None => (name, MORE_UNIFORM, MORE_GROUPS),
        };
        let (extent, name) = EXTENTS.iter().find_map(|&(start, extent)| Some((extent, name.strip_prefix(start)?)))?;
        let &(_, [float, signed, unsigned]) = combinations.iter().find(|row| row.0 == name)?;
        let op = match params.first()? {
            SourceType::Number(scalar, _) if scalar.ty().is_float() => float,
            SourceType::Number(scalar, _) if scalar.is_signed_int() => signed,
            _ => unsigned,
        };
        let truth = if name.starts_with("logical_") { Truth::Both } else { Truth::Nowhere };
        Some(Collective { op, scope, extent: Some(extent), truth, needs })
    }

    /// `name` follows `intel_sub_group_`.
    fn intel(name: &str, params: &[SourceType]) -> Option<Collective> {
        let has_image = matches!(params.first()?, SourceType::Image { .. });
        let (op, needs) = match (name, name.starts_with("block_read"), has_image) {
            ("shuffle", ..) => (Op::SubgroupShuffleINTEL, INTEL_SHUFFLE),
            ("shuffle_xor", ..) => (Op::SubgroupShuffleXorINTEL, INTEL_SHUFFLE),
            ("shuffle_up", ..) => (Op::SubgroupShuffleUpINTEL, INTEL_SHUFFLE),
            ("shuffle_down", ..) => (Op::SubgroupShuffleDownINTEL, INTEL_SHUFFLE),
            _ if name.starts_with("media_block_read") => (Op::SubgroupImageMediaBlockReadINTEL, INTEL_MEDIA),
            _ if name.starts_with("media_block_write") => (Op::SubgroupImageMediaBlockWriteINTEL, INTEL_MEDIA),
            (_, true, false) => (Op::SubgroupBlockReadINTEL, INTEL_BUFFERS),
            (_, true, true) => (Op::SubgroupImageBlockReadINTEL, INTEL_IMAGES),
            (_, false, false) => (Op::SubgroupBlockWriteINTEL, INTEL_BUFFERS),
            (_, false, true) => (Op::SubgroupImageBlockWriteINTEL, INTEL_IMAGES),
        };
        Some(Collective { op, scope: None, extent: None, truth: Truth::Nowhere, needs })
    }

    pub fn write(self, code: &mut Code, call: Call) -> Id {
        code.out.require(self.needs);
        let mut args = call.args.to_vec();
        if matches!(self.truth, Truth::Argument | Truth::Both) {
            args[0] = code.is_nonzero(args[0], Type::I32);
        }
        // OpenCL C has the image last.
        if matches!(self.op, Op::SubgroupImageMediaBlockReadINTEL | Op::SubgroupImageMediaBlockWriteINTEL) {
            args.rotate_right(1);
        }
        // A local id in several dimensions is one vector.
        if self.op == Op::GroupBroadcast {
            let coordinates = args.split_off(1);
            args.push(code.pack(&vec![code.out.size_type; coordinates.len()], &coordinates));
        }
        let scope = self.scope.map(|group| scope(code, group));
        let operands: Vec<u32> = scope.into_iter().chain(self.extent.map(|extent| extent as u32)).chain(args).collect();
        if call.results.is_empty() {
            code.act(self.op, &operands);
            NO_RESULT
        } else if matches!(self.truth, Truth::Result | Truth::Both) {
            let holds = code.scalar(self.op, Type::I1, &operands);
            code.number_if(holds, Type::I32, 1)
        } else {
            let ty = code.out.bundle(call.results);
            code.compute(self.op, ty, &operands)
        }
    }
}
