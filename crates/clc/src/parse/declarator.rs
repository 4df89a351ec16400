//! Declarators: the pointers, arrays and parameters around a name.

use cruller_ir::Space;
use smallvec::SmallVec;

use super::attribute::Attributes;
use super::parameter::Parameter;
use super::specifier::{Specifiers, Storage};
use super::{Parser, block, is_identifier};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::limits;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Layout, Qualified, Qualifiers, Signature, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Required,
    Optional,
    Absent,
}

pub(super) struct Declarator {
    pub(super) name: Option<Token>,
    /// Of the name, or of where it would be.
    pub(super) loc: Loc,
    /// For a function, its result.
    pub(super) ty: Qualified,
    pub(super) parameters: Option<Vec<Parameter>>,
    /// Its own and the specifiers'.
    pub(super) attributes: Attributes,
    /// The qualifiers in the outermost `[]`, which a parameter gives to its pointer.
    pub(super) bracket_qualifiers: Qualifiers,
}

enum Derivation {
    Pointer(Qualifiers),
    Block(Qualifiers),
    Array(Option<u32>, Qualifiers),
    Function(Vec<Parameter>),
}

/// From the name outwards.
type Derivations = SmallVec<[(Derivation, Loc); 2]>;

impl Parser<'_, '_> {
    /// type name: specifiers, and a declarator without a name
    pub(super) fn type_name(&mut self) -> Result<Qualified> {
        if !self.at_type() && !is_identifier(self.peek()) {
            return Err(self.expected("a type"));
        }
        let specifiers = self.specifiers()?;
        if self.at(sym::RPAREN) && specifiers.signature.is_none() {
            return Ok(specifiers.base);
        }
        let declarator = self.declarator(&specifiers, Naming::Absent)?;
        match declarator.parameters {
            Some(_) => Err(self.error(declarator.loc, "a function type cannot be used here")),
            None => Ok(declarator.ty),
        }
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers, naming: Naming) -> Result<Declarator> {
        let mut declarator = Declarator {
            name: None,
            loc: self.peek().loc,
            ty: specifiers.base,
            parameters: specifiers.signature.map(|signature| self.typedef_parameters(signature)).transpose()?,
            attributes: specifiers.attributes.clone(),
            bracket_qualifiers: Qualifiers::default(),
        };
        let mut derivations = Derivations::new();
        let result = self.derivations(&mut declarator, naming, &mut derivations).and_then(|()| {
            declarator.ty = self.apply_vector_attribute(specifiers.base, &mut declarator.attributes)?;
            derivations
                .into_iter()
                .rev()
                .try_for_each(|(derivation, loc)| self.derive(&mut declarator, derivation, loc))
        });
        if let (Err(reported), Some(name)) = (result, declarator.name) {
            self.mark_broken(name, specifiers.storage == Storage::Typedef, reported);
        }
        result.map(|()| declarator)
    }

    /// declarator: ((`*` | `^`) qualifier*)* (name | `(` declarator `)`)? (`[` length? `]` | parameters)*
    fn derivations(&mut self, declarator: &mut Declarator, naming: Naming, out: &mut Derivations) -> Result<()> {
        self.attributes(&mut declarator.attributes)?;
        let token = self.peek();
        if self.eat(sym::STAR) || token.is(sym::CARET) {
            let derivation = if token.is(sym::STAR) {
                Derivation::Pointer
            } else {
                block::caret(self).and(Ok(Derivation::Block))?
            };
            let mut qualifiers = Qualifiers::default();
            while self.attributes(&mut declarator.attributes).and_then(|()| self.qualifier(&mut qualifiers))? {}
            self.nested(|parser| parser.derivations(declarator, naming, out))?;
            out.push((derivation(qualifiers), token.loc));
            return Ok(());
        }
        declarator.loc = token.loc;
        if naming != Naming::Absent && is_identifier(token) {
            declarator.name = Some(self.take());
        } else if token.is(sym::LPAREN) && (naming == Naming::Required || !self.at_parameters()) {
            self.parenthesized(|parser| parser.derivations(declarator, naming, out))?;
        } else if naming == Naming::Required {
            return Err(self.expected("a name"));
        }
        loop {
            let loc = self.peek().loc;
            match self.peek().symbol {
                sym::LBRACKET => out.push((self.array_suffix()?, loc)),
                sym::LPAREN => out.push((Derivation::Function(self.parameters()?), loc)),
                _ => return self.attributes(&mut declarator.attributes),
            }
        }
    }

