//! Arithmetic, comparisons and logic.

use cruller_ir::{FloatCond, IntCond, Op as Ir, Type, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use super::body::Body;
use super::emitter::Emitter;
use super::operand::{Computation, Computed, Operand, lanewise};
use crate::error::{Result, bail, ensure};
use crate::read::ty::Sign;

/// The instruction that does to each pair of lanes what `op` does.
pub fn counterpart(op: Op) -> Option<Ir> {
    use {FloatCond as F, IntCond as I};
    Some(match op {
        Op::IAdd => Ir::Add,
        Op::ISub => Ir::Sub,
        Op::IMul => Ir::Mul,
        Op::SDiv => Ir::DivS,
        Op::UDiv => Ir::DivU,
        Op::SRem => Ir::RemS,
        Op::UMod => Ir::RemU,
        Op::FAdd => Ir::FAdd,
        Op::FSub => Ir::FSub,
        Op::FMul => Ir::FMul,
        Op::FDiv => Ir::FDiv,
        Op::BitwiseAnd | Op::LogicalAnd => Ir::And,
        Op::BitwiseOr | Op::LogicalOr => Ir::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => Ir::Xor,
        Op::ShiftLeftLogical => Ir::Shl,
        Op::ShiftRightLogical => Ir::ShrU,
        Op::ShiftRightArithmetic => Ir::ShrS,
        Op::IEqual | Op::PtrEqual => Ir::ICmp(I::Eq),
        Op::INotEqual | Op::PtrNotEqual => Ir::ICmp(I::Ne),
        Op::SLessThan => Ir::ICmp(I::LtS),
        Op::SLessThanEqual => Ir::ICmp(I::LeS),
        Op::SGreaterThan => Ir::ICmp(I::GtS),
        Op::SGreaterThanEqual => Ir::ICmp(I::GeS),
        Op::ULessThan => Ir::ICmp(I::LtU),
        Op::ULessThanEqual => Ir::ICmp(I::LeU),
        Op::UGreaterThan => Ir::ICmp(I::GtU),
        Op::UGreaterThanEqual => Ir::ICmp(I::GeU),
        Op::FOrdEqual => Ir::FCmp(F::Eq),
        Op::FUnordNotEqual => Ir::FCmp(F::Ne),
        Op::FOrdLessThan => Ir::FCmp(F::Lt),
        Op::FOrdLessThanEqual => Ir::FCmp(F::Le),
        Op::FOrdGreaterThan => Ir::FCmp(F::Gt),
        Op::FOrdGreaterThanEqual => Ir::FCmp(F::Ge),
        _ => return None,
    })
}

/// The relational built-in that tests what `op` does.
fn relational(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IsNan => "isnan",
        Op::IsInf => "isinf",
        Op::IsFinite => "isfinite",
        Op::IsNormal => "isnormal",
        Op::SignBitSet => "signbit",
        Op::Ordered => "isordered",
        Op::Unordered => "isunordered",
        Op::LessOrGreater | Op::FOrdNotEqual => "islessgreater",
        _ => return None,
    })
}

/// For a test that has no counterpart, the one that gives the other answer.
fn opposite(op: Op) -> Option<Op> {
    Some(match op {
        Op::LogicalEqual => Op::LogicalNotEqual,
        Op::FUnordEqual => Op::FOrdNotEqual,
        Op::FUnordLessThan => Op::FOrdGreaterThanEqual,
        Op::FUnordLessThanEqual => Op::FOrdGreaterThan,
        Op::FUnordGreaterThan => Op::FOrdLessThanEqual,
        Op::FUnordGreaterThanEqual => Op::FOrdLessThan,
        _ => return None,
    })
}

pub fn compute(body: &mut Body, computation: Computation) -> Computed {
    let (mut words, opposite) = (computation.words, opposite(computation.op));
    let op = opposite.unwrap_or(computation.op);
    let answer = |emit: &mut Emitter, value| if opposite.is_some() { emit.not(value) } else { value };
    if let Some(ir) = counterpart(op) {
        let ([a, b], emit) = (body.operands(&mut words)?, &mut body.emit);
        return lanewise([&a, &b], |[a, b]| emit.binary(ir, a, b).map(|value| answer(emit, value))).map(Some);
    }
    let Some(name) = relational(op) else { return compound(body, computation) };
    let (operands, emit) = (body.list(words.0)?, &mut body.emit);
    let ([a @ b] | [a, b]) = &operands[..] else { bail!("wrong operands") };
    let test = |pair: [Value; 2]| {
        let number = emit.scalar_builtin(name, &pair[..operands.len()], Sign::Unsigned, Type::I32)?;
        let holds = emit.is_nonzero(number);
        Ok(answer(emit, holds))
    };
    lanewise([a, b], test).map(Some)
}

