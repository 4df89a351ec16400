//! The expression of an `#if`.

use super::Preprocessor;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::operator::{BinaryOp, Precedence};
use crate::symbol::{Symbol, sym};
use crate::{limits, literal};

/// An `intmax_t`, which is a `long long`.
#[derive(Clone, Copy)]
struct Number {
    bits: u128,
    unsigned: bool,
}

impl From<bool> for Number {
    fn from(truth: bool) -> Number {
        Number { bits: truth.into(), unsigned: false }
    }
}

impl Preprocessor<'_, '_> {
    pub(super) fn condition(&mut self, line: &[Token], directive: Token) -> Result<bool> {
        let mut tokens = Vec::with_capacity(line.len() + 1);
        self.in_condition = true;
        let expanded = self.expand_into(line, &mut tokens);
        self.in_condition = false;
        expanded?;
        tokens.push(Token::new(Kind::End, sym::EMPTY, line.last().unwrap_or(&directive).loc));
        let mut reader = Reader { preprocessor: self, tokens: &tokens, depth: 0 };
        let value = reader.expression(true)?;
        reader.expect(sym::EMPTY, "expected an operator in this condition")?;
        Ok(value.bits != 0)
    }
}

/// Evaluates as it parses. `live` is false in an operand that C does not evaluate.
struct Reader<'r, 's, 'a> {
    preprocessor: &'r mut Preprocessor<'s, 'a>,
    /// Ends with an `End`, which is never taken.
    tokens: &'r [Token],
    depth: u32,
}

impl Reader<'_, '_, '_> {
    fn take(&mut self) -> Token {
        let token = self.tokens[0];
        self.tokens = &self.tokens[usize::from(self.tokens.len() > 1)..];
        token
    }

    fn eat(&mut self, symbol: Symbol) -> bool {
        self.tokens[0].symbol == symbol && self.take().symbol == symbol
    }

    fn expect(&mut self, symbol: Symbol, message: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.preprocessor.error(self.tokens[0].loc, message)) }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Number>) -> Result<Number> {
        if self.preprocessor.session.stack.stops_at(self.depth, limits::NESTING) {
            let message = format!("this condition nests beyond the limit of {} levels", limits::NESTING);
            return Err(self.preprocessor.fatal(self.tokens[0].loc, message));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn expression(&mut self, live: bool) -> Result<Number> {
        let mut value = self.conditional(live)?;
        while self.eat(sym::COMMA) {
            value = self.conditional(live)?;
        }
        Ok(value)
    }

    fn conditional(&mut self, live: bool) -> Result<Number> {
        let condition = self.binary(0, live)?;
        if !self.eat(sym::QUESTION) {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let then = self.nested(|reader| reader.expression(live && holds))?;
        self.expect(sym::COLON, "expected `:` in this condition")?;
        let otherwise = self.nested(|reader| reader.conditional(live && !holds))?;
        Ok(Number {
            bits: if holds { then.bits } else { otherwise.bits },
            unsigned: then.unsigned || otherwise.unsigned,
        })
    }

    fn binary(&mut self, above: Precedence, live: bool) -> Result<Number> {
        let mut left = self.unary(live)?;
        while let Some((op, precedence)) = BinaryOp::infix(self.tokens[0].symbol).filter(|found| found.1 > above) {
            let loc = self.take().loc;
            let decided = (op == BinaryOp::And && left.bits == 0) || (op == BinaryOp::Or && left.bits != 0);
            let right = self.binary(precedence, live && !decided)?;
            let unsigned = left.unsigned || (right.unsigned && !op.is_shift());
            left = match op.on_integers(left.bits, right.bits, u128::BITS, !unsigned) {
                None if live => return Err(self.preprocessor.error(loc, "division by zero in a condition")),
                bits => Number { bits: bits.unwrap_or(0), unsigned: unsigned && !op.gives_truth() },
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Result<Number> {
        let token = self.take();
        let text = self.preprocessor.spelling(token);
        let value = match (token.kind, token.symbol) {
            (Kind::Name, name) => Ok((name == sym::TRUE).into()),
            (Kind::Number, _) if literal::is_float(text) => Err("a condition cannot use a floating constant".into()),
            (Kind::Number, _) => literal::integer(text).map(|integer| Number {
                bits: integer.value,
                unsigned: integer.unsigned || (integer.value as i128) < 0,
            }),
            (Kind::Char, _) => literal::character(text).map(|value| Number { bits: value as u128, unsigned: false }),
            (_, sym::LPAREN) => {
                let value = self.nested(|reader| reader.expression(live))?;
                return self.expect(sym::RPAREN, "expected `)` in this condition").map(|()| value);
            }
            (_, sym::PLUS | sym::MINUS | sym::TILDE | sym::BANG) => {
                let operand = self.nested(|reader| reader.unary(live))?;
                Ok(match token.symbol {
                    sym::MINUS => Number { bits: operand.bits.wrapping_neg(), ..operand },
                    sym::TILDE => Number { bits: !operand.bits, ..operand },
                    sym::BANG => (operand.bits == 0).into(),
                    _ => operand,
                })
            }
            _ => Err("expected a value in this condition".into()),
        };
        value.map_err(|message| self.preprocessor.error(token.loc, message))
    }
}
