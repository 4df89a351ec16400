//! The expression of an `#if`.

use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::literal;
use crate::operator::{BinaryOp, Precedence};
use crate::session::Session;
use crate::symbol::{Symbol, sym};
use crate::types::Sign;

/// An `intmax_t` or a `uintmax_t`, which are `long long`s.
#[derive(Clone, Copy)]
struct Number {
    bits: u128,
    sign: Sign,
}

impl From<bool> for Number {
    fn from(truth: bool) -> Number {
        Number { bits: truth.into(), sign: Sign::Signed }
    }
}

/// Evaluates tokens whose macros have been replaced. They end with an `End`.
pub(super) fn holds(session: &mut Session, tokens: &[Token]) -> Result<bool> {
    let mut reader = Reader { session, tokens, depth: 0, is_live: true };
    let value = reader.expression()?;
    reader.expect(sym::EMPTY, "expected an operator in this condition")?;
    Ok(value.bits != 0)
}

/// Evaluates as it parses.
struct Reader<'r, 'a> {
    session: &'r mut Session<'a>,
    /// Those that are left. The `End` is never taken.
    tokens: &'r [Token],
    depth: u32,
    /// False in an operand that C does not evaluate.
    is_live: bool,
}

impl Reader<'_, '_> {
    fn take(&mut self) -> Token {
        let token = self.tokens[0];
        self.tokens = &self.tokens[usize::from(self.tokens.len() > 1)..];
        token
    }

    fn eat(&mut self, symbol: Symbol) -> bool {
        self.tokens[0].symbol == symbol && self.take().symbol == symbol
    }

    fn expect(&mut self, symbol: Symbol, message: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.session.error(self.tokens[0].loc, message)) }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Number>) -> Result<Number> {
        self.session.check_nesting(self.depth, "this condition", self.tokens[0].loc)?;
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn skipped_if(&mut self, is_skipped: bool, read: impl FnOnce(&mut Self) -> Result<Number>) -> Result<Number> {
        let was_live = self.is_live;
        self.is_live &= !is_skipped;
        let value = read(self);
        self.is_live = was_live;
        value
    }

    fn expression(&mut self) -> Result<Number> {
        let mut value = self.conditional()?;
        while self.eat(sym::COMMA) {
            value = self.conditional()?;
        }
        Ok(value)
    }

    fn conditional(&mut self) -> Result<Number> {
        let condition = self.binary(0)?;
        if !self.eat(sym::QUESTION) {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let then = self.skipped_if(!holds, |reader| reader.nested(Self::expression))?;
        self.expect(sym::COLON, "expected `:` in this condition")?;
        let otherwise = self.skipped_if(holds, |reader| reader.nested(Self::conditional))?;
        Ok(Number { bits: if holds { then.bits } else { otherwise.bits }, sign: then.sign.common(otherwise.sign) })
    }

    fn binary(&mut self, above: Precedence) -> Result<Number> {
        let mut left = self.unary()?;
        while let Some((op, precedence)) = BinaryOp::infix(self.tokens[0].symbol)
            && precedence > above
        {
            let loc = self.take().loc;
            let is_decided = (op == BinaryOp::And && left.bits == 0) || (op == BinaryOp::Or && left.bits != 0);
            let right = self.skipped_if(is_decided, |reader| reader.binary(precedence))?;
            let sign = if op.is_shift() { left.sign } else { left.sign.common(right.sign) };
            left = match op.on_integers(left.bits, right.bits, u128::BITS, sign) {
                None if self.is_live => return Err(self.session.error(loc, "division by zero in a condition")),
                bits => Number { bits: bits.unwrap_or(0), sign: if op.gives_truth() { Sign::Signed } else { sign } },
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Number> {
        let token = self.take();
        let text = self.session.text(token.symbol);
        let value = match (token.kind, token.symbol) {
            (Kind::Name, name) => Ok((name == sym::TRUE).into()),
            (Kind::Number, _) if literal::is_float(text) => Err("a condition cannot use a floating constant".into()),
            (Kind::Number, _) => literal::integer(text).map(|integer| {
                let is_signed = !integer.unsigned && i128::try_from(integer.value).is_ok();
                Number { bits: integer.value, sign: if is_signed { Sign::Signed } else { Sign::Unsigned } }
            }),
            (Kind::Char, _) => literal::character(text).map(|value| Number { bits: value as u128, sign: Sign::Signed }),
            (_, sym::LPAREN) => {
                let value = self.nested(Self::expression)?;
                return self.expect(sym::RPAREN, "expected `)` in this condition").map(|()| value);
            }
            (_, sym::PLUS | sym::MINUS | sym::TILDE | sym::BANG) => {
                let operand = self.nested(Self::unary)?;
                Ok(match token.symbol {
                    sym::MINUS => Number { bits: operand.bits.wrapping_neg(), ..operand },
                    sym::TILDE => Number { bits: !operand.bits, ..operand },
                    sym::BANG => (operand.bits == 0).into(),
                    _ => operand,
                })
            }
            _ => Err("expected a value in this condition".into()),
        };
        value.map_err(|message| self.session.error(token.loc, message))
    }
}
