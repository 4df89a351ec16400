//! Turns tokens into text, and text into new tokens: the `#` and `##` operators.

use crate::diagnostic::Result;
use crate::lexer::{self, Kind, Token};
use crate::limits;
use crate::session::Session;
use crate::source::Loc;
use crate::symbol::Names;

/// The tokens as text, with a space wherever the source had any. Macros can make it endless, so it may be cut short.
pub(super) fn spell(names: &Names, tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if text.len() > limits::MACRO_BYTES {
            break;
        }
        if token.spaced && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(names.get(token.symbol));
    }
    text
}

/// Makes tokens, up to a limit on all their text.
#[derive(Default)]
pub(super) struct TokenMaker {
    bytes_spent: usize,
}

impl TokenMaker {
    /// `#`
    pub(super) fn stringify(&mut self, session: &mut Session, tokens: &[Token], loc: Loc) -> Result<Token> {
        let mut text = String::from('"');
        for (at, &token) in tokens.iter().enumerate() {
            if token.spaced && at > 0 {
                text.push(' ');
            }
            let is_literal = matches!(token.kind, Kind::String | Kind::Char);
            for character in session.text(token.symbol).chars() {
                if character == '"' || (character == '\\' && is_literal) {
                    text.push('\\');
                }
                text.push(character);
            }
            if text.len() > limits::MACRO_BYTES {
                break;
            }
        }
        text.push('"');
        if lexer::scan(text.as_bytes()) != (Kind::String, text.len(), None) && text.len() <= limits::MACRO_BYTES {
            return Err(session.error(loc, format!("`#` makes {text}, which is not a string literal")));
        }
        self.make(session, Kind::String, &text, loc)
    }

    /// `##`
    pub(super) fn paste(&mut self, session: &mut Session, left: Token, right: Token, loc: Loc) -> Result<Token> {
        match (left.kind, right.kind) {
            (Kind::Placemarker, _) => return Ok(right),
            (_, Kind::Placemarker) => return Ok(left),
            _ => {}
        }
        let text = [session.text(left.symbol), session.text(right.symbol)].concat();
        match lexer::scan(text.as_bytes()) {
            (kind @ (Kind::Name | Kind::Number | Kind::Punct | Kind::Char), length, _) if length == text.len() => {
                self.make(session, kind, &text, loc)
            }
            _ => Err(session.error(loc, format!("`##` makes `{text}`, which is not one token"))),
        }
    }

    fn make(&mut self, session: &mut Session, kind: Kind, text: &str, loc: Loc) -> Result<Token> {
        self.bytes_spent += text.len();
        if self.bytes_spent > limits::MACRO_BYTES {
            let message = format!("`#` and `##` exceed the limit of {} MiB of text", limits::MACRO_BYTES >> 20);
            return Err(session.diagnostics.fatal(loc, message));
        }
        let symbol = lexer::scan(text.as_bytes()).2.unwrap_or_else(|| session.names.intern(text));
        Ok(Token::new(kind, symbol, loc))
    }
}
