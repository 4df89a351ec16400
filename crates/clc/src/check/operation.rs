//! The types of operators' results. Operations on scalar constants fold here.

use cruller_ir::Scalar;

use super::checker::Checker;
use super::conversion::{common_pointer, common_type, convert, implicit, promoted, to_bool};
use super::types::{require_complete, require_complete_or_void};
use super::value::{as_rvalue, check_assignable, negated, value_of};
use super::wide;
use crate::ast::{Contraction, ExprId, ExprKind, Unit, Yields};
use crate::diagnostic::{Reported, Result};
use crate::lexer::Token;
use crate::lint::Lint;
use crate::operator::{BinaryOp, UnaryOp};
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualified, Sign, Type, integer, is_float, promote, scalar_size};
use crate::{constant, fold};

/// What comparing values of this type gives.
fn truth_type(operand: Type) -> Type {
    match operand {
        Type::Number(scalar, lanes @ 2..) => Type::Number(integer(scalar_size(scalar), Sign::Signed), lanes),
        _ => Type::INT,
    }
}

fn has_integer_lanes(ty: Type) -> bool {
    matches!(ty, Type::Number(scalar, _) if !is_float(scalar)) || ty.is_wide()
}

#[cold]
fn bad_operand(checker: &mut Checker, operator: Token, ty: Type) -> Reported {
    checker.error(operator.loc, format!("`{}` cannot take `{}`", checker.text(operator.symbol), checker.show(ty)))
}

#[cold]
fn bad_operands(checker: &mut Checker, operator: Token, left: ExprId, right: ExprId) -> Reported {
    let (left, right) = (checker.show(checker.ty(left)), checker.show(checker.ty(right)));
    checker.error(operator.loc, format!("`{}` cannot take `{left}` and `{right}`", checker.text(operator.symbol)))
}

/// `op` is `None` for `+`.
pub(crate) fn unary(checker: &mut Checker, op: Option<UnaryOp>, operator: Token, operand: ExprId) -> Result<ExprId> {
    let operand = match op {
        Some(UnaryOp::Not) if !checker.ty(operand).is_vector() => to_bool(checker, operand)?,
        _ => promoted(checker, operand)?,
    };
    let (ty, loc) = (checker.ty(operand), operator.loc);
    let scalar = match ty {
        Type::Wide(_) => {
            // `~x` is `-1 - x`.
            let from = wide::constant(checker, if op == Some(UnaryOp::Complement) { u128::MAX } else { 0 }, ty, loc);
            return Ok(wide::binary(checker, op.map_or(BinaryOp::Add, |_| BinaryOp::Sub), from, operand, loc));
        }
        Type::Number(scalar, _) if op != Some(UnaryOp::Complement) || !is_float(scalar) => scalar,
        _ => return Err(bad_operand(checker, operator, ty)),
    };
    let Some(op) = op else { return Ok(as_rvalue(checker.unit, operand)) };
    let kind = match checker.unit.as_const(operand) {
        Some(bits) => ExprKind::Const(fold::unary(op, scalar, bits)),
        None => ExprKind::Unary(op, operand),
    };
    Ok(checker.rvalue(kind, if op == UnaryOp::Not { truth_type(ty) } else { ty }, loc))
}

pub(crate) fn binary(
    checker: &mut Checker,
    op: BinaryOp,
    operator: Token,
    left: ExprId,
    right: ExprId,
) -> Result<ExprId> {
    let (left, mut right, loc) = (value_of(checker, left)?, value_of(checker, right)?, operator.loc);
    if op.is_shift() {
        right = wide::narrowed(checker, right);
    }
    let (a, b) = (checker.ty(left), checker.ty(right));
    if op.is_logical() && !a.is_vector() && !b.is_vector() {
        return logical(checker, op, left, right, loc);
    }
    if matches!(op, BinaryOp::Eq | BinaryOp::Ne)
        && let Some(handle) = [a, b].into_iter().find(|ty| ty.is_handle())
    {
        let both = [implicit(checker, left, handle)?, implicit(checker, right, handle)?];
        let [left, right] = both.map(|operand| convert(checker, operand, Type::ULONG));
        return binary(checker, op, operator, left, right);
    }
    if a.is_pointer() || b.is_pointer() {
        let (left, right) = (wide::narrowed(checker, left), wide::narrowed(checker, right));
        return pointer_operation(checker, op, operator, left, right);
    }
    let Some((ty, right_ty)) = operand_types(checker.unit, op, left, right) else {
        return Err(bad_operands(checker, operator, left, right));
    };
    let (left, right) = (convert(checker, left, ty), convert(checker, right, right_ty));
    if ty.is_wide() {
        return Ok(wide::binary(checker, op, left, right, loc));
    }
    let mut kind = ExprKind::Binary { op, left, right, contraction: checker.contraction };
    if let (Type::Number(scalar, 1), Some(y)) = (ty, checker.unit.as_const(right)) {
        if let Some(bits) = checker.unit.as_const(left).and_then(|x| fold::binary(op, scalar, x, y)) {
            kind = ExprKind::Const(bits);
        } else if y == 0 && matches!(op, BinaryOp::Div | BinaryOp::Rem) && !is_float(scalar) {
            checker.warn_if_live(Lint::DivisionByZero, loc, "division by zero");
        }
    }
    Ok(checker.rvalue(kind, if op.gives_truth() { truth_type(ty) } else { ty }, loc))
}

