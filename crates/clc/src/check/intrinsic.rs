//! Calls of functions that no signature describes.

use cruller_ir::{Scalar, Space};

use super::access::dereference;
use super::checker::Checker;
use super::conversion::{cast, convert, implicit, promoted, to_bool};
use super::operation::{assign, binary};
use super::types::require_available;
use super::value::{as_rvalue, evaluated_once};
use super::{call, opaque, wide};
use crate::ast::{Arguments, ExprId, ExprKind};
use crate::diagnostic::Result;
use crate::intrinsic::Intrinsic;
use crate::lexer::Token;
use crate::operator::BinaryOp;
use crate::source::Loc;
use crate::types::{Qualifiers, Sign, Type, encloses, is_float, is_vector_width};
use crate::{constant, fold};

/// Calls an intrinsic whose arguments are all values.
pub(crate) fn call(
    checker: &mut Checker,
    intrinsic: Intrinsic,
    name: Token,
    mut arguments: Arguments,
) -> Result<ExprId> {
    use Intrinsic::*;
    let loc = name.loc;
    match (intrinsic, &arguments[..]) {
        (As(ty), &[value]) => reinterpret(checker, value, ty, loc),
        (ToSpace(space), &[pointer]) => narrow_pointer(checker, pointer, space, name),
        (Opaque(form), given) => opaque::call(checker, form, name, given),
        (IsConstant, &[value]) => {
            let is_known = checker.unit.as_const(value).is_some() || constant::wide(checker.unit, value).is_some();
            Ok(checker.int(is_known.into(), loc))
        }
        (NonTemporal, &[pointer]) => dereference(checker, pointer, loc).map(|object| as_rvalue(checker.unit, object)),
        (NonTemporal, &[value, pointer]) => {
            let object = dereference(checker, pointer, loc)?;
            assign(checker, object, value, loc)
        }
        (Expect(scalar), &[value, ..]) => {
            cast(checker, value, scalar.map_or(checker.ty(value), |scalar| Type::Number(scalar, 1)), loc)
        }
        (Overflow(op), &[a, b, result]) => {
            let target = dereference(checker, result, loc)?;
            let operands = [a, b].map(|operand| narrowed_if_it_fits(checker, operand));
            overflow(checker, op, operands, target, name)
        }
        (TypedOverflow(op), &[a, b, result]) => {
            let target = dereference(checker, result, loc)?;
            let ty = checker.ty(target);
            let operands = [implicit(checker, a, ty)?, implicit(checker, b, ty)?];
            overflow(checker, op, operands, target, name)
        }
        (Printf, [_, ..]) => printf(checker, arguments, loc),
        (ShuffleVector, [_, _, _, ..]) => shuffle_vector(checker, &arguments, loc),
        (Constant(scalar, value), _) => {
            Ok(checker.constant(fold::from_f64(scalar, value), Type::Number(scalar, 1), loc))
        }
        (Ignore, _) => Ok(nothing(checker, loc)),
        (Unreachable, _) => {
            checker.flow.stop();
            Ok(nothing(checker, loc))
        }
        (Library(function, None), _) => call::builtin(checker, function, name, arguments),
        (Library(function, Some(scalar)), _) => {
            // The second argument of `ldexp` is the only integer.
            for argument in arguments.iter_mut().take(if function == "ldexp" { 1 } else { usize::MAX }) {
                *argument = implicit(checker, *argument, Type::Number(scalar, 1))?;
            }
            call::builtin(checker, function, name, arguments)
        }
        _ => Err(call::wrong_count(checker.session, name)),
    }
}

/// `(void)0`
fn nothing(checker: &mut Checker, loc: Loc) -> ExprId {
    let zero = checker.int(0, loc);
    convert(checker, zero, Type::Void)
}

fn narrowed_if_it_fits(checker: &mut Checker, operand: ExprId) -> ExprId {
    let fits = constant::wide(checker.unit, operand).is_some_and(|bits| bits <= u64::MAX.into());
    if fits { convert(checker, operand, Type::ULONG) } else { operand }
}

/// Works in a type that holds the exact result. Only a product of two large unsigned numbers wraps there, and it
/// lands below every narrower type's range.
fn overflow(checker: &mut Checker, op: BinaryOp, operands: [ExprId; 2], target: ExprId, name: Token) -> Result<ExprId> {
    let types = [operands[0], operands[1], target].map(|expr| checker.ty(expr));
    if !types.iter().all(|ty| ty.is_integer()) {
        return Err(checker.error(name.loc, format!("`{}` takes integers of up to 64 bits", checker.text(name.symbol))));
    }
    let are_short = types.iter().all(|&ty| checker.unit.types.size(ty) <= 4);
    let roomy = if are_short { Type::Number(Scalar::Long, 1) } else { Type::Wide(Sign::Signed) };
    let [a, b] = operands.map(|operand| convert(checker, operand, roomy));
    let exact = binary(checker, op, name, a, b)?;
    let (exact, again) = evaluated_once(checker, exact)?;
    let cut = convert(checker, exact, checker.ty(target));
    let stored = assign(checker, target, cut, name.loc)?;
    let differs = binary(checker, BinaryOp::Ne, name, stored, again)?;
    to_bool(checker, differs)
}

