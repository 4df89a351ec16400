//! The table of macros, and `#define`.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::predefined;
use super::special::Special;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Lexer, Token};
use crate::lint::Lint;
use crate::session::{Dialect, Session};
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
    /// The indices of its tokens, for [`Macros::body_token`].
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

pub(super) struct Macros {
    /// It decides which macros are predefined.
    dialect: Dialect,
    bindings: SecondaryMap<Symbol, Binding>,
    definitions: PrimaryMap<MacroId, Macro>,
    /// The tokens of all definitions, end to end.
    bodies: Vec<Token>,
    /// What `#pragma push_macro` saved.
    saved: FxHashMap<Symbol, Vec<Binding>>,
    /// Set for text that has been preprocessed already.
    disabled: bool,
}

impl Macros {
    pub(super) fn new(dialect: Dialect) -> Macros {
        let (bindings, definitions, bodies, saved) = Default::default();
        Macros { dialect, bindings, definitions, bodies, saved, disabled: false }
    }

    pub(super) fn definition(&self, id: MacroId) -> &Macro {
        &self.definitions[id]
    }

    /// The token at an index within [`Macro::body`].
    pub(super) fn body_token(&self, index: usize) -> Token {
        self.bodies[index]
    }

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

    #[inline]
    pub(super) fn binding(&mut self, session: &mut Session, name: Symbol) -> Binding {
        match self.bindings[name] {
            Binding::Unknown => self.bind_predefined(session, name),
            binding => binding,
        }
    }

    fn bind_predefined(&mut self, session: &mut Session, name: Symbol) -> Binding {
        let text = session.text(name);
        let binding = if self.disabled {
            Binding::Undefined
        } else if let Some(special) = Special::named(text) {
            Binding::Special(special)
        } else if let Some(rest) = predefined::definition(text, session, self.dialect) {
            let tokens = Lexer::tokenize(rest.as_bytes(), &mut session.names);
            let definition = self.read_definition(session, Token::new(Kind::Name, name, Loc::NONE), &tokens);
            definition.map_or(Binding::Undefined, |definition| Binding::Macro(self.definitions.push(definition)))
        } else {
            Binding::Undefined
        };
        self.bindings[name] = binding;
        binding
    }

    pub(super) fn is_defined(&mut self, session: &mut Session, name: Symbol) -> bool {
        self.binding(session, name) != Binding::Undefined
    }

    pub(super) fn undefine(&mut self, name: Symbol) {
        self.bindings[name] = Binding::Undefined;
    }

    /// `#pragma push_macro`
    pub(super) fn save(&mut self, session: &mut Session, name: Symbol) {
        let binding = self.binding(session, name);
        self.saved.entry(name).or_default().push(binding);
    }

    /// `#pragma pop_macro`
    pub(super) fn restore(&mut self, name: Symbol) {
        if let Some(binding) = self.saved.get_mut(&name).and_then(Vec::pop) {
            self.bindings[name] = binding;
        }
    }

    /// `rest` is what follows the name.
    pub(super) fn define(&mut self, session: &mut Session, name: Token, rest: &[Token]) -> Result<()> {
        let new = self.read_definition(session, name, rest)?;
        if let Binding::Macro(old) = self.binding(session, name.symbol)
            && !self.are_same(&self.definitions[old], &new)
        {
            let previous = self.definitions[old].name.loc;
            let message = format!("macro `{}` is redefined", session.text(name.symbol));
            if previous == Loc::NONE {
                // Clang may spell a predefined macro as this program does.
                session.diagnostics.warning(Lint::Remark, name.loc, message);
            } else {
                session.diagnostics.warning(Lint::RedefinedMacro, name.loc, message);
                session.diagnostics.note(previous, "it was defined here");
            }
        }
        self.bindings[name.symbol] = Binding::Macro(self.definitions.push(new));
        Ok(())
    }

    fn are_same(&self, old: &Macro, new: &Macro) -> bool {
        let spelled = |definition: &Macro| {
            let body = self.bodies[definition.body.clone()].iter().enumerate();
            body.map(|(at, token)| (token.kind, token.symbol, token.spaced && at > 0))
        };
        (old.parameters, old.variadic) == (new.parameters, new.variadic) && spelled(old).eq(spelled(new))
    }

    fn read_definition(&mut self, session: &mut Session, name: Token, rest: &[Token]) -> Result<Macro> {
        let function_like = rest.first().is_some_and(|token| token.is(sym::LPAREN) && !token.spaced);
        let (Parameters { indices, variadic }, body) =
            if function_like { read_parameters(session, rest)? } else { (Parameters::default(), rest) };
        if let Some(edge) = body.first().into_iter().chain(body.last()).find(|token| token.is(sym::HASH_HASH)) {
            return Err(session.error(edge.loc, "`##` cannot be at either end of a macro"));
        }
        let start = self.bodies.len();
        for (at, &token) in body.iter().enumerate() {
            let names_parameter = |next: &Token| indices.contains_key(&next.symbol);
            if function_like && token.is(sym::HASH) && !body.get(at + 1).is_some_and(names_parameter) {
                return Err(session.error(token.loc, "`#` is not followed by a macro parameter"));
            }
            self.bodies.push(match indices.get(&token.symbol) {
                Some(&index) => Token { kind: Kind::Parameter, symbol: Symbol::new(index), ..token },
                None => token,
            });
        }
        let body = start..self.bodies.len();
        Ok(Macro { name, parameters: function_like.then_some(indices.len()), variadic, body, active: false })
    }
}

#[derive(Default)]
struct Parameters {
    indices: FxHashMap<Symbol, usize>,
    variadic: bool,
}

/// Reads `(a, b, ...)`, and also returns the body after it.
fn read_parameters<'t>(session: &mut Session, tokens: &'t [Token]) -> Result<(Parameters, &'t [Token])> {
    let (mut indices, mut rest) = (FxHashMap::default(), &tokens[1..]);
    if rest.first().is_some_and(|token| token.is(sym::RPAREN)) {
        return Ok((Parameters::default(), &rest[1..]));
    }
    loop {
        let (name, variadic, after) = match rest {
            [dots, after @ ..] if dots.is(sym::ELLIPSIS) => (sym::VA_ARGS, true, after),
            [name, dots, after @ ..] if name.kind == Kind::Name && dots.is(sym::ELLIPSIS) => (name.symbol, true, after),
            [name, after @ ..] if name.kind == Kind::Name => (name.symbol, false, after),
            _ => return Err(session.error(rest.first().unwrap_or(&tokens[0]).loc, "expected a parameter name")),
        };
        if indices.insert(name, indices.len()).is_some() {
            return Err(session.error(rest[0].loc, "this macro parameter is repeated"));
        }
        match after {
            [close, body @ ..] if close.is(sym::RPAREN) => return Ok((Parameters { indices, variadic }, body)),
            [comma, more @ ..] if comma.is(sym::COMMA) && !variadic => rest = more,
            _ => return Err(session.error(after.first().unwrap_or(&rest[0]).loc, "expected `)` after the parameters")),
        }
    }
}
