//! The words at the start of a declaration, and the names of types.

use cruller_ir::{ImageAccess, Scalar, Space};

use super::attribute::{alignment, at_attribute, attributes};
use super::declarator::{Naming, declarator, eat_qualifier};
use super::expression::expression;
use super::parser::Parser;
use super::record::{enumeration, record};
use crate::check::scope::{Entity, NameKind};
use crate::check::specifier::{Specifiers, Spelling, Storage, TypeWords};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::symbol::{Symbol, sym};
use crate::types::{Qualified, Sign, Type};

/// type: specifiers, and a declarator without a name
pub(super) fn type_name(parser: &mut Parser) -> Result<Qualified> {
    if !parser.at_type() && !parser.tokens.peek().is_identifier() {
        return Err(parser.expected("a type"));
    }
    let specifiers = specifiers(parser)?;
    if parser.tokens.at(sym::RPAREN) && specifiers.prototype.is_none() {
        return Ok(specifiers.base);
    }
    let declarator = declarator(parser, &specifiers, Naming::Absent)?;
    match declarator.parameters {
        Some(_) => Err(parser.error(declarator.loc, "a function type cannot be used here")),
        None => Ok(declarator.ty),
    }
}

/// specifiers: (storage class | qualifier | type specifier | `inline` | `kernel` | attributes)+
pub(super) fn specifiers(parser: &mut Parser) -> Result<Specifiers> {
    let (start, loc) = (parser.tokens.position(), parser.tokens.loc());
    let (mut specifiers, mut words) = (Specifiers::default(), TypeWords::default());
    while eat_specifier(parser, &mut specifiers, &mut words)? {}
    if parser.tokens.position() == start {
        return Err(parser.expected("a declaration"));
    }
    if !words.name_a_type() {
        parser.checker.warning(Lint::ImplicitInt, loc, "no type is given, so it is `int`");
    }
    let base = words.combine(&mut parser.checker, loc)?;
    specifiers.base = specifiers.attributes.apply_vector(&mut parser.checker, base)?;
    Ok(specifiers)
}

/// Takes one specifier, if there is one.
fn eat_specifier(parser: &mut Parser, specifiers: &mut Specifiers, words: &mut TypeWords) -> Result<bool> {
    let token = parser.tokens.peek();
    if token.is_identifier() {
        return Ok(!words.name_a_type() && eat_typedef_name(parser, specifiers, words)?);
    }
    if at_attribute(&parser.tokens) {
        attributes(parser, &mut specifiers.attributes)?;
    } else if !token.symbol.is_specifier_keyword() && token.symbol != sym::EXTENSION {
        return Ok(false);
    } else if !eat_qualifier(parser, &mut words.qualifiers)? {
        keyword(parser, specifiers, words)?;
    }
    Ok(true)
}

fn keyword(parser: &mut Parser, specifiers: &mut Specifiers, words: &mut TypeWords) -> Result<()> {
    let (token, session) = (parser.tokens.take(), &mut *parser.checker.session);
    match token.symbol {
        sym::TYPEDEF => specifiers.set_storage(session, Storage::Typedef, token.loc)?,
        sym::EXTERN => specifiers.set_storage(session, Storage::Extern, token.loc)?,
        sym::STATIC => specifiers.set_storage(session, Storage::Static, token.loc)?,
        sym::AUTO | sym::REGISTER | sym::EXTENSION => {}
        sym::NORETURN => specifiers.attributes.never_returns = true,
        sym::INLINE | sym::INLINE_ | sym::INLINE__ => specifiers.is_inline = true,
        sym::KERNEL | sym::KERNEL_ => specifiers.is_kernel = true,
        sym::READ_ONLY | sym::READ_ONLY_ => words.access = Some((ImageAccess::Read, token.loc)),
        sym::WRITE_ONLY | sym::WRITE_ONLY_ => words.access = Some((ImageAccess::Write, token.loc)),
        sym::READ_WRITE | sym::READ_WRITE_ => words.access = Some((ImageAccess::ReadWrite, token.loc)),
        sym::SIGNED | sym::SIGNED_ | sym::SIGNED__ if words.sign != Some(Sign::Unsigned) => {
            words.sign = Some(Sign::Signed)
        }
        sym::UNSIGNED if words.sign != Some(Sign::Signed) => words.sign = Some(Sign::Unsigned),
        sym::SHORT if words.longs == 0 => words.short = true,
        sym::LONG if !words.short && words.longs < 2 => words.longs += 1,
        sym::ALIGNAS => specifiers.attributes.align_to(parser.parenthesized(alignment)?),
        sym::COMPLEX => return Err(session.error(token.loc, "OpenCL C has no complex types")),
        _ => match (type_specifier(parser, token, specifiers)?, words.base) {
            (Some(base), None) => words.base = Some(base),
            _ => {
                let text = parser.checker.text(token.symbol);
                return Err(parser.error(token.loc, format!("`{text}` cannot be combined with the type before it")));
            }
        },
    }
    Ok(())
}

