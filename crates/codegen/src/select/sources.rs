//! Values as the sources of instructions, which can negate or extend them at no cost.

use cruller_hw::isa::GenType;
use cruller_ir::{Op, Query, Type, Value};

use super::values::Values;
use crate::mir::{Operand, Sign};

/// An operand, with any negations and absolute values as its modifiers.
pub fn float(values: &Values, mut value: Value) -> Operand {
    let (mut negate, mut abs) = (false, false);
    while let Some(inst) = values.absorbable(value).filter(|inst| matches!(inst.op, Op::FNeg | Op::FAbs)) {
        negate ^= inst.op == Op::FNeg && !abs;
        abs |= inst.op == Op::FAbs;
        value = inst.args[0];
    }
    let operand = if abs { values.operand(value).absolute() } else { values.operand(value) };
    if negate { operand.negated() } else { operand }
}

pub fn integer(values: &Values, value: Value, sign: Sign) -> Operand {
    values.operand(value).with_sign(sign)
}

/// The words of the payload that `value` is read from.
pub fn local_id(values: &Values, dimension: u8, value: Value) -> Operand {
    let ids = Operand::local_ids(dimension);
    if values.is_uniform(value) { ids.lane(0) } else { ids }
}

/// The narrower integer that a value extends, typed so that the hardware extends it the same way. A signed one
/// serves only where `sign` is signed.
pub fn extended(values: &Values, value: Value, sign: Sign) -> Option<Operand> {
    let inst = values.absorbable(value)?;
    let own_sign = match inst.op {
        Op::Query(Query::LocalId(dimension)) => return Some(local_id(values, dimension, value)),
        Op::And | Op::ShrU if values.ty(value) == Type::I32 => return field(values, value, u32::MAX),
        Op::ZExt => Sign::Unsigned,
        Op::SExt if sign == Sign::Signed => sign,
        _ => return None,
    };
    let from = values.ty(inst.args[0]);
    let is_direct = from != Type::I1 && (values.ty(value) == Type::I32 || from == Type::I32);
    is_direct.then(|| integer(values, inst.args[0], own_sign))
}

/// The byte or the word of another dword that the `wanted` bits of this one are, by a mask, a shift or both.
pub fn field(values: &Values, value: Value, wanted: u32) -> Option<Operand> {
    let (mut whole, mut kept, mut shift) = (value, wanted, 0);
    for _ in 0..2 {
        let step = values.absorbable(whole).filter(|step| matches!(step.op, Op::And | Op::ShrU));
        let Some((step, constant)) = step.and_then(|step| Some((step, values.as_const(step.args[1])? as u32))) else {
            break;
        };
        match step.op {
            Op::And => kept &= constant >> shift,
            _ if shift == 0 && constant < u32::BITS && constant.is_multiple_of(8) => {
                (kept, shift) = (kept & u32::MAX >> constant, constant)
            }
            _ => break,
        }
        whole = step.args[0];
    }
    let ty = match kept {
        0xff => GenType::UB,
        0xffff if shift.is_multiple_of(16) => GenType::UW,
        _ => return None,
    };
    Some(values.operand(whole).part(ty, shift / 8 / ty.bytes()))
}

/// An operand that the instruction may extend itself.
pub fn extensible(values: &Values, value: Value, sign: Sign) -> Operand {
    extended(values, value, sign).unwrap_or_else(|| integer(values, value, sign))
}

/// Two operands, of which at most one is narrower than its value: the other sets the width of the operation.
pub fn integers(values: &Values, [a, b]: [Value; 2], sign: Sign) -> [Operand; 2] {
    let wide_b = integer(values, b, sign);
    // A 64-bit immediate may be encoded in 32 bits.
    let keeps_width = !(wide_b.is_imm() && wide_b.ty.bytes() == 8);
    match extended(values, a, sign).filter(|_| keeps_width) {
        Some(narrow) => [narrow, wide_b],
        None if values.as_const(a).is_some() => [integer(values, a, sign), wide_b],
        None => [integer(values, a, sign), extensible(values, b, sign)],
    }
}