    fn at_parameters(&mut self) -> bool {
        self.peek_ahead(1).is(sym::RPAREN) || self.starts_type(1)
    }

    fn array_suffix(&mut self) -> Result<Derivation> {
        self.take();
        let mut qualifiers = Qualifiers::default();
        while self.eat(sym::STATIC) || self.qualifier(&mut qualifiers)? {}
        if self.eat(sym::RBRACKET) {
            return Ok(Derivation::Array(None, qualifiers));
        }
        let loc = self.peek().loc;
        let length = self.nested(Self::assignment)?;
        let Some(length) = self.integer_value(length)? else {
            return Err(self
                .error(loc, "an array's length must be an integer constant: OpenCL C has no variable-length arrays"));
        };
        let length = u128::try_from(length).map_err(|_| self.error(loc, "an array's length cannot be negative"))?;
        let length = self.checked_size(length, loc)?;
        self.expect(sym::RBRACKET).map(|()| Derivation::Array(Some(length), qualifiers))
    }

    fn derive(&mut self, declarator: &mut Declarator, derivation: Derivation, loc: Loc) -> Result<()> {
        let inner = declarator.ty;
        if declarator.parameters.is_some() && !matches!(derivation, Derivation::Block(_)) {
            return Err(self.error(loc, "OpenCL C has no function pointers"));
        }
        if self.session.stack.stops_at(self.unit.types.depth(inner.ty), limits::NESTING) {
            return Err(self.too_deep(loc, "this type"));
        }
        match derivation {
            Derivation::Pointer(_) | Derivation::Array(..)
                if matches!(inner.ty, Type::Image { .. } | Type::Sampler | Type::Pipe { .. } | Type::Block(_)) =>
            {
                return Err(
                    self.error(loc, format!("there are no pointers to, or arrays of, `{}`", self.show(inner.ty)))
                );
            }
            Derivation::Pointer(qualifiers) => declarator.ty = self.pointer_to(inner).with(qualifiers),
            Derivation::Block(qualifiers) => {
                let parameters =
                    declarator.parameters.take().ok_or_else(|| self.error(loc, "a block needs parameters"))?;
                let parameters = parameters.iter().map(|parameter| parameter.ty.ty).collect();
                declarator.ty = self.unit.types.block_of(Signature { parameters, result: inner.ty }).with(qualifiers);
            }
            Derivation::Array(length, qualifiers) => {
                declarator.ty = self.array_of(inner.ty, length, loc)?.with(inner.qualifiers);
                declarator.bracket_qualifiers = qualifiers;
            }
            Derivation::Function(_) if matches!(inner.ty, Type::Array(_)) => {
                return Err(self.error(loc, "a function cannot return an array"));
            }
            Derivation::Function(parameters) => declarator.parameters = Some(parameters),
        }
        Ok(())
    }

    /// A pointer as the source spells it: without an address space, it points to the default one.
    pub(super) fn pointer_to(&mut self, mut pointee: Qualified) -> Type {
        pointee.qualifiers.space.get_or_insert(if self.dialect.generic_space {
            Space::Generic
        } else {
            Space::Private
        });
        self.unit.types.pointer_to(pointee)
    }

    pub(super) fn array_of(&mut self, element: Type, length: Option<u32>, loc: Loc) -> Result<Type> {
        let layout = self.complete(element, loc)?;
        self.checked_size(u128::from(length.unwrap_or(0)) * u128::from(layout.size), loc)?;
        Ok(self.unit.types.array_of(element, layout, length))
    }

    pub(super) fn complete(&mut self, ty: Type, loc: Loc) -> Result<Layout> {
        self.unit.types.layout(ty).ok_or_else(|| match ty {
            Type::Block(_) => self.error(loc, "only a variable can be a block"),
            _ => self.error(loc, format!("the type `{}` is incomplete", self.show(ty))),
        })
    }
}
