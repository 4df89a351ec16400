//! Statements. `break`, `continue` and `case` become labels and jumps.

use cruller_ir::Unroll;

use super::assembly;
use super::attribute::{at_attribute, attributes};
use super::declaration::declaration;
use super::expression::{constant_range, expression, expression_value};
use super::parser::{Exits, Parser};
use super::pragma::pragma;
use crate::ast::{ExprId, ExprKind, LabelId, Loop, Stmt, StmtId};
use crate::check::attributes::Attributes;
use crate::check::conversion::to_bool;
use crate::check::label::Mention;
use crate::check::statement::{return_value, warn_if_idle};
use crate::check::switch::OpenSwitch;
use crate::check::value::value_of;
use crate::constant;
use crate::diagnostic::Result;
use crate::lexer::Kind;
use crate::lint::Lint;
use crate::symbol::sym;
use crate::types::Type;

/// compound statement: `{` item* `}`, in the caller's scope
pub(super) fn compound_statement(parser: &mut Parser) -> Result<Vec<StmtId>> {
    let open = parser.tokens.loc();
    parser.expect(sym::LBRACE)?;
    let (contraction, block) = (parser.checker.contraction, parser.function().labels.enter_block());
    let mut statements = Vec::new();
    while !parser.tokens.at(sym::RBRACE) && !parser.tokens.at_end() {
        parser.recovering(|parser| item(parser, &mut statements));
    }
    parser.checker.contraction = contraction;
    parser.function().labels.leave_block(block);
    if !parser.tokens.eat(sym::RBRACE) {
        return Err(parser.checker.session.diagnostics.fatal(open, "this `{` is never closed"));
    }
    Ok(statements)
}

/// The body of an `if`, a loop or a `switch`.
fn substatement(parser: &mut Parser) -> Result<StmtId> {
    let mut statements = Vec::new();
    parser.nested(|parser| parser.scoped(|parser| item(parser, &mut statements)))?;
    Ok(parser.checker.unit.sequence(&statements))
}

/// item: (label | pragma | attributes)* (declaration | statement)
fn item(parser: &mut Parser, out: &mut Vec<StmtId>) -> Result<()> {
    let mut unroll = Unroll::Auto;
    loop {
        if parser.tokens.peek().kind == Kind::Pragma {
            unroll = pragma(parser)?.unwrap_or(unroll);
        } else if at_label(parser) {
            let label = label(parser)?;
            out.push(parser.checker.unit.add_stmt(Stmt::Label(label)));
        } else if let Some(attributes) = statement_attributes(parser)? {
            unroll = attributes.unroll;
        } else if !parser.tokens.eat(sym::EXTENSION) {
            break;
        }
        if parser.tokens.at(sym::RBRACE) {
            return Ok(());
        }
    }
    if at_declaration(parser) {
        return declaration(parser, out).map(drop);
    }
    out.extend(statement(parser, unroll)?);
    Ok(())
}

/// Takes attributes, unless they start a declaration.
fn statement_attributes(parser: &mut Parser) -> Result<Option<Attributes>> {
    if !at_attribute(&parser.tokens) {
        return Ok(None);
    }
    let start = parser.tokens.position();
    while at_attribute(&parser.tokens) {
        parser.tokens.take();
        parser.tokens.skip_parenthesized(parser.checker.session)?;
    }
    let declares = at_declaration(parser);
    parser.tokens.rewind(start);
    if declares {
        return Ok(None);
    }
    let mut found = Attributes::default();
    attributes(parser, &mut found)?;
    Ok(Some(found))
}

fn at_declaration(parser: &mut Parser) -> bool {
    let (token, next) = (parser.tokens.peek(), parser.tokens.peek_ahead(1));
    // An unknown name before another is more likely an unknown type than anything else.
    let may_be_unknown_type = token.is_identifier() && next.is_identifier() && token.symbol != sym::ASM;
    parser.at_type()
        || token.symbol == sym::STATIC_ASSERT
        || (may_be_unknown_type && parser.lookup(token.symbol).is_none())
}

/// Returns nothing for a statement that does nothing.
fn statement(parser: &mut Parser, unroll: Unroll) -> Result<Option<StmtId>> {
    let keyword = parser.tokens.peek().symbol;
    match keyword {
        sym::SEMI => parser.expect_semicolon().map(|()| None),
        sym::LBRACE => {
            let statements = parser.nested(|parser| parser.scoped(compound_statement))?;
            Ok(Some(parser.checker.unit.add_block(&statements)))
        }
        sym::IF => if_statement(parser),
        sym::FOR | sym::WHILE | sym::DO => parser.scoped(|parser| loop_statement(parser, unroll)).map(Some),
        sym::SWITCH => switch_statement(parser).map(Some),
        sym::LABEL => local_labels(parser).map(|()| None),
        sym::ASM | sym::ASM_ | sym::ASM__ if parser.lookup(keyword).is_none() => assembly::statement(parser).map(Some),
        sym::RETURN => with_semicolon(parser, return_statement).map(Some),
        sym::GOTO | sym::BREAK | sym::CONTINUE => with_semicolon(parser, jump_statement).map(Some),
        _ => with_semicolon(parser, expression_statement).map(Some),
    }
}

