//! The table of macros, and `#define`.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::special::Special;
use super::{Preprocessor, predefined};
use crate::diagnostic::Result;
use crate::lexer::{Kind, Lexer, Token};
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::{Symbol, sym};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct MacroId(u32);
entity_impl!(MacroId);

#[derive(Clone)]
pub(super) struct Macro {
    pub(super) name: Token,
    /// How many parameters a function-like macro has, `...` included.
    pub(super) parameters: Option<usize>,
    pub(super) variadic: bool,
    /// Its tokens in [`Macros::bodies`].
    pub(super) body: Range<usize>,
    active: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Binding {
    /// Not yet looked up among the predefined macros.
    #[default]
    Unknown,
    Undefined,
    Macro(MacroId),
    Special(Special),
}

#[derive(Default)]
pub(super) struct Macros {
    pub(super) bindings: SecondaryMap<Symbol, Binding>,
    pub(super) definitions: PrimaryMap<MacroId, Macro>,
    pub(super) bodies: Vec<Token>,
    /// What `#pragma push_macro` saved.
    pub(super) saved: FxHashMap<Symbol, Vec<Binding>>,
    /// Set for text that has been preprocessed already.
    disabled: bool,
}

impl Macros {
    pub(super) fn is_active(&self, name: Symbol) -> bool {
        matches!(self.bindings[name], Binding::Macro(id) if self.definitions[id].active)
    }

    /// Stops the macro from expanding until the returned marker has been read.
    pub(super) fn enter(&mut self, id: MacroId) -> Token {
        self.definitions[id].active = true;
        Token::new(Kind::MacroEnd, Symbol::new(id.index()), Loc::NONE)
    }

    pub(super) fn leave(&mut self, marker: Token) {
        self.definitions[MacroId::new(marker.symbol.index())].active = false;
    }

    pub(super) fn disable(&mut self) {
        self.bindings.clear();
        self.disabled = true;
    }

    fn same(&self, old: &Macro, new: &Macro) -> bool {
        let spelled = |definition: &Macro| {
            let body = self.bodies[definition.body.clone()].iter().enumerate();
            body.map(|(at, token)| (token.kind, token.symbol, token.spaced && at > 0))
        };
        (old.parameters, old.variadic) == (new.parameters, new.variadic) && spelled(old).eq(spelled(new))
    }
}

impl Preprocessor<'_, '_> {
    #[inline]
    pub(super) fn binding(&mut self, name: Symbol) -> Binding {
        match self.macros.bindings[name] {
            Binding::Unknown => self.bind_predefined(name),
            binding => binding,
        }
    }

    fn bind_predefined(&mut self, name: Symbol) -> Binding {
        let text = self.session.names.get(name);
        let binding = if self.macros.disabled {
            Binding::Undefined
        } else if let Some(special) = Special::named(text) {
            Binding::Special(special)
        } else if let Some(rest) = predefined::definition(text, self.session, self.dialect) {
            let tokens = Lexer::tokenize(rest.as_bytes(), &mut self.session.names);
            let definition = self.read_definition(Token::new(Kind::Name, name, Loc::NONE), &tokens);
            definition.map_or(Binding::Undefined, |definition| Binding::Macro(self.macros.definitions.push(definition)))
        } else {
            Binding::Undefined
        };
        self.macros.bindings[name] = binding;
        binding
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        self.binding(name) != Binding::Undefined
    }

    pub(super) fn define(&mut self, name: Token, rest: &[Token]) -> Result<()> {
        let new = self.read_definition(name, rest)?;
        if let Binding::Macro(old) = self.binding(name.symbol) {
            let old = &self.macros.definitions[old];
            if !self.macros.same(old, &new) {
                let previous = old.name.loc;
                // Clang may spell a predefined macro as this program does.
                let lint = if previous == Loc::NONE { Lint::Remark } else { Lint::RedefinedMacro };
                self.warning(lint, name.loc, format!("macro `{}` is redefined", self.spelling(name)));
                if previous != Loc::NONE {
                    self.session.diagnostics.note(previous, "it was defined here");
                }
            }
        }
        self.macros.bindings[name.symbol] = Binding::Macro(self.macros.definitions.push(new));
        Ok(())
    }

    fn read_definition(&mut self, name: Token, rest: &[Token]) -> Result<Macro> {
        let mut parameters = FxHashMap::default();
        let function_like = rest.first().is_some_and(|token| token.is(sym::LPAREN) && !token.spaced);
        let (variadic, body) = if function_like { self.read_parameters(rest, &mut parameters)? } else { (false, rest) };
        if let Some(edge) = body.first().into_iter().chain(body.last()).find(|token| token.is(sym::HASH_HASH)) {
            return Err(self.error(edge.loc, "`##` cannot be at either end of a macro"));
        }
        let start = self.macros.bodies.len();
        for (at, &token) in body.iter().enumerate() {
            let names_parameter = |next: &Token| parameters.contains_key(&next.symbol);
            if function_like && token.is(sym::HASH) && !body.get(at + 1).is_some_and(names_parameter) {
                return Err(self.error(token.loc, "`#` is not followed by a macro parameter"));
            }
            self.macros.bodies.push(match parameters.get(&token.symbol) {
                Some(&index) => Token { kind: Kind::Parameter, symbol: Symbol::new(index), ..token },
                None => token,
            });
        }
        let body = start..self.macros.bodies.len();
        Ok(Macro { name, parameters: function_like.then_some(parameters.len()), variadic, body, active: false })
    }

    /// Reads `(a, b, ...)`. Returns whether the macro is variadic, and its body.
    fn read_parameters<'t>(
        &mut self,
        tokens: &'t [Token],
        parameters: &mut FxHashMap<Symbol, usize>,
    ) -> Result<(bool, &'t [Token])> {
        let mut rest = &tokens[1..];
        if rest.first().is_some_and(|token| token.is(sym::RPAREN)) {
            return Ok((false, &rest[1..]));
        }
        loop {
            let (name, variadic, after) = match rest {
                [dots, after @ ..] if dots.is(sym::ELLIPSIS) => (sym::VA_ARGS, true, after),
                [name, dots, after @ ..] if name.kind == Kind::Name && dots.is(sym::ELLIPSIS) => {
                    (name.symbol, true, after)
                }
                [name, after @ ..] if name.kind == Kind::Name => (name.symbol, false, after),
                _ => return Err(self.error(rest.first().unwrap_or(&tokens[0]).loc, "expected a parameter name")),
            };
            if parameters.insert(name, parameters.len()).is_some() {
                return Err(self.error(rest[0].loc, "this macro parameter is repeated"));
            }
            match after {
                [close, body @ ..] if close.is(sym::RPAREN) => return Ok((variadic, body)),
                [comma, more @ ..] if comma.is(sym::COMMA) && !variadic => rest = more,
                _ => return Err(self.error(after.first().unwrap_or(&rest[0]).loc, "expected `)` after the parameters")),
            }
        }
    }
}