/// The instructions that no one operation or built-in stands for.
fn compound(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    Ok(Some(match op {
        Op::SNegate | Op::FNegate | Op::Not | Op::LogicalNot | Op::BitCount => {
            let ([a], (result, _)) = (body.operands(&mut words)?, ty.lanes()?);
            lanewise([&a], |[a]| unary(&mut body.emit, op, a, result))?
        }
        Op::SMod | Op::FMod | Op::FRem => {
            let [a, b] = body.operands(&mut words)?;
            lanewise([&a, &b], |[a, b]| remainder(&mut body.emit, op, a, b))?
        }
        Op::Select => {
            let [mut condition, a, b] = body.operands(&mut words)?;
            if let [all] = condition.values[..] {
                condition.values = smallvec![all; a.values.len()];
            }
            lanewise([&condition, &a, &b], |args| Ok(body.emit.ir.op(Ir::Select, &args)))?
        }
        Op::Any | Op::All => {
            let [a] = body.operands(&mut words)?;
            let join = if op == Op::Any { Ir::Or } else { Ir::And };
            a.values.into_iter().reduce(|a, b| body.emit.ir.op(join, &[a, b])).into_iter().collect()
        }
        Op::VectorTimesScalar => {
            let [vector, scale] = body.operands(&mut words)?;
            lanewise([&vector], |[lane]| Ok(body.emit.ir.op(Ir::FMul, &[lane, scale.scalar()?])))?
        }
        Op::Dot => {
            let [a, b] = body.operands(&mut words)?;
            dot(&mut body.emit, &a, &b)?
        }
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
            let [a, b] = body.operands(&mut words)?;
            extended(&mut body.emit, op, &a, &b)?
        }
        _ => return Ok(None),
    }))
}

pub fn unary(emit: &mut Emitter, op: Op, a: Value, result: Type) -> Result<Value> {
    let ty = emit.ir.ty(a);
    ensure!(ty.is_float() == (op == Op::FNegate) && ty.space().is_none(), "the operand has the wrong type");
    Ok(match op {
        Op::FNegate => emit.ir.op(Ir::FNeg, &[a]),
        Op::SNegate => {
            let zero = emit.ir.constant(ty, 0);
            emit.ir.op(Ir::Sub, &[zero, a])
        }
        Op::BitCount => {
            let count = emit.scalar_builtin("popcount", &[a], Sign::Unsigned, ty)?;
            emit.zext_or_trunc(count, result)?
        }
        _ => emit.not(a),
    })
}

/// `OpFRem` takes the sign of the dividend, and the other two that of the divisor.
fn remainder(emit: &mut Emitter, op: Op, a: Value, b: Value) -> Result<Value> {
    let ty = emit.ir.ty(a);
    let rest = if op == Op::SMod {
        emit.binary(Ir::RemS, a, b)?
    } else {
        emit.scalar_builtin("fmod", &[a, b], Sign::Unsigned, ty)?
    };
    let (add, less, differs) = match op {
        Op::FRem => return Ok(rest),
        Op::FMod => (Ir::FAdd, Ir::FCmp(FloatCond::Lt), Ir::FCmp(FloatCond::Ne)),
        _ => (Ir::Add, Ir::ICmp(IntCond::LtS), Ir::ICmp(IntCond::Ne)),
    };
    let ir = &mut emit.ir;
    let signs = [rest, b].map(|value| ir.op_const(less, value, 0));
    let tests = [ir.op(Ir::Xor, &signs), ir.op_const(differs, rest, 0)];
    let (wrong_sign, moved) = (ir.op(Ir::And, &tests), ir.op(add, &[rest, b]));
    Ok(ir.op(Ir::Select, &[wrong_sign, moved, rest]))
}

fn dot(emit: &mut Emitter, a: &Operand, b: &Operand) -> Result<Values> {
    let mut sum = None;
    lanewise([a, b], |[a, b]| {
        let next = match sum {
            Some(sum) => emit.ir.op(Ir::Fma, &[a, b, sum]),
            None => emit.ir.op(Ir::FMul, &[a, b]),
        };
        Ok(*sum.insert(next))
    })?;
    Ok(sum.into_iter().collect())
}

/// The low halves of the results, then the high halves or the carries.
fn extended(emit: &mut Emitter, op: Op, a: &Operand, b: &Operand) -> Result<Values> {
    let low = match op {
        Op::IAddCarry => Ir::Add,
        Op::ISubBorrow => Ir::Sub,
        _ => Ir::Mul,
    };
    let mut values = lanewise([a, b], |[a, b]| emit.binary(low, a, b))?;
    values.extend(lanewise([a, b], |[a, b]| {
        let compared = match op {
            Op::UMulExtended => return emit.binary(Ir::MulHiU, a, b),
            Op::SMulExtended => return emit.binary(Ir::MulHiS, a, b),
            Op::IAddCarry => [emit.not(a), b],
            _ => [a, b],
        };
        let carry = emit.ir.op(Ir::ICmp(IntCond::LtU), &compared);
        emit.zext_or_trunc(carry, emit.ir.ty(a))
    })?);
    Ok(values)
}
