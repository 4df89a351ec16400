//! Macro expansion.

use std::ops::Range;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Preprocessor;
use super::macros::{Binding, Macro, MacroId};
use crate::diagnostic::Result;
use crate::lexer::{self, Kind, Token};
use crate::limits;
use crate::source::{ExpansionId, Loc};
use crate::symbol::sym;

/// What recording one expansion costs, in tokens.
const EXPANSION_COST: usize = 2;

/// One use of a macro.
struct Call {
    definition: Macro,
    expansion: ExpansionId,
    /// The arguments as written, then those that have been expanded.
    tokens: Vec<Token>,
    arguments: SmallVec<[Argument; 8]>,
}

struct Argument {
    raw: Range<usize>,
    expanded: Option<Range<usize>>,
}

impl Call {
    fn raw(&self, parameter: Token) -> &[Token] {
        &self.tokens[self.arguments[parameter.symbol.index()].raw.clone()]
    }

    fn is_variadic(&self, parameter: Token) -> bool {
        self.definition.variadic && parameter.symbol.index() + 1 == self.arguments.len()
    }

    fn loc(&self, body_token: Token) -> Loc {
        Loc { pos: body_token.loc.pos, expansion: self.expansion }
    }
}

impl Preprocessor<'_, '_> {
    #[inline]
    pub(super) fn next_expanded(&mut self) -> Token {
        loop {
            let token = self.next_raw();
            if token.kind != Kind::Name || token.painted {
                return token;
            }
            let replaced = match self.binding(token.symbol) {
                Binding::Macro(id) => self.expand(id, token),
                Binding::Special(special) => self.expand_special(special, token).map(|()| true),
                _ if self.in_condition && token.symbol == sym::DEFINED => self.expand_defined(token).map(|()| true),
                _ => return token,
            };
            if matches!(replaced, Ok(false)) {
                return token;
            }
        }
    }

    /// Expands `tokens` on their own, and appends the result to `out`.
    pub(super) fn expand_into(&mut self, tokens: &[Token], out: &mut Vec<Token>) -> Result<()> {
        let loc = tokens.first().map_or(Loc::NONE, |token| token.loc);
        if self.session.stack.stops_at(self.nesting, limits::MACRO_NESTING) {
            let message = format!("macro calls nest beyond the limit of {} levels", limits::MACRO_NESTING);
            return Err(self.fatal(loc, message));
        }
        self.nesting += 1;
        self.pending.push(Token::new(Kind::End, sym::EMPTY, loc));
        self.pending.extend(tokens.iter().rev());
        out.extend(std::iter::repeat_with(|| self.next_expanded()).take_while(|token| token.kind != Kind::End));
        self.nesting -= 1;
        self.spend(tokens.len(), loc)
    }

    /// Takes the next token if it is `(`.
    pub(super) fn eat_open_paren(&mut self) -> bool {
        let next = self.next_raw();
        if !next.is(sym::LPAREN) {
            self.pending.push(next);
        }
        next.is(sym::LPAREN)
    }

    fn spend(&mut self, tokens: usize, loc: Loc) -> Result<()> {
        self.tokens_spent += tokens;
        if self.tokens_spent > limits::MACRO_TOKENS {
            let message = format!("macro expansion exceeds the limit of {} tokens", limits::MACRO_TOKENS);
            return Err(self.fatal(loc, message));
        }
        Ok(())
    }

    /// Interns the text that `#` or `##` made.
    fn made_token(&mut self, kind: Kind, text: &str, loc: Loc) -> Result<Token> {
        self.bytes_spent += text.len();
        if self.bytes_spent > limits::MACRO_BYTES {
            let message = format!("`#` and `##` exceed the limit of {} MiB of text", limits::MACRO_BYTES >> 20);
            return Err(self.fatal(loc, message));
        }
        let symbol = lexer::scan(text.as_bytes()).2.unwrap_or_else(|| self.session.names.intern(text));
        Ok(Token::new(kind, symbol, loc))
    }

    fn buffer(&mut self) -> Vec<Token> {
        let mut buffer = self.spare_buffers.pop().unwrap_or_default();
        buffer.clear();
        buffer
    }

