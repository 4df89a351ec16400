//! Loads, stores, copies, atomics and fences.

use cruller_ir::{Access, AtomicOp, Fence, Op as Ir, Scope, Space, Type};
use spirv::{Capability, MemoryAccess, MemorySemantics as Semantics, Op};

use super::code::Code;
use super::operations::Operation;
use super::sections::{Need, Operands, is_vector_width};
use super::variables::zero_source;
use crate::binary::Id;

/// `None` for an operation of another kind.
pub fn write(code: &mut Code, Operation { op, args, types, results, .. }: Operation) -> Option<Operands> {
    let place = || Some(Place { pointer: args[0], space: types[0].space()? });
    match op {
        Ir::Load(access) => return Some(load(code, place()?, access, results)),
        Ir::Store(access) => store(code, place()?, access, &types[1..], &args[1..]),
        Ir::Atomic(update, _) => {
            return Some(Operands::from_slice(&[atomic(code, place()?, update, results[0], &args[1..])]));
        }
        Ir::Copy { size: 0, .. } | Ir::Zero { size: 0, .. } => {}
        Ir::Copy { size, align } => copy(code, [args[0], args[1]], size, align),
        Ir::Zero { size, align } => {
            let variable = zero_source(code.out, size, align.into());
            let source = code.scalar(Op::Bitcast, Type::Ptr(Space::Constant), &[variable]);
            copy(code, [args[0], source], size, align);
        }
        Ir::Fence(fence) => {
            let operands = ordering(code, fence);
            code.act(Op::MemoryBarrier, &operands);
        }
        Ir::Barrier(fence) => barrier(code, Scope::WorkGroup, fence),
        Ir::SubGroupBarrier(fence) => barrier(code, Scope::SubGroup, fence),
        _ => return None,
    }
    Some(Operands::new())
}

#[derive(Clone, Copy)]
struct Place {
    pointer: Id,
    space: Space,
}

/// The pointer and the memory operands of each scalar or vector in a run of values, with how many of them it takes.
fn pieces(code: &mut Code, place: Place, access: Access, types: &[Type]) -> Vec<(Id, [u32; 2], usize)> {
    let (ty, size_type) = (types[0], code.out.size_type);
    let lanes = if is_vector_width(types.len()) && ty.space().is_none() { types.len() } else { 1 };
    let bytes = if ty.space().is_some() { size_type.bits() / 8 } else { ty.bits() / 8 };
    let flags = MemoryAccess::ALIGNED | if access.volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
    let piece = |first: u32| {
        let (offset, mut pointer) = (first * bytes, place.pointer);
        if offset > 0 {
            let offset = code.out.constant(size_type, offset.into());
            pointer = code.scalar(Op::InBoundsPtrAccessChain, Type::Ptr(place.space), &[pointer, offset]);
        }
        let (pointee, align) = (code.out.number(ty, lanes), 1 << (u32::from(access.align) | offset).trailing_zeros());
        (code.cast(pointer, place.space, pointee), [flags.bits(), align], lanes)
    };
    (0..types.len() as u32).step_by(lanes).map(piece).collect()
}

fn load(code: &mut Code, place: Place, access: Access, types: &[Type]) -> Operands {
    let mut values = Operands::new();
    for (pointer, [flags, align], lanes) in pieces(code, place, access, types) {
        let ty = code.out.number(types[0], lanes);
        let whole = code.compute(Op::Load, ty, &[pointer, flags, align]);
        values.extend(code.unpack(&types[..lanes], whole));
    }
    values
}

fn store(code: &mut Code, place: Place, access: Access, types: &[Type], mut values: &[Id]) {
    for (pointer, [flags, align], lanes) in pieces(code, place, access, types) {
        let whole = code.pack(&types[..lanes], values.split_off(..lanes).unwrap_or_default());
        code.act(Op::Store, &[pointer, whole, flags, align]);
    }
}

fn copy(code: &mut Code, [to, from]: [Id; 2], size: u32, align: u16) {
    let size = code.out.constant(code.out.size_type, size.into());
    code.act(Op::CopyMemorySized, &[to, from, size, MemoryAccess::ALIGNED.bits(), align.into()]);
}

