//! 64-bit integers, each a low and a high dword.
//!
//! An index or a pointer is best kept in two vectors of dwords, where its low half stays affine. Other values are
//! worked on as qwords. Going there and back costs nothing between two such operations, since the shuffles cancel.

use crate::ssa::IntOp::{self, *};
use crate::ssa::{Builder, LaneSet, Op, QwordOp, Test, Value};
use crate::translate::chunk::{Pair, dword_of, each_half, single, unzip, zip};

pub struct Longs<'a> {
    pub b: &'a mut Builder,
    pub lanes: LaneSet,
}

impl Longs<'_> {
    /// Whether any came from qwords, or from memory, where they are qwords too.
    fn are_qwords(&self, operands: &[Pair]) -> bool {
        let is_loaded = |high: Value| {
            self.b[high].facts.scattered && matches!(self.b[high].op, Op::Shuffle(_) | Op::Load(..) | Op::Gather(_))
        };
        operands.iter().any(|&[low, high]| self.b[low].facts.qwords || self.b[high].facts.qwords || is_loaded(high))
    }

    /// For operations that make no addresses: whether any has a high half that is worth working on.
    fn are_data(&self, operands: &[Pair]) -> bool {
        let is_full = |&[low, high]: &Pair| !self.b.is_scalar(high) && self.b.matching(Sar, high) != Some((low, 31));
        operands.iter().any(is_full) || self.are_qwords(operands)
    }

    fn on_qwords<const N: usize>(
        &mut self,
        operands: [Pair; N],
        op: impl Fn(&mut Builder, [Value; N]) -> Value,
    ) -> Pair {
        let qwords = operands.map(|operand| zip(self.b, operand, self.lanes));
        let results = each_half(self.b, self.lanes, |b, part| op(b, qwords.map(|operand| operand[part])));
        unzip(self.b, results, self.lanes)
    }

    fn qword(&mut self, op: QwordOp, x: Pair, y: Pair) -> Pair {
        self.on_qwords([x, y], |b, [x, y]| b.qword(op, x, y))
    }

    pub fn add(&mut self, x: Pair, y: Pair) -> Pair {
        if self.are_qwords(&[x, y]) {
            // Gen subtracts by adding a negation.
            return self.on_qwords([x, y], |b, [x, y]| match (negation(b, x), negation(b, y)) {
                (_, Some(y)) => b.qword(QwordOp::Sub, x, y),
                (Some(x), _) => b.qword(QwordOp::Sub, y, x),
                _ => b.qword(QwordOp::Add, x, y),
            });
        }
        let b = &mut *self.b;
        let low = b.add(x[0], y[0]);
        let overflows = b[x[0]].facts.max.checked_add(b[y[0]].facts.max).is_none();
        let carry = if overflows { b.compare(Test::Above, y[0], low) } else { b.constant(0) };
        let high = b.add(x[1], y[1]);
        [low, b.sub(high, carry)]
    }

    pub fn negate(&mut self, x: Pair) -> Pair {
        if self.are_qwords(&[x]) {
            let zero = [self.b.constant(0); 2];
            return self.qword(QwordOp::Sub, zero, x);
        }
        let (borrow, high) = (self.b.nonzero(x[0]), self.b.negate(x[1]));
        [self.b.negate(x[0]), self.b.add(high, borrow)]
    }

    pub fn logic(&mut self, op: IntOp, x: Pair, y: Pair) -> Pair {
        // Joining the halves of a qword, or taking one, is no work at all.
        let only_moves =
            (0..2).all(|half| [x, y].iter().any(|pair| matches!(self.b.as_constant(pair[half]), Some(0 | u32::MAX))));
        let suits = if op == Xor { self.are_data(&[x, y]) } else { self.are_qwords(&[x, y]) && !only_moves };
        if suits {
            return self.on_qwords([x, y], |b, [x, y]| b.qword_logic(op, x, y));
        }
        [0, 1].map(|half| self.b.int(op, x[half], y[half]))
    }

    /// The whole product of two dwords.
    pub fn multiply_dwords(&mut self, x: Value, y: Value, signed: bool) -> Pair {
        if self.b[x].facts.qwords || self.b[y].facts.qwords {
            return self.qword(if signed { QwordOp::MulLowSigned } else { QwordOp::MulLow }, single(x), single(y));
        }
        [self.b.int(Mul, x, y), self.b.int(if signed { MulHighSigned } else { MulHigh }, x, y)]
    }

    pub fn multiply(&mut self, x: Pair, y: Pair) -> Pair {
        if self.are_qwords(&[x, y]) {
            return self.qword(QwordOp::Mul, x, y);
        }
        let ([low, high], b) = (self.multiply_dwords(x[0], y[0], false), &mut *self.b);
        let [left, right] = [b.int(Mul, x[0], y[1]), b.int(Mul, x[1], y[0])];
        let sum = b.add(high, left);
        [low, b.add(sum, right)]
    }

    pub fn shift(&mut self, op: IntOp, x @ [low, high]: Pair, count: Value) -> Pair {
        let constant = self.b.as_constant(count).map(|count| count % 64);
        // Shifted right by 32 or more, a product is just its high half.
        let mixes_halves = op != Shl && constant.is_none_or(|count| count < 32);
        if constant != Some(32) && if mixes_halves { self.are_data(&[x]) } else { self.are_qwords(&[x]) } {
            let count = [self.b.with(And, count, 63), self.b.constant(0)];
            let op = [(Shl, QwordOp::Shl), (Shr, QwordOp::Shr)]
                .iter()
                .find(|own| own.0 == op)
                .map_or(QwordOp::Sar, |own| own.1);
            return self.qword(op, x, count);
        }
        let b = &mut *self.b;
        let (whole, count) = (b.with(And, count, 32), b.with(And, count, 31));
        let (whole, rest) = (b.nonzero(whole), b.with(Xor, count, 31));
        // Bits leave `source` and enter `sink`. Two shifts bring them over, since one cannot be by 32.
        let (source, sink, along, back) = if op == Shl { (low, high, Shl, Shr) } else { (high, low, Shr, Shl) };
        let carried = b.with(back, source, 1);
        let (carried, moved, shifted) =
            (b.int(back, carried, rest), b.int(along, sink, count), b.int(op, source, count));
        let (filled, empty) = (b.or(moved, carried), if op == Sar { b.with(Sar, source, 31) } else { b.constant(0) });
        let (source, sink) = (b.select(whole, empty, shifted), b.select(whole, shifted, filled));
        if op == Shl { [source, sink] } else { [sink, source] }
    }

    pub fn compare(&mut self, test: Test, x: Pair, y: Pair) -> Value {
        if self.are_qwords(&[x, y]) {
            return self.on_qwords([x, y], |b, [x, y]| b.compare_qwords(test, x, y))[0];
        }
        let b = &mut *self.b;
        let low = b.compare(if test == Test::Equal { test } else { Test::Above }, x[0], y[0]);
        let tie = b.compare(Test::Equal, x[1], y[1]);
        let by_low = b.and(tie, low);
        let by_high = if test == Test::Equal { b.boolean(false) } else { b.compare(test, x[1], y[1]) };
        b.or(by_high, by_low)
    }

    pub fn select(&mut self, mask: Value, x: Pair, y: Pair) -> Pair {
        if self.are_qwords(&[x, y]) {
            return self.on_qwords([[mask; 2], x, y], |b, [mask, x, y]| b.select(mask, x, y));
        }
        [0, 1].map(|half| self.b.select(mask, x[half], y[half]))
    }
}

