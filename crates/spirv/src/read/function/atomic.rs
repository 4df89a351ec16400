//! Atomic instructions.

use cruller_ir::{Access, AtomicOp, Fence, Op as Ir, Type, Value};
use smallvec::smallvec;
use spirv::{MemorySemantics as Semantics, Op};

use super::body::Body;
use super::operand::{Computation, Computed};
use crate::binary::{Id, Words};
use crate::error::{Result, bail, ensure};

/// The update that an instruction makes, and its operand if the instruction implies one.
fn counterpart(op: Op) -> Option<(AtomicOp, Option<u64>)> {
    Some(match op {
        Op::AtomicLoad => (AtomicOp::Or, Some(0)),
        Op::AtomicIIncrement => (AtomicOp::Add, Some(1)),
        Op::AtomicIDecrement => (AtomicOp::Sub, Some(1)),
        Op::AtomicFlagTestAndSet => (AtomicOp::Xchg, Some(1)),
        Op::AtomicExchange => (AtomicOp::Xchg, None),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => (AtomicOp::CmpXchg, None),
        Op::AtomicIAdd => (AtomicOp::Add, None),
        Op::AtomicISub => (AtomicOp::Sub, None),
        Op::AtomicSMin => (AtomicOp::MinS, None),
        Op::AtomicUMin => (AtomicOp::MinU, None),
        Op::AtomicSMax => (AtomicOp::MaxS, None),
        Op::AtomicUMax => (AtomicOp::MaxU, None),
        Op::AtomicAnd => (AtomicOp::And, None),
        Op::AtomicOr => (AtomicOp::Or, None),
        Op::AtomicXor => (AtomicOp::Xor, None),
        Op::AtomicFAddEXT => (AtomicOp::FAdd, None),
        Op::AtomicFMinEXT => (AtomicOp::FMin, None),
        Op::AtomicFMaxEXT => (AtomicOp::FMax, None),
        _ => return None,
    })
}

pub fn compute(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    let Some((update, implied)) = counterpart(op) else { return Ok(None) };
    let is_flag = op == Op::AtomicFlagTestAndSet;
    let held = if is_flag { Type::I32 } else { ty.lanes()?.0 };
    let place = words.take()?;
    let operands = match (update, implied) {
        (_, Some(bits)) => vec![body.emit.ir.constant(bits_of(held)?, bits)],
        (AtomicOp::CmpXchg, _) => {
            let [_, new, expected] = words.take()?;
            vec![body.scalar(expected)?, body.scalar(new)?]
        }
        _ => vec![body.scalar(words.word()?)?],
    };
    let old = ordered_update(body, update, place, &operands)?;
    Ok(Some(smallvec![if is_flag { body.emit.is_nonzero(old) } else { body.emit.reinterpret(old, held)? }]))
}

pub fn store(body: &mut Body, op: Op, mut words: Words) -> Result<()> {
    let place = words.take()?;
    let value = if op == Op::AtomicStore { body.scalar(words.word()?)? } else { body.emit.ir.constant(Type::I32, 0) };
    ordered_update(body, AtomicOp::Xchg, place, &[value]).map(drop)
}

/// A relaxed update, between the fences that its order asks for.
fn ordered_update(
    body: &mut Body,
    update: AtomicOp,
    [pointer, scope, semantics]: [Id; 3],
    operands: &[Value],
) -> Result<Value> {
    let (declared, given) = (body.declared, body.emit.ir.ty(operands[0]));
    let ty = if update.is_float() { given } else { bits_of(given)? };
    ensure!(update.takes(ty), "there is no atomic `{update}` of an `{ty}`");
    let has_width = ty.bits() < 64 || declared.target.has("cl_khr_int64_base_atomics");
    ensure!(has_width, "atomics of 64 bits need `cl_khr_int64_base_atomics`, which the device does not support");
    let (mut args, emit) = (vec![body.scalar(pointer)?], &mut body.emit);
    for &operand in operands {
        args.push(emit.reinterpret(operand, ty)?);
    }
    let (semantics, both) =
        (declared.semantics(semantics), Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT);
    let fence = Ir::Fence(Fence { local: true, global: true, image: false, scope: declared.scope(scope) });
    if semantics.intersects(both | Semantics::RELEASE) {
        emit.ir.inst(fence, &[], &[]);
    }
    let old = emit.ir.op(Ir::Atomic(update, Access::aligned(ty.bits() / 8)), &args);
    if semantics.intersects(both | Semantics::ACQUIRE) {
        emit.ir.inst(fence, &[], &[]);
    }
    Ok(old)
}

/// The integer that holds a number's bits.
fn bits_of(ty: Type) -> Result<Type> {
    let Some(bits) = Type::int(ty.bits()).filter(|_| ty.space().is_none()) else { bail!("an atomic needs a number") };
    Ok(bits)
}
