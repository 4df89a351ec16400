//! Macro expansion.
//!
//! Tokens wait on a stack. Expanding a macro pushes its end marker and then its replacement; the input is asked only
//! when the stack is empty.

use std::ops::Range;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::include::HeaderName;
use super::input::Input;
use super::macros::{Binding, Macro, MacroId, Macros};
use super::pragma;
use super::special::Special;
use super::spelling::TokenMaker;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Lexer, Token};
use crate::session::Session;
use crate::source::{ExpansionId, Loc, Pos};
use crate::symbol::sym;
use crate::{limits, literal};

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

pub(super) struct Expander<'s, 'a> {
    pub(super) session: &'s mut Session<'a>,
    pub(super) input: Input,
    pub(super) macros: Macros,
    /// Directives expand macros, and can stand among a macro's arguments.
    on_directive: fn(&mut Expander) -> Result<()>,
    /// Tokens to read before the input's, the next one last.
    pending: Vec<Token>,
    spare_buffers: Vec<Vec<Token>>,
    maker: TokenMaker,
    /// Only there is `defined` an operator.
    in_condition: bool,
    nesting: u32,
    tokens_spent: usize,
    /// The next value of `__COUNTER__`.
    counter: u32,
}

impl<'s, 'a> Expander<'s, 'a> {
    pub(super) fn new(
        session: &'s mut Session<'a>,
        input: Input,
        macros: Macros,
        on_directive: fn(&mut Expander) -> Result<()>,
    ) -> Self {
        Expander {
            session,
            input,
            macros,
            on_directive,
            pending: Vec::new(),
            spare_buffers: Vec::new(),
            maker: TokenMaker::default(),
            in_condition: false,
            nesting: 0,
            tokens_spent: 0,
            counter: 0,
        }
    }

    /// The next token before expansion. Directives on the way are carried out.
    #[inline]
    fn next_raw(&mut self) -> Token {
        loop {
            match self.pending.pop() {
                Some(marker) if marker.kind == Kind::MacroEnd => self.macros.leave(marker),
                Some(name) if name.kind == Kind::Name => {
                    return Token { painted: name.painted || self.macros.is_active(name.symbol), ..name };
                }
                Some(token) => return token,
                None => match self.input.next(self.session) {
                    Some(token) => return token,
                    None => drop((self.on_directive)(self)),
                },
            }
        }
    }

