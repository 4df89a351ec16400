//! The types of operators' results. Operations on scalar constants fold here.

use cruller_ir::Scalar;

use super::Parser;
use super::conversion::promote;
use super::wide::narrow_type;
use crate::ast::{ExprId, ExprKind, UnaryOp};
use crate::diagnostic::{Reported, Result};
use crate::fold;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::operator::BinaryOp;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Type, integer, is_float, scalar_size};

/// What comparing values of this type gives.
fn truth_type(operand: Type) -> Type {
    match operand {
        Type::Number(scalar, lanes @ 2..) => Type::Number(integer(scalar_size(scalar), true), lanes),
        _ => Type::INT,
    }
}

fn has_integer_lanes(ty: Type) -> bool {
    matches!(ty, Type::Number(scalar, _) if !is_float(scalar)) || ty.is_wide()
}

impl Parser<'_, '_> {
    /// `op` is `None` for `+`.
    pub(super) fn unary_operation(&mut self, op: Option<UnaryOp>, operator: Token, operand: ExprId) -> Result<ExprId> {
        let operand = match op {
            Some(UnaryOp::Not) if !self.ty(operand).is_vector() => self.truth(operand)?,
            _ => self.promoted(operand)?,
        };
        let ty = self.ty(operand);
        if ty.is_wide() {
            // `~x` is `-1 - x`.
            let from =
                self.wide_constant(if op == Some(UnaryOp::Complement) { u128::MAX } else { 0 }, ty, operator.loc);
            return Ok(self.wide_operation(op.map_or(BinaryOp::Add, |_| BinaryOp::Sub), from, operand, operator.loc));
        }
        let (Type::Number(scalar, _), true) = (ty, op != Some(UnaryOp::Complement) || has_integer_lanes(ty)) else {
            return Err(self.bad_operand(operator, ty));
        };
        let Some(op) = op else { return Ok(self.not_lvalue(operand)) };
        let kind = self
            .as_const(operand)
            .map_or(ExprKind::Unary(op, operand), |bits| ExprKind::Const(fold::unary(op, scalar, bits)));
        Ok(self.node(kind, if op == UnaryOp::Not { truth_type(ty) } else { ty }, operator.loc))
    }

    #[cold]
    fn bad_operand(&mut self, operator: Token, ty: Type) -> Reported {
        self.error(operator.loc, format!("`{}` cannot take `{}`", self.text(operator.symbol), self.show(ty)))
    }

    #[cold]
    fn bad_operands(&mut self, operator: Token, left: ExprId, right: ExprId) -> Reported {
        let (left, right) = (self.show(self.ty(left)), self.show(self.ty(right)));
        self.error(operator.loc, format!("`{}` cannot take `{left}` and `{right}`", self.text(operator.symbol)))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, operator: Token, left: ExprId, right: ExprId) -> Result<ExprId> {
        let (left, mut right, loc) = (self.value(left)?, self.value(right)?, operator.loc);
        if op.is_shift() {
            right = self.narrowed(right);
        }
        let (a, b) = (self.ty(left), self.ty(right));
        if op.is_logical() && !a.is_vector() && !b.is_vector() {
            return self.logical(op, left, right, loc);
        }
        if let Some(handle) = [a, b].into_iter().find(|ty| ty.is_handle() && matches!(op, BinaryOp::Eq | BinaryOp::Ne))
        {
            let both = [self.assigned(left, handle)?, self.assigned(right, handle)?];
            let [left, right] = both.map(|operand| self.convert(operand, Type::Number(Scalar::ULong, 1)));
            return self.binary(op, operator, left, right);
        }
        if a.is_pointer() || b.is_pointer() {
            let (left, right) = (self.narrowed(left), self.narrowed(right));
            return self.pointer_operation(op, operator, left, right);
        }
        let operands = match (a, b) {
            _ if op.needs_integers() && !(has_integer_lanes(a) && has_integer_lanes(b)) => None,
            (Type::Number(scalar, lanes), Type::Number(count, counts)) if op.is_shift() => {
                let shifted = if lanes == 1 { Type::Number(promote(scalar), 1) } else { a };
                (counts == 1 || counts == lanes).then_some((shifted, Type::Number(count, lanes)))
            }
            (Type::Wide { .. }, _) if op.is_shift() => b.is_integer().then_some((a, Type::Number(Scalar::UInt, 1))),
            _ => self.common_type(left, right).map(|ty| (ty, ty)),
        };
        let Some((ty, right_ty)) = operands else { return Err(self.bad_operands(operator, left, right)) };
        let (left, right) = (self.convert(left, ty), self.convert(right, right_ty));
        if ty.is_wide() {
            return Ok(self.wide_operation(op, left, right, loc));
        }
        let mut kind = ExprKind::Binary { op, left, right, contract: self.contract };
        if let (Type::Number(scalar, 1), Some(y)) = (ty, self.as_const(right)) {
            if let Some(bits) = self.as_const(left).and_then(|x| fold::binary(op, scalar, x, y)) {
                kind = ExprKind::Const(bits);
            } else if y == 0 && matches!(op, BinaryOp::Div | BinaryOp::Rem) && !is_float(scalar) {
                self.warn_if_live(Lint::DivisionByZero, loc, "division by zero");
            }
        }
        Ok(self.node(kind, if op.gives_truth() { truth_type(ty) } else { ty }, loc))
    }

