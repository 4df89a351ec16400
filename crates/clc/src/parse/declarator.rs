//! Declarators: the pointers, arrays and parameters around a name.

use cruller_ir::Space;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::attribute::attributes;
use super::expression::assignment_value;
use super::parser::Parser;
use crate::check::declarator::{Declarator, Derivation, Parameter};
use crate::check::predeclared::{DEVICE_ENQUEUE, report_feature_off};
use crate::check::scope::{Entity, NameKind};
use crate::check::specifier::{PrototypeId, Specifiers, set_space};
use crate::check::types::checked_size;
use crate::constant;
use crate::diagnostic::Result;
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualifiers, Type};

const VOID_PARAMETER: &str = "a parameter cannot be `void`";
pub(super) const NO_VARIADICS: &str = "OpenCL C has no variadic functions";

/// Whether a declarator has a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Required,
    Optional,
    Absent,
}

/// From the name outwards.
type Derivations = SmallVec<[(Derivation, Loc); 2]>;

pub(super) fn declarator(parser: &mut Parser, specifiers: &Specifiers, naming: Naming) -> Result<Declarator> {
    let mut declarator = Declarator {
        name: None,
        loc: parser.tokens.loc(),
        ty: specifiers.base,
        parameters: specifiers.prototype.map(|prototype| typedef_parameters(parser, prototype)).transpose()?,
        attributes: specifiers.attributes.clone(),
        bracket_qualifiers: Qualifiers::default(),
    };
    let result = read_and_derive(parser, &mut declarator, naming);
    if let (Err(reported), Some(name)) = (result, declarator.name) {
        parser.scopes.mark_broken(name, NameKind::declared_with(specifiers.storage), reported);
    }
    result.map(|()| declarator)
}

fn typedef_parameters(parser: &mut Parser, prototype: PrototypeId) -> Result<Vec<Parameter>> {
    let (parameters, loc) = (parser.scopes.prototype(prototype), parser.tokens.loc());
    parser.budget.spend_copies(parser.checker.session, parameters.len(), "typedefs of function types", loc)?;
    Ok(parameters.to_vec())
}

/// The type is built from the specifiers inwards, so only once the whole declarator has been read.
fn read_and_derive(parser: &mut Parser, declarator: &mut Declarator, naming: Naming) -> Result<()> {
    let mut steps = Derivations::new();
    derivations(parser, declarator, naming, &mut steps)?;
    declarator.ty = declarator.attributes.apply_vector(&mut parser.checker, declarator.ty)?;
    steps.into_iter().rev().try_for_each(|(step, loc)| declarator.derive(&mut parser.checker, step, loc))
}

/// declarator: ((`*` | `^`) qualifier*)* (name | `(` declarator `)`)? (array suffix | parameters)*
fn derivations(parser: &mut Parser, declarator: &mut Declarator, naming: Naming, out: &mut Derivations) -> Result<()> {
    attributes(parser, &mut declarator.attributes)?;
    let token = parser.tokens.peek();
    if parser.tokens.eat(sym::STAR) || eat_caret(parser)? {
        let mut qualifiers = Qualifiers::default();
        attributes(parser, &mut declarator.attributes)?;
        while eat_qualifier(parser, &mut qualifiers)? {
            attributes(parser, &mut declarator.attributes)?;
        }
        parser.nested(|parser| derivations(parser, declarator, naming, out))?;
        let step = if token.is(sym::STAR) { Derivation::Pointer(qualifiers) } else { Derivation::Block(qualifiers) };
        out.push((step, token.loc));
        return Ok(());
    }
    declarator.loc = token.loc;
    if naming != Naming::Absent && token.is_identifier() {
        declarator.name = Some(parser.tokens.take());
    } else if token.is(sym::LPAREN) && (naming == Naming::Required || !at_parameters(parser)) {
        parser.parenthesized(|parser| derivations(parser, declarator, naming, out))?;
    } else if naming == Naming::Required {
        return Err(parser.expected("a name"));
    }
    loop {
        let suffix = parser.tokens.peek();
        match suffix.symbol {
            sym::LBRACKET => out.push((array_suffix(parser)?, suffix.loc)),
            sym::LPAREN => out.push((Derivation::Function(parameters(parser)?), suffix.loc)),
            _ => return attributes(parser, &mut declarator.attributes),
        }
    }
}