/// `as_float` and its kin.
pub(crate) fn reinterpret(checker: &mut Checker, value: ExprId, to: Type, loc: Loc) -> Result<ExprId> {
    let (from, types) = (checker.ty(value), &checker.unit.types);
    let is_plain = |ty| matches!(ty, Type::Number(..) | Type::Wide(_)) && ty != Type::BOOL;
    if from.is_wide() && types.size(to) == 8 {
        let low = wide::narrowed(checker, value);
        return reinterpret(checker, low, to, loc);
    }
    if from.is_pointer() && is_plain(to) {
        let address = convert(checker, value, types.size_t());
        return reinterpret(checker, address, to, loc);
    }
    if !is_plain(from) || !is_plain(to) || types.size(from) != types.size(to) {
        let (from, to) = (checker.show(from), checker.show(to));
        let message = format!("`{from}` cannot be reinterpreted as `{to}`: both must be numbers of one size");
        return Err(checker.error(loc, message));
    }
    require_available(checker, to, loc)?;
    Ok(match (checker.unit.as_const(value), to.scalar()) {
        (Some(bits), Some(scalar)) => checker.constant(fold::narrow(scalar, bits), to, loc),
        _ => checker.rvalue(ExprKind::Reinterpret(value), to, loc),
    })
}

pub(crate) fn convert_vector(checker: &mut Checker, value: ExprId, to: Type, loc: Loc) -> Result<ExprId> {
    if !to.is_vector() || to.lanes() != checker.ty(value).lanes() {
        return Err(checker.error(loc, "expected two vectors with the same number of components"));
    }
    Ok(checker.rvalue(ExprKind::Convert(value), to, loc))
}

/// `to_global` and its kin.
fn narrow_pointer(checker: &mut Checker, pointer: ExprId, space: Space, name: Token) -> Result<ExprId> {
    let pointee = checker.unit.types.pointee(checker.ty(pointer));
    let Some(pointee) = pointee.filter(|pointee| encloses(Space::Generic, pointee.space())) else {
        return Err(checker.error(name.loc, format!("`{}` takes a generic pointer", checker.text(name.symbol))));
    };
    let generic = checker.unit.types.pointer_to(Type::Void.with(Qualifiers::in_space(Space::Generic)));
    let argument = convert(checker, pointer, generic);
    let narrowed = call::builtin(checker, &format!("__to_{space}"), name, Arguments::from_slice(&[argument]))?;
    let ty = checker.unit.types.pointer_to(pointee.ty.with(Qualifiers { space: Some(space), ..pointee.qualifiers }));
    Ok(convert(checker, narrowed, ty))
}

fn printf(checker: &mut Checker, mut arguments: Arguments, loc: Loc) -> Result<ExprId> {
    let format = Type::CHAR.with(Qualifiers { is_const: true, ..Qualifiers::in_space(Space::Constant) });
    let format = checker.unit.types.pointer_to(format);
    arguments[0] = implicit(checker, arguments[0], format)?;
    for argument in &mut arguments[1..] {
        match checker.ty(*argument) {
            // The runtime reads floats at their own width, so only integers are promoted.
            Type::Number(scalar, 1) if !is_float(scalar) => *argument = promoted(checker, *argument)?,
            Type::Wide(_) => *argument = wide::narrowed(checker, *argument),
            Type::Number(..) | Type::Pointer(_) => {}
            ty => {
                let message = format!("`printf` cannot print `{}`", checker.show(ty));
                return Err(checker.error(checker.loc(*argument), message));
            }
        }
    }
    let list = checker.unit.add_list(&arguments);
    Ok(checker.rvalue(ExprKind::Printf(list), Type::INT, loc))
}

fn shuffle_vector(checker: &mut Checker, arguments: &[ExprId], loc: Loc) -> Result<ExprId> {
    let (ty, indices) = (checker.ty(arguments[0]), &arguments[2..]);
    let is_lane = |&index: &ExprId| {
        let lane = checker.unit.as_const(index).filter(|_| checker.ty(index).is_integer());
        lane.is_some_and(|lane| (-1..2 * ty.lanes() as i64).contains(&(lane as i64)))
    };
    if let Type::Number(scalar, 2..) = ty
        && checker.ty(arguments[1]) == ty
        && is_vector_width(indices.len() as u64)
        && indices.iter().all(is_lane)
    {
        let list = checker.unit.add_list(arguments);
        return Ok(checker.rvalue(ExprKind::Shuffle(list), Type::Number(scalar, indices.len() as u8), loc));
    }
    Err(checker.error(loc, "expected two vectors of one type, then 2, 3, 4, 8 or 16 constant lane numbers"))
}
