//! Arithmetic on the vector registers.

use iced_x86::Code::*;
use iced_x86::Register;

use super::asm::{Arg, Guard, emit, xmm};
use super::codes::{self, Form};
use super::machine::Machine;
use super::routines::rounding_code;
use crate::ssa::{Arithmetic, FloatOp, IntOp, LaneSet, Op, Pattern, Precision, Value};

/// Keeps `vroundps` from raising the inexact exception.
const QUIETLY: u8 = 8;
/// Makes `vcvtps2ph` round as MXCSR says.
const CURRENT_ROUNDING: u8 = 4;

/// The register for a result. That of a guarded operation starts as what its other lanes are to hold.
fn destination(m: &mut Machine, value: Value) -> (Guard, Register) {
    let [_, _, otherwise, mask] = m.function[value].args;
    match m.function[value].op {
        Op::Guarded(_) if m.function.as_constant(otherwise) == Some(0) => {
            (Guard::Clear(m.register(mask)), m.result(value))
        }
        Op::Guarded(_) => (Guard::Keep(m.register(mask)), m.result_from(value, otherwise)),
        _ => (Guard::None, m.result(value)),
    }
}

/// An instruction whose second source may be in memory.
pub fn binary(m: &mut Machine, value: Value, form: Form, [a, b]: [Value; 2], commutes: bool, immediate: Option<u8>) {
    let (a, b) = if commutes && !m.is_in_register(a) { (b, a) } else { (a, b) };
    let (a, b) = (m.register(a), m.operand_of(form, b));
    let (guard, result) = destination(m, value);
    match immediate {
        Some(immediate) => emit!(m.asm, form; guard, result, a, b, immediate),
        None => emit!(m.asm, form; guard, result, a, b),
    }
}

pub fn unary(m: &mut Machine, value: Value, form: Form, a: Value, immediate: Option<u8>) {
    // AVX2's shifts by a constant cannot read memory.
    let a = if m.asm.backend.avx512 || immediate.is_none() { m.operand_of(form, a) } else { m.register(a).into() };
    let (guard, result) = destination(m, value);
    match immediate {
        Some(immediate) => emit!(m.asm, form; guard, result, a, immediate),
        None => emit!(m.asm, form; guard, result, a),
    }
}

pub fn arithmetic(m: &mut Machine, value: Value, op: Arithmetic) {
    let [a, b, c, _] = m.function[value].args;
    let (form, commutes, by_constant) = match op {
        Arithmetic::Float(op, precision, _) => return float(m, value, op, precision, [a, b, c]),
        Arithmetic::Int(op @ (IntOp::MulHigh | IntOp::MulHighSigned)) => {
            return high_product(m, value, codes::int(op), a, b);
        }
        Arithmetic::Int(op) => {
            let is_qword =
                |operand| m.function.as_qword(operand).is_some() && m.function.as_constant(operand).is_none();
            let on_qwords = matches!(m.function[value].op, Op::Int(_)) && is_qword(b);
            let form = codes::bitwise_on_qwords(op).filter(|_| on_qwords).unwrap_or(codes::int(op));
            (form, op.commutes(), codes::int_by_constant(op).zip(m.function.as_constant(b).map(u64::from)))
        }
        Arithmetic::Qword(op) => {
            (codes::qword(op), op.commutes(), codes::qword_by_constant(op).zip(m.function.as_qword(b)))
        }
    };
    match by_constant {
        Some((form, count)) => unary(m, value, form, a, Some(count as u8)),
        None => binary(m, value, form, [a, b], commutes, None),
    }
}

/// The instruction multiplies the even lanes, so the odd ones take a second turn.
fn high_product(m: &mut Machine, value: Value, multiply: Form, a: Value, b: Value) {
    let (is_uniform, scratch) = (m.function[b].facts.uniform, m.asm.scratch());
    let (a, b) = (m.register(a), m.operand_of(if is_uniform { multiply } else { codes::DUPLICATE_ODD }, b));
    let (odd, asm) = (m.separate_result(value), &mut m.asm);
    emit!(asm, codes::DUPLICATE_ODD, odd, a);
    if !is_uniform {
        emit!(asm, codes::DUPLICATE_ODD, scratch, b);
    }
    emit!(asm, multiply, odd, odd, if is_uniform { b } else { scratch.into() });
    emit!(asm, multiply, scratch, a, b);
    if asm.backend.avx512 {
        emit!(asm, codes::DUPLICATE_ODD; Guard::Keep(asm.fixed_mask(LaneSet(0x5555))), odd, scratch);
    } else {
        emit!(asm, codes::DUPLICATE_ODD, scratch, scratch);
        emit!(asm, VEX_Vpblendd_ymm_ymm_ymmm256_imm8, odd, scratch, odd, 0xaa);
    }
}

