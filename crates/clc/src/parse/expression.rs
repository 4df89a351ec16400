//! The grammar of expressions, from the loosest operator to the tightest.

use std::ops::RangeInclusive;

use super::atom::atom;
use super::parser::Parser;
use crate::ast::{Arguments, ExprId, ExprKind, Yields};
use crate::check::scope::Entity;
use crate::check::value::{evaluated_once, value_of};
use crate::check::{access, call, conversion, intrinsic, literal, operation, statement};
use crate::constant;
use crate::diagnostic::Result;
use crate::intrinsic::Intrinsic;
use crate::lexer::{Kind, Token};
use crate::operator::{BinaryOp, Precedence, UnaryOp};
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualified, Type};

/// expression: assignment (`,` assignment)*
pub(super) fn expression(parser: &mut Parser) -> Result<ExprId> {
    let mut left = assignment(parser)?;
    while parser.tokens.at(sym::COMMA) {
        let comma = parser.take_chained()?;
        let (first, second) = (value_of(&mut parser.checker, left)?, assignment_value(parser)?);
        left = parser.checker.rvalue(ExprKind::Comma(first, second), parser.checker.ty(second), comma.loc);
    }
    Ok(left)
}

/// An expression whose value is used.
pub(super) fn expression_value(parser: &mut Parser) -> Result<ExprId> {
    let expr = expression(parser)?;
    value_of(&mut parser.checker, expr)
}

/// assignment: conditional ((`=` | `+=` | …) assignment)?
pub(super) fn assignment(parser: &mut Parser) -> Result<ExprId> {
    let target = conditional(parser)?;
    if !parser.tokens.peek().symbol.is_assignment_operator() {
        return Ok(target);
    }
    let operator = parser.tokens.take();
    let value = parser.nested(assignment)?;
    match BinaryOp::compound(operator.symbol) {
        Some(op) => operation::update(&mut parser.checker, op, operator, target, value, Yields::New),
        None => operation::assign(&mut parser.checker, target, value, operator.loc),
    }
}

/// An assignment expression whose value is used.
pub(super) fn assignment_value(parser: &mut Parser) -> Result<ExprId> {
    let expr = assignment(parser)?;
    value_of(&mut parser.checker, expr)
}

/// constant: a conditional whose value is a known integer
pub(super) fn integer_constant(parser: &mut Parser) -> Result<i128> {
    let loc = parser.tokens.loc();
    let expr = parser.nested(conditional)?;
    let expr = value_of(&mut parser.checker, expr)?;
    constant::integer(parser.checker.unit, expr).ok_or_else(|| parser.error(loc, "expected an integer constant"))
}

/// range: constant (`...` constant)?
pub(super) fn constant_range(parser: &mut Parser) -> Result<RangeInclusive<i128>> {
    let first = integer_constant(parser)?;
    Ok(first..=if parser.tokens.eat(sym::ELLIPSIS) { integer_constant(parser)? } else { first })
}

/// conditional: cast (operator cast)* (`?` expression? `:` conditional)?
#[inline]
fn conditional(parser: &mut Parser) -> Result<ExprId> {
    let first = cast(parser)?;
    let condition = binary_tail(parser, first, 0)?;
    if parser.tokens.at(sym::QUESTION) {
        parser.nested(|parser| conditional_tail(parser, condition))
    } else {
        Ok(condition)
    }
}

fn conditional_tail(parser: &mut Parser, condition: ExprId) -> Result<ExprId> {
    let loc = parser.tokens.take().loc;
    let condition = value_of(&mut parser.checker, condition)?;
    let known = constant::truth(parser.checker.unit, condition);
    let (condition, then) = if parser.tokens.at(sym::COLON) {
        evaluated_once(&mut parser.checker, condition)?
    } else {
        (condition, parser.skipped_if(known == Some(false), expression)?)
    };
    parser.expect(sym::COLON)?;
    let otherwise = parser.skipped_if(known == Some(true), conditional)?;
    operation::conditional(&mut parser.checker, condition, then, otherwise, loc)
}

