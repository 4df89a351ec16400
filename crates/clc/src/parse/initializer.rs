//! Initialisers and compound literals.

use std::ops::RangeInclusive;

use cruller_ir::Space;
use smallvec::SmallVec;

use super::expression::{assignment, constant_range};
use super::parser::Parser;
use crate::ast::{Category, ExprId, ExprKind, Initializer, Var};
use crate::check::initializer::{Cursor, Draft, Subobject, fills_whole};
use crate::check::types::{array_of, require_complete};
use crate::check::{literal, variable};
use crate::diagnostic::Result;
use crate::lexer::Kind;
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualified, Type};

const EXCESS_ELEMENTS: &str = "this initialiser has more elements than its object";

/// Reads the initialiser of a `ty`. Returns the type too, with its length if it was an array without one.
pub(super) fn initializer(parser: &mut Parser, mut ty: Type) -> Result<(Type, Initializer)> {
    let loc = parser.tokens.loc();
    if !matches!(ty, Type::Array(_)) {
        require_complete(&mut parser.checker, ty, loc)?;
    }
    let mut draft = Draft::default();
    let length = fill(parser, &mut draft, Subobject { ty, offset: 0 })?;
    let checker = &mut parser.checker;
    if let Type::Array(id) = ty
        && checker.unit.types.layout(ty).is_none()
    {
        ty = array_of(checker, checker.unit.types.array(id).element, Some(length), loc)?;
    }
    Ok((ty, draft.finish(checker.unit, ty)))
}

/// Reads the braces after `(ty)`.
pub(super) fn compound_literal(parser: &mut Parser, mut ty: Qualified, loc: Loc) -> Result<ExprId> {
    let value;
    (ty.ty, value) = initializer(parser, ty.ty)?;
    let is_static = parser.function.is_none() || ty.space() == Space::Constant;
    ty.qualifiers.space = Some(if is_static { Space::Constant } else { Space::Private });
    let checker = &mut parser.checker;
    let var = checker.unit.vars.push(Var::new(sym::EMPTY, loc, ty, checker.unit.types.align(ty)));
    variable::define(checker, &mut parser.budget, var, value)?;
    Ok(checker.expr(if is_static { ExprKind::Var(var) } else { ExprKind::Literal(var) }, ty, Category::Lvalue, loc))
}

/// initialiser: assignment | `{` element,* `}`
///
/// Returns how many elements of the object it reached.
fn fill(parser: &mut Parser, draft: &mut Draft, object: Subobject) -> Result<u32> {
    if parser.tokens.eat(sym::LBRACE) {
        let length = parser.nested(|parser| inside_braces(parser, draft, object))?;
        parser.expect(sym::RBRACE)?;
        return Ok(length);
    }
    let (expr, checker) = (assignment(parser)?, &mut parser.checker);
    if matches!(object.ty, Type::Array(_)) && !fills_whole(checker.unit, object.ty, expr) {
        return Err(checker.error(checker.loc(expr), "an array's initialiser needs braces"));
    }
    draft.place(checker, object, expr)
}

fn inside_braces(parser: &mut Parser, draft: &mut Draft, object: Subobject) -> Result<u32> {
    if parser.tokens.at(sym::RBRACE) {
        return Ok(0);
    }
    if object.ty.is_vector() {
        draft.place_vector(object.offset, vector_components(parser, object.ty)?);
        return Ok(1);
    }
    let is_lone_string = parser.tokens.peek().kind == Kind::String
        && !parser.tokens.peek_ahead(1).is(sym::LBRACKET)
        && matches!(object.ty, Type::Array(id) if parser.checker.unit.types.array(id).element.is_integer());
    if !object.ty.is_aggregate() || is_lone_string {
        let length = fill(parser, draft, object)?;
        if parser.tokens.eat(sym::COMMA) && !parser.tokens.at(sym::RBRACE) {
            excess_elements(parser)?;
        }
        return Ok(length);
    }
    let (mut cursor, mut length) = (Cursor::new(object), 0);
    each_element(parser, |parser| {
        element(parser, draft, &mut cursor)?;
        length = length.max(cursor.elements_reached());
        Ok(())
    })?;
    Ok(length)
}

/// Reads a list, which may end with a comma, up to its `}`.
fn each_element(parser: &mut Parser, mut rule: impl FnMut(&mut Parser) -> Result<()>) -> Result<()> {
    while !parser.tokens.at(sym::RBRACE) {
        rule(parser)?;
        if !parser.tokens.eat(sym::COMMA) {
            break;
        }
    }
    Ok(())
}

