//! Integer operations, and the algebra that simplifies them as they are made.
//!
//! Constants move outwards through sums and products, so that neighbouring addresses share one base.

use super::builder::Builder;
use super::facts::Facts;
use super::function::{Class, Node, Value};
use super::lanes::{Lanes, MOST_LANES};
use super::op::IntOp::{self, *};
use super::op::{Op, Precision, Test, Width};

impl Builder {
    pub fn int(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        let (a, b) = (self.scalar_if_uniform(a), self.scalar_if_uniform(b));
        let (a, b) = match (self.as_lanes(a), self.as_lanes(b)) {
            (Some(a), Some(b)) => return self.lanes(|lane| op.apply(a[lane], b[lane])),
            (Some(_), None) if op.commutes() => (b, a),
            (None, None) if op.commutes() && a > b => (b, a),
            _ => (a, b),
        };
        let constant = self.as_constant(b);
        let folded = constant.and_then(|constant| fold_constant(self, op, a, constant));
        if let Some(folded) = folded.or_else(|| fold_affine(self, op, a, b)).or_else(|| fold_pair(self, op, a, b)) {
            return folded;
        }
        let facts = Facts::of_int(op, self[a].facts, self[b].facts, constant);
        if facts.bits() == 0 {
            return self.constant(0);
        }
        if matches!(op, Or | Xor | Add)
            && let Some(rotated) = fold_rotation(self, op, a, b).or_else(|| fold_rotation(self, op, b, a))
        {
            return rotated;
        }
        // Sign and magnitude operations on a uniform float stay in its vector register.
        let stays = op.is_bitwise() && !facts.mask && (self.is_spread(a) || self.is_spread(b));
        if self.is_scalar(a) && self.is_scalar(b) && !stays {
            self.pure(Op::Int(op), Class::Scalar, &[a, b], facts)
        } else {
            self.lanewise(Op::Int(op), &[a, b], facts)
        }
    }

    /// The operands of a value, if it is this operation with a constant.
    pub fn matching(&self, op: IntOp, value: Value) -> Option<(Value, u32)> {
        let value = if self.is_spread(value) { self[value].args[0] } else { value };
        (self[value].op == Op::Int(op)).then_some(())?;
        Some((self.operand(value, 0), self.as_constant(self[value].args[1])?))
    }

    /// The value that this one is the complement of.
    pub(super) fn inverse(&mut self, value: Value) -> Option<Value> {
        let (inverse, _) = self.matching(Xor, value).filter(|&(_, constant)| constant == u32::MAX)?;
        Some(self.scalar_if_uniform(inverse))
    }

    pub fn compare(&mut self, test: Test, a: Value, b: Value) -> Value {
        let (a, b) = match (self.as_lanes(a), self.as_lanes(b)) {
            (Some(a), Some(b)) => return self.lanes(|lane| u32::from(test.holds(a[lane], b[lane])).wrapping_neg()),
            (Some(_), None) if test == Test::Equal => (b, a),
            _ => (a, b),
        };
        if let Some(folded) = fold_compare(self, test, a, b) {
            return folded;
        }
        if self.is_scalar(a) && self.is_scalar(b) {
            return self.pure(Op::Compare(test, Width::Dword), Class::Scalar, &[a, b], Facts::MASK);
        }
        if test != Test::Above || self.target.unsigned {
            self.lanewise(Op::Compare(test, Width::Dword), &[a, b], Facts::MASK)
        } else if self[a].facts.is_positive() && self[b].facts.is_positive() {
            self.compare(Test::Greater, a, b)
        } else if self[a].facts.max < i32::MAX as u32 || self[b].facts.max < i32::MAX as u32 {
            let [a, b] = [a, b].map(|value| self.with(Min, value, i32::MAX as u32));
            self.compare(Test::Greater, a, b)
        } else {
            let larger = self.int(Max, a, b);
            let not_above = self.compare(Test::Equal, larger, b);
            self.not(not_above)
        }
    }