/// Reads what follows a keyword, if that starts a type.
fn type_specifier(parser: &mut Parser, keyword: Token, specifiers: &mut Specifiers) -> Result<Option<Qualified>> {
    Ok(Some(match keyword.symbol {
        sym::STRUCT | sym::UNION => Type::Record(record(parser, keyword)?).into(),
        sym::ENUM => {
            let tag = parser.tokens.peek();
            specifiers.spelling = tag.is_identifier().then_some(Spelling::Enum(tag.symbol));
            Type::Number(enumeration(parser)?, 1).into()
        }
        sym::TYPEOF_ | sym::TYPEOF__ => parser.parenthesized(type_of)?,
        sym::AUTO_TYPE => {
            specifiers.is_inferred = true;
            Type::INT.into()
        }
        sym::ATOMIC => match parser.parenthesized(type_name)?.ty.scalar() {
            Some(scalar) => Type::Atomic(scalar).into(),
            None => return Err(parser.error(keyword.loc, "only a scalar can be atomic")),
        },
        other => return Ok(keyword_type(other).map(Qualified::from)),
    }))
}

fn keyword_type(keyword: Symbol) -> Option<Type> {
    let scalar = match keyword {
        sym::VOID => return Some(Type::Void),
        sym::BOOL | sym::C_BOOL => Scalar::Bool,
        sym::CHAR => Scalar::Char,
        sym::INT => Scalar::Int,
        sym::HALF => Scalar::Half,
        sym::FLOAT => Scalar::Float,
        sym::DOUBLE => Scalar::Double,
        _ => return None,
    };
    Some(Type::Number(scalar, 1))
}

/// Takes the next name, if it is part of the type.
fn eat_typedef_name(parser: &mut Parser, specifiers: &mut Specifiers, words: &mut TypeWords) -> Result<bool> {
    let (name, next) = (parser.tokens.peek(), parser.tokens.peek_ahead(1));
    match parser.lookup(name.symbol) {
        Some(Entity::Typedef(ty)) => {
            (words.base, specifiers.spelling) = (Some(ty), Some(Spelling::Typedef(name.symbol)))
        }
        Some(Entity::FunctionTypedef(result, id)) => (words.base, specifiers.prototype) = (Some(result), Some(id)),
        Some(Entity::Broken(NameKind::Type, reported)) => return Err(reported),
        None if name.symbol == sym::PIPE && parser.checker.dialect.pipes => words.is_pipe = true,
        None if name.symbol == sym::TYPEOF => {
            parser.tokens.take();
            words.base = Some(parser.parenthesized(type_of)?);
            return Ok(true);
        }
        _ if next.kind == name.kind || next.symbol == sym::STAR => {
            let reported = parser.undeclared(name, "type");
            parser.scopes.mark_broken(name, NameKind::Type, reported);
            return Err(reported);
        }
        _ => return Ok(false),
    }
    parser.tokens.take();
    Ok(true)
}

/// The operand of `typeof`: type | expression
fn type_of(parser: &mut Parser) -> Result<Qualified> {
    if parser.at_type() {
        return type_name(parser);
    }
    let expr = parser.unevaluated(expression)?;
    let mut ty = parser.checker.unit[expr].qualified();
    ty.qualifiers.space.take_if(|space| *space == Space::Private);
    Ok(ty)
}