/// The types to which two numbers are converted for `op`. They differ only for a shift.
#[inline]
fn operand_types(unit: &Unit, op: BinaryOp, left: ExprId, right: ExprId) -> Option<(Type, Type)> {
    let (a, b) = (unit[left].ty, unit[right].ty);
    match (a, b) {
        _ if op.needs_integers() && !(has_integer_lanes(a) && has_integer_lanes(b)) => None,
        (Type::Number(scalar, lanes), Type::Number(count, counts)) if op.is_shift() => {
            let shifted = if lanes == 1 { Type::Number(promote(scalar), 1) } else { a };
            (counts == 1 || counts == lanes).then_some((shifted, Type::Number(count, lanes)))
        }
        (Type::Wide(_), _) if op.is_shift() => b.is_integer().then_some((a, Type::UINT)),
        _ => common_type(unit, left, right).map(|ty| (ty, ty)),
    }
}

/// A comparison, `&&` or `||` of two scalars of one type.
fn test(checker: &mut Checker, op: BinaryOp, left: ExprId, right: ExprId, loc: Loc) -> ExprId {
    checker.rvalue(ExprKind::Binary { op, left, right, contraction: Contraction::Forbidden }, Type::INT, loc)
}

fn logical(checker: &mut Checker, op: BinaryOp, left: ExprId, right: ExprId, loc: Loc) -> Result<ExprId> {
    let (left, right) = (to_bool(checker, left)?, to_bool(checker, right)?);
    let deciding = op == BinaryOp::Or;
    Ok(match checker.unit.as_const(left) {
        Some(known) if (known != 0) == deciding => checker.int(known, loc),
        Some(_) => convert(checker, right, Type::INT),
        None if [left, right].iter().any(|&operand| constant::truth(checker.unit, operand) == Some(deciding)) => {
            let (whole, known) = (test(checker, op, left, right, loc), checker.int(deciding.into(), loc));
            checker.rvalue(ExprKind::Comma(whole, known), Type::INT, loc)
        }
        None => test(checker, op, left, right, loc),
    })
}

fn pointer_operation(
    checker: &mut Checker,
    op: BinaryOp,
    operator: Token,
    left: ExprId,
    right: ExprId,
) -> Result<ExprId> {
    let (a, b, loc, types) = (checker.ty(left), checker.ty(right), operator.loc, &checker.unit.types);
    let are_alike = types.pointee(a).zip(types.pointee(b)).is_some_and(|(x, y)| types.compatible(x.ty, y.ty));
    match op {
        BinaryOp::Add | BinaryOp::Sub if b.is_integer() => return offset(checker, op, left, right, loc),
        BinaryOp::Add if a.is_integer() => return offset(checker, op, right, left, loc),
        _ if op.is_comparison() || (op == BinaryOp::Sub && are_alike) => {}
        _ => return Err(bad_operands(checker, operator, left, right)),
    }
    let ty = common_pointer(checker, left, right, loc).ok_or_else(|| bad_operands(checker, operator, left, right))?;
    let (left, right) = (convert(checker, left, ty), convert(checker, right, ty));
    if op.is_comparison() {
        return Ok(test(checker, op, left, right, loc));
    }
    check_steppable(checker, ty, loc)?;
    let (ptrdiff, stride) = (checker.unit.types.ptrdiff_t(), checker.unit.types.stride(ty).max(1));
    let (left, right) = (convert(checker, left, ptrdiff), convert(checker, right, ptrdiff));
    let bytes = binary(checker, BinaryOp::Sub, operator, left, right)?;
    // The division is exact, so by a power of two it is a shift.
    let (op, by) = if stride.is_power_of_two() { (BinaryOp::Shr, stride.ilog2()) } else { (BinaryOp::Div, stride) };
    let by = checker.int(by.into(), loc);
    binary(checker, op, operator, bytes, by)
}

fn check_steppable(checker: &mut Checker, pointer: Type, loc: Loc) -> Result<()> {
    let pointee = checker.unit.types.pointee(pointer).map_or(Type::Void, |pointee| pointee.ty);
    require_complete_or_void(checker, pointee, loc)
}

/// A pointer plus or minus an integer.
pub(super) fn offset(checker: &mut Checker, op: BinaryOp, pointer: ExprId, count: ExprId, loc: Loc) -> Result<ExprId> {
    let (ty, ptrdiff) = (checker.ty(pointer), checker.unit.types.ptrdiff_t());
    check_steppable(checker, ty, loc)?;
    let mut count = convert(checker, count, ptrdiff);
    if op == BinaryOp::Sub {
        count = negated(checker, count, loc);
    }
    Ok(checker.rvalue(ExprKind::Offset(pointer, count), ty, loc))
}