    pub fn select(&mut self, mask: Value, set: Value, clear: Value) -> Value {
        let [mask, set, clear] = [mask, set, clear].map(|value| self.scalar_if_uniform(value));
        if set == clear || clear == Value::UNDEFINED {
            return set;
        }
        if let Some(lanes) = self.as_lanes(mask) {
            let source = |lane: usize| if lanes[lane] == 0 { clear } else { set };
            return self.assemble(self.all().map(|lane| (source(lane), lane)));
        }
        if let Some(mask) = self.inverse(mask) {
            return self.select(mask, clear, set);
        }
        let bypass = |value: Value, index| {
            let same = self[value].op == Op::Select(Width::Dword) && self.operand(value, 0) == mask;
            if same { self.operand(value, index) } else { value }
        };
        let (set, clear) = (bypass(set, 1), bypass(clear, 2));
        let (set, clear) = (on_chosen_operands(self, set, mask, 1), on_chosen_operands(self, clear, mask, 2));
        let facts = self[set].facts.either(self[clear].facts);
        let args = [mask, set, clear];
        match (self.as_constant(set), self.as_constant(clear)) {
            _ if clear == mask => self.and(mask, set),
            _ if set == mask => self.or(mask, clear),
            (_, Some(0)) => self.and(mask, set),
            (Some(0), _) => self.int(AndNot, mask, clear),
            (Some(u32::MAX), _) => self.or(mask, clear),
            _ if args.iter().all(|&arg| self.is_scalar(arg)) && !self.is_spread(set) && !self.is_spread(clear) => {
                self.pure(Op::Select(Width::Dword), Class::Scalar, &args, facts)
            }
            _ => self.lanewise(Op::Select(Width::Dword), &args, facts),
        }
    }
}

/// The value that this one is the negation of. Gen subtracts by adding one.
fn negation(builder: &Builder, value: Value) -> Option<Value> {
    let negates = builder[value].op == Op::Int(Sub) && builder.as_constant(builder[value].args[0]) == Some(0);
    negates.then(|| builder.operand(value, 1))
}

fn fold_constant(builder: &mut Builder, op: IntOp, a: Value, constant: u32) -> Option<Value> {
    let facts = builder[a].facts;
    let inner = builder.matching(op, a);
    Some(match (op, constant, inner) {
        (Add | Sub | Or | Xor | Shl | Shr | Sar | Max, 0, _) | (Mul, 1, _) => a,
        (Or, u32::MAX, _) => builder.constant(u32::MAX),
        (And, ..) if facts.bits() & !constant == 0 => a,
        (Min, ..) if facts.max <= constant => a,
        (Sar, ..) if facts.mask => a,
        (Sub, ..) => builder.with(Add, a, constant.wrapping_neg()),
        (Mul, ..) if constant.is_power_of_two() => builder.with(Shl, a, constant.ilog2()),
        (Add | Mul | And | Or | Xor, _, Some((a, first))) => builder.with(op, a, op.apply(first, constant)),
        (Shl | Shr | Sar, _, Some((a, first))) if first + constant < 32 => builder.with(op, a, first + constant),
        (Shl, ..) => return fold_scaled_field(builder, a, constant),
        (Shr | Sar, ..) => return fold_right_shift(builder, op, a, constant),
        (And, ..) => return fold_and(builder, a, constant),
        _ => return None,
    })
}

/// A field of bits that indexes a table needs only one shift.
fn fold_scaled_field(builder: &mut Builder, field: Value, count: u32) -> Option<Value> {
    let (shifted, bits) = builder.matching(And, field)?;
    let (whole, right) = builder.matching(Shr, shifted).filter(|&(_, right)| right >= count)?;
    let shifted = builder.with(Shr, whole, right - count);
    Some(builder.with(And, shifted, bits << count))
}

/// Removes the extensions of narrow values that are already extended.
fn fold_right_shift(builder: &mut Builder, op: IntOp, a: Value, count: u32) -> Option<Value> {
    let (inner, _) = builder.matching(Shl, a).filter(|&(_, left)| left == count)?;
    if op == Shr {
        return Some(builder.with(And, inner, u32::MAX >> count));
    }
    let extended = builder.matching(Sar, inner).is_some_and(|(_, right)| right >= count);
    (extended || builder[inner].facts.mask || builder[inner].facts.max <= i32::MAX as u32 >> count).then_some(inner)
}

