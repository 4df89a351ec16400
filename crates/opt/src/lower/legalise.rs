//! Rewrites the arithmetic that back ends are spared: small integers, most `f16` conversions, constant divisors and
//! 64-bit `mulhi`.

use cruller_ir::{FloatCond, Function, InstData, Op, Shape, Sign, Type, Value, Values};
use smallvec::smallvec;

use super::division::by_constant;
use super::{doubles, int64};
use crate::Env;
use crate::rewrite::{Rewriter, rewrite};

pub fn legalise(func: &mut Function, env: &Env) {
    rewrite(func, env, |rewriter, data| Some(smallvec![legal_form(rewriter, data)?]));
}

fn is_small(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

fn legal_form(rewriter: &mut Rewriter, data: &InstData) -> Option<Value> {
    let from = rewriter.ty(*data.args.first()?);
    match data.op.shape() {
        Shape::Convert => convert(rewriter, data.op, data.args[0], rewriter.ty(data.result())),
        Shape::Int(_) | Shape::Shift if is_small(from) => Some(widen(rewriter, data, from)),
        Shape::Special if is_small(from) && matches!(data.op, Op::ICmp(_)) => Some(widen(rewriter, data, from)),
        _ => arithmetic(rewriter, data.op, &data.args),
    }
}

fn arithmetic(rewriter: &mut Rewriter, op: Op, args: &[Value]) -> Option<Value> {
    match op {
        Op::DivS | Op::DivU | Op::RemS | Op::RemU => {
            Some(by_constant(rewriter, op, args[0], rewriter.func.as_const(args[1])?, multiply_high))
        }
        Op::MulHiS | Op::MulHiU if rewriter.ty(args[0]) == Type::I64 => {
            Some(multiply_high(rewriter, op, args[0], args[1]))
        }
        _ => None,
    }
}

fn widen(rewriter: &mut Rewriter, data: &InstData, ty: Type) -> Value {
    use Op::*;
    let op = data.op;
    let ignores_high_bits = matches!(op, Add | Sub | Mul | And | Or | Xor | Shl);
    let extend = |&arg: &Value| match rewriter.unary(arg) {
        _ if rewriter.ty(arg) == Type::I32 => rewriter.op_const(And, arg, (ty.bits() - 1).into()),
        Some((Trunc, whole)) if ignores_high_bits => rewriter.zext_or_trunc(whole, Type::I32),
        _ => rewriter.resize(arg, Type::I32, op.sign()),
    };
    let args: Values = data.args.iter().map(extend).collect();
    let wide = match op {
        ICmp(_) => return rewriter.op(op, &args),
        MulHiS | MulHiU => {
            let product = rewriter.op(Mul, &args);
            rewriter.op_const(ShrU, product, ty.bits().into())
        }
        _ => arithmetic(rewriter, op, &args).unwrap_or_else(|| rewriter.op(op, &args)),
    };
    rewriter.zext_or_trunc(wide, ty)
}

/// In 64 bits, from the four products of the halves.
fn multiply_high(rewriter: &mut Rewriter, op: Op, a: Value, b: Value) -> Value {
    if rewriter.ty(a) == Type::I32 {
        return rewriter.op(op, &[a, b]);
    }
    let halves = |rewriter: &mut Rewriter, value: Value| {
        let low = rewriter.zext_or_trunc(value, Type::I32);
        [rewriter.zext_or_trunc(low, Type::I64), rewriter.op_const(Op::ShrU, value, 32)]
    };
    let multiply_add = |rewriter: &mut Rewriter, x: Value, y: Value, carry: Value| {
        let product = rewriter.op(Op::Mul, &[x, y]);
        rewriter.op(Op::Add, &[product, carry])
    };
    let ([a_low, a_high], [b_low, b_high]) = (halves(rewriter, a), halves(rewriter, b));
    let lowest = rewriter.op(Op::Mul, &[a_low, b_low]);
    let carry = rewriter.op_const(Op::ShrU, lowest, 32);
    let first = multiply_add(rewriter, a_high, b_low, carry);
    let [first_low, first_high] = halves(rewriter, first);
    let second = multiply_add(rewriter, a_low, b_high, first_low);
    let carry = rewriter.op_const(Op::ShrU, second, 32);
    let highest = multiply_add(rewriter, a_high, b_high, first_high);
    let unsigned = rewriter.op(Op::Add, &[highest, carry]);
    // Read as unsigned, a negative operand is too large by 2^64, and the high half by the other operand.
    [(a, b), (b, a)].into_iter().filter(|_| op == Op::MulHiS).fold(unsigned, |high, (operand, other)| {
        let sign = rewriter.op_const(Op::ShrS, operand, 63);
        let excess = rewriter.op(Op::And, &[sign, other]);
        rewriter.op(Op::Sub, &[high, excess])
    })
}

/// The conversion in legal steps, if it is not one itself.
fn convert(rewriter: &mut Rewriter, op: Op, value: Value, to: Type) -> Option<Value> {
    use Op::*;
    use Type::*;
    let step = |rewriter: &mut Rewriter, op: Op, value: Value, to: Type| {
        convert(rewriter, op, value, to).unwrap_or_else(|| rewriter.typed(op, &[value], to))
    };
    let (from, emulated) = (rewriter.ty(value), !rewriter.env.target.native_int64);
    let (op, middle) = match (op, from, to) {
        (SToF | UToF, I8 | I16, _) => (op, rewriter.resize(value, I32, op.sign())),
        // Every integer that `f32` would round is far beyond `f16`.
        (SToF | UToF, _, F16) => (FConvert, step(rewriter, op, value, F32)),
        (FConvert, F64, F16) => (op, round_to_odd(rewriter, value)),
        (FToS | FToU, F16, _) | (FConvert, F16, F64) => (op, rewriter.typed(FConvert, &[value], F32)),
        (FToS | FToU, _, I8 | I16) => {
            let wide = rewriter.typed(op, &[value], I32);
            (Trunc, saturate(rewriter, wide, to, op.sign()))
        }
        (FConvert, F64, F32) if !rewriter.env.target.full_doubles => return Some(doubles::to_float(rewriter, value)),
        (SToF | UToF, I64, F64) if emulated => return Some(doubles::from_long(rewriter, op, value)),
        (SToF | UToF, I64, _) if emulated => return Some(int64::to_float(rewriter, value, op.sign())),
        (FToS | FToU, _, I64) if emulated => return Some(int64::from_float(rewriter, value, op.sign())),
        _ => return None,
    };
    Some(step(rewriter, op, middle, to))
}

fn saturate(rewriter: &mut Rewriter, value: Value, to: Type, sign: Sign) -> Value {
    if sign == Sign::Unsigned {
        return rewriter.op_const(Op::MinU, value, to.mask());
    }
    let largest = to.mask() >> 1;
    let capped = rewriter.op_const(Op::MinS, value, largest);
    rewriter.op_const(Op::MaxS, capped, !largest)
}

/// An `f64` as the `f32` that is odd if inexact, which a second rounding cannot then get wrong.
fn round_to_odd(rewriter: &mut Rewriter, value: Value) -> Value {
    let near = rewriter.typed(Op::FConvert, &[value], Type::F32);
    let back = rewriter.typed(Op::FConvert, &[near], Type::F64);
    let magnitudes = [back, value].map(|number| rewriter.op(Op::FAbs, &[number]));
    let [rounded_away, inexact] = [FloatCond::Gt, FloatCond::Ne].map(|cond| {
        let holds = rewriter.op(Op::FCmp(cond), &magnitudes);
        rewriter.zext_or_trunc(holds, Type::I32)
    });
    let bits = rewriter.typed(Op::Bitcast, &[near], Type::I32);
    let truncated = rewriter.op(Op::Sub, &[bits, rounded_away]);
    let odd = rewriter.op(Op::Or, &[truncated, inexact]);
    rewriter.typed(Op::Bitcast, &[odd], Type::F32)
}
