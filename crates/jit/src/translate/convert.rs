//! Conversions. Unlike x86, Gen saturates a float that does not fit an integer, and makes NaN zero.

use cruller_hw::isa::GenType::{self, DF, F, HF};

use super::float::Floats;
use super::integer::Int;
use super::operand::{Pair, single, unzip};
use super::{Translated, Translator, Unsupported};
use crate::ssa::{Builder, FloatMode, FloatOp, FloatTest, IntOp, Precision, Rounding, Test, Value};

const TWO_TO_31: f64 = 2_147_483_648.0;
const TOP_BIT: u32 = 1 << 31;

/// Each half of a vector, in lanes 0 to 3.
fn split(b: &mut Builder, value: Value) -> Pair {
    [value, b.assemble(std::array::from_fn(|lane| (lane < 4).then_some((value, lane as u8 + 4))))]
}

fn join(b: &mut Builder, halves: Pair) -> Value {
    b.assemble(std::array::from_fn(|lane| Some((halves[lane / 4], lane as u8 % 4))))
}

/// Arithmetic on doubles that no mode affects.
fn exact(b: &mut Builder) -> Floats<'_> {
    Floats { b, precision: Precision::Double, mode: FloatMode::default() }
}

fn dword_to_double(b: &mut Builder, value: Value, signed: bool) -> Pair {
    if signed || b[value].facts.is_positive() {
        let halves = split(b, value);
        return exact(b).op(FloatOp::FromInt, [halves]);
    }
    let lowered = b.with(IntOp::Xor, value, TOP_BIT);
    let lowered = dword_to_double(b, lowered, true);
    exact(b).with(FloatOp::Add, lowered, TWO_TO_31)
}