/// Takes the operators that bind tighter than `above`, with their right operands. This is precedence climbing.
fn binary_tail(parser: &mut Parser, mut left: ExprId, above: Precedence) -> Result<ExprId> {
    while let Some((op, precedence)) = BinaryOp::infix(parser.tokens.peek().symbol)
        && precedence > above
    {
        let operator = parser.take_chained()?;
        let right = if op.is_logical() {
            left = value_of(&mut parser.checker, left)?;
            let is_decided = constant::truth(parser.checker.unit, left) == Some(op == BinaryOp::Or);
            parser.skipped_if(is_decided, |parser| right_operand(parser, precedence))?
        } else {
            right_operand(parser, precedence)?
        };
        left = operation::binary(&mut parser.checker, op, operator, left, right)?;
    }
    Ok(left)
}

#[inline]
fn right_operand(parser: &mut Parser, precedence: Precedence) -> Result<ExprId> {
    let first = cast(parser)?;
    if BinaryOp::infix(parser.tokens.peek().symbol).is_some_and(|(_, next)| next > precedence) {
        return parser.nested(|parser| binary_tail(parser, first, precedence));
    }
    Ok(first)
}

/// cast: `(` type `)` (cast | `{` … `}` postfix* | arguments postfix*) | unary
fn cast(parser: &mut Parser) -> Result<ExprId> {
    if at_bracketed_type(parser) { parser.nested(cast_tail) } else { unary(parser) }
}

#[inline]
fn at_bracketed_type(parser: &mut Parser) -> bool {
    parser.tokens.at(sym::LPAREN) && parser.starts_type(1)
}

fn cast_tail(parser: &mut Parser) -> Result<ExprId> {
    let loc = parser.tokens.loc();
    let to = parser.parenthesized(Parser::type_name)?;
    let literal = if parser.tokens.at(sym::LBRACE) {
        parser.compound_literal(to, loc)?
    } else if to.ty.is_vector() && at_components(parser) {
        let parts = arguments(parser)?;
        literal::vector_or_cast(&mut parser.checker, to.ty, &parts, loc)?
    } else {
        let operand = cast(parser)?;
        return conversion::cast(&mut parser.checker, operand, to.ty, loc);
    };
    postfix(parser, literal)
}

/// Whether brackets open here that are neither a cast's nor a statement expression's.
fn at_components(parser: &mut Parser) -> bool {
    parser.tokens.at(sym::LPAREN) && !parser.starts_type(1) && !parser.tokens.peek_ahead(1).is(sym::LBRACE)
}

/// unary: operator cast | (`sizeof` | `_Alignof` | `vec_step`) (unary | `(` type `)`) | primary postfix*
#[inline]
fn unary(parser: &mut Parser) -> Result<ExprId> {
    match parser.tokens.peek().symbol {
        sym::PLUS | sym::MINUS | sym::TILDE | sym::BANG | sym::STAR | sym::AMP => parser.nested(prefixed),
        sym::INC | sym::DEC | sym::EXTENSION => parser.nested(prefixed),
        sym::SIZEOF | sym::ALIGNOF | sym::ALIGNOF_ | sym::ALIGNOF__ | sym::VEC_STEP => parser.nested(type_query),
        _ => {
            let operand = primary(parser)?;
            postfix(parser, operand)
        }
    }
}

fn prefixed(parser: &mut Parser) -> Result<ExprId> {
    let (operator, operand) = (parser.tokens.take(), cast(parser)?);
    let checker = &mut parser.checker;
    match operator.symbol {
        sym::PLUS => operation::unary(checker, None, operator, operand),
        sym::MINUS => operation::unary(checker, Some(UnaryOp::Negate), operator, operand),
        sym::TILDE => operation::unary(checker, Some(UnaryOp::Complement), operator, operand),
        sym::BANG => operation::unary(checker, Some(UnaryOp::Not), operator, operand),
        sym::STAR => access::dereference(checker, operand, operator.loc),
        sym::AMP => access::address_of(checker, operand, operator.loc),
        sym::EXTENSION => Ok(operand),
        _ => operation::increment(checker, operator, operand, Yields::New),
    }
}

fn type_query(parser: &mut Parser) -> Result<ExprId> {
    let (keyword, operand) = (parser.tokens.take(), parser.unevaluated(queried_type)?);
    operation::type_query(&mut parser.checker, keyword, operand)
}

fn queried_type(parser: &mut Parser) -> Result<Qualified> {
    let loc = parser.tokens.loc();
    let expr = if at_bracketed_type(parser) {
        let ty = parser.parenthesized(Parser::type_name)?;
        if !parser.tokens.at(sym::LBRACE) {
            return Ok(ty);
        }
        let literal = parser.compound_literal(ty, loc)?;
        postfix(parser, literal)?
    } else {
        unary(parser)?
    };
    Ok(parser.checker.unit[expr].qualified())
}

