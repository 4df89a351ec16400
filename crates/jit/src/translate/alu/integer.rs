//! Integer instructions.

use cruller_hw::isa::{CondMod, GenType, MathFn, Op, Src};

use super::bits::bit_operation;
use super::context::{Alu, Outcome};
use super::convert::{divide_ints, int_to_float};
use super::float::finish_float;
use super::ints::{Int, choose, extreme, multiply, saturate, test};
use super::longs::Longs;
use crate::ssa::IntOp::*;
use crate::ssa::{Test, Value};
use crate::translate::chunk::{Pair, single};
use crate::translate::steps::{Translated, Unsupported};

fn longs<'a>(alu: &'a mut Alu) -> Longs<'a> {
    Longs { b: alu.b, lanes: alu.lanes }
}

pub fn integer(alu: &mut Alu, bits: [Pair; 3]) -> Translated<Outcome> {
    let (inst, ty) = (alu.inst, alu.inst.dst.ty);
    let (is_compare, tests_overflow) = (matches!(inst.op, Op::Cmp | Op::Cmpn), inst.cond == Some(CondMod::Overflow));
    let keeps_high = !is_compare && (ty.bytes() == 8 || ty.is_float() || inst.saturate || tests_overflow);
    let exact =
        keeps_high || is_compare || matches!(inst.op, Op::Sel | Op::Csel | Op::Avg | Op::Mach | Op::Asr | Op::Math);
    let mut sources = [Int::narrow(Value::UNDEFINED, false); 3];
    for (index, source) in alu.sources.iter().enumerate() {
        sources[index] = modified(alu, source, bits[index], exact);
    }
    if needs_exact_values(alu, &sources) {
        return Err(Unsupported);
    } else if is_compare {
        let mask = test(&mut longs(alu), inst.cond.ok_or(Unsupported)?, sources[0], sources[1])?;
        return Ok(alu.comparison(mask));
    }
    let mut outcome = Outcome::from(single(Value::UNDEFINED));
    let whole = operation(alu, sources, keeps_high, &mut outcome)?;
    if ty.is_float() {
        let float = int_to_float(alu, whole, ty)?;
        return finish_float(alu, float, ty);
    }
    let l = &mut longs(alu);
    let value = if inst.saturate { saturate(l, whole, ty)? } else { whole };
    outcome.result = if ty.bytes() == 8 { value.pair(l.b) } else { single(value.low) };
    if let Some(cond) = inst.cond.filter(|_| inst.writes_flag()) {
        let (stored, zero) = (Int::of(l.b, outcome.result, ty), Int::narrow(l.b.constant(0), true));
        outcome.flag =
            Some(if tests_overflow { test(l, CondMod::Ne, stored, whole)? } else { test(l, cond, stored, zero)? });
    }
    Ok(outcome)
}

/// A source with its modifiers. Unless `exact`, only the low half of a negated dword is right.
fn modified(alu: &mut Alu, source: &Src, bits: Pair, exact: bool) -> Int {
    let (ty, inverts) = (source.ty().element(), alu.inst.op.is_logic() && alu.generation.inverts_logic_sources());
    let (l, (abs, negate)) = (&mut longs(alu), source.as_reg().map_or((false, false), |reg| (reg.abs, reg.negate)));
    let mut value = Int::of(l.b, bits, ty);
    if inverts && negate {
        let (pair, ones) = (value.pair(l.b), [l.b.constant(u32::MAX); 2]);
        return Int::wide(
            if ty.bytes() == 8 { l.logic(Xor, pair, ones) } else { pair.map(|half| l.b.not(half)) },
            true,
        );
    } else if inverts {
        return value;
    }
    let negated = |l: &mut Longs, value: Int| match value.high.is_some() || (exact && ty.bytes() == 4) {
        true => {
            let pair = value.pair(l.b);
            Int::wide(l.negate(pair), value.signed || ty.bytes() < 8)
        }
        false => Int::narrow(l.b.negate(value.low), true),
    };
    if abs && value.signed {
        value = match value.high {
            Some(high) => {
                let (negative, opposite) = (l.b.with(Sar, high, 31), negated(l, value));
                choose(l, negative, opposite, value)
            }
            None => {
                let opposite = l.b.negate(value.low);
                Int::narrow(l.b.int(MaxSigned, value.low, opposite), false)
            }
        };
    }
    if negate { negated(l, value) } else { value }
}

