//! Declarations and definitions of functions.

use super::declarator::NO_VARIADICS;
use super::parser::{OpenFunction, Parser};
use crate::ast::{Body, FunctionId};
use crate::check::declarator::{Declarator, Parameter};
use crate::check::flow::Reach;
use crate::check::scope::{Entity, NameKind};
use crate::check::specifier::Specifiers;
use crate::check::types::require_complete_or_void;
use crate::check::{function, kernel};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::symbol::sym;
use crate::types::Type;

/// Declares a function, unless this only repeats the prototype of `printf`.
pub(super) fn prototype(
    parser: &mut Parser,
    name: Token,
    specifiers: &Specifiers,
    declarator: &Declarator,
) -> Result<()> {
    if is_variadic(declarator) && parser.checker.text(name.symbol) == "printf" && !parser.tokens.at(sym::LBRACE) {
        return Ok(());
    }
    declare(parser, name, specifiers, declarator).map(drop)
}

fn is_variadic(declarator: &Declarator) -> bool {
    declarator.parameters().last().is_some_and(|last| last.ty.ty == Type::Void)
}

fn declare(parser: &mut Parser, name: Token, specifiers: &Specifiers, declarator: &Declarator) -> Result<FunctionId> {
    if is_variadic(declarator) {
        return Err(parser.error(name.loc, NO_VARIADICS));
    }
    let new = function::declared(parser.checker.session, name, specifiers, declarator)?;
    // The library's definition of one overload must not hide the others from its own body.
    let id = if parser.checker.dialect.is_library && matches!(parser.lookup(name.symbol), Some(Entity::Builtin)) {
        parser.checker.unit.functions.push(new)
    } else {
        function::link(&mut parser.checker, &mut parser.scopes, name, new)?
    };
    kernel::declare(&mut parser.checker, id, name, specifiers, &declarator.attributes);
    if parser.tokens.at(sym::LBRACE) {
        kernel::describe_arguments(&mut parser.checker, id, declarator.parameters());
    }
    Ok(id)
}

/// Reads the body after a function's declarator.
pub(super) fn definition(
    parser: &mut Parser,
    name: Token,
    specifiers: &Specifiers,
    declarator: &Declarator,
) -> Result<FunctionId> {
    if parser.function.is_some() {
        return Err(parser.error(name.loc, "a function cannot be defined inside another"));
    }
    let id = declare(parser, name, specifiers, declarator);
    let id = id.inspect_err(|&reported| parser.scopes.mark_broken(name, NameKind::Value, reported))?;
    let function = &mut parser.checker.unit.functions[id];
    if function.body.is_some() {
        return Err(parser.checker.session.conflict(name, "is already defined", function.loc));
    }
    function.loc = name.loc;
    require_complete_or_void(&mut parser.checker, declarator.ty.ty, name.loc)?;
    parser.checker.unit.functions[id].body = Some(body(parser, OpenFunction::new(id), declarator.parameters())?);
    Ok(id)
}

/// Reads the braces of a function, or of a block literal within one.
pub(super) fn body(parser: &mut Parser, function: OpenFunction, parameters: &[Parameter]) -> Result<Body> {
    let (outer, before) = (parser.function.replace(function), parser.checker.flow.continue_from(Reach::Live));
    let body = parser.scoped(|parser| {
        let declare = |parameter| function::declare_parameter(&mut parser.checker, &mut parser.scopes, parameter);
        let parameters = parameters.iter().map(declare).collect::<Result<_>>()?;
        let statements = parser.compound_statement()?;
        let labels = std::mem::take(&mut parser.function().labels);
        labels.check(parser.checker.session);
        Ok(Body {
            parameters,
            block: parser.checker.unit.sequence(&statements),
            has_entries: parser.function().entries > 0,
            reached_end: parser.checker.flow.is_live().then(|| parser.tokens.previous().loc),
        })
    });
    parser.function = outer;
    parser.checker.flow.continue_from(before);
    body
}