/// postfix: arguments | `[` expression `]` | `.` name | `->` name | `++` | `--`
#[inline]
fn postfix(parser: &mut Parser, mut expr: ExprId) -> Result<ExprId> {
    loop {
        expr = match parser.tokens.peek().symbol {
            sym::LPAREN => call(parser, expr)?,
            sym::LBRACKET | sym::DOT | sym::ARROW | sym::INC | sym::DEC => postfix_operation(parser, expr)?,
            _ => return Ok(expr),
        };
    }
}

fn postfix_operation(parser: &mut Parser, operand: ExprId) -> Result<ExprId> {
    let operator = parser.take_chained()?;
    match operator.symbol {
        sym::LBRACKET => {
            let index = parser.nested(expression)?;
            parser.expect(sym::RBRACKET)?;
            access::subscript(&mut parser.checker, operand, index, operator.loc)
        }
        sym::DOT => member(parser, operand),
        sym::ARROW => {
            let object = access::dereference(&mut parser.checker, operand, operator.loc)?;
            member(parser, object)
        }
        _ => operation::increment(&mut parser.checker, operator, operand, Yields::Old),
    }
}

fn member(parser: &mut Parser, object: ExprId) -> Result<ExprId> {
    let name = parser.expect_identifier()?;
    access::member(&mut parser.checker, object, name)
}

/// Reads the brackets after `callee`.
fn call(parser: &mut Parser, callee: ExprId) -> Result<ExprId> {
    let node = parser.checker.unit[callee];
    if let Some(function) = parser.checker.unit.closure(node.ty) {
        let arguments = arguments(parser)?;
        return call::block(&mut parser.checker, callee, function, arguments);
    }
    let ExprKind::Callee(symbol) = node.kind else {
        return Err(parser.error(parser.tokens.loc(), format!("`{}` is not a function", parser.checker.show(node.ty))));
    };
    let name = Token::new(Kind::Name, symbol, node.loc);
    let last_overload = match parser.lookup(symbol) {
        Some(Entity::Intrinsic(intrinsic)) => return intrinsic_call(parser, intrinsic, name),
        Some(Entity::Function(last)) => Some(last),
        _ => None,
    };
    let arguments = arguments(parser)?;
    call::by_name(&mut parser.checker, name, last_overload, arguments)
}

/// arguments: `(` assignment,* `)`
fn arguments(parser: &mut Parser) -> Result<Arguments> {
    parser.parenthesized(|parser| {
        let mut arguments = Arguments::new();
        let mut more = !parser.tokens.at(sym::RPAREN);
        while more {
            arguments.push(assignment_value(parser)?);
            more = parser.tokens.eat(sym::COMMA);
        }
        Ok(arguments)
    })
}

/// primary: atom | `(` expression `)` | `(` compound statement `)` | `_Generic` `(` … `)` | block literal
#[inline]
fn primary(parser: &mut Parser) -> Result<ExprId> {
    match parser.tokens.peek().symbol {
        sym::LPAREN if !parser.tokens.peek_ahead(1).is(sym::LBRACE) => parser.parenthesized(expression),
        sym::LPAREN => parser.parenthesized(|parser| parser.measuring(statement_expression)),
        sym::SELECTION => {
            parser.tokens.take();
            parser.parenthesized(generic_selection)
        }
        sym::CARET => parser.nested(Parser::block_literal),
        _ => atom(parser),
    }
}

fn statement_expression(parser: &mut Parser) -> Result<ExprId> {
    let (start, loc) = (parser.tokens.position(), parser.tokens.loc());
    if parser.function.is_none() {
        return Err(parser.error(loc, "a statement expression must be inside a function"));
    }
    // The cases of a `switch` around it cannot be inside.
    let switch = parser.function().switch.take();
    let statements = parser.scoped(Parser::compound_statement);
    let end = parser.tokens.position();
    parser.function().switch = switch;
    parser.function().labels.enclose(start..end);
    statement::as_expression(&mut parser.checker, statements?, loc)
}