/// qualifier: `const` | `volatile` | `restrict` | address space
///
/// Takes one, if there is one.
pub(super) fn eat_qualifier(parser: &mut Parser, out: &mut Qualifiers) -> Result<bool> {
    let (token, dialect, session) = (parser.tokens.peek(), parser.checker.dialect, &mut *parser.checker.session);
    match token.symbol {
        sym::CONST | sym::CONST_ | sym::CONST__ => out.is_const = true,
        sym::VOLATILE | sym::VOLATILE_ | sym::VOLATILE__ => out.is_volatile = true,
        sym::RESTRICT | sym::RESTRICT_ | sym::RESTRICT__ => out.is_restrict = true,
        sym::GLOBAL | sym::GLOBAL_ => set_space(session, out, Space::Global, token.loc)?,
        sym::LOCAL | sym::LOCAL_ => set_space(session, out, Space::Local, token.loc)?,
        sym::CONSTANT | sym::CONSTANT_ => set_space(session, out, Space::Constant, token.loc)?,
        sym::PRIVATE | sym::PRIVATE_ => set_space(session, out, Space::Private, token.loc)?,
        sym::GENERIC | sym::GENERIC_ if dialect.generic_space => set_space(session, out, Space::Generic, token.loc)?,
        sym::GENERIC | sym::GENERIC_ => {
            return Err(session.error(token.loc, "the generic address space needs `-cl-std=CL2.0` or `-cl-std=CL3.0`"));
        }
        _ => return Ok(false),
    }
    parser.tokens.take();
    Ok(true)
}

/// Takes the `^` of a block, if there is one. The dialect must have blocks.
pub(super) fn eat_caret(parser: &mut Parser) -> Result<bool> {
    let loc = parser.tokens.loc();
    let found = parser.tokens.eat(sym::CARET);
    if found && !parser.checker.dialect.device_enqueue {
        return Err(report_feature_off(parser.checker.session, "a block", DEVICE_ENQUEUE, loc));
    }
    Ok(found)
}

/// array suffix: `[` (`static` | qualifier)* assignment? `]`
fn array_suffix(parser: &mut Parser) -> Result<Derivation> {
    parser.tokens.take();
    let mut qualifiers = Qualifiers::default();
    while parser.tokens.eat(sym::STATIC) || eat_qualifier(parser, &mut qualifiers)? {}
    let length = if parser.tokens.at(sym::RBRACKET) { None } else { Some(array_length(parser)?) };
    parser.expect(sym::RBRACKET)?;
    Ok(Derivation::Array(length, qualifiers))
}

fn array_length(parser: &mut Parser) -> Result<u32> {
    let (loc, length) = (parser.tokens.loc(), parser.nested(assignment_value)?);
    let problem = match constant::integer(parser.checker.unit, length) {
        Some(length @ 0..) => return checked_size(parser.checker.session, length as u128, loc),
        Some(_) => "an array's length cannot be negative",
        None => "an array's length must be an integer constant: OpenCL C has no variable-length arrays",
    };
    Err(parser.error(loc, problem))
}

/// Whether the `(` here opens parameters, rather than a declarator.
fn at_parameters(parser: &mut Parser) -> bool {
    parser.tokens.peek_ahead(1).is(sym::RPAREN) || parser.starts_type(1)
}

/// parameters: `(` parameter,* `)` | old-style parameters
pub(super) fn parameters(parser: &mut Parser) -> Result<Vec<Parameter>> {
    if at_old_style_parameters(parser) { parser.nested(old_style_parameters) } else { parser.parenthesized(prototype) }
}

