//! Integer arithmetic.

use cruller_hw::isa::{CondMod, GenType, MathFn, Op as Alu};
use cruller_ir::{InstData, Op, Type, Value};

use super::code::Code;
use super::multiply::{multiply, multiply_high, multiply_qwords};
use super::sources::{extended, extensible, integer, integers};
use super::types::{gen_type, not_lowered};
use super::values::Values;
use crate::error::Error;
use crate::mir::{Exec, Opcode, Operand, Sign, int_type, sign_of};

pub fn integer_op(code: &mut Code, values: &Values, inst: &InstData, exec: Exec) -> Result<Operand, Error> {
    let (a, b) = (inst.args[0], inst.args[inst.args.len() - 1]);
    let ty = gen_type(values.ty(a));
    let sign = if matches!(inst.op, Op::MulHiS | Op::DivS | Op::RemS | Op::MinS | Op::MaxS | Op::ShrS) {
        Sign::Signed
    } else {
        Sign::Unsigned
    };
    if let Some(joined) = join_shifts(code, values, inst, exec) {
        return Ok(joined);
    }
    let (op, sources): (Opcode, _) = match inst.op {
        Op::Add => return Ok(add(code, values, exec, a, b)),
        Op::Sub => return Ok(subtract(code, values, exec, a, b)),
        Op::Mul if ty == GenType::UQ => return Ok(multiply_qwords(code, values, exec, a, b)),
        Op::Mul => return Ok(multiply(code, values, exec, a, b)),
        Op::MulHiS | Op::MulHiU => {
            let factors = [a, b].map(|factor| integer(values, factor, sign));
            return Ok(multiply_high(code, exec, factors));
        }
        Op::Or if let Some((op, sources)) = rotation(code, values, a, b).or_else(|| rotation(code, values, b, a)) => {
            (op.into(), sources.map(|value| values.operand(value)))
        }
        Op::And | Op::Or | Op::Xor => return Ok(logic(code, values, inst, exec)),
        Op::MinS | Op::MinU | Op::MaxS | Op::MaxU => {
            let cond = if matches!(inst.op, Op::MinS | Op::MinU) { CondMod::Lt } else { CondMod::Ge };
            let sources = [a, b].map(|value| integer(values, value, sign));
            return Ok(code.extreme(exec, cond, sources[0].ty, sources));
        }
        Op::DivS | Op::DivU => (MathFn::IntQuotient.into(), [a, b].map(|value| integer(values, value, sign))),
        Op::RemS | Op::RemU => (MathFn::IntRemainder.into(), [a, b].map(|value| integer(values, value, sign))),
        Op::Shl if ty == GenType::UD => (Alu::Shl.into(), [extensible(values, a, Sign::Unsigned), values.operand(b)]),
        Op::Shl => (Alu::Shl.into(), [values.operand(a), values.operand(b)]),
        Op::ShrU if ty == GenType::UD => (Alu::Shr.into(), [extensible(values, a, Sign::Unsigned), values.operand(b)]),
        Op::ShrU => (Alu::Shr.into(), [values.operand(a), values.operand(b)]),
        Op::ShrS => (Alu::Asr.into(), [integer(values, a, Sign::Signed), values.operand(b)]),
        Op::Abs => (Alu::Mov.into(), [integer(values, a, Sign::Signed).absolute(), Operand::NULL]),
        Op::Clz => (Alu::Lzd.into(), [values.operand(a), Operand::NULL]),
        Op::Popcount => (Alu::Cbit.into(), [values.operand(a), Operand::NULL]),
        Op::BitReverse => (Alu::Bfrev.into(), [values.operand(a), Operand::NULL]),
        op => return Err(not_lowered(op)),
    };
    let ty = int_type(ty.bytes(), sign_of(sources[0].ty));
    Ok(code.op(exec, op, ty, &sources))
}

/// The rotation that `left | right` is, with its value and its count.
fn rotation(code: &Code, values: &Values, left: Value, right: Value) -> Option<(Alu, [Value; 2])> {
    if values.ty(left) != Type::I32 || !Alu::Rol.exists_on(code.generation()) {
        return None;
    }
    let (&[value, up], &[same, down]) = (values.sole_use_of(left, Op::Shl)?, values.sole_use_of(right, Op::ShrU)?)
    else {
        return None;
    };
    let is_whole_turn = |bits: Option<u64>| bits.is_some_and(|bits| bits % 32 == 0);
    let complements = |rest: Value, count: Value| {
        let difference = values.func().producer(rest).filter(|inst| inst.op == Op::Sub && inst.args[1] == count);
        difference.is_some_and(|inst| is_whole_turn(values.as_const(inst.args[0])))
    };
    let sum = values.as_const(up).zip(values.as_const(down)).map(|(up, down)| up + down);
    match () {
        _ if value != same => None,
        _ if is_whole_turn(sum) || complements(down, up) => Some((Alu::Rol, [value, up])),
        _ => complements(up, down).then_some((Alu::Ror, [value, down])),
    }
}

