//! Barriers, and what the work-items of a group or sub-group do together.

use cruller_ir::{
    BuiltinKey, Event, Fence, Op as Ir, Pointee, Scalar, Scope, SourceType, Space, SyncKind, Target, Type, Values,
};
use smallvec::smallvec;
use spirv::{GroupOperation, MemorySemantics as Semantics, Op};

use super::body::Body;
use super::emitter::Emitter;
use super::operand::{Computation, Computed, Operand, lanewise};
use crate::binary::Words;
use crate::error::{Result, bail, ensure};
use crate::read::declared::Declared;
use crate::read::ty::{Sign, Ty, TypeData};

/// Which work-items take part in a reduction or a scan.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Members {
    All,
    Active,
}

/// The end of the name of the built-in that combines values as `op` does, and the sign of its integers.
fn combination(op: Op) -> Option<(&'static str, Sign, Members)> {
    use Members::{Active, All};
    use Sign::{Signed, Unsigned};
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => ("add", Signed, All),
        Op::GroupIMulKHR | Op::GroupFMulKHR => ("mul", Signed, All),
        Op::GroupSMin | Op::GroupFMin => ("min", Signed, All),
        Op::GroupSMax | Op::GroupFMax => ("max", Signed, All),
        Op::GroupUMin => ("min", Unsigned, All),
        Op::GroupUMax => ("max", Unsigned, All),
        Op::GroupBitwiseAndKHR | Op::GroupLogicalAndKHR => ("and", Signed, All),
        Op::GroupBitwiseOrKHR | Op::GroupLogicalOrKHR => ("or", Signed, All),
        Op::GroupBitwiseXorKHR | Op::GroupLogicalXorKHR => ("xor", Signed, All),
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => ("add", Signed, Active),
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => ("mul", Signed, Active),
        Op::GroupNonUniformSMin | Op::GroupNonUniformFMin => ("min", Signed, Active),
        Op::GroupNonUniformSMax | Op::GroupNonUniformFMax => ("max", Signed, Active),
        Op::GroupNonUniformUMin => ("min", Unsigned, Active),
        Op::GroupNonUniformUMax => ("max", Unsigned, Active),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => ("and", Signed, Active),
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => ("or", Signed, Active),
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => ("xor", Signed, Active),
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

pub fn barrier(body: &mut Body, op: Op, mut words: Words) -> Result<()> {
    let (declared, ir) = (body.declared, &mut body.emit.ir);
    let waits = op != Op::MemoryBarrier && declared.scope(words.word()?) != Scope::SubGroup;
    if op == Op::GroupWaitEvents && declared.target.has(Target::CHECKS) {
        return checked_wait(body, words);
    }
    let fence = if op == Op::GroupWaitEvents {
        // An asynchronous copy is done at once, by all the work-items.
        Fence { local: true, global: true, image: false, scope: Scope::WorkGroup }
    } else {
        let (scope, semantics) = (declared.scope(words.word()?), declared.semantics(words.word()?));
        let [local, global, image] =
            [Semantics::WORKGROUP_MEMORY, Semantics::CROSS_WORKGROUP_MEMORY, Semantics::IMAGE_MEMORY]
                .map(|memory| semantics.contains(memory));
        Fence { local, global, image, scope }
    };
    if op == Op::ControlBarrier && !waits && declared.target.has(Target::CHECKS) {
        ir.inst(Ir::Watch(Event::Sync(SyncKind::SubGroupBarrier, fence)), &[], &[]);
    }
    let within_sub_group = if op == Op::MemoryBarrier { Ir::Fence } else { Ir::SubGroupBarrier };
    ir.inst(if waits { Ir::Barrier(fence) } else { within_sub_group(fence) }, &[], &[]);
    Ok(())
}

/// The library's wait tells the checker which copies it ends.
fn checked_wait(body: &mut Body, mut words: Words) -> Result<()> {
    let ([count, events], emit) = (body.operands(&mut words)?, &mut body.emit);
    let count = emit.zext_or_trunc(count.scalar()?, Type::I32)?;
    let events = emit.cast_pointer(events.scalar()?, Type::Ptr(Space::Private))?;
    let params = vec![SourceType::Number(Scalar::Int, 1), SourceType::Pointer(Space::Private, Pointee::Event)];
    emit.call_builtin(BuiltinKey { name: "wait_group_events".into(), params }, &[count, events], &[]);
    Ok(())
}

/// Reads a scope, and gives the start of the names of its built-ins.
pub fn prefix(declared: &Declared, words: &mut Words) -> Result<&'static str> {
    match declared.scope(words.word()?) {
        Scope::SubGroup => Ok("sub_group"),
        Scope::WorkGroup => Ok("work_group"),
        Scope::Device => bail!("the scope must be a work-group or a sub-group"),
    }
}

