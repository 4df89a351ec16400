//! The instructions that take dwords apart.

use cruller_hw::isa::Op;

use super::ints::Int;
use crate::ssa::IntOp::*;
use crate::ssa::{self, Bits, Builder, Facts, FloatMode, FloatOp, Precision, Test, Value};
use crate::translate::steps::{Translated, Unsupported};

fn count(b: &mut Builder, bits: Bits, x: Value) -> Value {
    b.lanewise(ssa::Op::Count(bits), &[x], Facts::at_most(32))
}

fn leading_zeros(b: &mut Builder, x: Value) -> Value {
    if b.target.counts_zeros {
        return count(b, Bits::LeadingZeros, x);
    }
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
    if let Some(bits) = b.as_constant(x).filter(|&bits| bits != 0) {
        return b.constant(bits.trailing_zeros());
    }
    let negated = b.negate(x);
    let lowest = b.and(x, negated);
    let (top, leading) = (b.constant(31), leading_zeros(b, lowest));
    b.sub(top, leading)
}

pub fn bit_operation(b: &mut Builder, op: Op, [x, y, z]: [Int; 3]) -> Translated<Value> {
    Ok(match op {
        Op::Lzd => leading_zeros(b, x.low),
        Op::Fbl => trailing_zeros(b, x.low),
        Op::Fbh => {
            let sign = if x.signed { b.with(Sar, x.high.unwrap_or(x.low), 31) } else { b.constant(0) };
            let magnitude = b.int(Xor, x.low, sign);
            let (count, none) = (leading_zeros(b, magnitude), b.compare_with(Test::Equal, magnitude, 0));
            b.or(count, none)
        }
        Op::Cbit if b.target.counts_ones => count(b, Bits::Ones, x.low),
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