/// A left shift by a constant whose gap a right shift fills, as in a rotation, takes that right shift and a `bfi2`.
fn join_shifts(code: &mut Code, values: &Values, inst: &InstData, exec: Exec) -> Option<Operand> {
    let is_join = matches!(inst.op, Op::Or | Op::Xor | Op::Add) && values.ty(inst.result()) == Type::I32;
    let &[a, b] = &inst.args[..] else { return None };
    (is_join && !exec.is_scalar() && code.model().inserts_bits_at_full_width()).then_some(())?;
    [(a, b), (b, a)].into_iter().find_map(|(left, right)| {
        let &[high, up] = values.sole_use_of(left, Op::Shl)? else { return None };
        let lowered = values.func().producer(right).filter(|inst| inst.op == Op::ShrU)?;
        let (up, down) = (values.as_const(up)? % 32, values.as_const(lowered.args[1])? % 32);
        let can_rotate = inst.op == Op::Or && rotation(code, values, left, right).is_some();
        let sources = [high, right].map(|value| values.operand(value));
        if up + down < 32 || can_rotate || sources.iter().any(|src| src.stride != 1) {
            return None;
        }
        let mask = code.visible_constant(u32::MAX << up);
        Some(code.op(exec, Alu::Bfi2, GenType::UD, &[mask, sources[0], sources[1]]))
    })
}

fn add(code: &mut Code, values: &Values, exec: Exec, a: Value, b: Value) -> Operand {
    let ty = integer(values, a, Sign::Signed).ty;
    code.op(exec, Alu::Add, ty, &integers(values, [a, b], Sign::Signed))
}

fn subtract(code: &mut Code, values: &Values, exec: Exec, a: Value, b: Value) -> Operand {
    // Negating a narrow operand could overflow before it is extended.
    let (a, b) = (extensible(values, a, Sign::Signed), integer(values, b, Sign::Signed).negated());
    let ty = b.ty;
    if a.as_imm() == Some(0) { code.convert(exec, ty, b) } else { code.op(exec, Alu::Add, ty, &[a, b]) }
}

/// The value that this one is the `not` of.
fn complement_of(values: &Values, value: Value) -> Option<Value> {
    let inst = values.absorbable(value).filter(|inst| inst.op == Op::Xor)?;
    (values.as_const(inst.args[1]) == Some(values.ty(value).mask())).then(|| inst.args[0])
}

/// A source of a logic operation, with any `not` as its modifier.
fn bits(code: &Code, values: &Values, value: Value) -> Operand {
    let may_invert = code.model().inverts_logic_sources() && values.ty(value) == Type::I32;
    match complement_of(values, value).filter(|&inner| may_invert && values.as_const(inner).is_none()) {
        Some(inner) => values.operand(inner).negated(),
        None => values.operand(value),
    }
}

pub fn logic(code: &mut Code, values: &Values, inst: &InstData, exec: Exec) -> Operand {
    let ty = gen_type(values.ty(inst.result()));
    let (op, sources) = match (inst.op, complement_of(values, inst.result())) {
        (_, Some(inner)) => (Alu::Not, [values.operand(inner), Operand::NULL]),
        (op, None) => {
            let op = match op {
                Op::And => Alu::And,
                Op::Or => Alu::Or,
                _ => Alu::Xor,
            };
            let [a, b] = [inst.args[0], inst.args[1]];
            // One source must keep the operation's width.
            let narrow = |value| extended(values, value, Sign::Unsigned).filter(|_| ty == GenType::UD);
            match (narrow(a), narrow(b)) {
                (Some(narrow), _) => (op, [narrow, bits(code, values, b)]),
                (_, Some(narrow)) => (op, [narrow, bits(code, values, a)]),
                _ => (op, [bits(code, values, a), bits(code, values, b)]),
            }
        }
    };
    code.op(exec, op, ty, &sources)
}
