//! Conversions: implicit ones, casts, and the common type of two operands.

use cruller_ir::{Scalar, Space};

use super::checker::Checker;
use super::value::{as_rvalue, change_type, negated, value_of};
use super::wide;
use crate::ast::{ExprId, Unit};
use crate::constant::is_null;
use crate::diagnostic::Result;
use crate::fold;
use crate::lint::Lint;
use crate::source::{Loc, Pos};
use crate::types::{Qualified, Type, Types, encloses, is_float, promote};

const SPACES_DIFFER: &str = ": the address spaces differ";

/// Converts a value, which the caller knows can be converted.
#[inline]
pub(crate) fn convert(checker: &mut Checker, expr: ExprId, to: Type) -> ExprId {
    match (checker.ty(expr), to) {
        (from, _) if from == to => expr,
        (_, Type::Wide(_)) => wide::convert_to(checker, expr, to),
        (Type::Wide(_), _) if to != Type::Void => wide::convert_from(checker, expr, to),
        _ => change_type(checker, expr, to),
    }
}

/// Converts for an assignment or a cast. There, though not beside an operator, `true` is -1 in a vector.
fn convert_whole(checker: &mut Checker, mut expr: ExprId, to: Type) -> ExprId {
    if checker.ty(expr) == Type::BOOL && to.is_vector() && !checker.dialect.is_from_format_1 {
        expr = all_ones_if(checker, expr, checker.loc(expr));
    }
    convert(checker, expr, to)
}

fn all_ones_if(checker: &mut Checker, truth: ExprId, loc: Loc) -> ExprId {
    let number = convert(checker, truth, Type::INT);
    negated(checker, number, loc)
}

pub(crate) fn promoted(checker: &mut Checker, expr: ExprId) -> Result<ExprId> {
    let expr = value_of(checker, expr)?;
    Ok(checker.ty(expr).scalar().map_or(expr, |scalar| convert(checker, expr, Type::Number(promote(scalar), 1))))
}

/// Converts a condition to `bool`.
pub(crate) fn to_bool(checker: &mut Checker, expr: ExprId) -> Result<ExprId> {
    let expr = value_of(checker, expr)?;
    let ty = checker.ty(expr);
    if ty.is_arithmetic() || ty.is_pointer() {
        return Ok(convert(checker, expr, Type::BOOL));
    }
    let hint = if ty.is_vector() { "; use `any` or `all`" } else { "" };
    Err(checker.error(checker.loc(expr), format!("a condition must be a scalar, not `{}`{hint}", checker.show(ty))))
}

/// Converts as assignment does.
#[inline]
pub(crate) fn implicit(checker: &mut Checker, expr: ExprId, to: Type) -> Result<ExprId> {
    let expr = value_of(checker, expr)?;
    if checker.ty(expr) == to {
        return Ok(expr);
    }
    check_implicit(checker, expr, to)?;
    Ok(convert_whole(checker, expr, to))
}

fn check_implicit(checker: &mut Checker, expr: ExprId, to: Type) -> Result<()> {
    let (from, loc, unit) = (checker.ty(expr), checker.loc(expr), &*checker.unit);
    let warn = |checker: &mut Checker, lint, problem: &str| {
        checker.warning(lint, loc, format!("converting `{}` to `{}` {problem}", checker.show(from), checker.show(to)));
    };
    let refuse = |checker: &mut Checker, hint: &str| {
        checker.error(loc, format!("`{}` cannot be converted to `{}`{hint}", checker.show(from), checker.show(to)))
    };
    match (from, to) {
        (Type::Number(source, 1), Type::Number(target, 1)) => warn_if_value_changes(checker, expr, source, target),
        (_, Type::Number(..) | Type::Wide(_) | Type::Atomic(_)) if from.is_arithmetic() => {}
        (Type::Pointer(_), Type::BOOL) => {}
        _ if has_null(to) && is_null(unit, expr) => {}
        (_, Type::Sampler) if from.is_integer() && unit.as_const(expr).is_some() => {}
        _ if let (Some(source), Some(target)) = (unit.types.pointee(from), unit.types.pointee(to)) => {
            if !encloses(target.space(), source.space()) {
                return Err(refuse(checker, SPACES_DIFFER));
            }
            if let Some(problem) = pointee_mismatch(&unit.types, source, target) {
                warn(checker, Lint::MismatchedPointers, problem);
            }
        }
        _ if (from.is_pointer() && to.is_integer()) || (from.is_integer() && to.is_pointer()) => {
            warn(checker, Lint::IntegerAsPointer, "needs a cast");
        }
        _ => {
            let hint = vector_hint(checker, from, to);
            return Err(refuse(checker, &hint));
        }
    }
    Ok(())
}

/// Whether a null pointer constant converts to the type.
pub(super) fn has_null(ty: Type) -> bool {
    matches!(ty, Type::Pointer(_) | Type::Event) || ty.is_handle()
}

fn vector_hint(checker: &Checker, from: Type, to: Type) -> String {
    let has_function = from.is_vector() && from.lanes() == to.lanes();
    if has_function { format!("; use `convert_{}`", checker.show(to)) } else { String::new() }
}

fn pointee_mismatch(types: &Types, from: Qualified, to: Qualified) -> Option<&'static str> {
    let (had, has) = (from.qualifiers, to.qualifiers);
    if from.ty != Type::Void && to.ty != Type::Void && !types.compatible(from.ty, to.ty) {
        return Some("changes the type pointed to");
    }
    let loses_const = had.is_const && !has.is_const && to.space() != Space::Constant;
    (loses_const || (had.is_volatile && !has.is_volatile)).then_some("drops a qualifier")
}