/// Whether 64 bits are too few for what the instruction works out.
fn needs_exact_values(alu: &Alu, sources: &[Int]) -> bool {
    let inst = alu.inst;
    let types = || inst.sources().iter().map(Src::ty);
    let is_modified = |source: &Src| source.as_reg().is_some_and(|source| source.abs || source.negate);
    let may_be_negative = |int: &Int| int.signed && !alu.b[int.high.unwrap_or(int.low)].facts.is_positive();
    // The result's whole value matters, and not only its low bits.
    let converts = inst.saturate || inst.dst.ty.is_float();
    match inst.op {
        op if inst.cond == Some(CondMod::Overflow) => {
            op != Op::Add || types().chain([inst.dst.ty]).any(|ty| ty.bytes() == 8)
        }
        Op::Mov | Op::Sel | Op::Cmp | Op::Cmpn | Op::Asr | Op::Avg if converts || inst.op != Op::Mov => {
            inst.sources().iter().any(|source| source.ty().bytes() == 8 && is_modified(source))
                || (types().any(|ty| ty == GenType::UQ) && sources.iter().any(may_be_negative))
        }
        Op::Fbh if inst.sources().iter().any(is_modified) => true,
        op => converts && (op == Op::Mul || types().any(|ty| ty.bytes() == 8)),
    }
}

