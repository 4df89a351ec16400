//! The conversions of `f64` that a target may lack, in operations that it has.

use cruller_ir::{FloatCond, IntCond, Op, Type, Value};

use crate::rewrite::Rewriter;

const TWO_TO_32: f64 = (1u64 << 32) as f64;

fn halves(rewriter: &mut Rewriter, whole: Value) -> [Value; 2] {
    [whole, rewriter.op_const(Op::ShrU, whole, 32)].map(|half| rewriter.zext_or_trunc(half, Type::I32))
}

/// `high * scale + low`.
fn scaled_sum(rewriter: &mut Rewriter, high: Value, scale: f64, low: Value) -> Value {
    let scale = rewriter.func.constant(Type::F64, scale.to_bits());
    rewriter.op(Op::Fma, &[high, scale, low])
}

/// An `i64` as an `f64`. Both halves convert exactly, so only their sum rounds. `op` is `stof` or `utof`.
pub fn from_long(rewriter: &mut Rewriter, op: Op, value: Value) -> Value {
    let [low, high] = halves(rewriter, value);
    let (low, high) = (rewriter.typed(Op::UToF, &[low], Type::F64), rewriter.typed(op, &[high], Type::F64));
    scaled_sum(rewriter, high, TWO_TO_32, low)
}

/// The halves of an `f64` that is not negative, as an integer. Each saturates.
pub fn to_halves(rewriter: &mut Rewriter, magnitude: Value) -> [Value; 2] {
    let scaled = rewriter.op_const(Op::FMul, magnitude, TWO_TO_32.recip().to_bits());
    let high = rewriter.typed(Op::FToU, &[scaled], Type::I32);
    let taken = rewriter.typed(Op::UToF, &[high], Type::F64);
    let rest = scaled_sum(rewriter, taken, -TWO_TO_32, magnitude);
    [rewriter.typed(Op::FToU, &[rest], Type::I32), high]
}

/// The nearest `f32`, or zero for one that would be denormal.
pub fn to_float(rewriter: &mut Rewriter, value: Value) -> Value {
    /// The bits of fraction that the high half of a double has, and how many more a float has.
    const FRACTION: u64 = 20;
    const MORE: u64 = 3;
    /// The high half of a double whose exponent is a float's biased zero.
    const REBIAS: u64 = (1023 - 127) << FRACTION;
    const SIGN: u64 = 1 << 31;
    let float = |rewriter: &mut Rewriter, number: f32| rewriter.func.constant(Type::I32, number.to_bits().into());

    let bits = rewriter.typed(Op::Bitcast, &[value], Type::I64);
    let [low, high] = halves(rewriter, bits);
    let magnitude = rewriter.op_const(Op::And, high, SIGN - 1);
    let rebiased = rewriter.op_const(Op::Sub, magnitude, REBIAS);
    let bounded = rewriter.op_const(Op::MaxS, rebiased, 0);
    let bounded = rewriter.op_const(Op::MinS, bounded, 255 << FRACTION);
    let (upper, lower) = (rewriter.op_const(Op::Shl, bounded, MORE), rewriter.op_const(Op::ShrU, low, 32 - MORE));
    let truncated = rewriter.op(Op::Or, &[upper, lower]);
    // With the last bit below them, the dropped bits are above a half exactly when the result must go up.
    let (dropped, last) = (rewriter.op_const(Op::Shl, low, MORE), rewriter.op_const(Op::And, truncated, 1));
    let dropped = rewriter.op(Op::Or, &[dropped, last]);
    let goes_up = rewriter.op_const(Op::ICmp(IntCond::GtU), dropped, SIGN);
    let step = rewriter.zext_or_trunc(goes_up, Type::I32);
    let rounded = rewriter.op(Op::Add, &[truncated, step]);

    let (zero, infinity, nan) = (float(rewriter, 0.0), float(rewriter, f32::INFINITY), float(rewriter, f32::NAN));
    let capped = rewriter.op(Op::MinU, &[rounded, infinity]);
    let is_tiny = rewriter.op_const(Op::ICmp(IntCond::LtU), capped, f32::MIN_POSITIVE.to_bits().into());
    let number = rewriter.op(Op::Select, &[is_tiny, zero, capped]);
    let is_nan = rewriter.op(Op::FCmp(FloatCond::Ne), &[value, value]);
    let unsigned = rewriter.op(Op::Select, &[is_nan, nan, number]);
    let sign = rewriter.op_const(Op::And, high, SIGN);
    let signed = rewriter.op(Op::Or, &[unsigned, sign]);
    rewriter.typed(Op::Bitcast, &[signed], Type::F32)
}