/// The IR's atomics are relaxed. Their fences are instructions of their own.
fn atomic(code: &mut Code, place: Place, update: AtomicOp, ty: Type, values: &[Id]) -> Id {
    let op = match update {
        AtomicOp::Add => Op::AtomicIAdd,
        AtomicOp::Sub => Op::AtomicISub,
        AtomicOp::And => Op::AtomicAnd,
        AtomicOp::Or => Op::AtomicOr,
        AtomicOp::Xor => Op::AtomicXor,
        AtomicOp::MinS => Op::AtomicSMin,
        AtomicOp::MinU => Op::AtomicUMin,
        AtomicOp::MaxS => Op::AtomicSMax,
        AtomicOp::MaxU => Op::AtomicUMax,
        AtomicOp::Xchg => Op::AtomicExchange,
        AtomicOp::CmpXchg => Op::AtomicCompareExchange,
        AtomicOp::FAdd => Op::AtomicFAddEXT,
        AtomicOp::FMin => Op::AtomicFMinEXT,
        AtomicOp::FMax => Op::AtomicFMaxEXT,
    };
    code.out.require(atomic_needs(update, ty));
    if ty == Type::I16 {
        return half_atomic(code, place, update, values[0]);
    }
    let pointee = code.out.scalar(ty);
    let pointer = code.cast(place.pointer, place.space, pointee);
    let [scope, relaxed] = relaxed(code, place);
    match *values {
        [expected, new] => code.compute(op, pointee, &[pointer, scope, relaxed, relaxed, new, expected]),
        _ => code.compute(op, pointee, &[pointer, scope, relaxed, values[0]]),
    }
}

/// The library loads and exchanges a `half` as its bits, and OpenCL's SPIR-V has no atomics on such integers.
fn half_atomic(code: &mut Code, place: Place, update: AtomicOp, bits: Id) -> Id {
    let half = code.out.scalar(Type::F16);
    let (pointer, [scope, relaxed]) = (code.cast(place.pointer, place.space, half), relaxed(code, place));
    let old = if update == AtomicOp::Xchg {
        let new = code.compute(Op::Bitcast, half, &[bits]);
        code.compute(Op::AtomicExchange, half, &[pointer, scope, relaxed, new])
    } else {
        code.compute(Op::AtomicLoad, half, &[pointer, scope, relaxed])
    };
    code.scalar(Op::Bitcast, Type::I16, &[old])
}

fn atomic_needs(update: AtomicOp, ty: Type) -> &'static [Need] {
    use Capability::*;
    const ADD: Need = Need::Extension("SPV_EXT_shader_atomic_float_add");
    const HALF_ADD: Need = Need::Extension("SPV_EXT_shader_atomic_float16_add");
    const MIN_MAX: Need = Need::Extension("SPV_EXT_shader_atomic_float_min_max");
    match (update, ty) {
        (AtomicOp::FAdd, Type::F16) => &[ADD, HALF_ADD, Need::Capability(AtomicFloat16AddEXT)],
        (AtomicOp::FAdd, Type::F32) => &[ADD, Need::Capability(AtomicFloat32AddEXT)],
        (AtomicOp::FAdd, _) => &[ADD, Need::Capability(AtomicFloat64AddEXT)],
        (_, Type::F16) => &[MIN_MAX, Need::Capability(AtomicFloat16MinMaxEXT)],
        (_, Type::F32) => &[MIN_MAX, Need::Capability(AtomicFloat32MinMaxEXT)],
        (_, Type::F64) => &[MIN_MAX, Need::Capability(AtomicFloat64MinMaxEXT)],
        (_, Type::I64) => &[Need::Capability(Int64Atomics)],
        _ => &[],
    }
}

/// The scope and the semantics of an atomic.
fn relaxed(code: &mut Code, place: Place) -> [Id; 2] {
    let sharers = if place.space == Space::Local { Scope::WorkGroup } else { Scope::Device };
    [scope(code, sharers), code.out.int(Semantics::empty().bits())]
}

pub fn scope(code: &mut Code, scope: Scope) -> Id {
    code.out.int(match scope {
        Scope::SubGroup => spirv::Scope::Subgroup,
        Scope::WorkGroup => spirv::Scope::Workgroup,
        Scope::Device => spirv::Scope::Device,
    } as u32)
}

/// The scope and the semantics.
fn ordering(code: &mut Code, fence: Fence) -> [Id; 2] {
    let mut semantics = Semantics::SEQUENTIALLY_CONSISTENT;
    semantics.set(Semantics::WORKGROUP_MEMORY, fence.local);
    semantics.set(Semantics::CROSS_WORKGROUP_MEMORY, fence.global);
    semantics.set(Semantics::IMAGE_MEMORY, fence.image);
    [scope(code, fence.scope), code.out.int(semantics.bits())]
}

fn barrier(code: &mut Code, waiting: Scope, fence: Fence) {
    let (waiting, [ordered, semantics]) = (scope(code, waiting), ordering(code, fence));
    code.act(Op::ControlBarrier, &[waiting, ordered, semantics]);
}
