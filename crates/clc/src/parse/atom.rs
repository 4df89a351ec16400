//! The expressions that hold no others: names, numbers and strings.

use super::parser::Parser;
use crate::ast::{ExprId, ExprKind};
use crate::check::literal;
use crate::check::scope::{Entity, NameKind};
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::symbol::sym;
use crate::types::Type;

/// atom: name | number | character | string+ | `true` | `false`
#[inline]
pub(super) fn atom(parser: &mut Parser) -> Result<ExprId> {
    let token = parser.tokens.peek();
    match token.kind {
        _ if token.is_identifier() => name(parser),
        Kind::Number | Kind::Char => literal::number(&mut parser.checker, parser.tokens.take()),
        Kind::String => {
            let bytes = parser.expect_string()?;
            literal::string(&mut parser.checker, bytes, token.loc)
        }
        _ if parser.tokens.eat(sym::TRUE) => Ok(parser.checker.constant(1, Type::BOOL, token.loc)),
        _ if parser.tokens.eat(sym::FALSE) => Ok(parser.checker.constant(0, Type::BOOL, token.loc)),
        _ => Err(parser.expected("an expression")),
    }
}

fn name(parser: &mut Parser) -> Result<ExprId> {
    let name = parser.tokens.take();
    let Some(entity) = parser.lookup(name.symbol) else { return unknown_name(parser, name) };
    let checker = &mut parser.checker;
    match entity {
        Entity::Var(var) => {
            let var = parser.captures.resolve(checker.unit, var, name.loc);
            Ok(checker.variable(var, name.loc))
        }
        Entity::Enumerator(scalar, bits) => Ok(checker.constant(bits, Type::Number(scalar, 1), name.loc)),
        Entity::Function(_) | Entity::Builtin | Entity::Intrinsic(_) => {
            Ok(checker.rvalue(ExprKind::Callee(name.symbol), Type::Void, name.loc))
        }
        Entity::Typedef(_) | Entity::FunctionTypedef(..) => {
            let message = format!("expected an expression, found the type `{}`", checker.text(name.symbol));
            Err(checker.error(name.loc, message))
        }
        Entity::Broken(_, reported) => Err(reported),
    }
}

#[cold]
fn unknown_name(parser: &mut Parser, name: Token) -> Result<ExprId> {
    let checker = &mut parser.checker;
    if let "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" = checker.text(name.symbol)
        && let Some(function) = &parser.function
    {
        return literal::string(checker, checker.text(checker.unit.functions[function.id].name).into(), name.loc);
    }
    let reported = parser.undeclared(name, if parser.tokens.at(sym::LPAREN) { "function" } else { "name" });
    parser.scopes.mark_broken(name, NameKind::Value, reported);
    Err(reported)
}
