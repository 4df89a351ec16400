//! Integers of any Gen type. They are worked on in 32 bits where that is exact, and otherwise in 64.

use cruller_hw::isa::{CondMod, GenType};

use super::longs::Longs;
use crate::ssa::IntOp::*;
use crate::ssa::{Builder, Test, Value};
use crate::translate::chunk::Pair;
use crate::translate::steps::{Translated, Unsupported};

/// An integer, extended to 32 bits, or to 64 if it has a high half.
#[derive(Clone, Copy)]
pub struct Int {
    pub low: Value,
    pub high: Option<Value>,
    pub signed: bool,
}

impl Int {
    pub fn narrow(low: Value, signed: bool) -> Int {
        Int { low, high: None, signed }
    }

    pub fn wide([low, high]: Pair, signed: bool) -> Int {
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
    pub fn fits(self, b: &Builder, signed: bool) -> bool {
        self.high.is_none() && (self.signed == signed || b[self.low].facts.is_positive())
    }
}

/// The whole product, or its low 64 bits.
pub fn multiply(l: &mut Longs, x: Int, y: Int) -> Pair {
    let (x, y) = (x.narrowed(l.b), y.narrowed(l.b));
    // Both forms serve positive factors, and the unsigned one has the tighter facts.
    match [false, true].into_iter().find(|&signed| x.fits(l.b, signed) && y.fits(l.b, signed)) {
        Some(signed) => l.multiply_dwords(x.low, y.low, signed),
        None => {
            let (x, y) = (x.pair(l.b), y.pair(l.b));
            l.multiply(x, y)
        }
    }
}

/// The test that orders both, if their low halves are enough.
fn narrow_order(b: &Builder, x: Int, y: Int) -> Option<Test> {
    let both = |signed| x.fits(b, signed) && y.fits(b, signed);
    both(true).then_some(Test::Greater).or(both(false).then_some(Test::Above))
}

fn compare(l: &mut Longs, x: Int, y: Int, for_equality: bool) -> Value {
    let is_unsigned_qword = |int: Int| int.high.is_some() && !int.signed;
    let order = if is_unsigned_qword(x) || is_unsigned_qword(y) { Test::Above } else { Test::Greater };
    let narrow = narrow_order(l.b, x.narrowed(l.b), y.narrowed(l.b));
    let chosen = |test| if for_equality { Test::Equal } else { test };
    if let Some(test) = narrow.filter(|&test| for_equality || order == Test::Greater || test == Test::Above) {
        return l.b.compare(chosen(test), x.low, y.low);
    }
    let (x, y) = (x.pair(l.b), y.pair(l.b));
    l.compare(chosen(order), x, y)
}

pub fn test(l: &mut Longs, cond: CondMod, x: Int, y: Int) -> Translated<Value> {
    let mask = match cond {
        CondMod::Eq | CondMod::Ne => compare(l, x, y, true),
        CondMod::Gt | CondMod::Le => compare(l, x, y, false),
        CondMod::Lt | CondMod::Ge => compare(l, y, x, false),
        CondMod::Overflow | CondMod::Unordered => return Err(Unsupported),
    };
    Ok(if matches!(cond, CondMod::Ne | CondMod::Le | CondMod::Ge) { l.b.not(mask) } else { mask })
}

pub fn choose(l: &mut Longs, mask: Value, x: Int, y: Int) -> Int {
    if let Some(test) = narrow_order(l.b, x, y) {
        return Int::narrow(l.b.select(mask, x.low, y.low), test == Test::Greater);
    }
    let signed = [x, y].iter().all(|int| int.signed || int.high.is_none());
    let (x, y) = (x.pair(l.b), y.pair(l.b));
    Int::wide(l.select(mask, x, y), signed)
}

pub fn extreme(l: &mut Longs, cond: CondMod, x: Int, y: Int) -> Translated<Int> {
    let op = match (cond, narrow_order(l.b, x, y)) {
        (CondMod::Lt | CondMod::Le, Some(Test::Greater)) => MinSigned,
        (CondMod::Gt | CondMod::Ge, Some(Test::Greater)) => MaxSigned,
        (CondMod::Lt | CondMod::Le, Some(_)) => Min,
        (CondMod::Gt | CondMod::Ge, Some(_)) => Max,
        _ => return test(l, cond, x, y).map(|mask| choose(l, mask, x, y)),
    };
    Ok(Int::narrow(l.b.int(op, x.low, y.low), matches!(op, MinSigned | MaxSigned)))
}

/// The nearest value that a type holds.
pub fn saturate(l: &mut Longs, mut value: Int, ty: GenType) -> Translated<Int> {
    let signed = ty.is_signed_int();
    let max = u64::MAX >> (64 - 8 * ty.bytes() + u32::from(signed));
    let limit = |b: &mut Builder, bits: u64, signed| {
        Int::wide([bits as u32, (bits >> 32) as u32].map(|half| b.constant(half)), signed)
    };
    if value.signed {
        let min = limit(l.b, if signed { !max } else { 0 }, true);
        let min = if ty.bytes() < 8 { Int::narrow(min.low, true) } else { min };
        value = extreme(l, CondMod::Ge, value, min)?;
    }
    if ty.bytes() == 8 && (value.signed || !signed) {
        return Ok(value);
    }
    let max = limit(l.b, max, true).narrowed(l.b);
    extreme(l, CondMod::Lt, value, max)
}
