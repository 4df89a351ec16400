//! Floating-point instructions. Halves are worked on as singles.

use cruller_hw::isa::{CondMod, GenType, MathFn, Op, Src};

use super::context::{Alu, Outcome};
use super::convert::{convert_float, float_to_int, float_to_qword};
use super::floats::SIGN;
use super::ints::{Int, saturate};
use super::longs::Longs;
use crate::ssa::{FloatOp, IntOp, Precision, Rounding, Value};
use crate::translate::chunk::{Pair, single};
use crate::translate::steps::{Translated, Unsupported};

/// Whether the instruction only moves its sources, so that denormals pass.
fn only_moves(alu: &Alu) -> bool {
    matches!(alu.inst.op, Op::Mov | Op::Dim | Op::Csel | Op::F16to32 | Op::F32to16)
        || (alu.inst.op == Op::Sel && alu.inst.cond.is_none())
}

fn flush_half(alu: &mut Alu, bits: Value) -> Translated<Value> {
    if only_moves(alu) || alu.keeps_half_denormals()? {
        return Ok(bits);
    }
    let exponent = alu.b.with(IntOp::And, bits, 0x7c00);
    let (normal, sign) = (alu.b.nonzero(exponent), alu.b.with(IntOp::And, bits, 0x8000));
    Ok(alu.b.select(normal, bits, sign))
}

/// A source with its modifiers, in its own type.
fn float_source(alu: &mut Alu, source: &Src, ty: GenType, mut bits: Pair) -> Translated<Pair> {
    let precision = if ty == GenType::DF { Precision::Double } else { Precision::Single };
    let mut floats = alu.exact(precision);
    let sign = if ty == GenType::HF { single(floats.b.constant(SIGN >> 16)) } else { floats.number(-0.0) };
    if source.as_reg().is_some_and(|source| source.abs) {
        bits = floats.bitwise(IntOp::AndNot, sign, bits);
    }
    if source.as_reg().is_some_and(|source| source.negate) {
        bits = floats.bitwise(IntOp::Xor, bits, sign);
    }
    Ok(if ty == GenType::HF { single(flush_half(alu, bits[0])?) } else { bits })
}

