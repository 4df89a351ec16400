//! Integer instructions. They work in 32 bits where that is exact or nothing more is kept, and otherwise in 64.

use cruller_hw::Gen;
use cruller_hw::isa::{CondMod, GenType, MathFn, Op, Src, rules};

use super::operand::{Chunk, Outcome, Pair, single};
use super::{Translated, Translator, Unsupported};
use crate::ssa::IntOp::{self, *};
use crate::ssa::{Builder, FloatMode, FloatOp, Precision, Test, Value};

/// An integer, extended to 32 bits, or to 64 if it has a high half.
#[derive(Clone, Copy)]
pub(super) struct Int {
    pub low: Value,
    pub high: Option<Value>,
    pub signed: bool,
}

impl Int {
    pub fn narrow(low: Value, signed: bool) -> Int {
        Int { low, high: None, signed }
    }

    fn wide([low, high]: Pair, signed: bool) -> Int {
        Int { low, high: Some(high), signed }
    }

    /// An element of a type, whose upper bits may be anything.
    pub fn of(b: &mut Builder, bits: Pair, ty: GenType) -> Int {
        let (spare, signed) = (32_u32.saturating_sub(8 * ty.bytes()), ty.is_signed_int());
        let low = match spare {
            0 => bits[0],
            _ if signed => {
                let top = b.with(Shl, bits[0], spare);
                b.with(Sar, top, spare)
            }
            _ => b.with(And, bits[0], u32::MAX >> spare),
        };
        Int { low, high: (ty.bytes() == 8).then_some(bits[1]), signed }
    }

    pub fn pair(self, b: &mut Builder) -> Pair {
        [self.low, self.high.unwrap_or_else(|| if self.signed { b.with(Sar, self.low, 31) } else { b.constant(0) })]
    }

    /// Without a high half that only extends the low one.
    pub fn narrowed(self, b: &Builder) -> Int {
        match self.high {
            Some(high) if b.as_constant(high) == Some(0) => Int::narrow(self.low, false),
            Some(high) if self.signed && b.matching(Sar, high) == Some((self.low, 31)) => Int::narrow(self.low, true),
            _ => self,
        }
    }

    /// Whether its low half is the whole value, when read as signed or not.
    fn fits(self, b: &Builder, signed: bool) -> bool {
        self.high.is_none() && (self.signed == signed || b[self.low].facts.is_positive())
    }
}

fn add_wide(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    let low = b.add(x[0], y[0]);
    let overflows = b[x[0]].facts.max.checked_add(b[y[0]].facts.max).is_none();
    let carry = if overflows { b.compare(Test::Above, y[0], low) } else { b.constant(0) };
    let high = b.add(x[1], y[1]);
    [low, b.sub(high, carry)]
}

fn negate_wide(b: &mut Builder, [low, high]: Pair) -> Pair {
    let (borrow, high) = (b.nonzero(low), b.negate(high));
    [b.negate(low), b.add(high, borrow)]
}

fn multiply_wide(b: &mut Builder, x: Int, y: Int) -> Pair {
    let (x, y, low) = (x.narrowed(b), y.narrowed(b), b.int(Mul, x.low, y.low));
    if x.fits(b, true) && y.fits(b, true) && (x.signed || y.signed) {
        return [low, b.int(MulHighSigned, x.low, y.low)];
    }
    let (x, y) = (x.pair(b), y.pair(b));
    let terms = [b.int(MulHigh, x[0], y[0]), b.int(Mul, x[0], y[1]), b.int(Mul, x[1], y[0])];
    let sum = b.add(terms[0], terms[1]);
    [low, b.add(sum, terms[2])]
}

fn shift_wide(b: &mut Builder, op: IntOp, [low, high]: Pair, count: Value) -> Pair {
    let (whole, count) = (b.with(And, count, 32), b.with(And, count, 31));
    let (whole, rest) = (b.nonzero(whole), b.with(Xor, count, 31));
    // Bits leave `source` and enter `sink`. Two shifts bring them over, since one cannot be by 32.
    let (source, sink, along, back) = if op == Shl { (low, high, Shl, Shr) } else { (high, low, Shr, Shl) };
    let carried = b.with(back, source, 1);
    let (carried, moved, shifted) = (b.int(back, carried, rest), b.int(along, sink, count), b.int(op, source, count));
    let (filled, empty) = (b.or(moved, carried), if op == Sar { b.with(Sar, source, 31) } else { b.constant(0) });
    let (source, sink) = (b.select(whole, empty, shifted), b.select(whole, shifted, filled));
    if op == Shl { [source, sink] } else { [sink, source] }
}

