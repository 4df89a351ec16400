//! Products of integers, from the narrowest multiplications that give them.

use cruller_hw::isa::{GenType, Op as Alu};
use cruller_ir::{Op, Query, Target, Value};

use super::code::Code;
use super::sources::{extended, extensible};
use super::values::Values;
use crate::mir::{Exec, Inst, Opcode, Operand, Sign, int_type};

/// A dword that is known to fit in a word, as that word.
fn word(values: &Values, value: Value) -> Option<Operand> {
    match values.as_const(value) {
        Some(bits) if bits <= u16::MAX.into() => Some(Operand::imm(GenType::UW, bits)),
        Some(bits) => i16::try_from(bits as i32).ok().map(|_| Operand::imm(GenType::W, bits)),
        None if is_group_size(values, value) => Some(values.operand(value).retype(GenType::UW)),
        None => extended(values, value, Sign::Signed),
    }
}

fn is_group_size(values: &Values, value: Value) -> bool {
    const _: () = assert!(Target::MOST_GROUP_ITEMS <= u16::MAX as u32);
    let op = values.func().producer(value).map(|inst| inst.op);
    matches!(op, Some(Op::Query(Query::LocalSize(_) | Query::EnqueuedLocalSize(_))))
}

pub fn multiply(code: &mut Code, values: &Values, exec: Exec, a: Value, b: Value) -> Operand {
    for (dword, other) in [(a, b), (b, a)] {
        if let Some(word) = word(values, other) {
            let dword = extensible(values, dword, Sign::Signed);
            return code.op(exec, Alu::Mul, GenType::D, &[dword, word]);
        }
    }
    let factors = [a, b].map(|factor| values.operand(factor));
    multiply_dwords(code, exec, factors)
}

/// The low dword of a product. Where `mul` takes only a word, a scalar factor is the one cut in two.
pub fn multiply_dwords(code: &mut Code, exec: Exec, factors: [Operand; 2]) -> Operand {
    let [a, b] = factors.map(|factor| factor.with_sign(Sign::Signed));
    if let Some(word) = b.as_imm().filter(|&bits| bits <= u16::MAX.into()) {
        return code.op(exec, Alu::Mul, GenType::D, &[a, Operand::imm(GenType::UW, word)]);
    }
    if code.multiplies_dwords() {
        return code.op(exec, Alu::Mul, GenType::D, &[a, b]);
    }
    let (whole, cut) = if a.is_scalar() && !b.is_imm() { (b, a) } else { (a, b) };
    let high = code.op(exec, Alu::Mul, GenType::D, &[whole, cut.part(GenType::UW, 1)]);
    let product = code.op(exec, Alu::Mul, GenType::D, &[whole, cut.part(GenType::UW, 0)]);
    let upper = product.part(GenType::UW, 1);
    code.push(Inst::new(Alu::Add, exec, upper, &[upper, high.retype(GenType::UW)]));
    product
}

pub fn multiply_high(code: &mut Code, exec: Exec, factors: [Operand; 2]) -> Operand {
    let ty = factors[0].ty;
    if code.multiplies_dwords() {
        let high = multiply_wide(code, exec, factors).part(ty, 1);
        return if exec.is_scalar() { high } else { code.copy(exec, high) };
    }
    if !code.model().has_mach_in_upper_lanes() && exec.lanes > 8 {
        let high = code.op(Exec::unmasked(exec.lanes), Opcode::MulHigh, ty, &factors);
        return code.copy(exec, high);
    }
    code.op(exec, Opcode::MulHigh, ty, &factors)
}

/// The whole product of two dwords of one signedness.
fn multiply_wide(code: &mut Code, exec: Exec, factors: [Operand; 2]) -> Operand {
    if code.multiplies_dwords() {
        let ty = if factors[0].ty.is_signed_int() { GenType::Q } else { GenType::UQ };
        return code.op(exec, Alu::Mul, ty, &factors);
    }
    let halves = [multiply_dwords(code, exec, factors), multiply_high(code, exec, factors)];
    code.join(exec, halves)
}

/// A qword that is known to fit in a dword of this signedness, as that dword.
fn dword(values: &Values, value: Value, sign: Sign) -> Option<Operand> {
    let ty = int_type(4, sign);
    match values.as_const(value) {
        Some(bits) if sign == Sign::Signed => i32::try_from(bits as i64).ok().map(|_| Operand::imm(ty, bits)),
        Some(bits) => u32::try_from(bits).ok().map(Operand::from),
        None => extended(values, value, sign).filter(|narrow| narrow.ty == ty),
    }
}

pub fn multiply_qwords(code: &mut Code, values: &Values, exec: Exec, a: Value, b: Value) -> Operand {
    if let (Some(a), Some(b)) = (dword(values, a, Sign::Signed), dword(values, b, Sign::Signed)) {
        return multiply_wide(code, exec, [a, b]);
    }
    let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|factor| match dword(values, factor, Sign::Unsigned) {
        Some(low) => (low, None),
        None => (values.operand(factor).part(GenType::UD, 0), Some(values.operand(factor).part(GenType::UD, 1))),
    });
    let crosses = [(a_high, b_low), (b_high, a_low)];
    let crosses = crosses.map(|(high, low)| high.map(|high| multiply_dwords(code, exec, [high, low])));
    let product = multiply_wide(code, exec, [a_low, b_low]);
    let upper = product.part(GenType::D, 1);
    if let Some(sum) = crosses.into_iter().flatten().reduce(|x, y| code.op(exec, Alu::Add, x.ty, &[x, y])) {
        code.push(Inst::new(Alu::Add, exec, upper, &[upper, sum]));
    }
    product
}
