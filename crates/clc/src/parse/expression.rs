//! The grammar of expressions, from commas down to postfix operators.

use smallvec::SmallVec;

use super::Parser;
use crate::ast::{ExprId, ExprKind, UnaryOp};
use crate::diagnostic::Result;
use crate::fold;
use crate::lexer::Token;
use crate::operator::{BinaryOp, Precedence};
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualified, Type};

pub(super) type Arguments = SmallVec<[ExprId; 8]>;

impl Parser<'_, '_> {
    /// expression: assignment (`,` assignment)*
    pub(super) fn expression(&mut self) -> Result<ExprId> {
        let mut left = self.assignment()?;
        while self.at(sym::COMMA) {
            let (loc, first) = (self.take().loc, self.value(left)?);
            let right = self.assignment().and_then(|right| self.value(right))?;
            left = self.node(ExprKind::Comma(first, right), self.ty(right), loc);
        }
        Ok(left)
    }

    /// assignment: conditional ((`=` | `+=` | …) assignment)?
    pub(super) fn assignment(&mut self) -> Result<ExprId> {
        let target = self.conditional()?;
        if !(sym::ASSIGN..=sym::SHR_ASSIGN).contains(&self.peek().symbol) {
            return Ok(target);
        }
        let operator = self.take();
        let value = self.nested(Self::assignment)?;
        match BinaryOp::compound(operator.symbol) {
            Some(op) => self.update(op, operator, target, value, false),
            None => self.assign(target, value, operator.loc),
        }
    }

    /// conditional: binary (`?` expression? `:` conditional)?
    #[inline]
    fn conditional(&mut self) -> Result<ExprId> {
        let condition = self.cast().and_then(|first| self.binary_tail(first, 0))?;
        if self.at(sym::QUESTION) { self.nested(|parser| parser.conditional_tail(condition)) } else { Ok(condition) }
    }

    fn conditional_tail(&mut self, condition: ExprId) -> Result<ExprId> {
        let loc = self.take().loc;
        let condition = self.value(condition)?;
        let known = self.known_truth(condition);
        if self.eat(sym::COLON) {
            let (first, again) = self.evaluated_once(condition)?;
            let otherwise = self.dead_if(known == Some(true), Self::conditional)?;
            return self.choice(first, again, otherwise, loc);
        }
        let then = self.dead_if(known == Some(false), Self::expression)?;
        self.expect(sym::COLON)?;
        let otherwise = self.dead_if(known == Some(true), Self::conditional)?;
        self.choice(condition, then, otherwise, loc)
    }

    /// Takes the operators that bind tighter than `above`, with their right operands.
    fn binary_tail(&mut self, mut left: ExprId, above: Precedence) -> Result<ExprId> {
        while let Some((op, precedence)) = BinaryOp::infix(self.peek().symbol).filter(|found| found.1 > above) {
            let operator = self.take();
            let right = if op.is_logical() {
                left = self.value(left)?;
                let is_decided = self.known_truth(left) == Some(op == BinaryOp::Or);
                self.dead_if(is_decided, |parser| parser.right_operand(precedence))?
            } else {
                self.right_operand(precedence)?
            };
            left = self.binary(op, operator, left, right)?;
        }
        Ok(left)
    }

    #[inline]
    fn right_operand(&mut self, precedence: Precedence) -> Result<ExprId> {
        let first = self.cast()?;
        if BinaryOp::infix(self.peek().symbol).is_some_and(|next| next.1 > precedence) {
            return self.nested(|parser| parser.binary_tail(first, precedence));
        }
        Ok(first)
    }

    /// cast: `(` type `)` (cast | `{` … `}` | `(` assignment,+ `)`) | unary
    fn cast(&mut self) -> Result<ExprId> {
        if self.at(sym::LPAREN) && self.starts_type(1) { self.nested(Self::cast_tail) } else { self.unary() }
    }

    fn cast_tail(&mut self) -> Result<ExprId> {
        let loc = self.peek().loc;
        let ty = self.parenthesized(Self::type_name)?;
        if self.at(sym::LBRACE) {
            return self.compound_literal(ty, loc).and_then(|literal| self.postfix(literal));
        }
        if ty.ty.is_vector() && self.at(sym::LPAREN) && !self.starts_type(1) && !self.peek_ahead(1).is(sym::LBRACE) {
            let parts = self.arguments()?;
            let vector = match parts[..] {
                [only] if self.ty(only) == Type::BOOL && !self.dialect.is_from_format_1 => {
                    // In brackets it is a vector's one component, and so `true` is 1.
                    let number = self.convert(only, Type::INT);
                    self.explicit_cast(number, ty.ty, loc)
                }
                [only] => self.explicit_cast(only, ty.ty, loc),
                _ => self.vector_literal(ty.ty, &parts, loc),
            };
            return vector.and_then(|vector| self.postfix(vector));
        }
        self.cast().and_then(|operand| self.explicit_cast(operand, ty.ty, loc))
    }

    /// `(` assignment,* `)`
    pub(super) fn arguments(&mut self) -> Result<Arguments> {
        self.parenthesized(|parser| {
            let mut arguments = Arguments::new();
            let mut more = !parser.at(sym::RPAREN);
            while more {
                arguments.push(parser.assignment().and_then(|argument| parser.value(argument))?);
                more = parser.eat(sym::COMMA);
            }
            Ok(arguments)
        })
    }

