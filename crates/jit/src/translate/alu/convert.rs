//! Conversions. Gen saturates a float that does not fit an integer, and makes NaN zero.

use cruller_hw::isa::GenType::{self, DF, F, HF};

use super::context::Alu;
use super::floats::Floats;
use super::ints::Int;
use crate::ssa::Precision::Double;
use crate::ssa::{Builder, FloatOp, FloatTest, IntOp, LaneSet, Rounding, Test, Value};
use crate::translate::chunk::{Pair, dword_of, single};
use crate::translate::steps::{Translated, Unsupported};

const TWO_TO_31: f64 = 2_147_483_648.0;
const TOP_BIT: u32 = 1 << 31;

/// Each half of a vector, in the first half of one.
fn split(f: &mut Floats, value: Value) -> Pair {
    let half = f.b.target.lanes / 2;
    [value, f.b.assemble(LaneSet(f.lanes.0 >> half).map(|lane| (value, half + lane)))]
}

fn join(f: &mut Floats, halves: Pair) -> Value {
    let half = f.b.target.lanes / 2;
    f.b.assemble(f.lanes.map(|lane| (halves[lane / half], lane % half)))
}

fn dword_to_double(f: &mut Floats, value: Value, signed: bool) -> Pair {
    let signed = signed || f.b[value].facts.is_positive();
    if signed || f.b.target.unsigned {
        let halves = split(f, value);
        return f.op(if signed { FloatOp::FromInt } else { FloatOp::FromUint }, [halves]);
    }
    let lowered = f.b.with(IntOp::Xor, value, TOP_BIT);
    let lowered = dword_to_double(f, lowered, true);
    f.with(FloatOp::Add, lowered, TWO_TO_31)
}

/// Truncates doubles that fit.
fn double_to_dword(f: &mut Floats, value: Pair, signed: bool) -> Value {
    if signed || f.b.target.unsigned {
        let halves = f.op(if signed { FloatOp::ToInt } else { FloatOp::ToUint }, [value]);
        return join(f, halves);
    }
    let whole = f.op(FloatOp::Round(Rounding::Zero), [value]);
    let lowered = f.with(FloatOp::Sub, whole, TWO_TO_31);
    let lowered = double_to_dword(f, lowered, true);
    f.b.with(IntOp::Xor, lowered, TOP_BIT)
}

/// Folds the bits that a double cannot hold into one, so that rounding to a single later is the only rounding.
fn make_sticky(b: &mut Builder, [low, high]: Pair, signed: bool) -> Value {
    const DROPPED: u32 = (1 << 11) - 1;
    const EXACT_BELOW: u32 = 1 << 21;
    let biased = b.with(IntOp::Add, high, if signed { EXACT_BELOW } else { 0 });
    let large = b.compare_with(Test::Above, biased, if signed { 2 * EXACT_BELOW } else { EXACT_BELOW } - 1);
    let dropped = b.with(IntOp::And, low, DROPPED);
    let sticky = b.with(IntOp::Add, dropped, DROPPED);
    let sticky = b.or(low, sticky);
    let sticky = b.with(IntOp::And, sticky, !DROPPED);
    b.select(large, sticky, low)
}

pub fn convert_float(alu: &mut Alu, value: Pair, from: GenType, to: GenType) -> Translated<Pair> {
    if from == to {
        return Ok(value);
    }
    // Singles decide the mode: a double that is denormal is far below any of them.
    let mut f = alu.floats(F)?;
    Ok(match (from, to) {
        (HF, F) => {
            let half = f.b.with(IntOp::And, value[0], u16::MAX.into());
            f.op(FloatOp::Widen, [single(half)])
        }
        (F, HF) => f.op(FloatOp::Narrow, [value]),
        (F, DF) => {
            let halves = split(&mut f, value[0]);
            Floats { precision: Double, ..f }.op(FloatOp::Widen, [halves])
        }
        (DF, F) => {
            let mut f = Floats { precision: Double, ..f };
            let halves = f.op(FloatOp::Narrow, [value]);
            single(join(&mut f, halves))
        }
        _ => return Err(Unsupported),
    })
}

pub fn int_to_float(alu: &mut Alu, value: Int, to: GenType) -> Translated<Pair> {
    let Int { low, high, signed } = value.narrowed(alu.b);
    let (converted, from) = match (high, to) {
        (None, DF) => (dword_to_double(&mut alu.exact(Double), low, signed), DF),
        (None, _) => (dword_to_single(&mut alu.floats(to)?, low, signed), F),
        (Some(high), _) => {
            let low = if to == DF { low } else { make_sticky(alu.b, [low, high], signed) };
            let f = &mut alu.exact(Double);
            let (upper, lower) = (dword_to_double(f, high, signed), dword_to_double(f, low, false));
            let mut f = Floats { precision: Double, ..alu.floats(to)? };
            let scale = f.number(2.0 * TWO_TO_31);
            (f.mul_add(upper, scale, lower), DF)
        }
    };
    convert_float(alu, converted, from, to)
}