    fn logical(&mut self, op: BinaryOp, left: ExprId, right: ExprId, loc: Loc) -> Result<ExprId> {
        let (left, right) = (self.truth(left)?, self.truth(right)?);
        let deciding = op == BinaryOp::Or;
        Ok(match self.as_const(left) {
            Some(known) if (known != 0) == deciding => self.int(known, loc),
            Some(_) => self.convert(right, Type::INT),
            None if [left, right].iter().any(|&operand| self.known_truth(operand) == Some(deciding)) => {
                let whole = self.node(ExprKind::Binary { op, left, right, contract: false }, Type::INT, loc);
                let known = self.int(deciding.into(), loc);
                self.node(ExprKind::Comma(whole, known), Type::INT, loc)
            }
            None => self.node(ExprKind::Binary { op, left, right, contract: false }, Type::INT, loc),
        })
    }

    fn pointer_operation(&mut self, op: BinaryOp, operator: Token, left: ExprId, right: ExprId) -> Result<ExprId> {
        let (a, b, loc) = (self.ty(left), self.ty(right), operator.loc);
        let types = &self.unit.types;
        let is_difference =
            matches!((types.pointee(a), types.pointee(b)), (Some(x), Some(y)) if types.compatible(x.ty, y.ty));
        match op {
            BinaryOp::Add | BinaryOp::Sub if b.is_integer() => {
                return self.offset(left, right, op == BinaryOp::Sub, loc);
            }
            BinaryOp::Add if a.is_integer() => return self.offset(right, left, false, loc),
            _ if op.is_comparison() || (op == BinaryOp::Sub && is_difference) => {}
            _ => return Err(self.bad_operands(operator, left, right)),
        }
        let ty = self.common_pointer(left, right, loc).ok_or_else(|| self.bad_operands(operator, left, right))?;
        let (left, right) = (self.convert(left, ty), self.convert(right, ty));
        if op.is_comparison() {
            return Ok(self.node(ExprKind::Binary { op, left, right, contract: false }, Type::INT, loc));
        }
        self.check_steppable(ty, loc)?;
        let (ptrdiff, stride) = (self.unit.types.ptrdiff_t(), self.unit.types.stride(ty).max(1));
        let (left, right) = (self.convert(left, ptrdiff), self.convert(right, ptrdiff));
        let bytes = self.binary(BinaryOp::Sub, operator, left, right)?;
        // The division is exact, so by a power of two it is a shift.
        let (op, by) = if stride.is_power_of_two() { (BinaryOp::Shr, stride.ilog2()) } else { (BinaryOp::Div, stride) };
        let by = self.int(by.into(), loc);
        self.binary(op, operator, bytes, by)
    }

    fn check_steppable(&mut self, pointer: Type, loc: Loc) -> Result<()> {
        match self.unit.types.pointee(pointer) {
            Some(pointee) if pointee.ty != Type::Void => self.complete(pointee.ty, loc).map(drop),
            _ => Ok(()),
        }
    }

