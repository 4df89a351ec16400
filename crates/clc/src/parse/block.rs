//! Block literals.

use super::declarator::{Naming, declarator, eat_caret, parameters};
use super::function;
use super::parser::{OpenFunction, Parser};
use crate::ast::ExprId;
use crate::check::block;
use crate::diagnostic::Result;
use crate::symbol::sym;
use crate::types::Type;

/// block literal: `^` type? parameters? compound statement
pub(super) fn literal(parser: &mut Parser) -> Result<ExprId> {
    let loc = parser.tokens.loc();
    eat_caret(parser)?;
    let (result, parameters) = match parser.tokens.peek().symbol {
        sym::LBRACE => (None, Vec::new()),
        sym::LPAREN => (None, parameters(parser)?),
        _ => {
            let specifiers = parser.specifiers()?;
            let declarator = declarator(parser, &specifiers, Naming::Absent)?;
            (Some(declarator.ty.ty), declarator.parameters.unwrap_or_default())
        }
    };
    let id = block::open(&mut parser.checker, &mut parser.captures, result.unwrap_or(Type::Void), &parameters, loc)?;
    let body =
        function::body(parser, OpenFunction { infers_result: result.is_none(), ..OpenFunction::new(id) }, &parameters);
    let closure = parser.captures.close(parser.checker.unit);
    block::finish(&mut parser.checker, id, body?, closure)
}