fn expect_sub_group(declared: &Declared, words: &mut Words) -> Result<()> {
    ensure!(declared.scope(words.word()?) == Scope::SubGroup, "the scope must be a sub-group");
    Ok(())
}

pub fn compute(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    Ok(Some(match op {
        Op::GroupAll | Op::GroupAny => {
            let name =
                format!("{}_{}", prefix(body.declared, &mut words)?, if op == Op::GroupAll { "all" } else { "any" });
            let (holds, emit) = (body.scalar(words.word()?)?, &mut body.emit);
            let holds = emit.zext_or_trunc(holds, Type::I32)?;
            let answer = emit.scalar_builtin(&name, &[holds], Sign::Signed, Type::I32)?;
            smallvec![emit.is_nonzero(answer)]
        }
        Op::GroupBroadcast => broadcast(body, words)?,
        Op::GroupNonUniformRotateKHR => rotate(body, words)?,
        Op::GroupAsyncCopy => {
            prefix(body.declared, &mut words)?;
            let ([to, from, count, stride, event], emit) = (body.operands(&mut words)?, &mut body.emit);
            let (count, stride) = (emit.as_size(&count)?, emit.as_size(&stride)?);
            let args = [&to, &from, &count, &stride, &event].map(|arg| (arg, Sign::Unsigned));
            emit.builtin("async_work_group_strided_copy", &args, Some(ty))?
        }
        _ if let Some((operation, sign, members)) = combination(op) => combine(body, words, operation, sign, members)?,
        _ if let Some(name) = non_uniform_name(op) => non_uniform(body, op, name, ty, words)?,
        _ => return Ok(None),
    }))
}

/// A reduction or a scan.
fn combine(body: &mut Body, mut words: Words, operation: &str, sign: Sign, members: Members) -> Result<Values> {
    let group = prefix(body.declared, &mut words)?;
    // OpenCL C has a sub-group's products and bitwise forms only for the active lanes, which may be all.
    let is_uniform = members == Members::All && (group == "work_group" || matches!(operation, "add" | "min" | "max"));
    let prefix = if is_uniform { group.to_owned() } else { format!("{group}_non_uniform") };
    let name = match words.enumerant(GroupOperation::from_u32)? {
        GroupOperation::Reduce => format!("{prefix}_reduce_{operation}"),
        GroupOperation::InclusiveScan => format!("{prefix}_scan_inclusive_{operation}"),
        GroupOperation::ExclusiveScan => format!("{prefix}_scan_exclusive_{operation}"),
        GroupOperation::ClusteredReduce => format!("{group}_clustered_reduce_{operation}"),
        other => bail!("{other:?} is not supported"),
    };
    let ([x], cluster) = (body.operands(&mut words)?, cluster_size(body, words)?);
    let rest: Vec<_> = cluster.iter().map(|size| (size, Sign::Unsigned)).collect();
    across_lanes(&mut body.emit, &name, &x, sign, &rest)
}