    /// A pointer plus or minus an integer.
    pub(super) fn offset(&mut self, pointer: ExprId, count: ExprId, backwards: bool, loc: Loc) -> Result<ExprId> {
        let (ty, ptrdiff) = (self.ty(pointer), self.unit.types.ptrdiff_t());
        self.check_steppable(ty, loc)?;
        let mut count = self.convert(count, ptrdiff);
        if backwards {
            count = self.negated(count, loc)?;
        }
        Ok(self.node(ExprKind::Offset(pointer, count), ty, loc))
    }

    pub(super) fn negated(&mut self, number: ExprId, loc: Loc) -> Result<ExprId> {
        self.unary_operation(Some(UnaryOp::Negate), Token::new(crate::lexer::Kind::Punct, sym::MINUS, loc), number)
    }

    pub(super) fn assign(&mut self, target: ExprId, value: ExprId, loc: Loc) -> Result<ExprId> {
        self.check_assignable(target, loc)?;
        let value = self.assigned(value, self.ty(target))?;
        Ok(self.node(ExprKind::Assign(target, value), self.ty(target), loc))
    }

    /// `target op= operand`
    pub(super) fn update(
        &mut self,
        op: BinaryOp,
        operator: Token,
        target: ExprId,
        operand: ExprId,
        yields_old: bool,
    ) -> Result<ExprId> {
        self.check_assignable(target, operator.loc)?;
        let ty = self.ty(target);
        let old = self.node(ExprKind::Updated, ty, operator.loc);
        let new = self.binary(op, operator, old, operand)?;
        if self.ty(new).is_pointer() != ty.is_pointer() {
            return Err(self.bad_operands(operator, target, operand));
        }
        let value = self.assigned(new, ty)?;
        Ok(self.node(ExprKind::Update { target, value, yields_old }, ty, operator.loc))
    }

    pub(super) fn increment(&mut self, operator: Token, target: ExprId, yields_old: bool) -> Result<ExprId> {
        match self.ty(target) {
            Type::Number(_, 1) | Type::Pointer(_) => {}
            ty if has_integer_lanes(ty) => {}
            ty => return Err(self.bad_operand(operator, ty)),
        }
        let one = self.int(1, operator.loc);
        self.update(
            if operator.symbol == sym::INC { BinaryOp::Add } else { BinaryOp::Sub },
            operator,
            target,
            one,
            yields_old,
        )
    }

    /// `condition ? then : otherwise`
    pub(super) fn choice(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId, loc: Loc) -> Result<ExprId> {
        let (then, otherwise, mask) = (self.value(then)?, self.value(otherwise)?, self.ty(condition));
        let (a, b) = (self.ty(then), self.ty(otherwise));
        let (condition, ty) = if mask.is_vector() {
            (condition, self.lane_choice_type(mask, then, otherwise))
        } else if a.is_pointer() || b.is_pointer() {
            (self.truth(condition)?, self.common_pointer(then, otherwise, loc))
        } else {
            let plain = if a == Type::Void || b == Type::Void { Some(Type::Void) } else { (a == b).then_some(a) };
            (self.truth(condition)?, self.common_type(then, otherwise).or(plain))
        };
        let Some(ty) = ty else {
            let by = if mask.is_vector() { format!(" by `{}`", self.show(mask)) } else { String::new() };
            return Err(
                self.error(loc, format!("`?:` cannot choose between `{}` and `{}`{by}", self.show(a), self.show(b)))
            );
        };
        let (then, otherwise) = (self.convert(then, ty), self.convert(otherwise, ty));
        Ok(match self.as_const(condition) {
            Some(known) => self.not_lvalue(if known != 0 { then } else { otherwise }),
            None => self.node(ExprKind::Conditional(condition, then, otherwise), ty, loc),
        })
    }

    /// The result has the mask's number and size of lanes. Two scalars widen without being promoted.
    fn lane_choice_type(&self, mask: Type, then: ExprId, otherwise: ExprId) -> Option<Type> {
        let ty = match (narrow_type(self.ty(then)).scalar(), narrow_type(self.ty(otherwise)).scalar()) {
            (Some(a), Some(b)) => Type::Number(a.max(b).max(Scalar::Char), mask.lanes() as u8),
            _ => self.common_type(then, otherwise)?,
        };
        (has_integer_lanes(mask) && truth_type(ty) == truth_type(mask)).then_some(ty)
    }
}
