//! Atomic updates. Memory serves them one lane after the other, so lanes that would all add the same amount to the
//! same dword leave that to one.

use cruller_hw::isa::{CondMod, GenType, Op as Alu};
use cruller_hw::message::{self, Message, Simd};
use cruller_ir::{AtomicOp, InstData, Type};

use super::code::Code;
use super::compare::Comparison;
use super::lanes::lane_numbers;
use super::message::{Parts, send};
use super::multiply::multiply_dwords;
use super::pointer::Pointer;
use super::types::{gen_type, not_lowered};
use super::values::Values;
use crate::error::Error;
use crate::mir::{Exec, Operand};

const UD: GenType = GenType::UD;

pub fn atomic(
    code: &mut Code,
    values: &mut Values,
    inst: &InstData,
    update: AtomicOp,
    pointer: Pointer,
) -> Result<(), Error> {
    let ty = values.ty(inst.result());
    let returns = values.usage(inst.result()).count > 0;
    let is_shared_sum =
        matches!(update, AtomicOp::Add | AtomicOp::Sub) && ty == Type::I32 && values.exec_for(&inst.args).is_scalar();
    let constant =
        values.as_const(inst.args[1]).filter(|_| !update.is_float() && !is_shared_sum).map(|bits| ty.signed(bits));
    let op = atomic_op(update, constant).ok_or_else(|| not_lowered(inst.op))?;
    let space = pointer.space;
    let message = |exec: Exec| Message::Atomic {
        space,
        simd: Simd::holding(exec.lanes),
        op,
        wide: ty.bits() == 64,
        returns,
        header: false,
    };
    let max_lanes = if space.is_a64() { 8 } else { 16 };
    let old = if is_shared_sum {
        let amount = values.operand(inst.args[1]);
        let active = Comparison::new(CondMod::Eq, Operand::R0.lane(0), Operand::R0.lane(0)).into_lane_bits(code);
        let total = times_lanes(code, Exec::SCALAR, amount, active);
        let first = send(code, Exec::SCALAR, max_lanes, &[pointer.address, total], message).pop();
        first.map(|first| {
            let earlier = lanes_before(code, active);
            let share = times_lanes(code, code.simd(), amount, earlier).retype(GenType::D);
            let share = if update == AtomicOp::Sub { share.negated() } else { share };
            code.op(code.simd(), Alu::Add, GenType::D, &[share, first.retype(GenType::D)])
        })
    } else {
        let mut parts = Parts::from_slice(&[pointer.address]);
        parts.extend(inst.args[1..=op.operands() as usize].iter().map(|&arg| values.operand(arg).raw()));
        send(code, code.simd(), max_lanes, &parts, message).pop()
    };
    if let Some(old) = old {
        values.bind(code, inst.result(), old.retype(gen_type(ty)));
    }
    Ok(())
}

/// An amount, once for each bit that is set in `lanes`.
fn times_lanes(code: &mut Code, exec: Exec, amount: Operand, lanes: Operand) -> Operand {
    let count = code.op(exec, Alu::Cbit, UD, &[lanes]);
    if amount.as_imm() == Some(1) { count } else { multiply_dwords(code, exec, [count, amount]).raw() }
}

/// For each lane, those bits of `lanes` that stand for lower ones.
fn lanes_before(code: &mut Code, lanes: Operand) -> Operand {
    let (simd, numbers) = (code.simd(), lane_numbers(code));
    let own_bit = code.op(simd, Alu::Shl, UD, &[1.into(), numbers]);
    let lower_bits = code.op(simd, Alu::Add, UD, &[own_bit, u32::MAX.into()]);
    code.op(simd, Alu::And, UD, &[lower_bits, lanes])
}

fn atomic_op(update: AtomicOp, constant: Option<i64>) -> Option<message::AtomicOp> {
    use message::AtomicOp as Gen;
    Some(match (update, constant) {
        (AtomicOp::Add, Some(1)) | (AtomicOp::Sub, Some(-1)) => Gen::Inc,
        (AtomicOp::Add, Some(-1)) | (AtomicOp::Sub, Some(1)) => Gen::Dec,
        (AtomicOp::Add, _) => Gen::Add,
        (AtomicOp::Sub, _) => Gen::Sub,
        (AtomicOp::And, _) => Gen::And,
        (AtomicOp::Or, _) => Gen::Or,
        (AtomicOp::Xor, _) => Gen::Xor,
        (AtomicOp::MinS, _) => Gen::IMin,
        (AtomicOp::MinU, _) => Gen::UMin,
        (AtomicOp::MaxS, _) => Gen::IMax,
        (AtomicOp::MaxU, _) => Gen::UMax,
        (AtomicOp::Xchg, _) => Gen::Exchange,
        (AtomicOp::CmpXchg, _) => Gen::CompareExchange,
        (AtomicOp::FMin, _) => Gen::FMin,
        (AtomicOp::FMax, _) => Gen::FMax,
        (AtomicOp::FAdd, _) => return None,
    })
}