/// If `wide`, the result has all 64 bits.
fn operation(alu: &mut Alu, [x, mut y, z]: [Int; 3], wide: bool, outcome: &mut Outcome) -> Translated<Int> {
    let (inst, predicate) = (alu.inst, alu.predicate);
    if inst.op == Op::Math && !wide && x.high.is_none() && y.high.is_none() {
        if !x.signed && y.signed && !alu.b[y.low].facts.is_positive() {
            return Err(Unsupported);
        }
        let (quotient, remainder) = divide_ints(alu, x, y);
        outcome.remainder = (inst.math_fn() == Some(MathFn::IntDivRem)).then_some(remainder);
        return Ok(Int::narrow(
            if inst.math_fn() == Some(MathFn::IntRemainder) { remainder } else { quotient },
            x.signed,
        ));
    }
    if inst.op == Op::Mul && !alu.generation.has_dword_multiply() && inst.src[1].ty().bytes() == 4 {
        y = Int::narrow(alu.b.with(And, y.low, u16::MAX.into()), false);
    }
    let wants_low_half = alu.generation.has_low_mach() && !inst.acc_write;
    let (l, signed) = (&mut longs(alu), !inst.sources().iter().any(|source| source.ty() == GenType::UQ));
    let binary = |l: &mut Longs, op, y: Int| match wide {
        true => {
            let (x, y) = (x.pair(l.b), y.pair(l.b));
            Int::wide(if op == Add { l.add(x, y) } else { l.logic(op, x, y) }, signed)
        }
        false => Int::narrow(l.b.int(op, x.low, y.low), true),
    };
    Ok(match (inst.op, inst.cond) {
        (Op::Mov, _) => x,
        (Op::Sel, None) => choose(l, predicate, x, y),
        (Op::Sel, Some(cond)) if inst.predicate.is_none() => extreme(l, cond, x, y)?,
        (Op::Csel, Some(cond)) => {
            let zero = Int::narrow(l.b.constant(0), true);
            test(l, cond, z, zero).map(|mask| choose(l, mask, x, y))?
        }
        (Op::Add, _) => binary(l, Add, y),
        (Op::And, _) => binary(l, And, y),
        (Op::Or, _) => binary(l, Or, y),
        (Op::Xor, _) => binary(l, Xor, y),
        (Op::Not, _) => {
            let ones = Int::narrow(l.b.constant(u32::MAX), true);
            binary(l, Xor, ones)
        }
        (Op::Mul, _) if wide => Int::wide(multiply(l, x, y), signed && (x.signed || y.signed)),
        (Op::Mul, _) => binary(l, Mul, y),
        (Op::Shl | Op::Shr | Op::Asr, _) if !inst.saturate && inst.dst.ty.is_int() => shift(alu, x, y.low),
        _ if wide => return Err(Unsupported),
        (Op::Mac, _) if inst.dst.ty.is_int() => {
            let product = l.b.int(Mul, x.low, y.low);
            Int::narrow(l.b.add(product, z.low), true)
        }
        (Op::Mad, _) => {
            let product = l.b.int(Mul, y.low, z.low);
            Int::narrow(l.b.add(product, x.low), true)
        }
        (Op::Rol | Op::Ror, _) if inst.dst.ty.bytes() == 4 => {
            let opposite = l.b.negate(y.low);
            let [left, right] = if inst.op == Op::Rol { [y.low, opposite] } else { [opposite, y.low] };
            let [left, right] = [left, right].map(|count| l.b.with(And, count, 31));
            let (upper, lower) = (l.b.int(Shl, x.low, left), l.b.int(Shr, x.low, right));
            Int::narrow(l.b.or(upper, lower), false)
        }
        (Op::Avg, _) => {
            let (x, y, one) = (x.pair(l.b), y.pair(l.b), [l.b.constant(1), l.b.constant(0)]);
            let sum = l.add(x, y);
            let sum = l.add(sum, one);
            Int::narrow(l.shift(Shr, sum, one[0])[0], true)
        }
        // The `mul` before it only prepares the accumulator, and is dropped as unused.
        (Op::Mach, _) if wants_low_half => binary(l, Mul, y),
        (Op::Mach, _) => {
            let [low, high] = multiply(l, x, y);
            outcome.accumulator = Some(single(low));
            Int::narrow(high, true)
        }
        (Op::Addc | Op::Subb, _) => {
            let result = l.b.int(if inst.op == Op::Addc { Add } else { Sub }, x.low, y.low);
            let carry = l.b.compare(Test::Above, y.low, if inst.op == Op::Addc { result } else { x.low });
            // As a negated mask, the carry joins the next sum in one step.
            outcome.accumulator = Some(single(l.b.negate(carry)));
            Int::narrow(result, false)
        }
        (op, _) => Int::narrow(bit_operation(l.b, op, [x, y, Int { signed: inst.dst.ty.is_signed_int(), ..z }])?, true),
    })
}

fn shift(alu: &mut Alu, value: Int, count: Value) -> Int {
    let (inst, l) = (alu.inst, &mut longs(alu));
    let op = match inst.op {
        Op::Shl => Shl,
        Op::Shr => Shr,
        _ => Sar,
    };
    let size = inst.src[0].ty().bytes();
    let value = match (op, size) {
        (Shr, ..4) if inst.dst.ty.bytes() < 8 => Int::narrow(l.b.with(And, value.low, u16::MAX.into()), false),
        (Shr, ..8) => Int::narrow(value.low, false),
        _ => value,
    };
    let op = if op == Sar && !value.signed { Shr } else { op };
    let has_qword = size == 8 || inst.dst.ty.bytes() == 8;
    let count = if has_qword { count } else { l.b.with(And, count, 31) };
    if has_qword || value.high.is_some() {
        let pair = value.pair(l.b);
        return Int::wide(l.shift(op, pair, count), value.signed);
    }
    Int::narrow(l.b.int(op, value.low, count), value.signed)
}