    /// Pushes the macro's replacement. False if it is function-like and no call follows.
    fn expand(&mut self, id: MacroId, name: Token) -> Result<bool> {
        let definition = self.macros.definitions[id].clone();
        if definition.parameters.is_some() && !self.eat_open_paren() {
            return Ok(false);
        }
        let body = definition.body.clone();
        let mut call =
            Call { definition, expansion: ExpansionId::NONE, tokens: self.buffer(), arguments: SmallVec::new() };
        if let Some(count) = call.definition.parameters {
            self.read_arguments(&mut call, count, name)?;
        }
        self.spend(EXPANSION_COST + body.len() + call.tokens.len(), name.loc)?;
        call.expansion = self.session.sources.add_expansion(name.symbol, name.loc);
        let mut replacement = self.buffer();
        self.substitute(&mut call, body, &mut replacement)?;
        replacement.retain(|token| token.kind != Kind::Placemarker);
        if let Some(first) = replacement.first_mut() {
            first.spaced = name.spaced;
            self.pending.push(self.macros.enter(id));
            self.pending.extend(replacement.iter().rev());
        }
        self.spare_buffers.extend([replacement, call.tokens]);
        Ok(true)
    }

    /// Reads from after a `(` to its `)`, calling `each` with the depth of brackets around every token between.
    pub(super) fn read_parenthesized(&mut self, name: Token, mut each: impl FnMut(Token, u32)) -> Result<()> {
        let mut depth = 0;
        loop {
            let token = self.next_raw();
            if token.kind == Kind::End {
                self.pending.push(token);
                return Err(self.error(name.loc, format!("this call of `{}` has no `)`", self.spelling(name))));
            }
            if token.is(sym::RPAREN) && depth == 0 {
                return Ok(());
            }
            depth = depth + u32::from(token.is(sym::LPAREN)) - u32::from(token.is(sym::RPAREN));
            each(token, depth);
        }
    }

    fn read_arguments(&mut self, call: &mut Call, count: usize, name: Token) -> Result<()> {
        let Call { definition, tokens, arguments, .. } = call;
        let mut start = 0;
        self.read_parenthesized(name, |token, depth| {
            if depth == 0 && token.is(sym::COMMA) && !(definition.variadic && arguments.len() + 1 == count) {
                arguments.push(Argument { raw: start..tokens.len(), expanded: None });
                start = tokens.len();
            } else {
                tokens.push(token);
            }
        })?;
        if count > 0 || !tokens.is_empty() || !arguments.is_empty() {
            arguments.push(Argument { raw: start..tokens.len(), expanded: None });
        }
        if definition.variadic && arguments.len() + 1 == count {
            arguments.push(Argument { raw: 0..0, expanded: None });
        }
        if arguments.len() != count {
            let (name_text, given) = (self.spelling(name), arguments.len());
            let plural = if count == 1 { "" } else { "s" };
            let reported =
                self.error(name.loc, format!("macro `{name_text}` takes {count} argument{plural}, not {given}"));
            self.session.diagnostics.note(definition.name.loc, "it is defined here");
            return Err(reported);
        }
        Ok(())
    }

