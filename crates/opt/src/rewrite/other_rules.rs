//! Identities of conversions, selects and pointers, and what the launch or the program's constants decide.

use cruller_ir::{InstData, IntCond, Op, Query, Sign, Space, Type, Value, Values};
use smallvec::smallvec;

use super::evaluate::evaluate;
use super::rewriter::Rewriter;

impl Rewriter<'_> {
    pub(super) fn fold_conversion(&mut self, op: Op, a: Value, to: Type) -> Option<Value> {
        use Op::*;
        let from = self.ty(a);
        match op {
            SExt if self.is_non_negative(a) => return Some(self.typed(ZExt, &[a], to)),
            Trunc if self.demand(a, to.mask()) != a => {
                return Some(self.typed(Trunc, &[self.demand(a, to.mask())], to));
            }
            _ => {}
        }
        if to.space().is_none()
            && let Some(value) = self.map_choice(a, to, |bits| evaluate(op, from, &[bits], to))
        {
            return Some(value);
        }
        let (first, source) = self.unary(a)?;
        let origin = self.ty(source);
        match (first, op) {
            (ZExt | SExt, Trunc) => Some(self.resize(source, to, first.sign())),
            (ZExt, ZExt) | (SExt, SExt) | (Trunc, Trunc) => Some(self.typed(op, &[source], to)),
            (SExt, SToF) | (ZExt, UToF) if origin == Type::I32 => Some(self.typed(op, &[source], to)),
            (ZExt, SToF) if origin == Type::I32 => Some(self.typed(UToF, &[source], to)),
            // A 64-bit mask would hide from later passes that the value came from 32 bits.
            (Trunc, ZExt) if origin == to && (to == Type::I32 || self.maybe_set(source) & !from.mask() == 0) => {
                Some(self.op_const(And, source, from.mask()))
            }
            (Bitcast, Bitcast) | (PtrToInt, IntToPtr) | (IntToPtr, PtrToInt) | (SpaceCast, SpaceCast)
                if origin == to =>
            {
                Some(source)
            }
            (FConvert, FConvert) if origin == to && from.bits() > to.bits() => Some(source),
            _ => None,
        }
    }

    /// If `value` is one of two constants, the same choice between what `map` makes of them.
    pub(super) fn map_choice(&mut self, value: Value, ty: Type, map: impl Fn(u64) -> Option<u64>) -> Option<Value> {
        let data = self.func.producer(value)?;
        let (condition, sides) = match (data.op, data.args.as_slice()) {
            (Op::ZExt, &[condition]) if self.ty(condition) == Type::I1 => (condition, [1, 0]),
            (Op::SExt, &[condition]) if self.ty(condition) == Type::I1 => (condition, [self.ty(value).mask(), 0]),
            (Op::Select, &[condition, a, b]) => (condition, [self.func.as_const(a)?, self.func.as_const(b)?]),
            _ => return None,
        };
        let [a, b] = [map(sides[0])?, map(sides[1])?].map(|bits| self.func.constant(ty, bits));
        Some(self.op(Op::Select, &[condition, a, b]))
    }

    pub(super) fn fold_special(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        match (op, args) {
            (Op::ICmp(cond), &[a, b]) => self.fold_comparison(cond, a, b),
            (Op::Select, &[condition, a, b]) => self.fold_select(condition, a, b, ty),
            (Op::Abs, &[a]) => self.is_non_negative(a).then_some(a),
            (Op::PtrAdd, &[base, offset]) => match self.func.as_const(offset)? {
                0 => Some(base),
                second => {
                    let (base, first) = self.func.binary_with_const(Op::PtrAdd, base)?;
                    let sum = self.func.constant(self.ty(offset), first.wrapping_add(second));
                    Some(self.op(Op::PtrAdd, &[base, sum]))
                }
            },
            _ => None,
        }
    }

    fn fold_select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let Some(bit) = self.func.as_const(condition) {
            return Some([b, a][bit as usize]);
        }
        if let Some(positive) = self.negation_of(condition) {
            return Some(self.op(Op::Select, &[positive, b, a]));
        }
        // A select under the same condition has already been decided.
        let side = |value: Value, index: usize| {
            self.func
                .producer(value)
                .filter(|data| data.op == Op::Select && data.args[0] == condition)
                .map_or(value, |data| data.args[index])
        };
        let decided = [condition, side(a, 1), side(b, 2)];
        match (self.func.as_const(a), self.func.as_const(b)) {
            _ if a == b => Some(a),
            _ if decided[1..] != [a, b] => Some(self.op(Op::Select, &decided)),
            _ if ty == Type::I1 => Some(self.select_condition(condition, a, b)),
            (Some(bits), Some(0)) if ty.is_int() && (bits == 1 || bits == ty.mask()) => {
                Some(self.resize(condition, ty, if bits == 1 { Sign::Unsigned } else { Sign::Signed }))
            }
            _ if ty.is_int() => self.fold_min_max(condition, a, b),
            _ => None,
        }
    }

    /// Targets keep conditions in registers of their own, which they can combine but not select among.
    fn select_condition(&mut self, condition: Value, a: Value, b: Value) -> Value {
        match (self.func.as_const(a), self.func.as_const(b)) {
            (Some(1), _) => return self.op(Op::Or, &[condition, b]),
            (_, Some(0)) => return self.op(Op::And, &[condition, a]),
            _ => {}
        }
        let opposite = self.op_const(Op::Xor, condition, 1);
        if self.func.as_const(b) == Some(1) {
            return self.op(Op::Or, &[opposite, a]);
        }
        let sides = [[condition, a], [opposite, b]].map(|side| self.op(Op::And, &side));
        self.op(Op::Or, &sides)
    }

    fn fold_min_max(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        use IntCond::*;
        let data = self.func.producer(condition)?;
        let cond = match data.op {
            Op::ICmp(cond) if data.args[..] == [a, b] => cond,
            Op::ICmp(cond) if data.args[..] == [b, a] => cond.swapped(),
            _ => return None,
        };
        let op = match cond {
            Eq => return Some(b),
            Ne => return Some(a),
            LtS | LeS => Op::MinS,
            LtU | LeU => Op::MinU,
            GtS | GeS => Op::MaxS,
            GtU | GeU => Op::MaxU,
        };
        Some(self.op(op, &[a, b]))
    }

    pub(super) fn fold_query(&mut self, op: Op, ty: Type) -> Option<Value> {
        let size = |dimension: u8| self.env.group_size.map(|size| size[usize::from(dimension)]);
        let known = match op {
            Op::Query(Query::EnqueuedLocalSize(dimension)) => size(dimension),
            Op::Query(Query::LocalSize(dimension)) => {
                size(dimension).filter(|&size| self.env.whole_groups || size == 1)
            }
            Op::Query(Query::SubGroupMaxSize) => self.env.sub_group_size,
            _ => None,
        };
        Some(self.func.constant(ty, known?.into()))
    }

    /// The results of an instruction that is not pure, where they are known all the same.
    pub(super) fn fold_effect(&mut self, data: &InstData) -> Option<Values> {
        match data.op {
            Op::Shuffle => self.func.as_const(data.args[0]).map(|_| smallvec![data.args[0]]),
            Op::Load(access) if !access.volatile && self.ty(data.args[0]) == Type::Ptr(Space::Constant) => {
                self.fold_load(data)
            }
            _ => None,
        }
    }

    fn fold_load(&mut self, data: &InstData) -> Option<Values> {
        let (base, offset) = self.func.binary_with_const(Op::PtrAdd, data.args[0]).unwrap_or((data.args[0], 0));
        let Op::GlobalAddr(global) = self.func.producer(base)?.op else { return None };
        let (global, ty) = (&self.env.globals[global], self.ty(data.result()));
        let size = self.env.target.size_of(ty) as usize;
        let start = usize::try_from(offset).ok()?;
        let end = start.checked_add(size * data.results().len())?;
        let bytes = global.init.as_ref()?;
        if end > global.size as usize || !global.relocations.is_empty() || ty.space().is_some() {
            return None;
        }
        let read =
            |at: usize| (at..at + size).rev().fold(0, |bits, at| bits << 8 | u64::from(*bytes.get(at).unwrap_or(&0)));
        Some((start..end).step_by(size).map(|at| self.func.constant(ty, read(at))).collect())
    }
}