pub fn float(alu: &mut Alu, mut sources: [Pair; 3]) -> Translated<Outcome> {
    let (inst, operands, predicate) = (alu.inst, alu.sources, alu.predicate);
    let type_of = |source: &Src| if inst.op == Op::F16to32 { GenType::HF } else { source.ty().element() };
    let types = || operands.iter().map(type_of);
    let widest = types().max_by_key(|ty| ty.bytes()).filter(|_| types().all(GenType::is_float)).ok_or(Unsupported)?;
    // Halves that are only moved stay halves.
    let ty = if widest == GenType::HF && (!only_moves(alu) || inst.op == Op::Csel) { GenType::F } else { widest };
    for (value, source) in sources.iter_mut().zip(operands) {
        let own = float_source(alu, source, type_of(source), *value)?;
        *value = convert_float(alu, own, type_of(source), ty)?;
    }
    let [x, y, z] = sources;
    if matches!(inst.op, Op::Mov | Op::Dim | Op::F16to32 | Op::F32to16) {
        return finish_float(alu, x, ty);
    }
    let mut f = alu.floats(ty)?;
    let result = match (inst.op, inst.cond, inst.math_fn()) {
        (Op::Cmp, Some(cond), _) => return f.test(cond, x, y).map(|mask| alu.comparison(mask)),
        // With a NaN, it holds if that is the second source; for "not equal", if it is not.
        (Op::Cmpn, Some(cond), _) if cond != CondMod::Unordered => {
            let (plain, second_is_nan) = (f.test(cond, x, y)?, f.test(CondMod::Unordered, y, y)?);
            let mask = f.b.int(if cond == CondMod::Ne { IntOp::AndNot } else { IntOp::Or }, second_is_nan, plain);
            return Ok(alu.comparison(mask));
        }
        (Op::Sel, None, _) => {
            let mask = f.widen_mask(predicate);
            f.choose(mask, x, y)
        }
        (Op::Sel, Some(cond @ (CondMod::Lt | CondMod::Le | CondMod::Gt | CondMod::Ge)), _)
            if inst.predicate.is_none() =>
        {
            f.extreme(cond, x, y)
        }
        (Op::Csel, Some(cond), _) if widest != GenType::HF => {
            let zero = f.number(0.0);
            let mask = f.test(cond, z, zero)?;
            let mask = f.widen_mask(mask);
            f.choose(mask, x, y)
        }
        (Op::Add, ..) => f.add(x, y),
        (Op::Mul, ..) => f.op(FloatOp::Mul, [x, y]),
        (Op::Mad, ..) if widest == GenType::HF && inst.dst.ty == GenType::HF => f.half_mul_add(y, z, x),
        (Op::Mad | Op::Madm, ..) => f.mul_add(y, z, x),
        (Op::Mac, ..) if widest != GenType::HF => f.mul_add(x, y, z),
        (Op::Lrp, ..) => {
            let one = f.number(1.0);
            let rest = f.op(FloatOp::Sub, [one, x]);
            let rest = f.op(FloatOp::Mul, [rest, z]);
            f.mul_add(x, y, rest)
        }
        (Op::Frc, ..) => {
            let floor = f.op(FloatOp::Round(Rounding::Down), [x]);
            f.op(FloatOp::Sub, [x, floor])
        }
        (Op::Rndu, None, _) => f.op(FloatOp::Round(Rounding::Up), [x]),
        (Op::Rndd, None, _) => f.op(FloatOp::Round(Rounding::Down), [x]),
        (Op::Rnde, None, _) => f.op(FloatOp::Round(Rounding::Nearest), [x]),
        (Op::Rndz, None, _) => f.op(FloatOp::Round(Rounding::Zero), [x]),
        (_, _, Some(MathFn::Invm)) => f.op(FloatOp::Div, [x, y]),
        (_, _, Some(MathFn::Rsqrtm)) => f.op(FloatOp::Sqrt, [x]),
        (_, _, Some(function)) => single(f.extended(function, x[0], y[0])?),
        _ => return Err(Unsupported),
    };
    if widest == GenType::HF && inst.dst.ty.is_int() {
        // The result is a half before it becomes an integer.
        let half = convert_float(alu, result, ty, widest)?;
        return finish_float(alu, half, widest);
    }
    finish_float(alu, result, ty)
}

/// Takes a result of type `from` through saturation, conversion and the condition.
pub fn finish_float(alu: &mut Alu, mut value: Pair, mut from: GenType) -> Translated<Outcome> {
    let inst = alu.inst;
    let to = if inst.op == Op::F32to16 { GenType::HF } else { inst.dst.ty };
    if from == GenType::HF && (inst.saturate || to.is_int()) {
        (value, from) = (convert_float(alu, value, from, GenType::F)?, GenType::F);
    }
    if to.is_int() {
        if to.bytes() == 8 && !inst.writes_flag() {
            return float_to_qword(alu, value, from, to.is_signed_int()).map(Outcome::from);
        }
        let int = float_to_int(alu, value, from, to)?;
        let int = if to.bytes() < 4 {
            saturate(&mut Longs { b: alu.b, lanes: alu.lanes }, Int::narrow(int, true), to)?.low
        } else {
            int
        };
        return if inst.writes_flag() { Err(Unsupported) } else { Ok(single(int).into()) };
    }
    if inst.saturate {
        let mut f = alu.floats(from)?;
        value = f.with(FloatOp::Max, value, 0.0);
        value = f.with(FloatOp::Min, value, 1.0);
    }
    value = convert_float(alu, value, from, to)?;
    if to == GenType::HF {
        value[0] = flush_half(alu, value[0])?;
    }
    let flag = match inst.cond {
        // The quotient or root is final, which is the early-out.
        _ if inst.math_fn().is_some_and(MathFn::is_macro) => Some(alu.b.boolean(true)),
        Some(cond) if inst.writes_flag() => {
            let tested = if to == GenType::HF { convert_float(alu, value, to, GenType::F)? } else { value };
            let mut f = alu.floats(to)?;
            let zero = f.number(0.0);
            Some(f.test(cond, tested, zero)?)
        }
        _ => None,
    };
    Ok(Outcome { flag, ..value.into() })
}