/// assignment (`,` (type | `default`) `:` assignment)+
fn generic_selection(parser: &mut Parser) -> Result<ExprId> {
    let selector = parser.unevaluated(assignment_value)?;
    let wanted = parser.checker.ty(selector);
    // A value has no qualifiers.
    let is_wanted = |ty: Qualified| ty.ty == wanted && !ty.qualifiers.is_const && !ty.qualifiers.is_volatile;
    let (mut chosen, mut default) = (None, None);
    while parser.tokens.eat(sym::COMMA) {
        let loc = parser.tokens.loc();
        let ty = if parser.tokens.eat(sym::DEFAULT) { None } else { Some(parser.type_name()?) };
        parser.expect(sym::COLON)?;
        let matches = ty.is_some_and(is_wanted);
        let expr = parser.skipped_if(!matches, assignment)?;
        if ty.is_none() {
            default = Some(expr);
        } else if matches && chosen.replace(expr).is_some() {
            return Err(parser.error(loc, format!("`_Generic` has two cases for `{}`", parser.checker.show(wanted))));
        }
    }
    chosen.or(default).ok_or_else(|| {
        let message = format!("`_Generic` has no case for `{}`", parser.checker.show(wanted));
        parser.error(parser.checker.loc(selector), message)
    })
}

/// Reads the brackets after an intrinsic's name. Those that take a type, or skip an operand, have rules of their own.
fn intrinsic_call(parser: &mut Parser, intrinsic: Intrinsic, name: Token) -> Result<ExprId> {
    let operands: fn(&mut Parser, Loc) -> Result<ExprId> = match intrinsic {
        Intrinsic::AsType => as_type,
        Intrinsic::BitCast => bit_cast,
        Intrinsic::ConvertVector => convert_vector,
        Intrinsic::OffsetOf => offset_of,
        Intrinsic::TypesCompatible => types_compatible,
        Intrinsic::ChooseExpr => |parser, _| choose_expr(parser),
        _ => {
            let arguments = arguments(parser)?;
            return intrinsic::call(&mut parser.checker, intrinsic, name, arguments);
        }
    };
    parser.parenthesized(|parser| operands(parser, name.loc))
}

fn comma_and_type(parser: &mut Parser) -> Result<Type> {
    parser.expect(sym::COMMA)?;
    Ok(parser.type_name()?.ty)
}

/// assignment `,` type
fn as_type(parser: &mut Parser, loc: Loc) -> Result<ExprId> {
    let (value, to) = (assignment_value(parser)?, comma_and_type(parser)?);
    intrinsic::reinterpret(&mut parser.checker, value, to, loc)
}

/// type `,` assignment
fn bit_cast(parser: &mut Parser, loc: Loc) -> Result<ExprId> {
    let to = parser.type_name()?.ty;
    parser.expect(sym::COMMA)?;
    let value = assignment_value(parser)?;
    intrinsic::reinterpret(&mut parser.checker, value, to, loc)
}

/// assignment `,` type
fn convert_vector(parser: &mut Parser, loc: Loc) -> Result<ExprId> {
    let (value, to) = (assignment_value(parser)?, comma_and_type(parser)?);
    intrinsic::convert_vector(&mut parser.checker, value, to, loc)
}

/// type `,` name postfix*
fn offset_of(parser: &mut Parser, loc: Loc) -> Result<ExprId> {
    let record = parser.type_name()?;
    parser.expect(sym::COMMA)?;
    let pointer = parser.checker.unit.types.pointer_to(record);
    let null = parser.checker.constant(0, pointer, loc);
    let object = access::dereference(&mut parser.checker, null, loc)?;
    let outermost = member(parser, object)?;
    let part = postfix(parser, outermost)?;
    let checker = &mut parser.checker;
    let address = access::address_of(checker, part, loc)?;
    Ok(conversion::convert(checker, address, checker.unit.types.size_t()))
}

/// type `,` type
fn types_compatible(parser: &mut Parser, loc: Loc) -> Result<ExprId> {
    let (a, b) = (parser.type_name()?.ty, comma_and_type(parser)?);
    Ok(parser.checker.int(parser.checker.unit.types.compatible(a, b).into(), loc))
}

/// constant `,` assignment `,` assignment
fn choose_expr(parser: &mut Parser) -> Result<ExprId> {
    let holds = integer_constant(parser)? != 0;
    parser.expect(sym::COMMA)?;
    let then = parser.skipped_if(!holds, assignment)?;
    parser.expect(sym::COMMA)?;
    let otherwise = parser.skipped_if(holds, assignment)?;
    Ok(if holds { then } else { otherwise })
}
