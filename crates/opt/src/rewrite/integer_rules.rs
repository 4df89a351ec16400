//! Identities of integer arithmetic, shifts and comparisons.

use cruller_ir::{FloatCond, IntCond, Op, Type, Value};

use super::evaluate::evaluate;
use super::rewriter::Rewriter;

impl Rewriter<'_> {
    pub(super) fn fold_binary(&mut self, op: Op, a: Value, b: Value, ty: Type) -> Option<Value> {
        use Op::*;
        if let Some(value) = self.func.as_const(b).and_then(|constant| self.fold_with_const(op, a, constant, ty)) {
            return Some(value);
        }
        match op {
            And | Or | MinS | MinU | MaxS | MaxU if a == b => Some(a),
            Sub | Xor if a == b => Some(self.func.constant(ty, 0)),
            Add => self.fold_sum(a, b).or_else(|| self.fold_sum(b, a)),
            Sub => self.fold_difference(a, b),
            And | Or | Xor => self.fold_logic(op, a, b, ty),
            DivS | RemS if self.is_non_negative(a) && self.is_non_negative(b) => {
                Some(self.op(if op == DivS { DivU } else { RemU }, &[a, b]))
            }
            DivU | RemU if ty == Type::I64 && (self.maybe_set(a) | self.maybe_set(b)) >> 32 == 0 => {
                let narrow = [a, b].map(|value| self.zext_or_trunc(value, Type::I32));
                let result = self.op(op, &narrow);
                Some(self.zext_or_trunc(result, ty))
            }
            _ => None,
        }
    }

    fn fold_with_const(&mut self, op: Op, a: Value, constant: u64, ty: Type) -> Option<Value> {
        use Op::*;
        let ones = ty.mask();
        if matches!(op, Add | Mul | And | Or | Xor)
            && let Some((inner, first)) = self.func.binary_with_const(op, a)
        {
            return Some(self.op_const(op, inner, evaluate(op, ty, &[first, constant], ty)?));
        }
        Some(match (op, constant) {
            (Add | Or | Xor | MaxU, 0) | (Mul | DivS | DivU, 1) => a,
            (Sub, _) => self.op_const(Add, a, constant.wrapping_neg()),
            (RemS, 1) | (MulHiS | MulHiU, 0) => self.func.constant(ty, 0),
            (Mul | DivS, _) if constant == ones => {
                let zero = self.func.constant(ty, 0);
                self.op(Sub, &[zero, a])
            }
            (Mul, _) if constant.is_power_of_two() => self.op_const(Shl, a, constant.ilog2().into()),
            (DivU, _) if constant.is_power_of_two() => self.op_const(ShrU, a, constant.ilog2().into()),
            (RemU, _) if constant.is_power_of_two() => self.op_const(And, a, constant - 1),
            (And, _) if self.maybe_set(a) & !constant == 0 => a,
            (And, _) if self.demand(a, constant) != a => self.op_const(And, self.demand(a, constant), constant),
            (Or, _) if constant == ones => self.func.constant(ty, ones),
            (MinU, _) if self.maybe_set(a) <= constant => a,
            (MaxS, 0) if self.is_non_negative(a) => a,
            (Xor, 1) if ty == Type::I1 => {
                let data = self.func.producer(a)?;
                let opposite = match data.op {
                    ICmp(cond) => ICmp(cond.negated()),
                    FCmp(FloatCond::Eq) => FCmp(FloatCond::Ne),
                    FCmp(FloatCond::Ne) => FCmp(FloatCond::Eq),
                    _ => return None,
                };
                self.op(opposite, &data.args.clone())
            }
            (And | Xor, _) if ty != Type::I1 => {
                return self.map_choice(a, ty, |bits| evaluate(op, ty, &[bits, constant], ty));
            }
            _ => return None,
        })
    }

    fn fold_sum(&mut self, difference: Value, other: Value) -> Option<Value> {
        match self.func.binary(Op::Sub, difference)? {
            (x, y) if y == other => Some(x),
            (x, y) if self.func.as_const(x) == Some(0) && self.func.as_const(other).is_none() => {
                Some(self.op(Op::Sub, &[other, y]))
            }
            _ => None,
        }
    }

    fn fold_difference(&mut self, a: Value, b: Value) -> Option<Value> {
        let (x, y) = self.func.binary(Op::Add, a)?;
        match self.func.binary(Op::Add, b) {
            _ if x == b => Some(y),
            _ if y == b => Some(x),
            Some((z, w)) if z == x => Some(self.op(Op::Sub, &[y, w])),
            _ => None,
        }
    }

    fn fold_logic(&mut self, op: Op, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let (Some((x, first)), Some((y, second))) =
            (self.func.binary_with_const(Op::And, a), self.func.binary_with_const(Op::And, b))
            && x == y
        {
            return Some(self.op_const(Op::And, x, evaluate(op, ty, &[first, second], ty)?));
        }
        // Conditions that were widened to integers are cheaper to combine as conditions.
        let ((extend @ (Op::ZExt | Op::SExt), x), (other, y)) = (self.unary(a)?, self.unary(b)?) else { return None };
        (extend == other && self.ty(x) == Type::I1 && self.ty(y) == Type::I1).then(|| {
            let combined = self.op(op, &[x, y]);
            self.typed(extend, &[combined], ty)
        })
    }

    pub(super) fn fold_shift(&mut self, op: Op, a: Value, count: Value, ty: Type) -> Option<Value> {
        use Op::*;
        let width = u64::from(ty.bits());
        if op == ShrS && self.is_non_negative(a) {
            return Some(self.op(ShrU, &[a, count]));
        }
        let Some(written) = self.func.as_const(count) else {
            let bare = self.demand(count, width - 1);
            return (bare != count).then(|| self.op(op, &[a, bare]));
        };
        let count = written % width;
        if count == 0 {
            return Some(a);
        }
        if op == ShrU && ty == Type::I64 && count < 32 && self.maybe_set(a) >> 32 == 0 {
            let low = self.zext_or_trunc(a, Type::I32);
            let shifted = self.op_const(op, low, count);
            return Some(self.zext_or_trunc(shifted, ty));
        }
        let bare = self.demand(a, if op == Shl { ty.mask() >> count } else { ty.mask() << count & ty.mask() });
        if count != written || bare != a {
            return Some(self.op_const(op, bare, count));
        }
        if let Some((inner, first)) = self.func.binary_with_const(op, a) {
            let overflows = first + count >= width && op != ShrS;
            return Some(if overflows {
                self.func.constant(ty, 0)
            } else {
                self.op_const(op, inner, (first + count).min(width - 1))
            });
        }
        if let Some((inner, factor)) = self.func.binary_with_const(Mul, a).filter(|_| op == Shl) {
            return Some(self.op_const(Mul, inner, factor << count));
        }
        // Indices that differ by whole rows then share their quotient.
        if let Some((inner, rows)) = self.func.binary_with_const(Add, a).filter(|_| op == ShrU)
            && u64::from(rows.trailing_zeros()) >= count
            && self.maybe_set(inner) <= ty.mask() - rows
        {
            let quotient = self.op_const(ShrU, inner, count);
            return Some(self.op_const(Add, quotient, rows >> count));
        }
        let opposite = if op == Shl { ShrU } else { Shl };
        match self.func.binary_with_const(opposite, a) {
            Some((inner, first)) if first == count && op != ShrS => {
                Some(self.op_const(And, inner, evaluate(op, ty, &[ty.mask(), count], ty)?))
            }
            _ => self.map_choice(a, ty, |bits| evaluate(op, ty, &[bits, count], ty)),
        }
    }

    pub(super) fn fold_comparison(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let test = |x: u64, y: u64| evaluate(Op::ICmp(cond), ty, &[x, y], Type::I1);
        if a == b {
            return Some(self.func.constant(Type::I1, test(0, 0)?));
        }
        if let Some(constant) = self.func.as_const(b).filter(|_| ty.is_int()) {
            if let Some(value) = self.map_choice(a, Type::I1, |bits| test(bits, constant)) {
                return Some(value);
            }
            let largest = self.maybe_set(a);
            let is_decided = match cond {
                IntCond::Eq | IntCond::Ne => constant & !largest != 0,
                _ => (!cond.is_signed() || self.is_non_negative(a)) && test(0, constant) == test(largest, constant),
            };
            if is_decided {
                return Some(self.func.constant(Type::I1, test(0, constant)?));
            }
        }
        (ty == Type::I64).then(|| self.narrow_comparison(cond, a, b))?
    }

    /// Compares in 32 bits when both sides were widened from there in the same way.
    fn narrow_comparison(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Value> {
        let is_int = |value: Value| match (self.func.as_const(value), self.unary(value)) {
            (Some(bits), _) => i32::try_from(bits as i64).is_ok(),
            (_, Some((Op::SExt, _))) => true,
            _ => self.maybe_set(value) >> 31 == 0,
        };
        let cond = match cond {
            _ if is_int(a) && is_int(b) => cond,
            _ if (self.maybe_set(a) | self.maybe_set(b)) >> 32 != 0 => return None,
            _ => cond.unsigned(),
        };
        let narrow = [a, b].map(|value| self.zext_or_trunc(value, Type::I32));
        Some(self.op(Op::ICmp(cond), &narrow))
    }
}
