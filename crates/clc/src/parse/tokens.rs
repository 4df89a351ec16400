//! The parser's place among the tokens. It knows nothing of what they mean.

use crate::diagnostic::{Reported, Result};
use crate::lexer::{Kind, Token};
use crate::literal;
use crate::session::Session;
use crate::source::Loc;
use crate::symbol::{Symbol, sym};

pub(super) struct Tokens<'t> {
    /// They end with an `End`, which is never passed.
    all: &'t [Token],
    position: usize,
}

impl<'t> Tokens<'t> {
    pub(super) fn new(all: &'t [Token]) -> Self {
        Tokens { all, position: 0 }
    }

    pub(super) fn peek(&self) -> Token {
        self.all[self.position]
    }

    pub(super) fn peek_ahead(&self, distance: usize) -> Token {
        self.all[(self.position + distance).min(self.all.len() - 1)]
    }

    /// The token that was taken last.
    pub(super) fn previous(&self) -> Token {
        self.all[self.position - 1]
    }

    pub(super) fn rest(&self) -> &'t [Token] {
        &self.all[self.position..]
    }

    pub(super) fn loc(&self) -> Loc {
        self.peek().loc
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn rewind(&mut self, position: usize) {
        self.position = position;
    }

    pub(super) fn at(&self, symbol: Symbol) -> bool {
        self.all[self.position].symbol == symbol
    }

    pub(super) fn at_end(&self) -> bool {
        self.peek().kind == Kind::End
    }

    pub(super) fn take(&mut self) -> Token {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    /// Takes the next token if it is `symbol`.
    pub(super) fn eat(&mut self, symbol: Symbol) -> bool {
        // Not `self.position += usize::from(found)`: rustc 1.95 drops that addition when it optimises a caller's `if`.
        if !self.at(symbol) {
            return false;
        }
        self.position += 1;
        true
    }

    pub(super) fn eat_identifier(&mut self) -> Option<Token> {
        self.peek().is_identifier().then(|| self.take())
    }

    /// Reports that the next token is not `what`.
    #[cold]
    pub(super) fn expected(&self, session: &mut Session, what: &str) -> Reported {
        let token = self.peek();
        let text = session.text(token.symbol);
        let message = match token.kind {
            Kind::End => format!("expected {what}, found the end of the program"),
            Kind::Newline => format!("expected {what}, found the end of the pragma"),
            Kind::Pragma => format!("expected {what}, found `#pragma {text}`"),
            Kind::Stray if text.starts_with(['"', '\'']) => "this literal has no closing quote".into(),
            Kind::Stray => format!("stray `{text}` in the program"),
            _ => format!("expected {what}, found `{text}`"),
        };
        session.error(token.loc, message)
    }

    /// A `;` missing at the end of a line is reported there, and parsing goes on as if it were present.
    pub(super) fn expect_semicolon(&mut self, session: &mut Session) -> Result<()> {
        if self.eat(sym::SEMI) {
            return Ok(());
        }
        let (last, sources) = (self.previous(), &session.sources);
        let line = sources.line(sources.origin(last.loc));
        if line.is_some_and(|line| line.positions.contains(&sources.origin(self.loc()))) && !self.at(sym::RBRACE) {
            return Err(self.expected(session, "`;`"));
        }
        session.error(last.loc, format!("expected `;` after `{}`", session.text(last.symbol)));
        Ok(())
    }

    /// Takes adjacent string literals, and joins their bytes.
    pub(super) fn expect_string(&mut self, session: &mut Session) -> Result<Vec<u8>> {
        if self.peek().kind != Kind::String {
            return Err(self.expected(session, "a string"));
        }
        let mut bytes = Vec::new();
        while self.peek().kind == Kind::String {
            let token = self.take();
            literal::unescape(session.text(token.symbol), &mut bytes)
                .map_err(|message| session.error(token.loc, message))?;
        }
        Ok(bytes)
    }

    /// Moves past the brackets that open here, whatever they hold.
    pub(super) fn skip_parenthesized(&mut self, session: &mut Session) -> Result<()> {
        if !self.eat(sym::LPAREN) {
            return Err(self.expected(session, "`(`"));
        }
        let mut depth = 1;
        while depth > 0 {
            match self.take().symbol {
                sym::LPAREN => depth += 1,
                sym::RPAREN => depth -= 1,
                _ if self.at_end() => return Err(self.expected(session, "`)`")),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn skip_to_end(&mut self) {
        self.position = self.all.len() - 1;
    }

    /// Moves past a statement or declaration that began at `start`, and has failed here.
    pub(super) fn skip_item(&mut self, start: usize) {
        self.position = self.probable_end(start);
    }

    /// A guess: after the first `;` or closing brace of a body that is not before the failure, is in no brackets, and has
    /// no `else` or more of an expression behind it. A `}` that the item did not open ends it sooner.
    fn probable_end(&self, start: usize) -> usize {
        let (mut braces, mut parens, mut in_for, mut is_body) = (0, 0, false, false);
        let last = self.all.len() - 1;
        for at in start..last {
            let ends = match self.all[at].symbol {
                sym::RBRACE if braces == 0 => return at.max(start + 1),
                sym::RBRACE => {
                    braces -= 1;
                    braces == 0 && is_body
                }
                sym::LBRACE => {
                    if braces == 0 {
                        is_body = at == start || matches!(self.all[at - 1].symbol, sym::RPAREN | sym::ELSE);
                        in_for = false;
                    }
                    braces += 1;
                    false
                }
                sym::SEMI => braces == 0 && !(in_for && parens > 0),
                symbol => {
                    parens += i32::from(symbol == sym::LPAREN) - i32::from(symbol == sym::RPAREN);
                    in_for |= symbol == sym::FOR;
                    false
                }
            };
            let goes_on = matches!(self.all[at + 1].symbol, sym::ELSE | sym::RPAREN | sym::COMMA);
            if ends && at + 1 >= self.position && !goes_on {
                return at + 1;
            }
        }
        last
    }
}