fn rotate(body: &mut Body, mut words: Words) -> Result<Values> {
    expect_sub_group(body.declared, &mut words)?;
    let [x, delta] = body.operands(&mut words)?;
    let delta = (&Operand::number(Type::I32, body.emit.zext_or_trunc(delta.scalar()?, Type::I32)?), Sign::Signed);
    let (cluster, emit) = (cluster_size(body, words)?, &mut body.emit);
    match &cluster {
        Some(size) => {
            across_lanes(emit, "sub_group_clustered_rotate", &x, Sign::Unsigned, &[delta, (size, Sign::Unsigned)])
        }
        None => across_lanes(emit, "sub_group_rotate", &x, Sign::Unsigned, &[delta]),
    }
}

/// The optional last operand.
fn cluster_size(body: &mut Body, words: Words) -> Result<Option<Operand>> {
    let Some(&size) = words.0.first() else { return Ok(None) };
    let size = body.scalar(size)?;
    Ok(Some(Operand::number(Type::I32, body.emit.zext_or_trunc(size, Type::I32)?)))
}

/// Calls `name` on each component of `x`, followed by `rest`.
fn across_lanes(emit: &mut Emitter, name: &str, x: &Operand, sign: Sign, rest: &[(&Operand, Sign)]) -> Result<Values> {
    let (given, _) = x.ty.lanes()?;
    // Booleans go as `int`s of all ones or none, which the bitwise operations keep so.
    let passed = if given == Type::I1 { Type::I32 } else { given };
    lanewise([x], |[x]| {
        let first = Operand::number(passed, emit.ir.sext_or_trunc(x, passed));
        let result = emit.builtin(name, &[&[(&first, sign)], rest].concat(), Some(&first.ty))?[0];
        Ok(if given == Type::I1 { emit.is_nonzero(result) } else { result })
    })
}

fn broadcast(body: &mut Body, mut words: Words) -> Result<Values> {
    let prefix = prefix(body.declared, &mut words)?;
    let ([x, from], emit) = (body.operands(&mut words)?, &mut body.emit);
    from.ty.lanes()?;
    let index_type = if prefix == "sub_group" { Type::I32 } else { emit.target.size_type() };
    let from = lanewise([&from], |[index]| emit.zext_or_trunc(index, index_type))?;
    let name = format!("{prefix}_broadcast");
    lanewise([&x], |[x]| emit.scalar_builtin(&name, &[&[x], &from[..]].concat(), Sign::Unsigned, emit.ir.ty(x)))
}

/// The instructions of `cl_khr_subgroup_shuffle`, `cl_khr_subgroup_ballot` and their kin.
fn non_uniform(body: &mut Body, op: Op, mut name: &str, ty: &Ty, mut words: Words) -> Result<Values> {
    expect_sub_group(body.declared, &mut words)?;
    if op == Op::GroupNonUniformBallotBitCount {
        name = match words.enumerant(GroupOperation::from_u32)? {
            GroupOperation::InclusiveScan => "ballot_inclusive_scan",
            GroupOperation::ExclusiveScan => "ballot_exclusive_scan",
            _ => name,
        };
    }
    // OpenCL C has an `int` for each of SPIR-V's booleans.
    let (operands, emit, mut args) = (body.list(words.0)?, &mut body.emit, Vec::new());
    for operand in operands {
        args.push(match operand.ty.lanes()? {
            (Type::I1, 1) => {
                (Operand::number(Type::I32, emit.ir.zext_or_trunc(operand.values[0], Type::I32)), Sign::Signed)
            }
            _ => (operand, Sign::Unsigned),
        });
    }
    let (name, args) = (format!("sub_group_{name}"), args.iter().map(|(arg, sign)| (arg, *sign)).collect::<Vec<_>>());
    if ty.lanes()? != (Type::I1, 1) {
        return emit.builtin(&name, &args, Some(ty));
    }
    let answer = emit.builtin(&name, &args, Some(&TypeData::number(Type::I32, 1)))?[0];
    Ok(smallvec![emit.is_nonzero(answer)])
}