/// The test that orders both, if their low halves are enough.
fn narrow_order(b: &Builder, x: Int, y: Int) -> Option<Test> {
    let both = |signed| x.fits(b, signed) && y.fits(b, signed);
    both(true).then_some(Test::Greater).or(both(false).then_some(Test::Above))
}

fn greater(b: &mut Builder, x: Int, y: Int) -> Value {
    let is_unsigned_qword = |int: Int| int.high.is_some() && !int.signed;
    let order = if is_unsigned_qword(x) || is_unsigned_qword(y) { Test::Above } else { Test::Greater };
    if let Some(test) = narrow_order(b, x.narrowed(b), y.narrowed(b)).filter(|_| order == Test::Greater) {
        return b.compare(test, x.low, y.low);
    }
    let (x, y) = (x.pair(b), y.pair(b));
    let (high, tie, low) =
        (b.compare(order, x[1], y[1]), b.compare(Test::Equal, x[1], y[1]), b.compare(Test::Above, x[0], y[0]));
    let low = b.and(tie, low);
    b.or(high, low)
}

fn equal(b: &mut Builder, x: Int, y: Int) -> Value {
    let low = b.compare(Test::Equal, x.low, y.low);
    if narrow_order(b, x, y).is_some() {
        return low;
    }
    let (x, y) = (x.pair(b), y.pair(b));
    let high = b.compare(Test::Equal, x[1], y[1]);
    b.and(low, high)
}

fn test(b: &mut Builder, cond: CondMod, x: Int, y: Int) -> Translated<Value> {
    let mask = match cond {
        CondMod::Eq | CondMod::Ne => equal(b, x, y),
        CondMod::Gt | CondMod::Le => greater(b, x, y),
        CondMod::Lt | CondMod::Ge => greater(b, y, x),
        CondMod::Overflow | CondMod::Unordered => return Err(Unsupported),
    };
    Ok(if matches!(cond, CondMod::Ne | CondMod::Le | CondMod::Ge) { b.not(mask) } else { mask })
}

fn choose(b: &mut Builder, mask: Value, x: Int, y: Int) -> Int {
    if let Some(test) = narrow_order(b, x, y) {
        return Int::narrow(b.select(mask, x.low, y.low), test == Test::Greater);
    }
    let signed = [x, y].iter().all(|int| int.signed || int.high.is_none());
    let (x, y) = (x.pair(b), y.pair(b));
    Int::wide([0, 1].map(|half| b.select(mask, x[half], y[half])), signed)
}

fn extreme(b: &mut Builder, cond: CondMod, x: Int, y: Int) -> Translated<Int> {
    let op = match (cond, narrow_order(b, x, y)) {
        (CondMod::Lt | CondMod::Le, Some(Test::Greater)) => MinSigned,
        (CondMod::Gt | CondMod::Ge, Some(Test::Greater)) => MaxSigned,
        (CondMod::Lt | CondMod::Le, Some(_)) => Min,
        (CondMod::Gt | CondMod::Ge, Some(_)) => Max,
        _ => return test(b, cond, x, y).map(|mask| choose(b, mask, x, y)),
    };
    Ok(Int::narrow(b.int(op, x.low, y.low), matches!(op, MinSigned | MaxSigned)))
}

/// The nearest value that a type holds.
pub(super) fn saturate(b: &mut Builder, mut value: Int, ty: GenType) -> Translated<Int> {
    let signed = ty.is_signed_int();
    let max = u64::MAX >> (64 - 8 * ty.bytes() + u32::from(signed));
    let limit = |b: &mut Builder, bits: u64, signed| {
        Int::wide([bits as u32, (bits >> 32) as u32].map(|half| b.constant(half)), signed)
    };
    if value.signed {
        let min = limit(b, if signed { !max } else { 0 }, true);
        let min = if ty.bytes() < 8 { Int::narrow(min.low, true) } else { min };
        value = extreme(b, CondMod::Ge, value, min)?;
    }
    if ty.bytes() == 8 && (value.signed || !signed) {
        return Ok(value);
    }
    let max = limit(b, max, true).narrowed(b);
    extreme(b, CondMod::Lt, value, max)
}