/// Truncates doubles that fit.
fn double_to_dword(b: &mut Builder, mut value: Pair, signed: bool) -> Value {
    let mut f = exact(b);
    if !signed {
        value = f.op(FloatOp::Round(Rounding::Zero), [value]);
        value = f.with(FloatOp::Sub, value, TWO_TO_31);
    }
    let halves = f.op(FloatOp::ToInt, [value]);
    let whole = join(b, halves);
    b.with(IntOp::Xor, whole, if signed { 0 } else { TOP_BIT })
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

impl Translator<'_> {
    pub(super) fn convert_float(&mut self, value: Pair, from: GenType, to: GenType) -> Translated<Pair> {
        if from == to {
            return Ok(value);
        }
        // Singles decide the mode: a double that is denormal is far below any of them.
        let mut f = self.floats(F)?;
        Ok(match (from, to) {
            (HF, F) => {
                let half = f.b.with(IntOp::And, value[0], u16::MAX.into());
                f.op(FloatOp::Widen, [single(half)])
            }
            (F, HF) => f.op(FloatOp::Narrow, [value]),
            (F, DF) => {
                let halves = split(f.b, value[0]);
                Floats { precision: Precision::Double, ..f }.op(FloatOp::Widen, [halves])
            }
            (DF, F) => {
                let halves = Floats { precision: Precision::Double, ..f }.op(FloatOp::Narrow, [value]);
                single(join(&mut self.b, halves))
            }
            _ => return Err(Unsupported),
        })
    }

    pub(super) fn int_to_float(&mut self, value: Int, to: GenType) -> Translated<Pair> {
        let Int { low, high, signed } = value.narrowed(&self.b);
        let mut f = self.floats(to)?;
        let (converted, from) = match (high, to) {
            (None, DF) => (dword_to_double(f.b, low, signed), DF),
            (None, _) if signed || f.b[low].facts.is_positive() => (f.op(FloatOp::FromInt, [single(low)]), F),
            (None, _) => {
                let words = [f.b.with(IntOp::Shr, low, 16), f.b.with(IntOp::And, low, u16::MAX.into())];
                let [upper, lower] = words.map(|word| f.op(FloatOp::FromInt, [single(word)]));
                let scale = f.number(65536.0);
                (f.mul_add(upper, scale, lower), F)
            }
            (Some(high), _) => {
                let low = if to == DF { low } else { make_sticky(f.b, [low, high], signed) };
                let (upper, lower) = (dword_to_double(f.b, high, signed), dword_to_double(f.b, low, false));
                let mut f = Floats { precision: Precision::Double, ..f };
                let scale = f.number(2.0 * TWO_TO_31);
                (f.mul_add(upper, scale, lower), DF)
            }
        };
        self.convert_float(converted, from, to)
    }

    /// To an unsigned dword if `to` is that, and otherwise to a signed one.
    pub(super) fn float_to_int(&mut self, value: Pair, from: GenType, to: GenType) -> Translated<Value> {
        let (signed, mut f) = (to != GenType::UD, self.floats(from)?);
        let is_number = f.op(FloatOp::Compare(FloatTest::Equal), [value, value]);
        let value = if signed { f.bitwise(IntOp::And, value, is_number) } else { f.with(FloatOp::Max, value, 0.0) };
        if from == DF {
            let value = f.with(FloatOp::Min, value, if signed { i32::MAX.into() } else { u32::MAX.into() });
            return Ok(double_to_dword(f.b, value, signed));
        }
        let truncate = |f: &mut Floats, value| {
            let too_large = f.with(FloatOp::Compare(FloatTest::GreaterOrEqual), value, TWO_TO_31);
            let truncated = f.op(FloatOp::ToInt, [value]);
            (truncated[0], too_large[0])
        };
        let (truncated, too_large) = truncate(&mut f, value);
        if signed {
            return Ok(f.b.int(IntOp::Xor, truncated, too_large));
        }
        // What was too large gave just the top bit. The rest comes from a second try.
        let rest = f.with(FloatOp::Sub, value, TWO_TO_31);
        let (rest, still_too_large) = truncate(&mut f, rest);
        let rest = f.b.or(rest, still_too_large);
        let rest = f.b.and(rest, too_large);
        Ok(f.b.or(truncated, rest))
    }

    pub(super) fn float_to_qword(&mut self, value: Pair, from: GenType, signed: bool) -> Translated<Pair> {
        const TWO_TO_32: f64 = 2.0 * TWO_TO_31;
        let limit = if signed { TWO_TO_31 } else { TWO_TO_32 } * TWO_TO_32;
        let value = self.convert_float(value, from, DF)?;
        let mut f = exact(&mut self.b);
        let is_number = f.op(FloatOp::Compare(FloatTest::Equal), [value, value]);
        let value = f.bitwise(IntOp::And, value, is_number);
        let too_large = f.with(FloatOp::Compare(FloatTest::GreaterOrEqual), value, limit);
        let value = f.with(FloatOp::Max, value, if signed { -limit } else { 0.0 });
        let value = f.with(FloatOp::Min, value, limit.next_down());
        let whole = f.op(FloatOp::Round(Rounding::Zero), [value]);
        let high = f.with(FloatOp::Mul, whole, TWO_TO_32.recip());
        let (high, scale) = (f.op(FloatOp::Round(Rounding::Down), [high]), f.number(-TWO_TO_32));
        let low = f.mul_add(high, scale, whole);
        let (low, too_large) = (double_to_dword(f.b, low, false), unzip(f.b, too_large)[0]);
        Ok([f.b.or(low, too_large), double_to_dword(f.b, high, signed)])
    }

    /// The quotient and remainder of dwords. A double's quotient is never close enough to an integer to round to it.
    pub(super) fn divide_ints(&mut self, x: Int, y: Int) -> (Value, Value) {
        let b = &mut self.b;
        let operands = [x, y].map(|int| dword_to_double(b, int.low, int.signed));
        let quotient = exact(b).op(FloatOp::Div, operands);
        let mut quotient = double_to_dword(b, quotient, x.signed || b[x.low].facts.is_positive());
        if b.is_scalar(x.low) && b.is_scalar(y.low) {
            quotient = b.extract(quotient, 0);
        }
        let (by_zero, product) = (b.compare_with(Test::Equal, y.low, 0), b.int(IntOp::Mul, quotient, y.low));
        let (remainder, sign) = (b.sub(x.low, product), x.pair(b)[1]);
        let extreme = b.with(IntOp::Xor, sign, if x.signed { !TOP_BIT } else { u32::MAX });
        (b.select(by_zero, extreme, quotient), b.select(by_zero, extreme, remainder))
    }
}