/// A `...`, which only `printf` may have, becomes a last parameter of type `void`.
fn prototype(parser: &mut Parser) -> Result<Vec<Parameter>> {
    let mut parameters: Vec<Parameter> = Vec::new();
    let mut more = !parser.tokens.at(sym::RPAREN);
    while more {
        if parser.tokens.at(sym::ELLIPSIS) {
            // Programs written before `printf` was built in declare it themselves.
            let is_text = |ty| parser.checker.unit.types.pointee(ty).is_some_and(|pointee| pointee.ty == Type::CHAR);
            if !matches!(parameters[..], [format] if is_text(format.ty.ty)) {
                return Err(parser.error(parser.tokens.loc(), NO_VARIADICS));
            }
            parser.tokens.take();
            parameters.push(Parameter { ty: Type::Void.into(), name: None, ..parameters[0] });
            break;
        }
        let parameter = parameter(parser)?;
        if parameter.ty.ty != Type::Void {
            parameters.push(parameter);
        } else if !(parameters.is_empty() && parameter.name.is_none() && parser.tokens.at(sym::RPAREN)) {
            return Err(parser.error(parameter.loc, VOID_PARAMETER));
        }
        more = parser.tokens.eat(sym::COMMA);
    }
    Ok(parameters)
}

/// parameter: specifiers declarator
fn parameter(parser: &mut Parser) -> Result<Parameter> {
    let start = parser.tokens.peek();
    if start.is_identifier() && !parser.at_type() {
        return Err(match parser.lookup(start.symbol) {
            Some(Entity::Broken(_, reported)) => reported,
            _ => parser.undeclared(start, "type"),
        });
    }
    let specifiers = parser.specifiers()?;
    declarator(parser, &specifiers, Naming::Optional)?.to_parameter(&mut parser.checker, &specifiers)
}

/// Whether a list of plain names opens here, with a body or the names' declarations after it.
fn at_old_style_parameters(parser: &mut Parser) -> bool {
    let mut ahead = 1;
    while parser.tokens.peek_ahead(ahead).is_identifier() && !parser.starts_type(ahead) {
        match parser.tokens.peek_ahead(ahead + 1).symbol {
            sym::COMMA => ahead += 2,
            sym::RPAREN => return parser.tokens.peek_ahead(ahead + 2).is(sym::LBRACE) || parser.starts_type(ahead + 2),
            _ => break,
        }
    }
    false
}

/// old-style parameters: `(` name,+ `)` (specifiers declarator,+ `;`)*
///
/// Those of a K&R definition, which then serves as a prototype. A name that is not declared is an `int`.
fn old_style_parameters(parser: &mut Parser) -> Result<Vec<Parameter>> {
    let loc = parser.tokens.loc();
    parser.checker.warning(Lint::OldStyleDefinition, loc, "a definition without a prototype is deprecated");
    let ty = Type::INT.with(Qualifiers::in_space(Space::Private));
    let (mut parameters, mut undeclared) = (Vec::new(), FxHashMap::default());
    while !parser.tokens.take().is(sym::RPAREN) {
        let name = parser.tokens.take();
        undeclared.insert(name.symbol, parameters.len());
        parameters.push(Parameter { name: Some(name), loc: name.loc, ty, spelling: None, base: ty.ty });
    }
    while !parser.tokens.at(sym::LBRACE) {
        let specifiers = parser.specifiers()?;
        let mut more = true;
        while more {
            let parameter =
                declarator(parser, &specifiers, Naming::Required)?.to_parameter(&mut parser.checker, &specifiers)?;
            match parameter.name.and_then(|name| undeclared.remove(&name.symbol)) {
                _ if parameter.ty.ty == Type::Void => _ = parser.error(parameter.loc, VOID_PARAMETER),
                Some(index) => parameters[index] = parameter,
                None => _ = parser.error(parameter.loc, "this name is not a parameter, or is already declared"),
            }
            more = parser.tokens.eat(sym::COMMA);
        }
        parser.expect_semicolon()?;
    }
    Ok(parameters)
}