fn with_semicolon(parser: &mut Parser, rule: impl FnOnce(&mut Parser) -> Result<Stmt>) -> Result<StmtId> {
    let statement = rule(parser)?;
    parser.expect_semicolon()?;
    Ok(parser.checker.unit.add_stmt(statement))
}

fn expression_statement(parser: &mut Parser) -> Result<Stmt> {
    let expr = expression(parser)?;
    if !matches!(parser.checker.ty(expr), Type::Array(_)) {
        value_of(&mut parser.checker, expr)?;
    }
    // The last in a statement expression gives its value.
    if !(parser.tokens.peek_ahead(1).is(sym::RBRACE) && parser.tokens.peek_ahead(2).is(sym::RPAREN)) {
        warn_if_idle(&mut parser.checker, expr);
    }
    Ok(Stmt::Expr(expr))
}

/// `goto` name | `break` | `continue`
fn jump_statement(parser: &mut Parser) -> Result<Stmt> {
    let (keyword, exits) = (parser.tokens.take(), parser.function().exits);
    let target = match keyword.symbol {
        sym::BREAK => {
            exits.on_break.ok_or_else(|| parser.error(keyword.loc, "`break` is outside any loop or `switch`"))?
        }
        sym::CONTINUE => {
            exits.on_continue.ok_or_else(|| parser.error(keyword.loc, "`continue` is outside any loop"))?
        }
        _ => {
            let mention = Mention { position: parser.tokens.position(), name: parser.expect_identifier()? };
            let (function, checker) = parser.function_and_checker();
            function.labels.refer(checker.unit, mention)
        }
    };
    parser.checker.flow.jump(target);
    Ok(Stmt::Goto(target))
}

/// `return` expression?
fn return_statement(parser: &mut Parser) -> Result<Stmt> {
    let (loc, id) = (parser.tokens.take().loc, parser.function().id);
    let has_value = !parser.tokens.at(sym::SEMI);
    let statement = if std::mem::take(&mut parser.function().infers_result) && has_value {
        let value = expression_value(parser)?;
        parser.checker.unit.functions[id].result = parser.checker.ty(value);
        Stmt::Return(Some(value))
    } else {
        let result = parser.checker.unit.functions[id].result;
        let value = if has_value { Some(expression(parser)?) } else { None };
        return_value(&mut parser.checker, value, result, loc)?
    };
    parser.checker.flow.stop();
    Ok(statement)
}

fn condition(parser: &mut Parser) -> Result<ExprId> {
    let (is_bracketed, expr) = (parser.tokens.at(sym::LPAREN), expression(parser)?);
    let checker = &mut parser.checker;
    if matches!(checker.unit[expr].kind, ExprKind::Assign(..)) && !is_bracketed {
        let message = "this condition is an assignment; put it in brackets if `==` is not meant";
        checker.warning(Lint::AssignedCondition, checker.loc(expr), message);
    }
    to_bool(checker, expr)
}

/// `if` `(` expression `)` statement (`else` statement)?
fn if_statement(parser: &mut Parser) -> Result<Option<StmtId>> {
    parser.tokens.take();
    let condition = parser.parenthesized(condition)?;
    let (entries, before) = (parser.function().entries, parser.checker.flow.here());
    let known = constant::truth(parser.checker.unit, condition);
    parser.checker.flow.continue_from(before.dead_if(known == Some(false)));
    let then = substatement(parser)?;
    let after_then = parser.checker.flow.continue_from(before.dead_if(known == Some(true)));
    let otherwise = if parser.tokens.eat(sym::ELSE) { Some(substatement(parser)?) } else { None };
    parser.checker.flow.join(after_then);

    // A constant condition leaves one arm, unless a jump could enter the other.
    let has_entries = parser.function().entries != entries;
    let unit = &mut *parser.checker.unit;
    Ok(match unit.as_const(condition).filter(|_| !has_entries) {
        Some(0) => otherwise.map(|otherwise| unit.add_block(&[otherwise])),
        Some(_) => Some(unit.add_block(&[then])),
        None => Some(unit.add_stmt(Stmt::If(condition, then, otherwise))),
    })
}

