//! The values of expressions, one IR value a lane, and the branches that conditions make.

use cruller_ir::{self as ir, Block, IntCond, Op, Value, Values};
use smallvec::smallvec;

use super::memory::Place;
use super::statement::FunctionLowering;
use crate::ast::{ExprId, ExprKind, ExprList, Swizzle, UnaryOp};
use crate::operator::BinaryOp;
use crate::types::Type;

/// The most operators in an operand that is computed whether it is wanted or not, to save a branch.
const SPECULATION: u32 = 12;

impl FunctionLowering<'_, '_, '_> {
    pub(super) fn constant_bits(&self, expr: ExprId) -> Option<u64> {
        match self.unit[expr].kind {
            ExprKind::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Evaluates an expression of any type for its effects.
    pub(super) fn discard(&mut self, expr: ExprId) {
        if self.unit[expr].ty.is_aggregate() {
            self.place(expr);
        } else {
            self.value(expr);
        }
    }

    pub(super) fn scalar(&mut self, expr: ExprId) -> Value {
        self.value(expr)[0]
    }

    /// The lanes of an expression that is not an aggregate.
    pub(super) fn value(&mut self, expr: ExprId) -> Values {
        use ExprKind::*;
        let node = &self.unit[expr];
        match node.kind {
            Const(bits) => self.constant(node.ty, bits),
            _ if self.is_full() && node.ty != Type::Void => self.constant(node.ty, 0),
            Var(var) if let Some(values) = self.settled.get(&var) => values.clone(),
            Var(_) | Literal(_) | Deref(_) | Member(..) | Index(..) => self.object_value(expr),
            Swizzle(vector, swizzle) => self.swizzle(expr, vector, swizzle),
            Address(object) => smallvec![self.find(object, false).address],
            Convert(from) => self.conversion(expr, from),
            Reinterpret(from) => self.reinterpretation(from, node.ty),
            Unary(op, operand) => self.unary(expr, op, operand),
            Binary { op, .. } if op.gives_truth() && !node.ty.is_vector() => self.truth_as_int(expr),
            Binary { op, left, right, contract } => self.binary(expr, op, [left, right], contract),
            Offset(pointer, count) => self.offset(pointer, count),
            Assign(target, value) => self.assignment(expr, target, value),
            Update { target, value, yields_old } => self.update(expr, target, value, yields_old),
            Updated => self.updated(expr),
            Conditional(condition, then, otherwise) => self.conditional(condition, [then, otherwise]),
            Comma(first, second) => {
                self.discard(first);
                self.value(second)
            }
            Vector(parts) => self.concatenation(parts),
            Shuffle(operands) => self.shuffle(operands),
            Call(function, arguments) => self.call(expr, function, arguments, None),
            Builtin(builtin, arguments) => self.builtin_call(expr, builtin, arguments),
            Printf(arguments) => self.printf(expr, arguments),
            Block(block, value) => {
                self.statement(block);
                value.map_or_else(Values::new, |value| self.value(value))
            }
            BlockNumber(function) => {
                let stub = self.outer.block_stub(self.unit, function, node.loc);
                self.builder.multi(Op::Call(stub), &[], &[ir::Type::I32])
            }
            Callee(_) => Values::new(),
        }
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Values {
        let ty = self.lane_type(ty);
        if bits == 0 || ty.space().is_none() {
            return smallvec![self.builder.constant(ty, bits)];
        }
        let address = self.builder.constant(self.outer.session.target.size_type(), bits);
        smallvec![self.builder.typed(Op::IntToPtr, &[address], ty)]
    }

    fn object_value(&mut self, expr: ExprId) -> Values {
        let target = self.target(expr);
        self.locate(self.unit[expr].loc);
        if self.unit[expr].ty == Type::Void { Values::new() } else { self.read(target) }
    }

    fn swizzle(&mut self, expr: ExprId, vector: ExprId, swizzle: Swizzle) -> Values {
        let is_in_memory = match self.unit[vector].kind {
            ExprKind::Var(var) => !self.settled.contains_key(&var),
            kind => matches!(kind, ExprKind::Deref(_) | ExprKind::Member(..) | ExprKind::Index(..)),
        };
        if is_in_memory {
            return self.object_value(expr);
        }
        // The fourth lane of a vector of three can be named, and has no particular value.
        let lanes = self.value(vector);
        (0..self.unit[expr].ty.lanes()).map(|index| lanes[swizzle.lane(index).min(lanes.len() - 1)]).collect()
    }

    pub(super) fn concatenation(&mut self, parts: ExprList) -> Values {
        self.unit.list(parts).iter().flat_map(|&part| self.value(part)).collect()
    }

    fn shuffle(&mut self, operands: ExprList) -> Values {
        let (vectors, indices) = self.unit.list(operands).split_at(2);
        let lanes: Values = vectors.iter().flat_map(|&vector| self.value(vector)).collect();
        indices.iter().map(|&index| lanes[self.constant_bits(index).unwrap_or(0) as usize % lanes.len()]).collect()
    }

    fn offset(&mut self, pointer: ExprId, count: ExprId) -> Values {
        let (start, count) = (Place::new(self.scalar(pointer), 1), self.scalar(count));
        smallvec![self.element(start, count, self.unit.types.stride(self.unit[pointer].ty)).address]
    }

    fn assignment(&mut self, expr: ExprId, target: ExprId, value: ExprId) -> Values {
        let (values, target) = (self.value(value), self.target(target));
        self.locate(self.unit[expr].loc);
        self.write(target, &values);
        values
    }

    fn update(&mut self, expr: ExprId, target: ExprId, value: ExprId, yields_old: bool) -> Values {
        let target = self.target(target);
        self.updates.push((target, Values::new()));
        let new = self.value(value);
        let old = self.updates.pop().map(|(_, old)| old);
        self.locate(self.unit[expr].loc);
        self.write(target, &new);
        old.filter(|_| yields_old).unwrap_or(new)
    }

    fn updated(&mut self, expr: ExprId) -> Values {
        self.locate(self.unit[expr].loc);
        let innermost = self.updates.len() - 1;
        let old = self.read(self.updates[innermost].0);
        self.updates[innermost].1.clone_from(&old);
        old
    }

    fn conditional(&mut self, condition: ExprId, arms: [ExprId; 2]) -> Values {
        let by_lane = self.unit[condition].ty.is_vector();
        if !by_lane && !arms.iter().all(|&arm| self.is_cheap(arm)) {
            return self.diamond(condition, arms, Self::value);
        }
        let masks = if by_lane { self.value(condition) } else { smallvec![self.condition(condition)] };
        let masks: Values = masks
            .into_iter()
            .map(|mask| if by_lane { self.compare_with_zero(IntCond::LtS, mask) } else { mask })
            .collect();
        let [then, otherwise] = arms.map(|arm| self.value(arm));
        let lanes = masks.iter().cycle().zip(then).zip(otherwise);
        lanes.map(|((&mask, a), b)| self.builder.op(Op::Select, &[mask, a, b])).collect()
    }

    /// Runs `lower` on the arm that the condition picks, and joins the values.
    pub(super) fn diamond(
        &mut self,
        condition: ExprId,
        arms: [ExprId; 2],
        lower: impl Fn(&mut Self, ExprId) -> Values,
    ) -> Values {
        let (blocks, join) = ([self.new_block(), self.new_block()], self.new_block());
        self.branch(condition, blocks[0], blocks[1]);
        let mut values = Values::new();
        for (block, arm) in blocks.into_iter().zip(arms) {
            self.builder.block = block;
            values = lower(self, arm);
            self.builder.jump(join, &values);
        }
        self.builder.block = join;
        values.into_iter().map(|value| self.builder.func.add_param(join, self.builder.func.ty(value))).collect()
    }

    fn is_cheap(&self, expr: ExprId) -> bool {
        self.fits_budget(expr, &mut { SPECULATION })
    }

    /// Whether an expression is small, has no effects, and reads only private variables at fixed offsets.
    fn fits_budget(&self, expr: ExprId, budget: &mut u32) -> bool {
        use ExprKind::*;
        let node = &self.unit[expr];
        if *budget == 0 || node.qualifiers.is_volatile {
            return false;
        }
        *budget -= 1;
        match node.kind {
            Const(_) => true,
            Var(var) => self.unit.vars[var].ty.space() == ir::Space::Private,
            Member(a, _) | Swizzle(a, _) | Convert(a) | Reinterpret(a) | Unary(_, a) => self.fits_budget(a, budget),
            Binary { op: BinaryOp::Div | BinaryOp::Rem, .. } => false,
            Binary { left, right, .. } => self.fits_budget(left, budget) && self.fits_budget(right, budget),
            Conditional(a, b, c) => [a, b, c].iter().all(|&operand| self.fits_budget(operand, budget)),
            _ => false,
        }
    }

    /// Skips conversions that keep a value's truth.
    fn tested(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Convert(from) = self.unit[expr].kind {
            let keeps_truth = self.unit[expr].ty == Type::BOOL || self.unit[from].ty == Type::BOOL;
            if !keeps_truth {
                break;
            }
            expr = from;
        }
        expr
    }

    /// Ends the block with a jump to `then` if a scalar is not zero, and to `otherwise` if it is.
    pub(super) fn branch(&mut self, condition: ExprId, then: Block, otherwise: Block) {
        let condition = self.tested(condition);
        let node = &self.unit[condition];
        match node.kind {
            ExprKind::Const(bits) if node.ty.is_integer() => {
                self.builder.jump(if bits != 0 { then } else { otherwise }, &[])
            }
            ExprKind::Unary(UnaryOp::Not, operand) => self.branch(operand, otherwise, then),
            ExprKind::Binary { op, left, right, .. } if op.is_logical() && !self.is_cheap(right) => {
                let undecided = self.new_block();
                let (holds, fails) = if op == BinaryOp::And { (undecided, otherwise) } else { (then, undecided) };
                self.branch(left, holds, fails);
                self.builder.block = undecided;
                self.branch(right, then, otherwise);
            }
            _ => {
                let holds = self.condition(condition);
                self.builder.branch(holds, then, otherwise);
            }
        }
    }

    /// Whether a scalar is not zero, as an `i1`.
    pub(super) fn condition(&mut self, expr: ExprId) -> Value {
        let expr = self.tested(expr);
        match self.unit[expr].kind {
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let holds = self.condition(operand);
                self.complement(holds)
            }
            ExprKind::Binary { op, left, right, .. } if op.is_comparison() => self.comparison(op, [left, right])[0],
            ExprKind::Binary { op, left, right, .. } if op.is_logical() => self.short_circuit(op, left, right),
            _ => {
                let value = self.scalar(expr);
                self.is_nonzero(value)
            }
        }
    }

    fn short_circuit(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Value {
        let first = self.condition(left);
        if self.is_cheap(right) {
            let second = self.condition(right);
            return self.builder.op(if op == BinaryOp::And { Op::And } else { Op::Or }, &[first, second]);
        }
        let (undecided, join) = (self.new_block(), self.new_block());
        let decided =
            ir::Edge { to: join, args: smallvec![self.builder.constant(ir::Type::I1, (op == BinaryOp::Or).into())] };
        if op == BinaryOp::And {
            self.builder.branch(first, undecided, decided);
        } else {
            self.builder.branch(first, decided, undecided);
        }
        self.builder.block = undecided;
        let second = self.condition(right);
        self.builder.jump(join, &[second]);
        self.builder.block = join;
        self.builder.func.add_param(join, ir::Type::I1)
    }

    pub(super) fn truth_as_int(&mut self, expr: ExprId) -> Values {
        let holds = self.condition(expr);
        smallvec![self.resize(holds, ir::Type::I32, false)]
    }
}
