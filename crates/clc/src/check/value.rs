//! From objects to values: reading an object, taking its address, and changing the type of what was read.

use cruller_ir::{Scalar, Space};

use super::checker::Checker;
use super::types::require_complete;
use crate::ast::{Category, Expr, ExprId, ExprKind, Initializer, Swizzle, Unit};
use crate::constant::{self, Address};
use crate::diagnostic::Result;
use crate::fold;
use crate::operator::UnaryOp;
use crate::source::Loc;
use crate::types::{Qualified, Qualifiers, Type, Types};

/// The longest chain of members that is searched for a null pointer at its root.
const OFFSETOF_DEPTH: u16 = 64;

/// Prepares an expression whose value is used: an array decays, and a constant variable folds.
#[inline]
pub(crate) fn value_of(checker: &mut Checker, expr: ExprId) -> Result<ExprId> {
    let node = &checker.unit[expr];
    match (node.kind, node.ty) {
        (ExprKind::Var(var), Type::Number(_, 1) | Type::Sampler)
            if let Some(&[bits]) = checker.unit.vars[var].value.as_deref() =>
        {
            Ok(checker.constant(bits, node.ty, node.loc))
        }
        (_, Type::Number(scalar, _)) if scalar != Scalar::Half => Ok(expr),
        (_, Type::Pointer(_)) => Ok(expr),
        _ => rare_value(checker, expr),
    }
}

fn rare_value(checker: &mut Checker, expr: ExprId) -> Result<ExprId> {
    let Expr { kind, ty, qualifiers, loc, .. } = checker.unit[expr];
    match (kind, ty) {
        (ExprKind::Callee(name), _) => {
            let message = format!("`{}` can only be called: OpenCL C has no function pointers", checker.text(name));
            Err(checker.error(loc, message))
        }
        (_, Type::Array(id)) => {
            let element = checker.unit.types.array(id).element.with(Qualifiers::default().within(qualifiers));
            Ok(pointer_into(checker, expr, element, loc))
        }
        _ => check_accessible(checker, expr).map(|()| expr),
    }
}