/// `for` `(` … `)` statement | `while` `(` … `)` statement | `do` statement `while` `(` … `)` `;`
fn loop_statement(parser: &mut Parser, unroll: Unroll) -> Result<StmtId> {
    let keyword = parser.tokens.take().symbol;
    let mut statements = Vec::new();
    let (mut test, step) = match keyword {
        sym::FOR => parser.parenthesized(|parser| for_clauses(parser, &mut statements))?,
        sym::WHILE => (Some(parser.parenthesized(condition)?), None),
        _ => (None, None),
    };
    let (next, end) = (parser.checker.unit.add_label(), parser.checker.unit.add_label());
    let mut at_test = parser.checker.flow.here();
    let never_holds = test.is_some_and(|test| constant::truth(parser.checker.unit, test) == Some(false));
    parser.checker.flow.continue_from(at_test.dead_if(never_holds));
    let body = body_with_exits(parser, Exits { on_break: Some(end), on_continue: Some(next) })?;
    if keyword == sym::DO {
        parser.checker.flow.place(next);
        at_test = parser.checker.flow.here();
        parser.expect(sym::WHILE)?;
        test = Some(parser.parenthesized(condition)?);
        parser.expect_semicolon()?;
    }
    let checker = &mut parser.checker;
    let always_holds = test.is_none_or(|test| constant::truth(checker.unit, test) == Some(true));
    checker.flow.continue_from(at_test.dead_if(always_holds));
    checker.flow.place(end);
    let looping = Loop { condition: test, tests_first: keyword != sym::DO, body, step, next, end, unroll };
    statements.push(checker.unit.add_stmt(Stmt::Loop(Box::new(looping))));
    Ok(checker.unit.sequence(&statements))
}

fn body_with_exits(parser: &mut Parser, exits: Exits) -> Result<StmtId> {
    let outer = std::mem::replace(&mut parser.function().exits, exits);
    let body = substatement(parser);
    parser.function().exits = outer;
    body
}

/// (declaration | expression? `;`) expression? `;` expression?
///
/// Appends the first clause to `out`, and returns the other two.
fn for_clauses(parser: &mut Parser, out: &mut Vec<StmtId>) -> Result<(Option<ExprId>, Option<ExprId>)> {
    if at_declaration(parser) {
        declaration(parser, out)?;
    } else if !parser.tokens.eat(sym::SEMI) {
        let first = expression_statement(parser)?;
        out.push(parser.checker.unit.add_stmt(first));
        parser.expect(sym::SEMI)?;
    }
    let test = if parser.tokens.at(sym::SEMI) { None } else { Some(condition(parser)?) };
    parser.expect(sym::SEMI)?;
    let step = if parser.tokens.at(sym::RPAREN) { None } else { Some(expression_value(parser)?) };
    Ok((test, step))
}

/// `switch` `(` expression `)` statement
fn switch_statement(parser: &mut Parser) -> Result<StmtId> {
    parser.tokens.take();
    let selector = parser.parenthesized(expression)?;
    let switch = OpenSwitch::new(&mut parser.checker, selector)?;
    let exits = Exits { on_break: Some(switch.end()), ..parser.function().exits };
    let outer = parser.function().switch.replace(switch);
    let body = body_with_exits(parser, exits);
    let switch = std::mem::replace(&mut parser.function().switch, outer).expect("an inner switch puts this one back");
    let switch = switch.finish(&mut parser.checker, body)?;
    Ok(parser.checker.unit.add_stmt(Stmt::Switch(Box::new(switch))))
}

fn at_label(parser: &Parser) -> bool {
    let token = parser.tokens.peek();
    matches!(token.symbol, sym::CASE | sym::DEFAULT)
        || (parser.tokens.peek_ahead(1).is(sym::COLON) && token.is_identifier())
}

/// label: (name | `case` range | `default`) `:`
fn label(parser: &mut Parser) -> Result<LabelId> {
    let (position, first) = (parser.tokens.position(), parser.tokens.take());
    parser.function().entries += 1;
    let values = if first.symbol == sym::CASE { Some(constant_range(parser)?) } else { None };
    parser.expect(sym::COLON)?;
    let (function, checker) = parser.function_and_checker();
    if first.is_identifier() {
        let label = function.labels.define(checker.session, checker.unit, Mention { name: first, position })?;
        checker.flow.place(label);
        return Ok(label);
    }
    match (&mut function.switch, values) {
        (Some(switch), Some(values)) => Ok(switch.add_case(checker, values, first.loc)),
        (Some(switch), None) => switch.add_default(checker, first),
        (None, _) => Err(checker.error(first.loc, format!("`{}` is outside any `switch`", checker.text(first.symbol)))),
    }
}

/// `__label__` name,+ `;`
fn local_labels(parser: &mut Parser) -> Result<()> {
    parser.tokens.take();
    loop {
        let name = parser.expect_identifier()?.symbol;
        parser.function().labels.declare_local(name);
        if !parser.tokens.eat(sym::COMMA) {
            return parser.expect_semicolon();
        }
    }
}
