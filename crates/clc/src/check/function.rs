//! Declarations of functions: their linkage, their overloads and their parameters.

use cruller_ir::{Inline, Space};

use super::checker::Checker;
use super::declarator::{Declarator, Parameter};
use super::scope::{Entity, Scopes};
use super::specifier::{Specifiers, Storage};
use super::types::require_complete;
use crate::ast::{Function, FunctionId, Var, VarId};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::session::Session;
use crate::symbol::sym;

/// The function that one declaration describes.
pub(crate) fn declared(
    session: &mut Session,
    name: Token,
    specifiers: &Specifiers,
    declarator: &Declarator,
) -> Result<Function> {
    if declarator.ty.space() != Space::Private {
        return Err(session.error(name.loc, "a function's result cannot have an address space"));
    }
    Ok(Function {
        name: name.symbol,
        loc: name.loc,
        parameters: declarator.parameters().iter().map(|parameter| parameter.ty.ty).collect(),
        result: declarator.ty.ty,
        is_static: specifiers.storage == Storage::Static,
        is_inline_only: specifiers.is_inline && specifiers.storage != Storage::Extern,
        is_overloadable: declarator.attributes.overloadable,
        never_returns: declarator.attributes.never_returns,
        inline: declarator.attributes.inline,
        kernel: None,
        previous_overload: None,
        body: None,
    })
}

/// Merges a declaration with an earlier one of the same function, or adds the function.
pub(crate) fn link(checker: &mut Checker, scopes: &mut Scopes, name: Token, mut new: Function) -> Result<FunctionId> {
    let last = match scopes.linked(name.symbol) {
        Some(Entity::Function(last)) => Some(last),
        _ => None,
    };
    let functions = &mut checker.unit.functions;
    let is_same = |&id: &FunctionId| {
        functions[id].parameters == new.parameters || !(new.is_overloadable || functions[id].is_overloadable)
    };
    let earlier = std::iter::successors(last, |&id| functions[id].previous_overload).find(is_same);
    let id = match earlier {
        Some(id) => merge(checker.session, &mut functions[id], &new, name).map(|()| id)?,
        None => {
            new.previous_overload = last;
            functions.push(new)
        }
    };
    let entity = Entity::Function(earlier.and(last).unwrap_or(id));
    match scopes.get_here(name.symbol) {
        Some(Entity::Function(_)) => scopes.redeclare(name, entity),
        _ => scopes.declare(checker.session, name, entity)?,
    }
    scopes.link(name.symbol, entity);
    Ok(id)
}

fn merge(session: &mut Session, old: &mut Function, new: &Function, name: Token) -> Result<()> {
    if old.result != new.result || old.parameters != new.parameters {
        return Err(session.conflict(name, "was declared with another type", old.loc));
    }
    old.is_static |= new.is_static;
    old.never_returns |= new.never_returns;
    old.is_inline_only &= new.is_inline_only;
    if new.inline != Inline::Auto {
        old.inline = new.inline;
    }
    Ok(())
}

pub(crate) fn declare_parameter(checker: &mut Checker, scopes: &mut Scopes, parameter: &Parameter) -> Result<VarId> {
    let align = require_complete(checker, parameter.ty.ty, parameter.loc)?.align;
    let symbol = parameter.name.map_or(sym::EMPTY, |name| name.symbol);
    let var = checker.unit.vars.push(Var::new(symbol, parameter.loc, parameter.ty, align));
    if let Some(name) = parameter.name {
        scopes.declare(checker.session, name, Entity::Var(var))?;
    }
    Ok(var)
}
