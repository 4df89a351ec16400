//! Declarations, at any scope.

use cruller_ir::{Space, Target};

use super::declarator::{Naming, declarator};
use super::expression::assignment_value;
use super::initializer::initializer;
use super::parser::Parser;
use super::pragma::{pragma, static_assertion};
use super::specifier::specifiers;
use super::{assembly, function};
use crate::ast::{ExprId, FunctionId, Initializer, Stmt, StmtId, Var};
use crate::check::declarator::Declarator;
use crate::check::scope::NameKind;
use crate::check::specifier::{Specifiers, Storage};
use crate::check::{block, variable};
use crate::diagnostic::{Reported, Result};
use crate::lexer::{Kind, Token};
use crate::symbol::sym;
use crate::types::Type;

/// external declaration: declaration | pragma | `;`
///
/// Returns the function that it defines, if it defines one.
pub(super) fn external_declaration(parser: &mut Parser) -> Result<Option<FunctionId>> {
    let token = parser.tokens.peek();
    match token.symbol {
        _ if token.kind == Kind::Pragma => pragma(parser).map(|_| None),
        sym::SEMI => parser.expect_semicolon().map(|()| None),
        sym::ASM | sym::ASM_ | sym::ASM__ => Err(parser.error(token.loc, assembly::UNSUPPORTED)),
        _ => declaration(parser, &mut Vec::new()),
    }
}

/// declaration: specifiers (declarator (`=` initialiser)?),* `;` | specifiers declarator compound statement
///
/// Appends the statements that run the initialisers. Returns the function that it defines, if it defines one.
pub(super) fn declaration(parser: &mut Parser, out: &mut Vec<StmtId>) -> Result<Option<FunctionId>> {
    let first = parser.tokens.peek();
    if first.symbol == sym::STATIC_ASSERT {
        return static_assertion(parser).map(|()| None);
    }
    let specifiers = specifiers(parser).inspect_err(|&reported| mark_declared_names_broken(parser, first, reported))?;
    let kind = NameKind::declared_with(specifiers.storage);
    let mut more = !parser.tokens.at(sym::SEMI);
    while more {
        let declarator = declarator(parser, &specifiers, Naming::Required)?;
        let name = declarator.name.expect("the name is required");
        let result = match declarator.parameters {
            _ if kind == NameKind::Type => typedef(parser, name, declarator),
            Some(_) if parser.tokens.at(sym::LBRACE) && specifiers.prototype.is_none() => {
                return function::definition(parser, name, &specifiers, &declarator).map(Some);
            }
            Some(_) => function::prototype(parser, name, &specifiers, &declarator),
            None => variable(parser, name, &specifiers, &declarator, out),
        };
        result.inspect_err(|&reported| parser.scopes.mark_broken(name, kind, reported))?;
        more = parser.tokens.eat(sym::COMMA);
    }
    parser.expect_semicolon().map(|()| None)
}

/// When the specifiers are wrong, guesses which names the rest of the declaration would have declared.
#[cold]
fn mark_declared_names_broken(parser: &mut Parser, first: Token, reported: Reported) {
    let kind = if first.symbol == sym::TYPEDEF { NameKind::Type } else { NameKind::Value };
    let rest = parser.tokens.rest().iter().take_while(|token| !matches!(token.symbol, sym::SEMI | sym::LBRACE));
    for &token in rest.filter(|token| token.is_identifier()) {
        if parser.lookup(token.symbol).is_none() {
            parser.scopes.mark_broken(token, kind, reported);
        }
    }
}

fn typedef(parser: &mut Parser, name: Token, declarator: Declarator) -> Result<()> {
    let (mut ty, checker) = (declarator.ty, &mut parser.checker);
    if let Some(parameters) = declarator.parameters {
        return parser.scopes.declare_function_typedef(checker.session, name, ty, parameters);
    }
    if let Some(align) = declarator.attributes.align {
        ty.qualifiers.align = Some(align.ilog2() as u8);
    }
    if let Type::Record(id) = ty.ty {
        checker.unit.types.name_record(id, name.symbol);
    }
    parser.scopes.declare_typedef(checker.session, name, ty)
}

/// Declares a variable, and reads its initialiser if it has one.
fn variable(
    parser: &mut Parser,
    name: Token,
    specifiers: &Specifiers,
    declarator: &Declarator,
    out: &mut Vec<StmtId>,
) -> Result<()> {
    if specifiers.is_kernel {
        return Err(parser.error(name.loc, "only a function can be a kernel"));
    }
    // Where the value gives the type, it is read before the name is declared.
    let (mut ty, mut early_value) = (declarator.ty, None);
    if specifiers.is_inferred {
        parser.expect(sym::ASSIGN)?;
        early_value = Some(assignment_value(parser)?);
    } else if let Type::Block(_) = ty.ty {
        early_value = Some(block_value(parser, name, ty.ty)?);
        ty.qualifiers.is_const = true;
    }
    let (checker, storage) = (&mut parser.checker, specifiers.storage);
    ty.ty = early_value.map_or(ty.ty, |value| checker.ty(value));
    let function = parser.function.as_ref().map(|function| function.id);
    ty.qualifiers.space = Some(variable::space(checker, &parser.scopes, function, ty, storage, name.loc)?);
    let align = checker.unit.types.align(ty).max(declarator.attributes.align.unwrap_or(1));
    let var =
        variable::declare(checker, &mut parser.scopes, name, Var::new(name.symbol, name.loc, ty, align), storage)?;

    let has_value = early_value.is_some() || parser.tokens.at(sym::ASSIGN);
    if has_value {
        variable::check_initializable(checker, name, var)?;
        let declared = checker.unit.vars[var].ty.ty;
        let (complete, value) = match early_value {
            Some(value) => (declared, Initializer::of(value)),
            None => parser.expect(sym::ASSIGN).and_then(|()| initializer(parser, declared))?,
        };
        parser.checker.unit.vars[var].ty.ty = complete;
        variable::define(&mut parser.checker, &mut parser.budget, var, value)?;
    } else if storage != Storage::Extern {
        variable::define_uninitialized(checker, &mut parser.budget, name, var)?;
    }
    // A checking build must also know that a variable has no value here, in each round of a loop.
    if ty.space() == Space::Private && (has_value || parser.checker.session.target.has(Target::CHECKS)) {
        out.push(parser.checker.unit.add_stmt(Stmt::Initialize(var)));
    }
    Ok(())
}

/// Reads the `=` and the value of a variable that is declared as a block of type `wanted`.
fn block_value(parser: &mut Parser, name: Token, wanted: Type) -> Result<ExprId> {
    if !parser.tokens.eat(sym::ASSIGN) {
        return Err(parser.error(name.loc, "a block variable needs an initialiser"));
    }
    let value = assignment_value(parser)?;
    block::check_initial_value(&mut parser.checker, value, wanted)?;
    Ok(value)
}