    #[inline]
    pub(super) fn next_expanded(&mut self) -> Token {
        loop {
            let token = self.next_raw();
            if token.kind != Kind::Name || token.painted {
                return token;
            }
            let replaced = match self.macros.binding(self.session, token.symbol) {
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
        if self.session.is_too_deep(self.nesting, limits::MACRO_NESTING) {
            let message = format!("macro calls nest beyond the limit of {} levels", limits::MACRO_NESTING);
            return Err(self.session.diagnostics.fatal(loc, message));
        }
        self.nesting += 1;
        self.pending.push(Token::new(Kind::End, sym::EMPTY, loc));
        self.pending.extend(tokens.iter().rev());
        out.extend(std::iter::repeat_with(|| self.next_expanded()).take_while(|token| token.kind != Kind::End));
        self.nesting -= 1;
        self.spend(tokens.len(), loc)
    }

    /// Expands the line of an `#if`.
    pub(super) fn expand_condition(&mut self, line: &[Token]) -> Result<Vec<Token>> {
        let mut tokens = Vec::with_capacity(line.len() + 1);
        self.in_condition = true;
        let result = self.expand_into(line, &mut tokens);
        self.in_condition = false;
        result.map(|()| tokens)
    }

    /// Reads `"name"` or `<name>`, which macros may spell.
    pub(super) fn header_name(&mut self, tokens: &[Token], loc: Loc) -> Result<HeaderName> {
        if tokens.first().is_some_and(|first| first.is(sym::LT)) {
            return HeaderName::read(self.session, tokens, loc);
        }
        let mut expanded = Vec::new();
        self.expand_into(tokens, &mut expanded)?;
        HeaderName::read(self.session, &expanded, loc)
    }

    /// Carries out a pragma. One that is for the parser becomes a `Pragma` token, its operands and a `Newline`.
    pub(super) fn pragma(&mut self, line: &[Token]) -> Result<()> {
        let Some(passed) = pragma::carry_out(self.session, &mut self.input, &mut self.macros, line)? else {
            return Ok(());
        };
        let mut tokens = vec![Token::new(Kind::Pragma, passed.name, line[0].loc)];
        self.expand_into(&passed.operands, &mut tokens)?;
        tokens.push(Token::new(Kind::Newline, sym::EMPTY, line[0].loc));
        self.pending.extend(tokens.iter().rev().map(|&token| Token { painted: true, ..token }));
        Ok(())
    }

    /// Takes the next token if it is `(`.
    fn eat_open_paren(&mut self) -> bool {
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
            return Err(self.session.diagnostics.fatal(loc, message));
        }
        Ok(())
    }

    fn buffer(&mut self) -> Vec<Token> {
        let mut buffer = self.spare_buffers.pop().unwrap_or_default();
        buffer.clear();
        buffer
    }

    /// Pushes the macro's replacement. False if it is function-like and no call follows.
    fn expand(&mut self, id: MacroId, name: Token) -> Result<bool> {
        let definition = self.macros.definition(id).clone();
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
    fn read_parenthesized(&mut self, name: Token, mut each: impl FnMut(Token, u32)) -> Result<()> {
        let mut depth = 0;
        loop {
            let token = self.next_raw();
            if token.kind == Kind::End {
                self.pending.push(token);
                return Err(self
                    .session
                    .error(name.loc, format!("this call of `{}` has no `)`", self.session.text(name.symbol))));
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
            let (name_text, given) = (self.session.text(name.symbol), arguments.len());
            let plural = if count == 1 { "" } else { "s" };
            let reported = self
                .session
                .error(name.loc, format!("macro `{name_text}` takes {count} argument{plural}, not {given}"));
            self.session.diagnostics.note(definition.name.loc, "it is defined here");
            return Err(reported);
        }
        Ok(())
    }

    fn substitute(&mut self, call: &mut Call, mut body: Range<usize>, out: &mut Vec<Token>) -> Result<()> {
        let mut paste = None;
        let floor = out.len();
        while let Some(at) = body.next() {
            let token = self.macros.body_token(at);
            let start = out.len();
            match token.kind {
                Kind::Punct if token.symbol == sym::HASH_HASH => {
                    paste = (start > floor).then(|| call.loc(token));
                    continue;
                }
                Kind::Punct if token.symbol == sym::HASH && call.definition.parameters.is_some() => {
                    body.next();
                    out.push(self.maker.stringify(
                        self.session,
                        call.raw(self.macros.body_token(at + 1)),
                        call.loc(token),
                    )?);
                }
                Kind::Parameter => {
                    // GNU's `, ## __VA_ARGS__` pastes nothing. Its comma goes with the arguments, if there are others.
                    if paste.is_some() && call.is_variadic(token) && out[start - 1].is(sym::COMMA) {
                        paste = None;
                        if call.raw(token).is_empty() && call.arguments.len() > 1 {
                            out[start - 1].kind = Kind::Placemarker;
                        }
                    }
                    let pasted =
                        paste.is_some() || (!body.is_empty() && self.macros.body_token(at + 1).is(sym::HASH_HASH));
                    let index = token.symbol.index();
                    let range =
                        if pasted { call.arguments[index].raw.clone() } else { self.expanded_argument(call, index)? };
                    self.spend(range.len(), call.loc(token))?;
                    out.extend_from_slice(&call.tokens[range]);
                }
                Kind::Name if token.symbol == sym::VA_OPT && call.definition.variadic => {
                    let inner = self.optional_part(token, &mut body)?;
                    if !self.expanded_argument(call, call.arguments.len() - 1)?.is_empty() {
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
                out[start - 1] = Token {
                    spaced: out[start - 1].spaced,
                    ..self.maker.paste(self.session, out[start - 1], right, loc)?
                };
            }
        }
        Ok(())
    }

    /// Takes the bracketed tokens after `__VA_OPT__` off `body`.
    fn optional_part(&mut self, keyword: Token, body: &mut Range<usize>) -> Result<Range<usize>> {
        let start = body.start;
        let mut depth = 0;
        for at in body.by_ref() {
            let token = self.macros.body_token(at);
            depth += i32::from(token.is(sym::LPAREN)) - i32::from(token.is(sym::RPAREN));
            match depth {
                0 if at > start => return Ok(start + 1..at),
                1.. if token.kind != Kind::Name || token.symbol != sym::VA_OPT => {}
                _ => break,
            }
        }
        Err(self.session.error(keyword.loc, "`__VA_OPT__` needs brackets after it, with no other inside"))
    }

    /// Where an argument's expansion is in `call.tokens`. Each argument is expanded at most once.
    fn expanded_argument(&mut self, call: &mut Call, index: usize) -> Result<Range<usize>> {
        let raw = call.arguments[index].raw.clone();
        if let Some(expanded) = &call.arguments[index].expanded {
            return Ok(expanded.clone());
        }
        let tokens = &call.tokens[raw.clone()];
        let expanded = if tokens
            .iter()
            .any(|token| token.kind == Kind::Name && self.macros.is_defined(self.session, token.symbol))
        {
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
}

/// The macros and operators whose replacement is computed.
impl Expander<'_, '_> {
    fn expand_special(&mut self, special: Special, name: Token) -> Result<()> {
        let line = self.session.sources.line(self.session.sources.origin(name.loc));
        let truth = |holds: bool| (Kind::Number, u8::from(holds).to_string());
        let (kind, text) = match special {
            Special::File => (Kind::String, literal::quote(line.map_or("", |line| self.session.text(line.file)))),
            Special::Line => (Kind::Number, line.map_or(0, |line| line.number).to_string()),
            Special::Counter => {
                self.counter += 1;
                (Kind::Number, (self.counter - 1).to_string())
            }
            Special::Pragma => return self.pragma_operator(name),
            Special::HasInclude(search) => {
                let operand = self.operand(name)?;
                let header = self.header_name(&operand, name.loc)?;
                truth(self.input.can_include(self.session, &header, search))
            }
            Special::Query(query) => {
                let operand = self.operand(name)?;
                truth(query.holds(&self.session.names, &operand))
            }
        };
        let loc = Loc { pos: Pos::NONE, expansion: self.session.sources.add_expansion(name.symbol, name.loc) };
        self.pending.push(Token { kind, symbol: self.session.names.intern(&text), loc, ..name });
        Ok(())
    }

    /// The unexpanded tokens in the brackets after an operator.
    fn operand(&mut self, name: Token) -> Result<Vec<Token>> {
        if !self.eat_open_paren() {
            return Err(self
                .session
                .error(name.loc, format!("expected `(` after `{}`", self.session.text(name.symbol))));
        }
        let mut tokens = Vec::new();
        self.read_parenthesized(name, |token, _| tokens.push(token))?;
        Ok(tokens)
    }

    fn pragma_operator(&mut self, name: Token) -> Result<()> {
        let (operand, mut expanded) = (self.operand(name)?, Vec::new());
        self.expand_into(&operand, &mut expanded)?;
        let [literal @ Token { kind: Kind::String, .. }] = expanded[..] else {
            return Err(self.session.error(name.loc, "`_Pragma` takes one string literal"));
        };
        let quoted = self.session.text(literal.symbol);
        let text = quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        let loc = Loc { pos: Pos::NONE, expansion: self.session.sources.add_expansion(name.symbol, name.loc) };
        let mut tokens = Lexer::tokenize(text.as_bytes(), &mut self.session.names);
        tokens.iter_mut().for_each(|token| token.loc = loc);
        self.pragma(&tokens)
    }

    fn expand_defined(&mut self, keyword: Token) -> Result<()> {
        let bracketed = self.eat_open_paren();
        let name = self.next_raw();
        let last = if bracketed && name.kind == Kind::Name { self.next_raw() } else { name };
        if name.kind != Kind::Name || (bracketed && !last.is(sym::RPAREN)) {
            self.pending.push(last);
            return Err(self.session.error(keyword.loc, "`defined` takes one macro name"));
        }
        let value = if self.macros.is_defined(self.session, name.symbol) { sym::ONE } else { sym::ZERO };
        self.pending.push(Token::new(Kind::Number, value, keyword.loc));
        Ok(())
    }
}
