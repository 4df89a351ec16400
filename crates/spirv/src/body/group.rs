//! Barriers, and what the work-items of a group or sub-group do together.

use cruller_ir::{
    BuiltinKey, Event, Fence, Op as Ir, Pointee, Scalar, Scope, SourceType, Space, SyncKind, Target, Type, Value,
    Values,
};
use smallvec::smallvec;
use spirv::{GroupOperation, MemorySemantics as Semantics, Op};

use super::{Body, Computation, Computed, Operand};
use crate::binary::Words;
use crate::types::{Kind, Ty, TypeData};
use crate::{Result, bail, ensure};

/// Which work-items take part in a reduction or a scan.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Members {
    All,
    Active,
}

/// The end of the name of the built-in that combines values as `op` does, and whether its integers are signed.
fn combination(op: Op) -> Option<(&'static str, bool, Members)> {
    use Members::{Active, All};
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => ("add", true, All),
        Op::GroupIMulKHR | Op::GroupFMulKHR => ("mul", true, All),
        Op::GroupSMin | Op::GroupFMin => ("min", true, All),
        Op::GroupSMax | Op::GroupFMax => ("max", true, All),
        Op::GroupUMin => ("min", false, All),
        Op::GroupUMax => ("max", false, All),
        Op::GroupBitwiseAndKHR | Op::GroupLogicalAndKHR => ("and", true, All),
        Op::GroupBitwiseOrKHR | Op::GroupLogicalOrKHR => ("or", true, All),
        Op::GroupBitwiseXorKHR | Op::GroupLogicalXorKHR => ("xor", true, All),
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => ("add", true, Active),
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => ("mul", true, Active),
        Op::GroupNonUniformSMin | Op::GroupNonUniformFMin => ("min", true, Active),
        Op::GroupNonUniformSMax | Op::GroupNonUniformFMax => ("max", true, Active),
        Op::GroupNonUniformUMin => ("min", false, Active),
        Op::GroupNonUniformUMax => ("max", false, Active),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => ("and", true, Active),
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => ("or", true, Active),
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => ("xor", true, Active),
        _ => return None,
    })
}

/// The built-in's name after `sub_group_`.
fn non_uniform_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotBitCount => "ballot_bit_count",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        _ => return None,
    })
}

/// The name of an Intel block access that moves this type.
fn block_access(verb: &str, data: &Ty) -> Result<String> {
    let (ty, lanes) = data.lanes()?;
    let width = if lanes == 1 { String::new() } else { lanes.to_string() };
    let suffix = match ty {
        Type::I8 => "_uc",
        Type::I16 => "_us",
        Type::I64 => "_ul",
        _ => "",
    };
    Ok(format!("intel_sub_group_block_{verb}{suffix}{width}"))
}

impl Body<'_, '_> {
    pub(super) fn barrier(&mut self, op: Op, mut words: Words) -> Result<()> {
        let waits = op != Op::MemoryBarrier && self.scope(words.word()?) != Scope::SubGroup;
        if op == Op::GroupWaitEvents && self.module.target.has(Target::CHECKS) {
            return self.checked_wait(words);
        }
        let fence = if op == Op::GroupWaitEvents {
            // An asynchronous copy is done at once, by all the work-items.
            Fence { local: true, global: true, image: false, scope: Scope::WorkGroup }
        } else {
            let (scope, semantics) = (self.scope(words.word()?), self.semantics(words.word()?));
            let [local, global, image] =
                [Semantics::WORKGROUP_MEMORY, Semantics::CROSS_WORKGROUP_MEMORY, Semantics::IMAGE_MEMORY]
                    .map(|memory| semantics.contains(memory));
            Fence { local, global, image, scope }
        };
        if op == Op::ControlBarrier && !waits && self.module.target.has(Target::CHECKS) {
            self.ir.inst(Ir::Watch(Event::Sync(SyncKind::SubGroupBarrier, fence)), &[], &[]);
        }
        let within_sub_group = if op == Op::MemoryBarrier { Ir::Fence } else { Ir::SubGroupBarrier };
        self.ir.inst(if waits { Ir::Barrier(fence) } else { within_sub_group(fence) }, &[], &[]);
        Ok(())
    }

    /// The library's wait tells the checker which copies it ends.
    fn checked_wait(&mut self, mut words: Words) -> Result<()> {
        let [count, events] = self.operands(&mut words)?;
        let count = self.resize(count.scalar()?, Type::I32, false)?;
        let events = self.cast_pointer(events.scalar()?, Type::Ptr(Space::Private))?;
        let params = [SourceType::Number(Scalar::Int, 1), SourceType::Pointer(Space::Private, Pointee::Event)];
        self.call_builtin(
            BuiltinKey { name: "wait_group_events".into(), params: params.into_iter().collect() },
            &[count, events],
            &[],
        );
        Ok(())
    }