fn leading_zeros(b: &mut Builder, x: Value) -> Value {
    // With the bit below the highest cleared, the conversion cannot round up to the next power of two.
    const EXPONENT_OF_BIT_31: u32 = 127 + 31;
    let below = b.with(Shr, x, 1);
    let sparse = b.int(AndNot, below, x);
    let float = b.float(FloatOp::FromInt, Precision::Single, FloatMode::default(), &[sparse]);
    let (top, exponent) = (b.constant(EXPONENT_OF_BIT_31), b.with(Shr, float, 23));
    let count = b.sub(top, exponent);
    let count = b.with(MaxSigned, count, 0);
    b.with(Min, count, 32)
}

/// Masks of every other group of 1, 2, 4, 8 and 16 bits.
const ALTERNATE: [u32; 5] = [0x5555_5555, 0x3333_3333, 0x0f0f_0f0f, 0x00ff_00ff, 0x0000_ffff];

/// Combines neighbouring groups of bits, doubling in width.
fn by_groups(b: &mut Builder, x: Value, combine: fn(&mut Builder, Value, Value, u32) -> Value) -> Value {
    ALTERNATE.into_iter().enumerate().fold(x, |x, (step, mask)| {
        let upper = b.with(Shr, x, 1 << step);
        let (lower, upper) = (b.with(And, x, mask), b.with(And, upper, mask));
        combine(b, lower, upper, 1 << step)
    })
}

fn low_bits(b: &mut Builder, count: Value) -> Value {
    let ones = b.constant(u32::MAX);
    let rest = b.int(Shl, ones, count);
    b.not(rest)
}

fn trailing_zeros(b: &mut Builder, x: Value) -> Value {
    let negated = b.negate(x);
    let lowest = b.and(x, negated);
    let (top, leading) = (b.constant(31), leading_zeros(b, lowest));
    b.sub(top, leading)
}

/// The instructions that take dwords apart.
fn bit_operation(b: &mut Builder, op: Op, [x, y, z]: [Int; 3]) -> Translated<Value> {
    Ok(match op {
        Op::Lzd => leading_zeros(b, x.low),
        Op::Fbl => trailing_zeros(b, x.low),
        Op::Fbh => {
            let sign = if x.signed { b.with(Sar, x.high.unwrap_or(x.low), 31) } else { b.constant(0) };
            let magnitude = b.int(Xor, x.low, sign);
            let (count, none) = (leading_zeros(b, magnitude), b.compare_with(Test::Equal, magnitude, 0));
            b.or(count, none)
        }
        Op::Cbit => by_groups(b, x.low, |b, lower, upper, _| b.add(lower, upper)),
        Op::Bfrev => by_groups(b, x.low, |b, lower, upper, width| {
            let raised = b.with(Shl, lower, width);
            b.or(raised, upper)
        }),
        Op::Bfi1 => {
            let (width, offset) = (b.with(And, x.low, 31), b.with(And, y.low, 31));
            let ones = low_bits(b, width);
            b.int(Shl, ones, offset)
        }
        Op::Bfi2 => {
            let offset = trailing_zeros(b, x.low);
            let offset = b.with(And, offset, 31);
            let field = b.int(Shl, y.low, offset);
            let (field, rest) = (b.and(field, x.low), b.int(AndNot, x.low, z.low));
            b.or(field, rest)
        }
        Op::Bfe => {
            let (width, offset, right) =
                (b.with(And, x.low, 31), b.with(And, y.low, 31), if z.signed { Sar } else { Shr });
            let (lowered, spare) = (b.int(right, z.low, offset), b.negate(width));
            let spare = b.with(And, spare, 31);
            let top = b.int(Shl, lowered, spare);
            let (field, any) = (b.int(right, top, spare), b.nonzero(width));
            b.and(field, any)
        }
        _ => return Err(Unsupported),
    })
}

