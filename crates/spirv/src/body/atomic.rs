//! Atomic instructions.

use cruller_ir::{Access, AtomicOp, Fence, Op as Ir, Type, Value};
use smallvec::smallvec;
use spirv::{MemorySemantics as Semantics, Op};

use super::{Body, Computation, Computed};
use crate::binary::{Id, Words};
use crate::{Result, bail, ensure};

impl Body<'_, '_> {
    pub(super) fn atomic(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        let (update, implied) = match op {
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
            _ => return Ok(None),
        };
        let is_flag = op == Op::AtomicFlagTestAndSet;
        let held = if is_flag { Type::I32 } else { ty.lanes()?.0 };
        let place = words.take()?;
        let operands = match (update, implied) {
            (_, Some(bits)) => vec![self.ir.constant(bits_of(held)?, bits)],
            (AtomicOp::CmpXchg, _) => {
                let [_, new, expected] = words.take()?;
                vec![self.operand(expected)?.scalar()?, self.operand(new)?.scalar()?]
            }
            _ => vec![self.operand(words.word()?)?.scalar()?],
        };
        let old = self.update(update, place, &operands)?;
        Ok(Some(smallvec![if is_flag { self.is_set(old) } else { self.reinterpret(old, held)? }]))
    }

    pub(super) fn atomic_store(&mut self, op: Op, mut words: Words) -> Result<()> {
        let place = words.take()?;
        let value =
            if op == Op::AtomicStore { self.operand(words.word()?)?.scalar()? } else { self.ir.constant(Type::I32, 0) };
        self.update(AtomicOp::Xchg, place, &[value]).map(drop)
    }

    /// A relaxed update, between the fences that its order asks for.
    fn update(&mut self, update: AtomicOp, [pointer, scope, semantics]: [Id; 3], operands: &[Value]) -> Result<Value> {
        let given = self.ir.ty(operands[0]);
        let ty = if update.is_float() { given } else { bits_of(given)? };
        ensure!(update.takes(ty), "there is no atomic `{update}` of an `{ty}`");
        let has_width = ty.bits() < 64 || self.module.target.has("cl_khr_int64_base_atomics");
        ensure!(has_width, "atomics of 64 bits need `cl_khr_int64_base_atomics`, which the device does not support");
        let mut args = vec![self.operand(pointer)?.scalar()?];
        for &operand in operands {
            args.push(self.reinterpret(operand, ty)?);
        }
        let (semantics, both) =
            (self.semantics(semantics), Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT);
        let fence = Ir::Fence(Fence { local: true, global: true, image: false, scope: self.scope(scope) });
        if semantics.intersects(both | Semantics::RELEASE) {
            self.ir.inst(fence, &[], &[]);
        }
        let old = self.ir.op(Ir::Atomic(update, Access::aligned(ty.bits() / 8)), &args);
        if semantics.intersects(both | Semantics::ACQUIRE) {
            self.ir.inst(fence, &[], &[]);
        }
        Ok(old)
    }
}

/// The integer that holds a number's bits.
fn bits_of(ty: Type) -> Result<Type> {
    let Some(bits) = Type::int(ty.bits()).filter(|_| ty.space().is_none()) else { bail!("an atomic needs a number") };
    Ok(bits)
}