    fn substitute(&mut self, call: &mut Call, mut body: Range<usize>, out: &mut Vec<Token>) -> Result<()> {
        let mut paste = None;
        let floor = out.len();
        while let Some(at) = body.next() {
            let token = self.macros.bodies[at];
            let start = out.len();
            match token.kind {
                Kind::Punct if token.symbol == sym::HASH_HASH => {
                    paste = (start > floor).then(|| call.loc(token));
                    continue;
                }
                Kind::Punct if token.symbol == sym::HASH && call.definition.parameters.is_some() => {
                    body.next();
                    out.push(self.stringify(call.raw(self.macros.bodies[at + 1]), call.loc(token))?);
                }
                Kind::Parameter => {
                    // GNU's `, ## __VA_ARGS__` pastes nothing. Its comma goes with the arguments, if there are others.
                    if paste.is_some() && call.is_variadic(token) && out[start - 1].is(sym::COMMA) {
                        paste = None;
                        if call.raw(token).is_empty() && call.arguments.len() > 1 {
                            out[start - 1].kind = Kind::Placemarker;
                        }
                    }
                    let pasted = paste.is_some() || (!body.is_empty() && self.macros.bodies[at + 1].is(sym::HASH_HASH));
                    let range = self.argument(call, token.symbol.index(), !pasted)?;
                    self.spend(range.len(), call.loc(token))?;
                    out.extend_from_slice(&call.tokens[range]);
                }
                Kind::Name if token.symbol == sym::VA_OPT && call.definition.variadic => {
                    let inner = self.optional_part(token, &mut body)?;
                    if !self.argument(call, call.arguments.len() - 1, true)?.is_empty() {
                        self.substitute(call, inner, out)?;
                    }
                }
                _ => out.push(Token { loc: call.loc(token), ..token }),
            }
            if out.len() == start {
                out.push(Token::new(Kind::Placemarker, sym::EMPTY, token.loc));
            }
            out[start].spaced = token.spaced;
            if let Some(loc) = paste.take() {
                let right = out.remove(start);
                out[start - 1] = Token { spaced: out[start - 1].spaced, ..self.paste(out[start - 1], right, loc)? };
            }
        }
        Ok(())
    }

    /// Takes the bracketed tokens after `__VA_OPT__` off `body`.
    fn optional_part(&mut self, keyword: Token, body: &mut Range<usize>) -> Result<Range<usize>> {
        let start = body.start;
        let mut depth = 0;
        for at in body.by_ref() {
            let token = self.macros.bodies[at];
            depth += i32::from(token.is(sym::LPAREN)) - i32::from(token.is(sym::RPAREN));
            match depth {
                0 if at > start => return Ok(start + 1..at),
                1.. if token.kind != Kind::Name || token.symbol != sym::VA_OPT => {}
                _ => break,
            }
        }
        Err(self.error(keyword.loc, "`__VA_OPT__` needs brackets after it, with no other inside"))
    }

    /// Where an argument's tokens are in `call.tokens`. Each argument is expanded at most once.
    fn argument(&mut self, call: &mut Call, index: usize, expand: bool) -> Result<Range<usize>> {
        let raw = call.arguments[index].raw.clone();
        if !expand {
            return Ok(raw);
        }
        if let Some(expanded) = &call.arguments[index].expanded {
            return Ok(expanded.clone());
        }
        let tokens = &call.tokens[raw.clone()];
        let expanded = if tokens.iter().any(|token| token.kind == Kind::Name && self.is_defined(token.symbol)) {
            let mut result = self.buffer();
            self.expand_into(tokens, &mut result)?;
            let start = call.tokens.len();
            call.tokens.append(&mut result);
            self.spare_buffers.push(result);
            start..call.tokens.len()
        } else {
            raw
        };
        call.arguments[index].expanded = Some(expanded.clone());
        Ok(expanded)
    }

    fn stringify(&mut self, tokens: &[Token], loc: Loc) -> Result<Token> {
        let mut text = String::from('"');
        for (at, &token) in tokens.iter().enumerate() {
            if token.spaced && at > 0 {
                text.push(' ');
            }
            let is_literal = matches!(token.kind, Kind::String | Kind::Char);
            for character in self.spelling(token).chars() {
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
            return Err(self.error(loc, format!("`#` makes {text}, which is not a string literal")));
        }
        self.made_token(Kind::String, &text, loc)
    }

    fn paste(&mut self, left: Token, right: Token, loc: Loc) -> Result<Token> {
        match (left.kind, right.kind) {
            (Kind::Placemarker, _) => return Ok(right),
            (_, Kind::Placemarker) => return Ok(left),
            _ => {}
        }
        let text = [self.spelling(left), self.spelling(right)].concat();
        match lexer::scan(text.as_bytes()) {
            (kind @ (Kind::Name | Kind::Number | Kind::Punct | Kind::Char), length, _) if length == text.len() => {
                self.made_token(kind, &text, loc)
            }
            _ => Err(self.error(loc, format!("`##` makes `{text}`, which is not one token"))),
        }
    }
}