pub(crate) fn assign(checker: &mut Checker, target: ExprId, value: ExprId, loc: Loc) -> Result<ExprId> {
    check_assignable(checker, target, loc)?;
    let ty = checker.ty(target);
    let value = implicit(checker, value, ty)?;
    Ok(checker.rvalue(ExprKind::Assign(target, value), ty, loc))
}

/// `target op= operand`
pub(crate) fn update(
    checker: &mut Checker,
    op: BinaryOp,
    operator: Token,
    target: ExprId,
    operand: ExprId,
    yields: Yields,
) -> Result<ExprId> {
    check_assignable(checker, target, operator.loc)?;
    let ty = checker.ty(target);
    let old = checker.rvalue(ExprKind::Updated, ty, operator.loc);
    let new = binary(checker, op, operator, old, operand)?;
    if checker.ty(new).is_pointer() != ty.is_pointer() {
        return Err(bad_operands(checker, operator, target, operand));
    }
    let value = implicit(checker, new, ty)?;
    Ok(checker.rvalue(ExprKind::Update { target, value, yields }, ty, operator.loc))
}

/// `++` or `--`, on either side of `target`.
pub(crate) fn increment(checker: &mut Checker, operator: Token, target: ExprId, yields: Yields) -> Result<ExprId> {
    let ty = checker.ty(target);
    if !(ty.is_arithmetic() || ty.is_pointer() || has_integer_lanes(ty)) {
        return Err(bad_operand(checker, operator, ty));
    }
    let op = if operator.symbol == sym::INC { BinaryOp::Add } else { BinaryOp::Sub };
    let one = checker.int(1, operator.loc);
    update(checker, op, operator, target, one, yields)
}

/// `condition ? then : otherwise`
pub(crate) fn conditional(
    checker: &mut Checker,
    condition: ExprId,
    then: ExprId,
    otherwise: ExprId,
    loc: Loc,
) -> Result<ExprId> {
    let (then, otherwise, mask) = (value_of(checker, then)?, value_of(checker, otherwise)?, checker.ty(condition));
    let (a, b) = (checker.ty(then), checker.ty(otherwise));
    let (condition, ty) = if mask.is_vector() {
        (condition, lane_choice_type(checker.unit, mask, then, otherwise))
    } else if a.is_pointer() || b.is_pointer() {
        (to_bool(checker, condition)?, common_pointer(checker, then, otherwise, loc))
    } else {
        let plain = if a == Type::Void || b == Type::Void { Some(Type::Void) } else { (a == b).then_some(a) };
        (to_bool(checker, condition)?, common_type(checker.unit, then, otherwise).or(plain))
    };
    let Some(ty) = ty else {
        let by = if mask.is_vector() { format!(" by `{}`", checker.show(mask)) } else { String::new() };
        let message = format!("`?:` cannot choose between `{}` and `{}`{by}", checker.show(a), checker.show(b));
        return Err(checker.error(loc, message));
    };
    let (then, otherwise) = (convert(checker, then, ty), convert(checker, otherwise, ty));
    Ok(match checker.unit.as_const(condition) {
        Some(known) => as_rvalue(checker.unit, if known != 0 { then } else { otherwise }),
        None => checker.rvalue(ExprKind::Conditional(condition, then, otherwise), ty, loc),
    })
}

/// The result has the mask's number and size of lanes. Two scalars widen without being promoted.
fn lane_choice_type(unit: &Unit, mask: Type, then: ExprId, otherwise: ExprId) -> Option<Type> {
    let ty = match (unit[then].ty.narrowed().scalar(), unit[otherwise].ty.narrowed().scalar()) {
        (Some(a), Some(b)) => Type::Number(a.max(b).max(Scalar::Char), mask.lanes() as u8),
        _ => common_type(unit, then, otherwise)?,
    };
    (has_integer_lanes(mask) && truth_type(ty) == truth_type(mask)).then_some(ty)
}

/// `sizeof`, `_Alignof` or `vec_step` of a type.
pub(crate) fn type_query(checker: &mut Checker, keyword: Token, operand: Qualified) -> Result<ExprId> {
    let value = match (keyword.symbol, operand.ty) {
        (sym::VEC_STEP, Type::Number(_, lanes)) => lanes.next_power_of_two().into(),
        (sym::VEC_STEP, Type::Wide(_)) | (_, Type::Void) => 1,
        (sym::VEC_STEP, _) => return Err(checker.error(keyword.loc, "`vec_step` needs a scalar or a vector")),
        (sym::SIZEOF, ty) => require_complete(checker, ty, keyword.loc)?.size,
        _ => checker.unit.types.align(operand),
    };
    let was_int = checker.dialect.is_from_format_1 && keyword.symbol == sym::VEC_STEP;
    let result = if was_int { Type::INT } else { checker.unit.types.size_t() };
    Ok(checker.constant(value.into(), result, keyword.loc))
}