/// The qwords that these are the negation of.
fn negation(b: &Builder, qwords: Value) -> Option<Value> {
    let [from, negated, ..] = b[qwords].args;
    (b[qwords].op == Op::Qword(QwordOp::Sub) && b.as_constant(from) == Some(0)).then_some(negated)
}

/// The product of two qwords, if `partial` is that of their low dwords, and `cross` is what its high half lacks.
pub fn completed_product(b: &mut Builder, lanes: LaneSet, partial: Pair, cross: Value) -> Option<Pair> {
    b[partial[1]].facts.qwords.then_some(())?;
    let products = zip(b, partial, lanes);
    let is_product = |value: Value| value == Value::UNDEFINED || b[value].op == Op::Qword(QwordOp::MulLow);
    products.into_iter().all(is_product).then_some(())?;
    let lows = [0, 1].map(|side| {
        let factors = products.map(|product| if product == Value::UNDEFINED { product } else { b[product].args[side] });
        dword_of(b, factors, 0, lanes)
    });
    // A term is one factor's high dword times the other's low one.
    let high_in = |b: &Builder, term: Value, low: Value| {
        let factors = (b[term].op == Op::Int(Mul)).then(|| [0, 1].map(|index| b.operand(term, index)))?;
        Some(factors[1 - factors.iter().position(|&factor| factor == low)?])
    };
    let zero = b.constant(0);
    let highs = if b[cross].op == Op::Int(Add) {
        let [first, second] = [0, 1].map(|index| b.operand(cross, index));
        let both = |left, right| Some([high_in(b, left, lows[1])?, high_in(b, right, lows[0])?]);
        both(first, second).or_else(|| both(second, first))?
    } else {
        high_in(b, cross, lows[1]).map(|high| [high, zero]).or_else(|| Some([zero, high_in(b, cross, lows[0])?]))?
    };
    Some(Longs { b, lanes }.qword(QwordOp::Mul, [lows[0], highs[0]], [lows[1], highs[1]]))
}