/// (assignment | `{` assignment `}`),*
fn vector_components(parser: &mut Parser, ty: Type) -> Result<ExprId> {
    let (loc, mut parts) = (parser.tokens.loc(), SmallVec::<[ExprId; 16]>::new());
    each_element(parser, |parser| {
        let is_braced = parser.tokens.eat(sym::LBRACE);
        parts.push(assignment(parser)?);
        if is_braced { parser.expect(sym::RBRACE) } else { Ok(()) }
    })?;
    literal::vector(&mut parser.checker, ty, &parts, loc)
}

/// element: designators? initialiser
fn element(parser: &mut Parser, draft: &mut Draft, cursor: &mut Cursor) -> Result<()> {
    let loc = parser.tokens.loc();
    let mut repeats = 0;
    if at_designator(parser) || parser.tokens.peek_ahead(1).is(sym::COLON) {
        draft.note_designator();
        repeats = designators(parser, cursor)?;
    }
    let types = &parser.checker.unit.types;
    let Some(element) = cursor.next_element(types) else {
        if cursor.is_at_flexible_member(types) {
            return Err(parser.error(loc, "an array member without a length cannot be initialised"));
        }
        return excess_elements(parser);
    };
    let (first_part, depth) = (draft.part_count(), cursor.depth());
    if parser.tokens.at(sym::LBRACE) {
        draft.restart(types, element, repeats + 1);
        fill(parser, draft, element)?;
    } else {
        let expr = assignment(parser)?;
        let Some(innermost) = cursor.descend(parser.checker.unit, expr) else {
            parser.checker.warning(Lint::ExcessInitializers, loc, EXCESS_ELEMENTS);
            return Ok(());
        };
        draft.place(&mut parser.checker, innermost, expr)?;
    }
    draft.repeat(&mut parser.checker, &mut parser.budget, first_part, repeats, element.ty, loc)?;
    cursor.skip(depth, repeats);
    cursor.advance(&parser.checker.unit.types);
    Ok(())
}

fn at_designator(parser: &Parser) -> bool {
    parser.tokens.at(sym::DOT) || parser.tokens.at(sym::LBRACKET)
}

/// designators: (`.` name | `[` range `]`)+ `=`? | name `:`
///
/// Points the cursor at the designated element. Returns how many more elements a closing range covers.
fn designators(parser: &mut Parser, cursor: &mut Cursor) -> Result<u32> {
    cursor.leave_all();
    if parser.tokens.peek_ahead(1).is(sym::COLON) {
        member_designator(parser, cursor)?;
        parser.expect(sym::COLON)?;
        return Ok(0);
    }
    loop {
        let (introducer, mut repeats) = (parser.tokens.take(), 0);
        if introducer.is(sym::DOT) {
            member_designator(parser, cursor)?;
        } else {
            let range = index_range(parser)?;
            repeats = cursor.designate_range(&mut parser.checker, range, introducer.loc)?;
        }
        if !at_designator(parser) {
            parser.tokens.eat(sym::ASSIGN);
            return Ok(repeats);
        }
        match cursor.element(&parser.checker.unit.types) {
            Some(element) if repeats == 0 => cursor.enter(element),
            _ => return Err(parser.expected("`=`")),
        }
    }
}

fn member_designator(parser: &mut Parser, cursor: &mut Cursor) -> Result<()> {
    let name = parser.expect_identifier()?;
    cursor.designate_member(&mut parser.checker, name)
}

/// range `]`
fn index_range(parser: &mut Parser) -> Result<RangeInclusive<i128>> {
    let range = parser.nested(constant_range)?;
    parser.expect(sym::RBRACKET)?;
    Ok(range)
}

/// Skips to the closing brace. As in Clang, not even a designator brings the list back to its object.
fn excess_elements(parser: &mut Parser) -> Result<()> {
    parser.checker.warning(Lint::ExcessInitializers, parser.tokens.loc(), EXCESS_ELEMENTS);
    each_element(parser, skip_element)
}

fn skip_element(parser: &mut Parser) -> Result<()> {
    while at_designator(parser) {
        if parser.tokens.take().is(sym::DOT) {
            parser.expect_identifier()?;
        } else {
            index_range(parser)?;
        }
    }
    parser.tokens.eat(sym::ASSIGN);
    if !parser.tokens.eat(sym::LBRACE) {
        return assignment(parser).map(drop);
    }
    parser.nested(|parser| each_element(parser, skip_element))?;
    parser.expect(sym::RBRACE)
}