/// Takes a field back out of the value that it was packed into.
fn fold_and(builder: &mut Builder, a: Value, constant: u32) -> Option<Value> {
    (builder[a].op == Op::Int(Or)).then_some(())?;
    let (left, right) = (builder.operand(a, 0), builder.operand(a, 1));
    let (kept, _) = [(left, right), (right, left)].into_iter().find(|p| builder[p.1].facts.bits() & constant == 0)?;
    Some(builder.with(And, kept, constant))
}

fn fold_pair(builder: &mut Builder, op: IntOp, a: Value, b: Value) -> Option<Value> {
    let positive = builder[a].facts.is_positive() && builder[b].facts.is_positive();
    let (not_a, not_b) = if op.is_bitwise() { (builder.inverse(a), builder.inverse(b)) } else { (None, None) };
    Some(match (op, not_a, not_b) {
        (And | Or | Min | Max | MinSigned | MaxSigned, ..) if a == b => a,
        (Sub | Xor | AndNot, ..) if a == b => builder.constant(0),
        (And, ..) if implies(builder, a, b) => a,
        (And, ..) if implies(builder, b, a) => b,
        (Or, ..) if not_a == Some(b) || not_b == Some(a) => builder.constant(u32::MAX),
        (And, Some(a), _) if builder.as_lanes(b).is_none() => builder.int(AndNot, a, b),
        (And, _, Some(b)) => builder.int(AndNot, b, a),
        (AndNot, Some(a), _) => builder.and(a, b),
        (AndNot, ..) if builder.as_lanes(a).is_some() || builder.as_constant(b) == Some(u32::MAX) => {
            let a = builder.not(a);
            builder.and(a, b)
        }
        (Add, ..) if let Some(negated) = negation(builder, b) => builder.sub(a, negated),
        (Add, ..) if let Some(negated) = negation(builder, a) => builder.sub(b, negated),
        (Sar, ..) if builder[a].facts.is_positive() => builder.int(Shr, a, b),
        (MinSigned, ..) if positive => builder.int(Min, a, b),
        _ => return None,
    })
}

/// Gen9 has no rotate, so compilers join two shifts.
fn fold_rotation(builder: &mut Builder, op: IntOp, left: Value, right: Value) -> Option<Value> {
    (builder.target.rotates && !builder.is_scalar(left)).then_some(())?;
    (builder[left].op == Op::Int(Shl) && builder[right].op == Op::Int(Shr)).then_some(())?;
    let [value, count, rest] = [(left, 0), (left, 1), (right, 1)].map(|(shift, index)| builder.operand(shift, index));
    (value == builder.operand(right, 0)).then_some(())?;
    let complete = match (builder.as_constant(count), builder.as_constant(rest)) {
        (Some(count), Some(rest)) => count + rest == 32,
        // With a count of zero, both shifts give the value.
        _ => op == Or && (negates_count(builder, rest, count) || negates_count(builder, count, rest)),
    };
    complete.then(|| builder.int(Rotate, value, count))
}

/// Whether one shift count is the negation of another, modulo 32.
fn negates_count(builder: &Builder, negation: Value, count: Value) -> bool {
    let unmasked = |value| builder.matching(And, value).filter(|&(_, bits)| bits == 31).map_or(value, |found| found.0);
    let negation = unmasked(negation);
    let negation = builder.matching(Add, negation).filter(|&(_, sum)| sum % 32 == 0).map_or(negation, |found| found.0);
    builder[negation].op == Op::Int(Sub)
        && builder.as_constant(builder[negation].args[0]).is_some_and(|from| from % 32 == 0)
        && unmasked(builder.operand(negation, 1)) == unmasked(count)
}

/// Whether `a` was made by clearing bits of `b`.
fn implies(builder: &Builder, a: Value, b: Value) -> bool {
    match builder[a].op {
        Op::Int(And) => builder.operand(a, 0) == b || builder.operand(a, 1) == b,
        Op::Int(AndNot) => builder.operand(a, 1) == b,
        _ => false,
    }
}