fn dword_to_single(f: &mut Floats, value: Value, signed: bool) -> Pair {
    let signed = signed || f.b[value].facts.is_positive();
    if signed || f.b.target.unsigned {
        return f.op(if signed { FloatOp::FromInt } else { FloatOp::FromUint }, [single(value)]);
    }
    let words = [f.b.with(IntOp::Shr, value, 16), f.b.with(IntOp::And, value, u16::MAX.into())];
    let [upper, lower] = words.map(|word| f.op(FloatOp::FromInt, [single(word)]));
    let scale = f.number(65536.0);
    f.mul_add(upper, scale, lower)
}

/// To an unsigned dword if `to` is that, and otherwise to a signed one.
pub fn float_to_int(alu: &mut Alu, value: Pair, from: GenType, to: GenType) -> Translated<Value> {
    let (signed, mut f) = (to != GenType::UD, alu.floats(from)?);
    let is_number = f.op(FloatOp::Compare(FloatTest::Equal), [value, value]);
    let value = if signed { f.bitwise(IntOp::And, value, is_number) } else { f.with(FloatOp::Max, value, 0.0) };
    if from == DF {
        let value = f.with(FloatOp::Min, value, if signed { i32::MAX.into() } else { u32::MAX.into() });
        return Ok(double_to_dword(&mut alu.exact(Double), value, signed));
    }
    if !signed && f.b.target.unsigned {
        return Ok(f.op(FloatOp::ToUint, [value])[0]);
    }
    let truncate = |f: &mut Floats, value| {
        let too_large = f.with(FloatOp::Compare(FloatTest::GreaterOrEqual), value, TWO_TO_31);
        let truncated = f.op(FloatOp::ToInt, [value]);
        (truncated[0], too_large[0])
    };
    let (truncated, too_large) = truncate(&mut f, value);
    if signed {
        // What was too large gave the least integer, and one less than that is the greatest.
        return Ok(f.b.add(truncated, too_large));
    }
    // What was too large gave just the top bit. The rest comes from a second try.
    let rest = f.with(FloatOp::Sub, value, TWO_TO_31);
    let (rest, still_too_large) = truncate(&mut f, rest);
    let rest = f.b.or(rest, still_too_large);
    let rest = f.b.and(rest, too_large);
    Ok(f.b.or(truncated, rest))
}

pub fn float_to_qword(alu: &mut Alu, value: Pair, from: GenType, signed: bool) -> Translated<Pair> {
    const TWO_TO_32: f64 = 2.0 * TWO_TO_31;
    let limit = if signed { TWO_TO_31 } else { TWO_TO_32 } * TWO_TO_32;
    let value = convert_float(alu, value, from, DF)?;
    let f = &mut alu.exact(Double);
    let is_number = f.op(FloatOp::Compare(FloatTest::Equal), [value, value]);
    let value = f.bitwise(IntOp::And, value, is_number);
    let too_large = f.with(FloatOp::Compare(FloatTest::GreaterOrEqual), value, limit);
    let value = f.with(FloatOp::Max, value, if signed { -limit } else { 0.0 });
    let value = f.with(FloatOp::Min, value, limit.next_down());
    let whole = f.op(FloatOp::Round(Rounding::Zero), [value]);
    let high = f.with(FloatOp::Mul, whole, TWO_TO_32.recip());
    let (high, scale) = (f.op(FloatOp::Round(Rounding::Down), [high]), f.number(-TWO_TO_32));
    let low = f.mul_add(high, scale, whole);
    let (low, too_large) = (double_to_dword(f, low, false), dword_of(f.b, too_large, 0, f.lanes));
    Ok([f.b.or(low, too_large), double_to_dword(f, high, signed)])
}

/// The quotient and remainder of dwords. A double's quotient is never close enough to an integer to round to it.
pub fn divide_ints(alu: &mut Alu, x: Int, y: Int) -> (Value, Value) {
    /// Lifts exact multiples past the reciprocal's error, and nothing else as far as the next integer.
    const JUST_OVER_ONE: f64 = 1.0 + 16.0 * f64::EPSILON;
    let f = &mut alu.exact(Double);
    let [dividend, divisor] = [x, y].map(|int| dword_to_double(f, int.low, int.signed));
    // A divisor that all lanes share mostly stays the same, and its reciprocal then leaves the loops.
    let quotient = if f.b.is_scalar(y.low) {
        let one = f.number(JUST_OVER_ONE);
        let reciprocal = f.op(FloatOp::Div, [one, divisor]);
        f.op(FloatOp::Mul, [dividend, reciprocal])
    } else {
        f.op(FloatOp::Div, [dividend, divisor])
    };
    let mut quotient = double_to_dword(f, quotient, x.signed || f.b[x.low].facts.is_positive());
    let b = &mut *alu.b;
    // Ids that are divided still lead to neighbouring addresses.
    b.function.nodes[quotient].facts.scattered = b[x.low].facts.scattered || b[y.low].facts.scattered;
    if b.is_scalar(x.low) && b.is_scalar(y.low) {
        quotient = b.extract(quotient, alu.lanes.first());
    }
    let (by_zero, product) = (b.compare_with(Test::Equal, y.low, 0), b.int(IntOp::Mul, quotient, y.low));
    let (remainder, sign) = (b.sub(x.low, product), x.pair(b)[1]);
    let extreme = b.with(IntOp::Xor, sign, if x.signed { !TOP_BIT } else { u32::MAX });
    (b.select(by_zero, extreme, quotient), b.select(by_zero, extreme, remainder))
}
