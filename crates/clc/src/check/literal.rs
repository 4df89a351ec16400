//! The types of numbers, strings and vectors that the source spells out.

use cruller_ir::{Scalar, Space};
use smallvec::SmallVec;

use super::checker::Checker;
use super::conversion::{cast, convert, implicit};
use super::types::{array_of, checked_size};
use super::value::value_of;
use super::wide;
use crate::ast::{Data, ExprId, ExprKind, Unit, Var};
use crate::diagnostic::Result;
use crate::fold;
use crate::lexer::{Kind, Token};
use crate::literal::{self, Precision};
use crate::session::Dialect;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualifiers, Sign, Type};

/// A number or a character.
pub(crate) fn number(checker: &mut Checker, token: Token) -> Result<ExprId> {
    let text = checker.text(token.symbol);
    let value = match token.kind {
        Kind::Char => literal::character(text).map(|value| (Type::INT, value as u128)),
        _ if literal::is_float(text) => {
            float_value(text, checker.dialect).map(|(scalar, bits)| (Type::Number(scalar, 1), bits.into()))
        }
        _ => literal::integer(text).map(|integer| (integer_type(&integer), integer.value)),
    };
    let (ty, bits) = value.map_err(|message| checker.error(token.loc, message))?;
    Ok(if ty.is_wide() {
        wide::constant(checker, bits, ty, token.loc)
    } else {
        checker.literal(bits as u64, ty, token.loc)
    })
}

/// The first type that holds the constant, as C99 orders them.
fn integer_type(integer: &literal::Integer) -> Type {
    let literal::Integer { value, decimal, unsigned, longs } = *integer;
    let may_be_unsigned = unsigned || !decimal;
    let scalar = match value {
        ..=0x7fff_ffff if longs == 0 && !unsigned => Scalar::Int,
        ..=0xffff_ffff if longs == 0 && may_be_unsigned => Scalar::UInt,
        ..=0x7fff_ffff_ffff_ffff if longs < 2 && !unsigned => Scalar::Long,
        ..=0xffff_ffff_ffff_ffff if longs < 2 && may_be_unsigned => Scalar::ULong,
        _ if !unsigned && i128::try_from(value).is_ok() => return Type::Wide(Sign::Signed),
        _ => return Type::Wide(Sign::Unsigned),
    };
    Type::Number(scalar, 1)
}

fn float_value(text: &str, dialect: Dialect) -> literal::Result<(Scalar, u64)> {
    let (digits, suffix) = literal::split_float(text)?;
    let (scalar, precision) = match suffix {
        Some(Precision::Half) if dialect.half => (Scalar::Half, Precision::Half),
        Some(Precision::Half) => {
            return Err("a `half` constant needs `cl_khr_fp16`, which the device does not support".into());
        }
        Some(Precision::Double) | None if dialect.double && !dialect.single_precision_constants => {
            (Scalar::Double, Precision::Double)
        }
        _ => (Scalar::Float, Precision::Single),
    };
    Ok((scalar, fold::from_f64(scalar, literal::float(digits, precision)?)))
}

pub(crate) fn string(checker: &mut Checker, mut bytes: Vec<u8>, loc: Loc) -> Result<ExprId> {
    bytes.push(0);
    let length = checked_size(checker.session, bytes.len() as u128, loc)?;
    let ty = array_of(checker, Type::CHAR, Some(length), loc)?.with(Qualifiers::in_space(Space::Constant));
    let data = Some(Box::new(Data { bytes, pointers: Vec::new() }));
    let var = checker.unit.vars.push(Var { data, ..Var::new(sym::EMPTY, loc, ty, 1) });
    Ok(checker.variable(var, loc))
}

/// The bytes of a string literal, with its final zero.
pub(super) fn string_data(unit: &Unit, expr: ExprId) -> Option<&[u8]> {
    let ExprKind::Var(var) = unit[expr].kind else { return None };
    let var = &unit.vars[var];
    let is_string = var.name == sym::EMPTY && unit.types.innermost(var.ty.ty) == Type::CHAR;
    var.data.as_ref().filter(|_| is_string).map(|data| &data.bytes[..])
}

/// `(float4)(…)`, which with one part is a cast.
pub(crate) fn vector_or_cast(checker: &mut Checker, ty: Type, parts: &[ExprId], loc: Loc) -> Result<ExprId> {
    match *parts {
        [only] if checker.ty(only) == Type::BOOL && !checker.dialect.is_from_format_1 => {
            // In brackets it is a vector's one component, and so `true` is 1.
            let number = convert(checker, only, Type::INT);
            cast(checker, number, ty, loc)
        }
        [only] => cast(checker, only, ty, loc),
        _ => vector(checker, ty, parts, loc),
    }
}

/// A vector of the lanes of `parts`.
pub(crate) fn vector(checker: &mut Checker, ty: Type, parts: &[ExprId], loc: Loc) -> Result<ExprId> {
    let Type::Number(scalar, lanes) = ty else { unreachable!("the caller has a vector type") };
    let (mut converted, mut count) = (SmallVec::<[ExprId; 16]>::new(), 0);
    for &part in parts {
        let part = value_of(checker, part)?;
        let wanted = Type::Number(scalar, if let Type::Number(_, lanes) = checker.ty(part) { lanes } else { 1 });
        converted.push(implicit(checker, part, wanted)?);
        count += wanted.lanes();
    }
    if count != usize::from(lanes) {
        return Err(checker.error(loc, format!("`{}` has {lanes} components, but {count} are given", checker.show(ty))));
    }
    let list = checker.unit.add_list(&converted);
    Ok(checker.rvalue(ExprKind::Vector(list), ty, loc))
}