/// Checks that an object can be loaded and stored.
fn check_accessible(checker: &mut Checker, expr: ExprId) -> Result<()> {
    let Expr { ty, loc, .. } = checker.unit[expr];
    match ty {
        Type::Record(_) => require_complete(checker, ty, loc).map(drop),
        Type::Number(Scalar::Half, _) if !checker.dialect.half => {
            Err(checker.error(loc, "the device has no `cl_khr_fp16`, so `half` needs `vload_half` and `vstore_half`"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_assignable(checker: &mut Checker, target: ExprId, loc: Loc) -> Result<()> {
    let node = checker.unit[target];
    let problem = match (node.kind, node.ty) {
        _ if !node.is_lvalue() => "it is not an object",
        _ if node.qualifiers.is_const => "it is `const`",
        _ if node.qualifiers.space == Some(Space::Constant) => "it is in `constant` memory",
        (_, Type::Array(_) | Type::Void | Type::Image { .. } | Type::Pipe { .. } | Type::Atomic(_)) => {
            let message = format!("an object of type `{}` cannot be assigned to", checker.show(node.ty));
            return Err(checker.error(loc, message));
        }
        (ExprKind::Swizzle(_, swizzle), ty) if repeats_a_lane(swizzle, ty.lanes()) => "it repeats a component",
        _ => {
            mark_changeable(checker.unit, target);
            return check_accessible(checker, target);
        }
    };
    Err(checker.error(loc, format!("this cannot be assigned to: {problem}")))
}

fn repeats_a_lane(swizzle: Swizzle, count: usize) -> bool {
    (1..count).any(|a| (0..a).any(|b| swizzle.lane(a) == swizzle.lane(b)))
}

/// The address of `object`, as a pointer to `pointee`.
pub(crate) fn pointer_into(checker: &mut Checker, object: ExprId, pointee: Qualified, loc: Loc) -> ExprId {
    mark_changeable(checker.unit, object);
    let ty = checker.unit.types.pointer_to(pointee);
    // The address of a member of `*(T *)0` is the usual way to write `offsetof`.
    let Expr { kind, depth, .. } = checker.unit[object];
    let is_member = matches!(kind, ExprKind::Member(..) | ExprKind::Index(..)) && depth < OFFSETOF_DEPTH;
    if is_member && let Some(Address { base: None, offset }) = constant::address(checker.unit, object) {
        return checker.constant(offset as u64, ty, loc);
    }
    checker.rvalue(ExprKind::Address(object), ty, loc)
}

/// Notes that the variable which `object` is part of may be written.
fn mark_changeable(unit: &mut Unit, mut object: ExprId) {
    while let ExprKind::Member(whole, _) | ExprKind::Index(whole, _) | ExprKind::Swizzle(whole, _) = unit[object].kind {
        object = whole;
    }
    if let ExprKind::Var(var) | ExprKind::Literal(var) = unit[object].kind {
        unit.vars[var].may_change = true;
    }
}

/// The same value, which no longer names an object.
pub(crate) fn as_rvalue(unit: &mut Unit, expr: ExprId) -> ExprId {
    let node = unit[expr];
    if node.is_lvalue() { unit.add_expr(Expr { category: Category::Rvalue, ..node }) } else { expr }
}

/// A nameless private object with this value.
pub(crate) fn temporary(checker: &mut Checker, ty: Type, value: Initializer, loc: Loc) -> ExprId {
    let var = checker.add_temporary(ty, loc);
    checker.unit.vars[var].initializer = Some(value);
    checker.expr(ExprKind::Literal(var), checker.unit.vars[var].ty, Category::Rvalue, loc)
}

/// An expression that saves the value as it gives it, and one that gives it again.
pub(crate) fn evaluated_once(checker: &mut Checker, expr: ExprId) -> Result<(ExprId, ExprId)> {
    let Expr { kind, ty, loc, .. } = checker.unit[expr];
    if let ExprKind::Const(_) = kind {
        return Ok((expr, expr));
    }
    require_complete(checker, ty, loc)?;
    let var = checker.add_temporary(ty, loc);
    let saved = checker.variable(var, loc);
    Ok((checker.rvalue(ExprKind::Assign(saved, expr), ty, loc), saved))
}

/// Converts a value between two types that the IR has, so neither is a `long long`. A constant folds.
pub(super) fn change_type(checker: &mut Checker, mut expr: ExprId, to: Type) -> ExprId {
    let Expr { kind, ty: from, loc, .. } = checker.unit[expr];
    if from == to {
        return expr;
    }
    if let (Type::Number(_, 1), Type::Number(lane, 2..)) = (from, to) {
        expr = change_type(checker, expr, Type::Number(lane, 1));
    } else if let ExprKind::Const(bits) = kind
        && let Some(source) = held_as(&checker.unit.types, from)
        && let Some(target) = held_as(&checker.unit.types, to)
        // Only null means the same in every address space.
        && (bits == 0 || !(from.is_pointer() && to.is_pointer()))
    {
        return checker.constant(fold::convert(source, target, bits), to, loc);
    }
    checker.rvalue(ExprKind::Convert(expr), to, loc)
}

/// The scalar that a constant of this type is kept as.
fn held_as(types: &Types, ty: Type) -> Option<Scalar> {
    match ty {
        Type::Number(scalar, 1) | Type::Atomic(scalar) => Some(scalar),
        Type::Pointer(_) | Type::Event => types.size_t().scalar(),
        Type::Sampler => Some(Scalar::UInt),
        Type::Opaque(opaque) => opaque.carrier().scalar(),
        _ => None,
    }
}

/// The negative of a promoted integer. A constant folds.
pub(super) fn negated(checker: &mut Checker, number: ExprId, loc: Loc) -> ExprId {
    let ty = checker.ty(number);
    match ty.scalar().zip(checker.unit.as_const(number)) {
        Some((scalar, bits)) => checker.constant(fold::unary(UnaryOp::Negate, scalar, bits), ty, loc),
        None => checker.rvalue(ExprKind::Unary(UnaryOp::Negate, number), ty, loc),
    }
}

/// Calls a function that the library has on every target, for arguments of exactly these types.
pub(crate) fn call_helper(checker: &mut Checker, name: &str, arguments: &[ExprId], loc: Loc) -> ExprId {
    let symbol = checker.session.names.intern(name);
    let mut overloads = checker.unit.builtins_named(symbol, name, checker.session.target);
    let given = arguments.iter().map(|&argument| checker.ty(argument));
    let id = overloads.find(|&id| given.clone().eq(checker.unit.builtin(id).parameters.iter().copied()));
    let (id, list) = (id.expect("the library has this helper"), checker.unit.add_list(arguments));
    checker.rvalue(ExprKind::Builtin(id, list), checker.unit.builtin(id).result, loc)
}