impl Translator<'_> {
    /// A source with its modifiers. Unless `exact`, only the low half of a negated dword is right.
    fn int_source(&mut self, source: &Src, chunk: Chunk, exact: bool) -> Translated<Int> {
        let (bits, ty) = (self.bits(source, chunk)?, source.ty().element());
        let (b, (abs, negate)) =
            (&mut self.b, source.as_reg().map_or((false, false), |source| (source.abs, source.negate)));
        let mut value = Int::of(b, bits, ty);
        if self.inst.op.is_logic() && self.generation >= Gen::Gen8 {
            return Ok(if negate { Int::wide(value.pair(b).map(|half| b.not(half)), true) } else { value });
        }
        let negated = |b: &mut Builder, value: Int| match value.high.is_some() || (exact && ty.bytes() == 4) {
            true => {
                let pair = value.pair(b);
                Int::wide(negate_wide(b, pair), value.signed || ty.bytes() < 8)
            }
            false => Int::narrow(b.negate(value.low), true),
        };
        if abs && value.signed {
            value = match value.high {
                Some(high) => {
                    let (negative, opposite) = (b.with(Sar, high, 31), negated(b, value));
                    choose(b, negative, opposite, value)
                }
                None => {
                    let opposite = b.negate(value.low);
                    Int::narrow(b.int(MaxSigned, value.low, opposite), false)
                }
            };
        }
        Ok(if negate { negated(b, value) } else { value })
    }

    pub(super) fn integer(&mut self, chunk: Chunk) -> Translated<Outcome> {
        let (inst, ty) = (self.inst, self.inst.dst.ty);
        let is_compare = matches!(inst.op, Op::Cmp | Op::Cmpn);
        let keeps_high = !is_compare && (ty.bytes() == 8 || ty.is_float() || inst.saturate);
        let exact =
            keeps_high || is_compare || matches!(inst.op, Op::Sel | Op::Csel | Op::Avg | Op::Mach | Op::Asr | Op::Math);
        let mut sources = [Int::narrow(Value::UNDEFINED, false); 3];
        for (value, source) in sources.iter_mut().zip(&self.sources()) {
            *value = self.int_source(source, chunk, exact)?;
        }
        if self.needs_exact_values(&sources) {
            return Err(Unsupported);
        } else if is_compare {
            let mask = test(&mut self.b, inst.cond.ok_or(Unsupported)?, sources[0], sources[1])?;
            return Ok(self.comparison(mask));
        }
        let mut outcome = Outcome::from(single(Value::UNDEFINED));
        let mut value = self.int_operation(chunk, sources, keeps_high, &mut outcome)?;
        if ty.is_float() {
            let float = self.int_to_float(value, ty)?;
            return self.finish_float(float, ty);
        }
        let b = &mut self.b;
        if inst.saturate {
            value = saturate(b, value, ty)?;
        }
        outcome.result = if ty.bytes() == 8 { value.pair(b) } else { single(value.low) };
        if let Some(cond) = inst.cond.filter(|_| inst.writes_flag()) {
            let (stored, zero) = (Int::of(b, outcome.result, ty), Int::narrow(b.constant(0), true));
            outcome.flag = Some(test(b, cond, stored, zero)?);
        }
        Ok(outcome)
    }

    fn needs_exact_values(&self, sources: &[Int]) -> bool {
        let inst = &self.inst;
        let types = || inst.sources().iter().map(Src::ty);
        let is_modified = |source: &Src| source.as_reg().is_some_and(|source| source.abs || source.negate);
        let may_be_negative = |int: &Int| int.signed && !self.b[int.high.unwrap_or(int.low)].facts.is_positive();
        // The result's whole value matters, and not only its low bits.
        let converts = inst.saturate || inst.dst.ty.is_float();
        match inst.op {
            Op::Mov | Op::Sel | Op::Cmp | Op::Cmpn | Op::Asr | Op::Avg if converts || inst.op != Op::Mov => {
                inst.sources().iter().any(|source| source.ty().bytes() == 8 && is_modified(source))
                    || (types().any(|ty| ty == GenType::UQ) && sources.iter().any(may_be_negative))
            }
            Op::Fbh if inst.sources().iter().any(is_modified) => true,
            op => converts && (op == Op::Mul || types().any(|ty| ty.bytes() == 8)),
        }
    }

    fn int_operation(&mut self, chunk: Chunk, sources: [Int; 3], wide: bool, outcome: &mut Outcome) -> Translated<Int> {
        let (inst, [x, mut y, z]) = (self.inst, sources);
        let predicate = if inst.op == Op::Sel { self.predicate(chunk) } else { Value::UNDEFINED };
        let b = &mut self.b;
        let signed = !inst.sources().iter().any(|source| source.ty() == GenType::UQ);
        let halves = |b: &mut Builder, op, y: Int| match wide {
            true => {
                let (x, y) = (x.pair(b), y.pair(b));
                Int::wide(
                    if op == Add { add_wide(b, x, y) } else { [0, 1].map(|half| b.int(op, x[half], y[half])) },
                    signed,
                )
            }
            false => Int::narrow(b.int(op, x.low, y.low), true),
        };
        if inst.op == Op::Mul && !rules::has_dword_multiply(self.generation) && inst.src[1].ty().bytes() == 4 {
            y = Int::narrow(b.with(And, y.low, u16::MAX.into()), false);
        }
        Ok(match (inst.op, inst.cond) {
            (Op::Mov, _) => x,
            (Op::Sel, None) => choose(b, predicate, x, y),
            (Op::Sel, Some(cond)) if inst.predicate.is_none() => extreme(b, cond, x, y)?,
            (Op::Csel, Some(cond)) => {
                let zero = Int::narrow(b.constant(0), true);
                test(b, cond, z, zero).map(|mask| choose(b, mask, x, y))?
            }
            (Op::Add, _) => halves(b, Add, y),
            (Op::And, _) => halves(b, And, y),
            (Op::Or, _) => halves(b, Or, y),
            (Op::Xor, _) => halves(b, Xor, y),
            (Op::Not, _) => {
                let ones = Int::narrow(b.constant(u32::MAX), true);
                halves(b, Xor, ones)
            }
            (Op::Mul, _) if wide => Int::wide(multiply_wide(b, x, y), signed && (x.signed || y.signed)),
            (Op::Mul, _) => halves(b, Mul, y),
            (Op::Shl | Op::Shr | Op::Asr, _) if !inst.saturate && inst.dst.ty.is_int() => self.shift(x, y.low),
            _ if wide => return Err(Unsupported),
            (Op::Mac, _) if inst.dst.ty.is_int() => {
                let product = b.int(Mul, x.low, y.low);
                Int::narrow(b.add(product, z.low), true)
            }
            (Op::Avg, _) => {
                let (x, y, one) = (x.pair(b), y.pair(b), [b.constant(1), b.constant(0)]);
                let sum = add_wide(b, x, y);
                let sum = add_wide(b, sum, one);
                Int::narrow(shift_wide(b, Shr, sum, one[0])[0], true)
            }
            (Op::Mach, _) => {
                let [low, high] = multiply_wide(b, x, y);
                outcome.accumulator = Some(single(low));
                Int::narrow(high, true)
            }
            (Op::Addc | Op::Subb, _) => {
                let result = b.int(if inst.op == Op::Addc { Add } else { Sub }, x.low, y.low);
                let carry = b.compare(Test::Above, y.low, if inst.op == Op::Addc { result } else { x.low });
                outcome.accumulator = Some(single(b.with(And, carry, 1)));
                Int::narrow(result, false)
            }
            (Op::Math, _) if x.high.is_none() && y.high.is_none() => {
                let (quotient, remainder) = self.divide_ints(x, y);
                outcome.remainder = (inst.math_fn() == Some(MathFn::IntDivRem)).then_some(remainder);
                Int::narrow(if inst.math_fn() == Some(MathFn::IntRemainder) { remainder } else { quotient }, x.signed)
            }
            (op, _) => {
                Int::narrow(bit_operation(b, op, [x, y, Int { signed: inst.dst.ty.is_signed_int(), ..z }])?, true)
            }
        })
    }

    fn shift(&mut self, value: Int, count: Value) -> Int {
        let (b, inst) = (&mut self.b, &self.inst);
        let op = match inst.op {
            Op::Shl => Shl,
            Op::Shr => Shr,
            _ => Sar,
        };
        let size = inst.src[0].ty().bytes();
        let value = match (op, size) {
            (Shr, ..4) if inst.dst.ty.bytes() < 8 => Int::narrow(b.with(And, value.low, u16::MAX.into()), false),
            (Shr, ..8) => Int::narrow(value.low, false),
            _ => value,
        };
        let op = if op == Sar && !value.signed { Shr } else { op };
        let has_qword = size == 8 || inst.dst.ty.bytes() == 8;
        let count = if has_qword { count } else { b.with(And, count, 31) };
        if has_qword || value.high.is_some() {
            let pair = value.pair(b);
            return Int::wide(shift_wide(b, op, pair, count), value.signed);
        }
        Int::narrow(b.int(op, value.low, count), value.signed)
    }
}