    /// Reads a scope, and gives the start of the names of its built-ins.
    pub(super) fn group_prefix(&self, words: &mut Words) -> Result<&'static str> {
        match self.scope(words.word()?) {
            Scope::SubGroup => Ok("sub_group"),
            Scope::WorkGroup => Ok("work_group"),
            Scope::Device => bail!("the scope must be a work-group or a sub-group"),
        }
    }

    pub(super) fn group(&mut self, computation: Computation) -> Computed {
        let Computation { op, ty, mut words, .. } = computation;
        if let Some((combine, signed, members)) = combination(op) {
            return self.combine(words, combine, signed, members).map(Some);
        }
        Ok(Some(match op {
            Op::GroupAll | Op::GroupAny => {
                let name =
                    format!("{}_{}", self.group_prefix(&mut words)?, if op == Op::GroupAll { "all" } else { "any" });
                let holds = self.operand(words.word()?)?.scalar()?;
                let holds = self.resize(holds, Type::I32, false)?;
                let answer = self.signed_builtin(&name, &[holds], true, Type::I32)?;
                smallvec![self.is_set(answer)]
            }
            Op::GroupBroadcast => self.broadcast(words)?,
            Op::GroupNonUniformRotateKHR => self.rotate(words)?,
            Op::GroupAsyncCopy => {
                self.group_prefix(&mut words)?;
                let [to, from, count, stride, event] = self.operands(&mut words)?;
                let (count, stride) = (self.as_size(&count)?, self.as_size(&stride)?);
                let args = [&to, &from, &count, &stride, &event].map(|arg| (arg, false));
                self.builtin("async_work_group_strided_copy", &args, Some(ty))?
            }
            _ => return self.non_uniform(computation),
        }))
    }

    /// A reduction or a scan.
    fn combine(&mut self, mut words: Words, combine: &str, signed: bool, members: Members) -> Result<Values> {
        let group = self.group_prefix(&mut words)?;
        // OpenCL C has a sub-group's products and bitwise forms only for the active lanes, which may be all.
        let is_uniform = members == Members::All && (group == "work_group" || matches!(combine, "add" | "min" | "max"));
        let prefix = if is_uniform { group.to_owned() } else { format!("{group}_non_uniform") };
        let name = match words.enumerant(GroupOperation::from_u32)? {
            GroupOperation::Reduce => format!("{prefix}_reduce_{combine}"),
            GroupOperation::InclusiveScan => format!("{prefix}_scan_inclusive_{combine}"),
            GroupOperation::ExclusiveScan => format!("{prefix}_scan_exclusive_{combine}"),
            GroupOperation::ClusteredReduce => format!("{group}_clustered_reduce_{combine}"),
            other => bail!("{other:?} is not supported"),
        };
        let [x] = self.operands(&mut words)?;
        let cluster = self.cluster_size(words)?;
        self.across_lanes(&name, &x, signed, cluster.as_slice())
    }

    fn rotate(&mut self, mut words: Words) -> Result<Values> {
        ensure!(self.scope(words.word()?) == Scope::SubGroup, "the scope must be a sub-group");
        let [x, delta] = self.operands(&mut words)?;
        let delta = (self.resize(delta.scalar()?, Type::I32, false)?, true);
        match self.cluster_size(words)? {
            Some(cluster) => self.across_lanes("sub_group_clustered_rotate", &x, false, &[delta, cluster]),
            None => self.across_lanes("sub_group_rotate", &x, false, &[delta]),
        }
    }

    /// The optional last operand, as an unsigned argument.
    fn cluster_size(&mut self, mut words: Words) -> Result<Option<(Value, bool)>> {
        if words.0.is_empty() {
            return Ok(None);
        }
        let size = self.operand(words.word()?)?.scalar()?;
        Ok(Some((self.resize(size, Type::I32, false)?, false)))
    }

    /// Calls `name` on each component of `x`, followed by `rest`. Each argument says whether it is signed.
    fn across_lanes(&mut self, name: &str, x: &Operand, signed: bool, rest: &[(Value, bool)]) -> Result<Values> {
        let (given, _) = x.ty.lanes()?;
        // Booleans go as `int`s of all ones or none, which the bitwise operations keep so.
        let passed = if given == Type::I1 { Type::I32 } else { given };
        self.lanewise([x], |body, [x]| {
            let first = (body.ir.resize(x, passed, true), signed);
            let operand = |&(value, signed): &(Value, bool)| {
                (Operand { ty: TypeData::number(body.ir.ty(value), 1), values: smallvec![value] }, signed)
            };
            let args: Vec<_> = [first].iter().chain(rest).map(operand).collect();
            let args: Vec<_> = args.iter().map(|(operand, signed)| (operand, *signed)).collect();
            let result = body.builtin(name, &args, Some(&args[0].0.ty))?[0];
            Ok(if given == Type::I1 { body.is_set(result) } else { result })
        })
    }

    fn broadcast(&mut self, mut words: Words) -> Result<Values> {
        let prefix = self.group_prefix(&mut words)?;
        let index_type = if prefix == "sub_group" { Type::I32 } else { self.module.target.size_type() };
        let [x, from] = self.operands(&mut words)?;
        from.ty.lanes()?;
        let from = self.lanewise([&from], |body, [index]| body.resize(index, index_type, false))?;
        let name = format!("{prefix}_broadcast");
        self.lanewise([&x], |body, [x]| body.scalar_builtin(&name, &[&[x], &from[..]].concat(), body.ir.ty(x)))
    }

    /// The instructions of `cl_khr_subgroup_shuffle`, `cl_khr_subgroup_ballot` and their kin.
    fn non_uniform(&mut self, computation: Computation) -> Computed {
        let Computation { op, ty, mut words, .. } = computation;
        let Some(mut name) = non_uniform_name(op) else { return self.intel_sub_group(computation) };
        ensure!(self.scope(words.word()?) == Scope::SubGroup, "the scope must be a sub-group");
        if op == Op::GroupNonUniformBallotBitCount {
            name = match words.enumerant(GroupOperation::from_u32)? {
                GroupOperation::InclusiveScan => "ballot_inclusive_scan",
                GroupOperation::ExclusiveScan => "ballot_exclusive_scan",
                _ => name,
            };
        }
        // OpenCL C has an `int` for each of SPIR-V's booleans.
        let int = TypeData::number(Type::I32, 1);
        let mut args = Vec::new();
        for operand in self.list(words.0)? {
            let is_truth = operand.ty.lanes()? == (Type::I1, 1);
            let widened = |body: &mut Self| Operand {
                ty: int.clone(),
                values: smallvec![body.ir.resize(operand.values[0], Type::I32, false)],
            };
            args.push((if is_truth { widened(self) } else { operand }, is_truth));
        }
        let gives_truth = ty.lanes()? == (Type::I1, 1);
        let args: Vec<_> = args.iter().map(|(operand, signed)| (operand, *signed)).collect();
        let values = self.builtin(&format!("sub_group_{name}"), &args, Some(if gives_truth { &int } else { ty }))?;
        Ok(Some(if gives_truth { smallvec![self.is_set(values[0])] } else { values }))
    }

    fn intel_sub_group(&mut self, Computation { op, ty, words, .. }: Computation) -> Computed {
        let name = match op {
            Op::SubgroupShuffleINTEL => "intel_sub_group_shuffle".into(),
            Op::SubgroupShuffleXorINTEL => "intel_sub_group_shuffle_xor".into(),
            Op::SubgroupShuffleUpINTEL => "intel_sub_group_shuffle_up".into(),
            Op::SubgroupShuffleDownINTEL => "intel_sub_group_shuffle_down".into(),
            Op::SubgroupImageMediaBlockReadINTEL => return self.media_block("read", words, ty).map(Some),
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => block_access("read", ty)?,
            _ => return Ok(None),
        };
        let operands = self.list(words.0)?;
        self.builtin(&name, &intel_arguments(&operands), Some(ty)).map(Some)
    }

    /// The operands are the image, the start, the width, the height and, for a write, the data.
    fn media_block(&mut self, verb: &str, words: Words, data: &Ty) -> Result<Values> {
        let (ty, lanes) = data.lanes()?;
        let suffix = [(Type::I8, "uc"), (Type::I16, "us")].iter().find(|row| row.0 == ty).map_or("ui", |row| row.1);
        let width = if lanes == 1 { String::new() } else { lanes.to_string() };
        let operands = self.list(words.0)?;
        let [image, rest @ ..] = &operands[..] else { bail!("an operand is missing") };
        let args: Vec<_> =
            rest.iter().zip(0..).map(|(operand, index)| (operand, index < 3)).chain([(image, false)]).collect();
        self.builtin(
            &format!("intel_sub_group_media_block_{verb}_{suffix}{width}"),
            &args,
            (verb == "read").then_some(data),
        )
    }

    pub(super) fn write_media_block(&mut self, words: Words) -> Result<()> {
        let Some(&data) = words.0.last() else { bail!("an operand is missing") };
        let ty = self.operand(data)?.ty;
        self.media_block("write", words, &ty).map(drop)
    }

    pub(super) fn write_block(&mut self, words: Words) -> Result<()> {
        let operands = self.list(words.0)?;
        let Some(data) = operands.last() else { bail!("an operand is missing") };
        self.builtin(&block_access("write", &data.ty)?, &intel_arguments(&operands), None).map(drop)
    }
}

/// All are unsigned, but for the coordinates that follow an image.
fn intel_arguments(operands: &[Operand]) -> Vec<(&Operand, bool)> {
    let has_image = operands.first().is_some_and(|first| matches!(first.ty.kind, Kind::Image { .. }));
    operands.iter().enumerate().map(|(index, operand)| (operand, has_image && index == 1)).collect()
}