fn warn_if_value_changes(checker: &mut Checker, expr: ExprId, from: Scalar, to: Scalar) {
    let Some(bits) = checker.unit.as_const(expr).filter(|_| !is_float(to) && to != Scalar::Bool) else { return };
    let (old, new) = (fold::to_f64(from, bits), fold::to_f64(to, fold::convert(from, to, bits)));
    let (width, loc) = (to.ty().bits() as i32, checker.loc(expr));
    // Taking the same bits with the other sign is too common to warn of.
    let fits = !is_float(from) && old >= -(2_f64.powi(width)) && old <= 2_f64.powi(width) - 1.0;
    // The values of predefined macros have no place in the source.
    let is_users = loc.pos != Pos::NONE && (!is_float(from) || checker.is_last_literal(expr));
    if old != new && !fits && is_users {
        let message = format!("converting to `{to}` changes this value from {old} to {new}");
        checker.warn_if_live(Lint::ChangedValue, loc, message);
    }
}

/// `(to) expr`
pub(crate) fn cast(checker: &mut Checker, expr: ExprId, to: Type, loc: Loc) -> Result<ExprId> {
    let mut expr = value_of(checker, expr)?;
    checker.forget_literal();
    let from = checker.ty(expr);
    if !can_cast(checker, expr, to) {
        let hint =
            if from.is_pointer() && to.is_pointer() { SPACES_DIFFER.into() } else { vector_hint(checker, from, to) };
        let message = format!("`{}` cannot be cast to `{}`{hint}", checker.show(from), checker.show(to));
        return Err(checker.error(loc, message));
    }
    let was_all_ones = from == Type::BOOL && matches!(to, Type::Number(lane, 2..) if !is_float(lane));
    if was_all_ones && checker.dialect.is_from_format_1 {
        expr = all_ones_if(checker, expr, loc);
    }
    let converted = convert_whole(checker, expr, to);
    Ok(as_rvalue(checker.unit, converted))
}

fn can_cast(checker: &Checker, expr: ExprId, to: Type) -> bool {
    let (from, unit) = (checker.ty(expr), &*checker.unit);
    let space = |ty| unit.types.pointee(ty).map(Qualified::space);
    match to {
        Type::Void => true,
        Type::Number(Scalar::Half, _) => checker.dialect.half && (from == to || from.is_arithmetic()),
        _ if from == to => true,
        Type::Number(..) | Type::Wide(_) if from.is_arithmetic() => true,
        _ if has_null(to) && is_null(unit, expr) => true,
        Type::Sampler => from.is_integer() && unit.as_const(expr).is_some(),
        _ => match (space(from), space(to)) {
            (Some(a), Some(b)) => encloses(a, b) || encloses(b, a),
            (Some(_), None) => to.is_integer() || to.is_wide(),
            (None, Some(_)) => from.is_integer() || from.is_wide(),
            (None, None) => false,
        },
    }
}

/// The type that C's usual arithmetic conversions, and OpenCL's widening of scalars, give two values.
#[inline]
pub(super) fn common_type(unit: &Unit, a: ExprId, b: ExprId) -> Option<Type> {
    // A constant of higher rank, as in `bytes + 1`, is taken for what it plainly means.
    let widens = |expr: ExprId, scalar: Scalar, element: Scalar| {
        scalar <= element || (unit.as_const(expr).is_some() && is_float(scalar) == is_float(element))
    };
    match (unit[a].ty, unit[b].ty) {
        (Type::Number(x, 1), Type::Number(y, 1)) => Some(Type::Number(promote(x.max(y)), 1)),
        (Type::Wide(sign), other) | (other, Type::Wide(sign)) => wide::common_type(sign, other),
        (Type::Number(scalar, 1), vector @ Type::Number(element, _)) => widens(a, scalar, element).then_some(vector),
        (vector @ Type::Number(element, _), Type::Number(scalar, 1)) => widens(b, scalar, element).then_some(vector),
        (x @ Type::Number(..), y) => (x == y).then_some(x),
        _ => None,
    }
}

/// The type in which two pointers, or a pointer and an integer, are compared or chosen between.
pub(super) fn common_pointer(checker: &mut Checker, a: ExprId, b: ExprId, loc: Loc) -> Option<Type> {
    let (x, y) = (checker.ty(a), checker.ty(b));
    let (first, second) = match (checker.unit.types.pointee(x), checker.unit.types.pointee(y)) {
        (Some(_), _) if is_null(checker.unit, b) => return Some(x),
        (_, Some(_)) if is_null(checker.unit, a) => return Some(y),
        (Some(first), Some(second)) => (first, second),
        (Some(_), None) | (None, Some(_)) if x.is_integer() || y.is_integer() => {
            checker.warning(Lint::IntegerAsPointer, loc, "a pointer is mixed with an integer");
            return Some(if x.is_pointer() { x } else { y });
        }
        _ => return None,
    };
    let (outer, inner) = if encloses(first.space(), second.space()) { (first, second) } else { (second, first) };
    if !encloses(outer.space(), inner.space()) {
        return None;
    }
    let same = checker.unit.types.compatible(first.ty, second.ty);
    if !same && first.ty != Type::Void && second.ty != Type::Void {
        let message = format!("`{}` and `{}` point to different types", checker.show(x), checker.show(y));
        checker.warning(Lint::MismatchedPointers, loc, message);
    }
    let pointee = if same { first.ty } else { Type::Void };
    Some(checker.unit.types.pointer_to(pointee.with(inner.qualifiers.within(outer.qualifiers))))
}