pub fn ramp(m: &mut Machine, value: Value, base: Value, offsets: Pattern) {
    let (base, scratch) = (m.register(base), m.asm.scratch());
    let mut offsets = Arg::Mem(m.asm.constant(m.function.patterns[offsets]));
    // A constant that repeats only every eight bytes cannot be spread as dwords.
    if matches!(offsets, Arg::Mem(constant) if constant.spread == codes::QWORD) {
        m.asm.mov(scratch, std::mem::replace(&mut offsets, scratch.into()));
    }
    emit!(m.asm, codes::int(IntOp::Add), m.result(value), base, offsets);
}

/// Overwrites an operand that is no longer needed, and leaves one that is in memory there.
pub fn logic(m: &mut Machine, value: Value, table: u8, operands: [Value; 3]) {
    let mut order = [0, 1, 2];
    order.sort_by_key(|&index| (!m.is_spent(operands[index]), !m.is_in_register(operands[index])));
    // If a copy is needed anyway, it may as well be a load.
    if !m.is_spent(operands[order[0]]) && !m.is_in_register(operands[order[1]]) {
        order.swap(0, 1);
    }
    let old_row = |row: u8| (0..3).fold(0, |old, place| old | (row >> (2 - place) & 1) << (2 - order[place]));
    let table = (0..8).fold(0_u8, |new, row| new | (table >> old_row(row) & 1) << row);
    let [first, second, third] = order.map(|index| operands[index]);
    let (second, third) = (m.register(second), m.operand_of(codes::LOGIC, third));
    emit!(m.asm, codes::LOGIC, m.result_from(value, first), second, third, table);
}

fn float(m: &mut Machine, value: Value, op: FloatOp, precision: Precision, [a, b, c]: [Value; 3]) {
    let (form, scratch) = (codes::float(op, precision), m.asm.scratch());
    match (op, precision) {
        (FloatOp::Add | FloatOp::Mul, _) => binary(m, value, form, [a, b], true, None),
        (FloatOp::Sub | FloatOp::Div | FloatOp::Min | FloatOp::Max, _) => binary(m, value, form, [a, b], false, None),
        (FloatOp::Fma(_), _) if matches!(m.function[value].op, Op::Guarded(_)) => {
            let (a, b) = if m.is_in_register(a) { (a, b) } else { (b, a) };
            let (a, b, mask) = (m.register(a), m.operand_of(form, b), m.register(m.function[value].args[3]));
            emit!(m.asm, form; Guard::Keep(mask), m.result_from(value, c), a, b);
        }
        (FloatOp::Fma(negated), _) => fma(m, value, codes::fma(negated, precision), [a, b], c),
        (FloatOp::Round(rounding), _) => unary(m, value, form, a, Some(rounding_code(rounding) | QUIETLY)),
        (FloatOp::Widen, Precision::Single) => {
            let (a, halves) = (m.register(a), m.asm.half(scratch));
            if m.asm.backend.avx512 {
                emit!(m.asm, codes::store_row(2, 16), halves, a);
            } else {
                emit!(m.asm, VEX_Vextracti128_xmmm128_ymm_imm8, halves, a, 1);
                emit!(m.asm, VEX_Vpackusdw_xmm_xmm_xmmm128, halves, xmm(a), halves);
            }
            emit!(m.asm, form, m.result(value), halves);
        }
        (FloatOp::Narrow, Precision::Single) => {
            let halves = m.asm.half(scratch);
            emit!(m.asm, form, halves, m.register(a), CURRENT_ROUNDING);
            let widen = codes::load_row(2, m.asm.lanes());
            emit!(m.asm, widen, m.result(value), halves);
        }
        (FloatOp::FromInt | FloatOp::FromUint | FloatOp::Widen, Precision::Double) => {
            let a = m.operand_of(form, a);
            emit!(m.asm, form, m.result(value), m.asm.half(a));
        }
        (FloatOp::ToInt | FloatOp::ToUint | FloatOp::Narrow, Precision::Double) => {
            let (a, result) = (m.operand_of(form, a), m.result(value));
            emit!(m.asm, form, m.asm.half(result), a);
        }
        _ => unary(m, value, form, a, None),
    }
}

/// Overwrites a source that is no longer needed, if there is one.
fn fma(m: &mut Machine, value: Value, forms: [Form; 3], [a, b]: [Value; 2], addend: Value) {
    let (a, b) = if m.is_spent(b) || !m.is_in_register(a) { (b, a) } else { (a, b) };
    let (form, overwritten, second, third) = match (!m.is_spent(addend) && m.is_spent(a), m.is_in_register(b)) {
        (false, _) => (forms[0], addend, a, b),
        (true, true) => (forms[1], a, b, addend),
        (true, false) => (forms[2], a, addend, b),
    };
    let (second, third) = (m.register(second), m.operand_of(form, third));
    emit!(m.asm, form, m.result_from(value, overwritten), second, third);
}
