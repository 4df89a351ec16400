//! Expressions that name objects or their parts, and taking their addresses.

use smallvec::SmallVec;

use super::checker::Checker;
use super::conversion::convert;
use super::types::require_complete;
use super::value::{pointer_into, value_of};
use super::{operation, wide};
use crate::ast::{Category, ExprId, ExprKind, Swizzle};
use crate::diagnostic::Result;
use crate::fold;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::operator::BinaryOp;
use crate::source::Loc;
use crate::types::{Field, Qualifiers, Type, is_vector_width};

type LaneNumbers = SmallVec<[usize; 16]>;

/// The lanes that `.name` selects. A vector of three counts as four for `hi` and `odd`.
fn swizzle_lanes(name: &str, count: usize) -> Option<LaneNumbers> {
    let half = count.div_ceil(2);
    let lanes: LaneNumbers = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|lane| 2 * lane).collect()),
        "odd" => return Some((0..half).map(|lane| 2 * lane + 1).collect()),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => {
                digits.chars().map(|digit| digit.to_digit(16).map(|lane| lane as usize)).collect::<Option<_>>()?
            }
            None => {
                ["xyzw", "rgba"].iter().find_map(|letters| name.chars().map(|letter| letters.find(letter)).collect())?
            }
        },
    };
    let has_width = lanes.len() == 1 || is_vector_width(lanes.len() as u64);
    (has_width && lanes.iter().all(|&lane| lane < count)).then_some(lanes)
}

pub(crate) fn dereference(checker: &mut Checker, pointer: ExprId, loc: Loc) -> Result<ExprId> {
    let pointer = value_of(checker, pointer)?;
    let Some(pointee) = checker.unit.types.pointee(checker.ty(pointer)) else {
        return Err(checker.error(loc, format!("expected a pointer, found `{}`", checker.show(checker.ty(pointer)))));
    };
    Ok(checker.expr(ExprKind::Deref(pointer), pointee, Category::Lvalue, loc))
}

pub(crate) fn address_of(checker: &mut Checker, object: ExprId, loc: Loc) -> Result<ExprId> {
    let node = checker.unit[object];
    let problem = match node.kind {
        ExprKind::Callee(_) => "OpenCL C has no function pointers",
        ExprKind::Swizzle(..) => "a vector's component has no address",
        _ if matches!(node.ty, Type::Image { .. } | Type::Sampler) => "an image or a sampler has no address",
        _ if !node.is_lvalue() => "only an object has an address",
        _ => return Ok(pointer_into(checker, object, node.qualified(), loc)),
    };
    Err(checker.error(loc, problem))
}

pub(crate) fn subscript(checker: &mut Checker, base: ExprId, index: ExprId, loc: Loc) -> Result<ExprId> {
    let (base, index) = if checker.ty(base).is_arithmetic() { (index, base) } else { (base, index) };
    let index = value_of(checker, index)?;
    let index = wide::narrowed(checker, index);
    let whole = checker.unit[base];
    let (element, length) = match whole.ty {
        Type::Pointer(_) => (Type::Void, None),
        Type::Array(id) => (checker.unit.types.array(id).element, checker.unit.types.array(id).length),
        Type::Number(scalar, lanes @ 2..) => (Type::Number(scalar, 1), Some(lanes.into())),
        _ => return Err(checker.error(loc, "only an array, a pointer or a vector can be indexed")),
    };
    let Some(scalar) = checker.ty(index).integer() else {
        let message = format!("an index must be an integer, not `{}`", checker.show(checker.ty(index)));
        return Err(checker.error(checker.loc(index), message));
    };
    let known = checker.unit.as_const(index).map(|bits| fold::integer_value(scalar, bits));
    match (known, length) {
        (Some(lane), Some(length)) if whole.ty.is_vector() && (0..length.into()).contains(&lane) => {
            return Ok(swizzle(checker, base, &[lane as usize], loc));
        }
        // A last member of one element often stands for more, and the element after the last has an address.
        (Some(known), Some(length @ 2..)) if !(0..=length.into()).contains(&known) => {
            let lint = if whole.ty.is_vector() { Lint::Remark } else { Lint::ArrayBounds };
            let message = format!("index {known} is outside `{}`", checker.show(whole.ty));
            checker.warn_if_live(lint, checker.loc(index), message);
        }
        _ => {}
    }
    if whole.ty.is_pointer() {
        let pointer = operation::offset(checker, BinaryOp::Add, base, index, loc)?;
        return dereference(checker, pointer, loc);
    }
    let index = convert(checker, index, checker.unit.types.ptrdiff_t());
    let category = if let ExprKind::Swizzle(..) = whole.kind { Category::Rvalue } else { whole.category };
    let qualifiers = Qualifiers::default().within(whole.qualifiers);
    Ok(checker.expr(ExprKind::Index(base, index), element.with(qualifiers), category, loc))
}

/// `.name`, on a struct, a union or a vector.
pub(crate) fn member(checker: &mut Checker, mut object: ExprId, name: Token) -> Result<ExprId> {
    let ty = checker.ty(object);
    if ty.is_vector() {
        let Some(lanes) = swizzle_lanes(checker.text(name.symbol), ty.lanes()) else {
            let message = format!("`{}` has no component `{}`", checker.show(ty), checker.text(name.symbol));
            return Err(checker.error(name.loc, message));
        };
        return Ok(swizzle(checker, object, &lanes, name.loc));
    }
    loop {
        let whole = checker.unit[object];
        let (_, Field { name: found, ty, offset }) = field_holding(checker, whole.ty, name)?;
        let ty = ty.ty.with(ty.qualifiers.within(whole.qualifiers));
        object = checker.expr(ExprKind::Member(object, offset), ty, whole.category, name.loc);
        if found.is_some() {
            return Ok(object);
        }
    }
}

/// The field that is the member `name`, or the anonymous one that holds it.
pub(super) fn field_holding(checker: &mut Checker, ty: Type, name: Token) -> Result<(usize, Field)> {
    if let Type::Record(id) = ty {
        require_complete(checker, ty, name.loc)?;
        if let Some(found) = checker.unit.types.record(id).field_holding(name.symbol) {
            return Ok(found);
        }
    }
    let hint = if ty.is_pointer() { "; use `->` on a pointer" } else { "" };
    Err(checker.error(name.loc, format!("`{}` has no member `{}`{hint}", checker.show(ty), checker.text(name.symbol))))
}

fn swizzle(checker: &mut Checker, vector: ExprId, lanes: &[usize], loc: Loc) -> ExprId {
    let whole = checker.unit[vector];
    let Type::Number(scalar, _) = whole.ty else { unreachable!("only vectors have components") };
    let (vector, swizzle): (_, Swizzle) = match whole.kind {
        ExprKind::Swizzle(inner, first) if lanes.iter().all(|&lane| lane < whole.ty.lanes()) => {
            (inner, lanes.iter().map(|&lane| first.lane(lane)).collect())
        }
        _ => (vector, lanes.iter().copied().collect()),
    };
    let category =
        if let ExprKind::Swizzle(..) = checker.unit[vector].kind { Category::Rvalue } else { whole.category };
    let ty = Type::Number(scalar, lanes.len() as u8).with(whole.qualifiers);
    checker.expr(ExprKind::Swizzle(vector, swizzle), ty, category, loc)
}