fn fold_affine(builder: &mut Builder, op: IntOp, a: Value, b: Value) -> Option<Value> {
    let ((a_base, a_offsets), (b_base, b_offsets)) = (builder.affine(a)?, builder.affine(b)?);
    let offsets: Lanes = std::array::from_fn(|lane| op.apply(a_offsets[lane], b_offsets[lane]));
    let plain = a_offsets == [0; MOST_LANES];
    let base = match (op, a_base, b_base) {
        (Add | Sub, Some(a), Some(b)) if !plain || b_offsets != [0; MOST_LANES] => builder.int(op, a, b),
        (Add | Sub, Some(a), None) if !builder.is_scalar(b) || !plain => a,
        (Sub, None, Some(b_base)) if !builder.is_scalar(a) || !builder.is_scalar(b) => builder.negate(b_base),
        (Mul | Shl, Some(a), None) if !plain && builder.is_scalar(b) => builder.int(op, a, b),
        (Or, ..)
            if builder[a].facts.bits() & builder[b].facts.bits() == 0
                && !(builder.is_scalar(a) && b_base.is_some() && builder.is_scalar(b)) =>
        {
            return Some(builder.add(a, b));
        }
        // The offsets fill bits that are zero in the base, so nothing carries between the two.
        (And | Shr, Some(base), None) if !builder.is_scalar(a) && builder.is_scalar(b) => {
            let low = u32::MAX.checked_shr(32 - u32::from(builder[base].facts.zeros)).unwrap_or(0);
            let shared = a_offsets[0] & !low;
            a_offsets.iter().all(|offset| offset & !low == shared).then_some(())?;
            let base = builder.with(Add, base, shared);
            let base = builder.int(op, base, b);
            return Some(builder.ramp(Some(base), a_offsets.map(|offset| op.apply(offset & low, b_offsets[0]))));
        }
        _ => return None,
    };
    Some(builder.ramp(Some(base), offsets))
}

fn fold_compare(builder: &mut Builder, test: Test, a: Value, b: Value) -> Option<Value> {
    if a == b {
        return Some(builder.boolean(test == Test::Equal));
    }
    let unsigned = test != Test::Greater || (builder[a].facts.is_positive() && builder[b].facts.is_positive());
    if let Some(constant) = builder.as_constant(a) {
        return (unsigned && (constant == 0 || builder[b].facts.max < constant))
            .then(|| builder.boolean(constant != 0));
    }
    let constant = builder.as_constant(b)?;
    if unsigned && builder[a].facts.max < constant {
        return Some(builder.boolean(false));
    }
    if test == Test::Equal
        && let Some((a, bits)) = builder.matching(Xor, a)
    {
        return Some(builder.compare_with(test, a, constant ^ bits));
    }
    // A boolean that was kept in a register becomes its mask again.
    let (mask, set) = builder.matching(And, a).unwrap_or((a, u32::MAX));
    builder[mask].facts.mask.then_some(())?;
    let [set, clear] = [set, 0].map(|bits| builder.boolean(test.holds(bits, constant)));
    Some(builder.select(mask, set, clear))
}

/// A float operation for the lanes on one side of a mask only, so that a run of masked updates blends just once.
fn on_chosen_operands(builder: &mut Builder, value: Value, mask: Value, side: usize) -> Value {
    let Node { op, args, facts, .. } = builder[value];
    let is_choice = |arg: Value| builder[arg].op == Op::Select(Width::Dword) && builder.operand(arg, 0) == mask;
    if !matches!(op, Op::Float(_, Precision::Single, _)) || !builder[value].operands().any(is_choice) {
        return value;
    }
    let chosen = |arg: Value| if is_choice(arg) { builder[arg].args[side] } else { arg };
    let args: Vec<Value> = args.into_iter().take_while(|&arg| arg != Value::NONE).map(chosen).collect();
    builder.lanewise(op, &args, facts)
}
