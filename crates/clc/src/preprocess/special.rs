//! Macros and operators whose replacement is computed.

use super::Preprocessor;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Lexer, Token};
use crate::literal;
use crate::source::{Loc, Pos};
use crate::symbol::sym;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Special {
    File,
    Line,
    Counter,
    Pragma,
    HasInclude {
        next: bool,
    },
    HasAttribute,
    HasBuiltin,
    HasFeature,
    IsIdentifier,
    /// A query of Clang's about something that Cruller has none of.
    HasNothing,
}

/// The features that Clang's `__has_feature` and `__has_extension` name, and that Cruller has.
const FEATURES: &[&str] = &[
    "attribute_ext_vector_type",
    "attribute_overloadable",
    "c_alignas",
    "c_alignof",
    "c_generic_selections",
    "c_static_assert",
];

impl Special {
    pub(super) fn named(name: &str) -> Option<Special> {
        Some(match name.strip_prefix('_')? {
            "_FILE__" | "_FILE_NAME__" => Special::File,
            "_LINE__" => Special::Line,
            "_COUNTER__" => Special::Counter,
            "Pragma" => Special::Pragma,
            "_has_include" => Special::HasInclude { next: false },
            "_has_include_next" => Special::HasInclude { next: true },
            "_has_attribute" => Special::HasAttribute,
            "_has_builtin" => Special::HasBuiltin,
            "_has_feature" | "_has_extension" => Special::HasFeature,
            "_is_identifier" => Special::IsIdentifier,
            "_has_warning" | "_has_c_attribute" | "_has_declspec_attribute" => Special::HasNothing,
            _ => return None,
        })
    }
}

impl Preprocessor<'_, '_> {
    pub(super) fn expand_special(&mut self, special: Special, name: Token) -> Result<()> {
        let line = self.session.sources.line(self.session.sources.origin(name.loc));
        let (kind, text) = match special {
            Special::File => (Kind::String, literal::quote(line.map_or("", |line| self.session.names.get(line.file)))),
            Special::Line => (Kind::Number, line.map_or(0, |line| line.number).to_string()),
            Special::Counter => {
                self.counter += 1;
                (Kind::Number, (self.counter - 1).to_string())
            }
            Special::Pragma => return self.pragma_operator(name),
            _ => (Kind::Number, u8::from(self.query(special, name)?).to_string()),
        };
        let loc = Loc { pos: Pos::NONE, expansion: self.session.sources.add_expansion(name.symbol, name.loc) };
        self.pending.push(Token { kind, symbol: self.session.names.intern(&text), loc, ..name });
        Ok(())
    }

    fn query(&mut self, special: Special, name: Token) -> Result<bool> {
        let operand = self.operand(name)?;
        let text = self.spell(&operand);
        Ok(match special {
            Special::HasInclude { next } => {
                let header = self.header_name(&operand, name.loc)?;
                header.is_standard() || self.find_header(&header, next).is_some()
            }
            Special::HasAttribute => crate::parse::is_known_attribute(&text),
            Special::HasBuiltin => crate::parse::is_known_intrinsic(&text),
            Special::HasFeature => FEATURES.contains(&text.trim_matches('_')),
            Special::IsIdentifier => matches!(operand[..], [one] if one.kind == Kind::Name && !one.symbol.is_keyword()),
            _ => false,
        })
    }

    /// The unexpanded tokens in the brackets after an operator.
    fn operand(&mut self, name: Token) -> Result<Vec<Token>> {
        if !self.eat_open_paren() {
            return Err(self.error(name.loc, format!("expected `(` after `{}`", self.spelling(name))));
        }
        let mut tokens = Vec::new();
        self.read_parenthesized(name, |token, _| tokens.push(token))?;
        Ok(tokens)
    }

    fn pragma_operator(&mut self, name: Token) -> Result<()> {
        let (operand, mut expanded) = (self.operand(name)?, Vec::new());
        self.expand_into(&operand, &mut expanded)?;
        let [literal @ Token { kind: Kind::String, .. }] = expanded[..] else {
            return Err(self.error(name.loc, "`_Pragma` takes one string literal"));
        };
        let quoted = self.spelling(literal);
        let text = quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        let loc = Loc { pos: Pos::NONE, expansion: self.session.sources.add_expansion(name.symbol, name.loc) };
        let mut tokens = Lexer::tokenize(text.as_bytes(), &mut self.session.names);
        tokens.iter_mut().for_each(|token| token.loc = loc);
        self.pragma(&tokens)
    }

    pub(super) fn expand_defined(&mut self, keyword: Token) -> Result<()> {
        let bracketed = self.eat_open_paren();
        let name = self.next_raw();
        let last = if bracketed && name.kind == Kind::Name { self.next_raw() } else { name };
        if name.kind != Kind::Name || (bracketed && !last.is(sym::RPAREN)) {
            self.pending.push(last);
            return Err(self.error(keyword.loc, "`defined` takes one macro name"));
        }
        let value = if self.is_defined(name.symbol) { sym::ONE } else { sym::ZERO };
        self.pending.push(Token::new(Kind::Number, value, keyword.loc));
        Ok(())
    }
}
