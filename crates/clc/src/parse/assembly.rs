//! Inline assembly. Only the empty kind is accepted, which programs use to hold the optimiser back.

use super::expression::expression;
use super::parser::Parser;
use crate::ast::{ExprId, Stmt, StmtId};
use crate::check::checker::Checker;
use crate::check::conversion::cast;
use crate::check::operation::assign;
use crate::check::value::{call_helper, check_assignable, value_of};
use crate::diagnostic::Result;
use crate::lexer::Kind;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::Type;

pub(super) const UNSUPPORTED: &str = "Cruller does not support inline assembly, unless it is empty";

struct Operand {
    constraint: String,
    expr: ExprId,
}

/// `asm` qualifier* `(` string (operands (operands (`:` string,*)?)?)? `)` `;`
pub(super) fn statement(parser: &mut Parser) -> Result<StmtId> {
    let loc = parser.tokens.take().loc;
    while parser.tokens.peek().symbol.is_specifier_keyword() {
        parser.tokens.take();
    }
    let effects = parser.parenthesized(|parser| effects(parser, loc))?;
    parser.expect_semicolon()?;
    let unit = &mut *parser.checker.unit;
    let statements: Vec<_> = effects.into_iter().map(|expr| unit.add_stmt(Stmt::Expr(expr))).collect();
    Ok(unit.sequence(&statements))
}

fn effects(parser: &mut Parser, loc: Loc) -> Result<Vec<ExprId>> {
    if !parser.expect_string()?.trim_ascii().is_empty() {
        return Err(parser.error(loc, UNSUPPORTED));
    }
    let (outputs, inputs) = (operands(parser)?, operands(parser)?);
    let mut effects = operand_effects(&mut parser.checker, &outputs, &inputs, loc)?;
    let mut more = parser.tokens.eat(sym::COLON) && parser.tokens.peek().kind == Kind::String;
    while more {
        if parser.expect_string()? == b"memory" {
            // A fence of no memory takes no instruction, but no access moves across it.
            let flags = parser.checker.constant(0, Type::UINT, loc);
            effects.push(call_helper(&mut parser.checker, "mem_fence", &[flags], loc));
        }
        more = parser.tokens.eat(sym::COMMA);
    }
    Ok(effects)
}

/// operands: `:` ((`[` name `]`)? string `(` expression `)`),*
fn operands(parser: &mut Parser) -> Result<Vec<Operand>> {
    let mut operands = Vec::new();
    let mut more = parser.tokens.eat(sym::COLON) && !parser.tokens.at(sym::COLON) && !parser.tokens.at(sym::RPAREN);
    while more {
        if parser.tokens.eat(sym::LBRACKET) {
            parser.expect_identifier()?;
            parser.expect(sym::RBRACKET)?;
        }
        let constraint = String::from_utf8_lossy(&parser.expect_string()?).into_owned();
        operands.push(Operand { constraint, expr: parser.parenthesized(expression)? });
        more = parser.tokens.eat(sym::COMMA);
    }
    Ok(operands)
}

/// What evaluating the operands does, when no instruction stands between the inputs and the outputs.
fn operand_effects(checker: &mut Checker, outputs: &[Operand], inputs: &[Operand], loc: Loc) -> Result<Vec<ExprId>> {
    let mut effects = Vec::new();
    for input in inputs {
        // A number puts the input where that output is taken from.
        effects.push(match input.constraint.parse().ok().and_then(|index: usize| outputs.get(index)) {
            Some(output) => {
                let value = cast(checker, input.expr, checker.ty(output.expr), loc)?;
                assign(checker, output.expr, value, loc)?
            }
            None => value_of(checker, input.expr)?,
        });
    }
    for output in outputs {
        check_assignable(checker, output.expr, loc)?;
        effects.extend(output.constraint.starts_with('+').then_some(output.expr));
    }
    Ok(effects)
}
