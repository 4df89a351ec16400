//! `long long`. Operations on constants fold here, and the others become calls to the library's `wide.cl`.

use cruller_ir::Scalar;

use super::checker::Checker;
use super::value::{call_helper, change_type};
use crate::ast::{Arguments, ExprId, ExprKind};
use crate::operator::BinaryOp;
use crate::source::Loc;
use crate::types::{Sign, Type, integer, is_float};
use crate::{constant, fold};

/// What the library takes and gives in its place.
const HALVES: Type = Type::Number(Scalar::ULong, 2);

/// How the names of the library's functions end.
fn suffix(sign: Sign) -> char {
    if sign == Sign::Signed { 's' } else { 'u' }
}

/// The usual arithmetic conversions, for a `long long` of this sign and another type.
pub(super) fn common_type(sign: Sign, other: Type) -> Option<Type> {
    match other {
        Type::Wide(other) => Some(Type::Wide(sign.common(other))),
        Type::Number(scalar, 1) if !is_float(scalar) => Some(Type::Wide(sign)),
        Type::Number(..) => Some(other),
        _ => None,
    }
}

fn constant_to_scalar(bits: u128, sign: Sign, to: Scalar) -> u64 {
    let signed = sign == Sign::Signed;
    match to {
        Scalar::Bool => (bits != 0).into(),
        Scalar::Float => (if signed { bits as i128 as f32 } else { bits as f32 }).to_bits().into(),
        Scalar::Half | Scalar::Double => fold::from_f64(to, if signed { bits as i128 as f64 } else { bits as f64 }),
        _ => fold::narrow(to, bits as u64),
    }
}

pub(super) fn constant(checker: &mut Checker, bits: u128, ty: Type, loc: Loc) -> ExprId {
    let halves = [bits as u64, (bits >> 64) as u64].map(|half| checker.constant(half, Type::ULONG, loc));
    let list = checker.unit.add_list(&halves);
    checker.rvalue(ExprKind::Vector(list), ty, loc)
}

/// The low half of a wide value, where only that can matter. Any other value stays as it is.
#[inline]
pub(super) fn narrowed(checker: &mut Checker, expr: ExprId) -> ExprId {
    let ty = checker.ty(expr);
    if ty.is_wide() { convert_from(checker, expr, ty.narrowed()) } else { expr }
}

/// As [`narrowed`], but a value that does not fit becomes the nearest that does.
pub(super) fn saturated(checker: &mut Checker, expr: ExprId) -> ExprId {
    if checker.ty(expr).is_wide() { call(checker, "saturate", &[expr]) } else { expr }
}

/// Calls the library's function for the sign of the first operand.
fn call(checker: &mut Checker, operation: &str, operands: &[ExprId]) -> ExprId {
    let (sign, loc) = (checker.ty(operands[0]).sign(), checker.loc(operands[0]));
    let pass = |&operand: &ExprId| {
        if checker.ty(operand).is_wide() {
            checker.rvalue(ExprKind::Reinterpret(operand), HALVES, loc)
        } else {
            operand
        }
    };
    let arguments: Arguments = operands.iter().map(pass).collect();
    call_helper(checker, &format!("__wide_{operation}_{}", suffix(sign)), &arguments, loc)
}

/// `left` is wide, and so is `right` unless it is a shift's count.
pub(super) fn binary(checker: &mut Checker, op: BinaryOp, left: ExprId, right: ExprId, loc: Loc) -> ExprId {
    let (ty, unit) = (checker.ty(left), &*checker.unit);
    let operands = constant::wide(unit, left).zip(constant::wide(unit, right).or(unit.as_const(right).map(u128::from)));
    match operands.and_then(|(a, b)| op.on_integers(a, b, u128::BITS, ty.sign())) {
        Some(holds) if op.gives_truth() => checker.int(holds as u64, loc),
        Some(bits) => constant(checker, bits, ty, loc),
        None => {
            let result = call(checker, &format!("{op:?}").to_lowercase(), &[left, right]);
            if op.gives_truth() { result } else { checker.rvalue(ExprKind::Reinterpret(result), ty, loc) }
        }
    }
}

/// Converts a scalar, a pointer or a wide value to the wide type `to`.
pub(super) fn convert_to(checker: &mut Checker, expr: ExprId, to: Type) -> ExprId {
    let (from, loc) = (checker.ty(expr), checker.loc(expr));
    let known = match from.scalar().zip(checker.unit.as_const(expr)) {
        Some((scalar, bits)) if !is_float(scalar) => Some(fold::integer_value(scalar, bits) as u128),
        Some((scalar, bits)) if to.sign() == Sign::Signed => Some(fold::to_f64(scalar, bits) as i128 as u128),
        Some((scalar, bits)) => Some(fold::to_f64(scalar, bits) as u128),
        None => constant::wide(checker.unit, expr),
    };
    if let Some(bits) = known {
        return constant(checker, bits, to, loc);
    }
    let (helper, step) = match from {
        Type::Wide(_) => return checker.rvalue(ExprKind::Reinterpret(expr), to, loc),
        Type::Number(scalar, _) if is_float(scalar) => {
            (if to.sign() == Sign::Signed { "__wide_from_s" } else { "__wide_from_u" }, scalar.max(Scalar::Float))
        }
        _ => ("__widen", integer(8, from.sign())),
    };
    let argument = change_type(checker, expr, Type::Number(step, 1));
    let halves = call_helper(checker, helper, &[argument], loc);
    checker.rvalue(ExprKind::Reinterpret(halves), to, loc)
}

/// Converts a wide value to a type that is not.
pub(super) fn convert_from(checker: &mut Checker, expr: ExprId, to: Type) -> ExprId {
    let (from, loc) = (checker.ty(expr), checker.loc(expr));
    let scalar = if let Type::Number(scalar, _) = to { scalar } else { Scalar::ULong };
    let step = match constant::wide(checker.unit, expr) {
        Some(bits) => checker.constant(constant_to_scalar(bits, from.sign(), scalar), Type::Number(scalar, 1), loc),
        None if scalar == Scalar::Bool => {
            let zero = constant(checker, 0, from, loc);
            binary(checker, BinaryOp::Ne, expr, zero, loc)
        }
        None if is_float(scalar) => call(checker, &format!("to_{}", scalar.max(Scalar::Float)), &[expr]),
        None => {
            let halves = checker.rvalue(ExprKind::Reinterpret(expr), HALVES, loc);
            checker.rvalue(ExprKind::Swizzle(halves, [0].into_iter().collect()), Type::ULONG, loc)
        }
    };
    change_type(checker, step, to)
}
