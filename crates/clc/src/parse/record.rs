//! Structs, unions and enumerations.

use cruller_ir::Scalar;

use super::attribute::attributes;
use super::declarator::{Naming, declarator};
use super::expression::integer_constant;
use super::parser::Parser;
use super::pragma::{pragma, static_assertion};
use crate::check::attributes::Attributes;
use crate::check::record::{Enumeration, Member, OTHER_KIND_OF_TAG, lay_out, tagged};
use crate::check::scope::Tag;
use crate::check::specifier::Storage;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::lint::Lint;
use crate::symbol::sym;
use crate::types::{RecordId, RecordKind, Type};

/// record: (`struct` | `union`) attributes name? (`{` member* `}` attributes)?
pub(super) fn record(parser: &mut Parser, keyword: Token) -> Result<RecordId> {
    let mut own = Attributes::default();
    attributes(parser, &mut own)?;
    let tag = parser.tokens.eat_identifier();
    let id = named_record(parser, keyword, tag)?;
    if !parser.tokens.eat(sym::LBRACE) {
        return Ok(id);
    }
    let mut members = Vec::new();
    while !parser.tokens.at(sym::RBRACE) && !parser.tokens.at_end() {
        parser.recovering(|parser| parser.nested(|parser| member_declaration(parser, &mut members)));
    }
    parser.expect(sym::RBRACE)?;
    attributes(parser, &mut own)?;
    let earlier = parser.checker.unit.types.record(id);
    if let Some(tag) = tag.filter(|_| earlier.layout.is_some()) {
        return Err(parser.checker.session.conflict(tag, "is already defined", earlier.loc));
    }
    lay_out(&mut parser.checker, id, &members, &own, &parser.packing, tag.unwrap_or(keyword).loc)?;
    Ok(id)
}

/// The record that a tag refers to here, or a new one.
fn named_record(parser: &mut Parser, keyword: Token, tag: Option<Token>) -> Result<RecordId> {
    let kind = if keyword.symbol == sym::UNION { RecordKind::Union } else { RecordKind::Struct };
    let Some(tag) = tag else {
        if !parser.tokens.at(sym::LBRACE) {
            return Err(parser.expected("a name or `{`"));
        }
        return Ok(parser.checker.unit.types.add_record(kind, None, keyword.loc));
    };
    // A definition, or the tag alone, hides what outer scopes mean by it.
    let earlier = if parser.tokens.at(sym::LBRACE) || parser.tokens.at(sym::SEMI) {
        parser.scopes.tag_here(tag.symbol).map(|(meaning, _)| meaning)
    } else {
        parser.scopes.tag(tag.symbol)
    };
    tagged(&mut parser.checker, &mut parser.scopes, kind, tag, earlier)
}

/// member: specifiers declarator,* `;`
fn member_declaration(parser: &mut Parser, members: &mut Vec<Member>) -> Result<()> {
    let start = parser.tokens.peek();
    match start.symbol {
        _ if start.kind == Kind::Pragma => return pragma(parser).map(drop),
        sym::SEMI => return parser.expect_semicolon(),
        sym::STATIC_ASSERT => return static_assertion(parser),
        _ => {}
    }
    let specifiers = parser.specifiers()?;
    if specifiers.storage != Storage::Default {
        return Err(parser.error(start.loc, "a member cannot have a storage class"));
    }
    if parser.tokens.eat(sym::SEMI) {
        let types = &parser.checker.unit.types;
        if matches!(specifiers.base.ty, Type::Record(id) if types.record(id).tag.is_none())
            && specifiers.spelling.is_none()
        {
            members.push(Member::anonymous(specifiers.base, specifiers.attributes, start.loc));
        } else {
            parser.checker.warning(Lint::EmptyDeclaration, start.loc, "this declares no member");
        }
        return Ok(());
    }
    loop {
        let naming = if parser.tokens.at(sym::COLON) { Naming::Absent } else { Naming::Required };
        let declarator = declarator(parser, &specifiers, naming)?;
        if parser.tokens.at(sym::COLON) {
            return Err(parser.error(declarator.loc, "OpenCL C has no bit-fields"));
        }
        members.push(Member::declared(&mut parser.checker, declarator)?);
        if !parser.tokens.eat(sym::COMMA) {
            return if parser.tokens.at(sym::RBRACE) { Ok(()) } else { parser.expect_semicolon() };
        }
    }
}

/// enumeration: `enum` attributes name? (`:` type)? (`{` enumerator,+ `}` attributes)?
pub(super) fn enumeration(parser: &mut Parser) -> Result<Scalar> {
    let mut own = Attributes::default();
    attributes(parser, &mut own)?;
    let (tag, fixed) = (parser.tokens.eat_identifier(), fixed_type(parser)?);
    if !parser.tokens.eat(sym::LBRACE) {
        let tag = tag.ok_or_else(|| parser.expected("a name or `{`"))?;
        return match parser.scopes.tag(tag.symbol) {
            Some(Tag::Enum(scalar)) => Ok(scalar),
            Some(Tag::Record(_)) => Err(parser.error(tag.loc, OTHER_KIND_OF_TAG)),
            None => Ok(fixed.unwrap_or(Scalar::UInt)),
        };
    }
    let mut enumeration = Enumeration::new(fixed);
    parser.nested(|parser| enumerators(parser, &mut enumeration))?;
    parser.expect(sym::RBRACE)?;
    attributes(parser, &mut own)?;
    enumeration.finish(&mut parser.checker, &mut parser.scopes, tag, &own)
}

fn fixed_type(parser: &mut Parser) -> Result<Option<Scalar>> {
    if !(parser.tokens.at(sym::COLON) && parser.starts_type(1)) {
        return Ok(None);
    }
    let colon = parser.tokens.take();
    match parser.nested(Parser::type_name)?.ty.integer() {
        None => Err(parser.error(colon.loc, "an enumeration's type must be an integer")),
        scalar => Ok(scalar),
    }
}

/// enumerator: name attributes (`=` constant)?
fn enumerators(parser: &mut Parser, enumeration: &mut Enumeration) -> Result<()> {
    loop {
        let name = parser.expect_identifier()?;
        attributes(parser, &mut Attributes::default())?;
        let value = if parser.tokens.eat(sym::ASSIGN) { Some(integer_constant(parser)?) } else { None };
        enumeration.add(parser.checker.session, &mut parser.scopes, name, value)?;
        if !parser.tokens.eat(sym::COMMA) || parser.tokens.at(sym::RBRACE) {
            return Ok(());
        }
    }
}