    /// unary: operator cast | (`sizeof` | `_Alignof` | `vec_step`) (unary | `(` type `)`) | primary postfix*
    #[inline]
    fn unary(&mut self) -> Result<ExprId> {
        match self.peek().symbol {
            sym::PLUS
            | sym::MINUS
            | sym::TILDE
            | sym::BANG
            | sym::STAR
            | sym::AMP
            | sym::INC
            | sym::DEC
            | sym::EXTENSION => self.nested(Self::prefixed),
            sym::SIZEOF | sym::ALIGNOF | sym::ALIGNOF_ | sym::ALIGNOF__ | sym::VEC_STEP => {
                self.nested(Self::type_query)
            }
            _ => self.primary().and_then(|primary| self.postfix(primary)),
        }
    }

    fn prefixed(&mut self) -> Result<ExprId> {
        let operator = self.take();
        let operand = self.cast()?;
        match operator.symbol {
            sym::PLUS => self.unary_operation(None, operator, operand),
            sym::MINUS => self.unary_operation(Some(UnaryOp::Negate), operator, operand),
            sym::TILDE => self.unary_operation(Some(UnaryOp::Complement), operator, operand),
            sym::BANG => self.unary_operation(Some(UnaryOp::Not), operator, operand),
            sym::STAR => self.dereference(operand, operator.loc),
            sym::AMP => self.address_of(operand, operator.loc),
            sym::EXTENSION => Ok(operand),
            _ => self.increment(operator, operand, false),
        }
    }

    fn type_query(&mut self) -> Result<ExprId> {
        let keyword = self.take();
        let Qualified { ty, qualifiers } = self.dead_if(true, Self::queried_type)?;
        let value = match (keyword.symbol, ty) {
            (sym::VEC_STEP, Type::Number(_, lanes)) => lanes.next_power_of_two().into(),
            (sym::VEC_STEP, Type::Wide { .. }) | (_, Type::Void) => 1,
            (sym::VEC_STEP, _) => return Err(self.error(keyword.loc, "`vec_step` needs a scalar or a vector")),
            (sym::SIZEOF, _) => self.complete(ty, keyword.loc)?.size,
            _ => self.unit.types.align(ty.with(qualifiers)),
        };
        let was_int = self.dialect.is_from_format_1 && keyword.symbol == sym::VEC_STEP;
        let result = if was_int { Type::INT } else { self.unit.types.size_t() };
        Ok(self.node(ExprKind::Const(value.into()), result, keyword.loc))
    }

    fn queried_type(&mut self) -> Result<Qualified> {
        let loc = self.peek().loc;
        let expr = if self.at(sym::LPAREN) && self.starts_type(1) {
            let ty = self.parenthesized(Self::type_name)?;
            if !self.at(sym::LBRACE) {
                return Ok(ty);
            }
            self.compound_literal(ty, loc).and_then(|literal| self.postfix(literal))?
        } else {
            self.unary()?
        };
        Ok(self.unit[expr].qualified())
    }

    /// postfix: `[` expression `]` | `(` arguments `)` | `.` name | `->` name | `++` | `--`
    #[inline]
    pub(super) fn postfix(&mut self, mut expr: ExprId) -> Result<ExprId> {
        loop {
            expr = match self.peek().symbol {
                sym::LPAREN => self.call(expr)?,
                sym::LBRACKET | sym::DOT | sym::ARROW | sym::INC | sym::DEC => {
                    let operator = self.take();
                    self.postfix_operation(operator, expr)?
                }
                _ => return Ok(expr),
            };
        }
    }

    fn postfix_operation(&mut self, operator: Token, mut expr: ExprId) -> Result<ExprId> {
        match operator.symbol {
            sym::INC | sym::DEC => return self.increment(operator, expr, true),
            sym::LBRACKET => {
                let index = self.nested(Self::expression)?;
                self.expect(sym::RBRACKET)?;
                return self.subscript(expr, index, operator.loc);
            }
            sym::ARROW => expr = self.dereference(expr, operator.loc)?,
            _ => {}
        }
        let name = self.identifier()?;
        self.member(expr, name)
    }

    /// A conditional expression that must be an integer constant.
    pub(super) fn integer_constant(&mut self) -> Result<i128> {
        let loc = self.peek().loc;
        let expr = self.nested(Self::conditional)?;
        self.integer_value(expr)?.ok_or_else(|| self.error(loc, "expected an integer constant"))
    }

    pub(super) fn integer_value(&mut self, expr: ExprId) -> Result<Option<i128>> {
        let expr = self.value(expr)?;
        if let Some(bits) = self.as_wide_const(expr) {
            return Ok(Some(bits as i128));
        }
        let scalar = self.ty(expr).scalar().filter(|_| self.ty(expr).is_integer());
        Ok(scalar.and_then(|scalar| Some(fold::integer_value(scalar, self.unit.lanes(expr)?[0]))))
    }

    pub(super) fn int(&mut self, value: u64, loc: Loc) -> ExprId {
        self.node(ExprKind::Const(value), Type::INT, loc)
    }
}
