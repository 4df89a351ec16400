//! What the pointers, arrays and parameters around a name make of its type.

use cruller_ir::{Scalar, Space};

use super::attributes::Attributes;
use super::checker::Checker;
use super::specifier::{Specifiers, Spelling, Storage};
use super::types::{array_of, pointer_to};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::source::Loc;
use crate::types::{Qualified, Qualifiers, Signature, Type};

pub(crate) struct Declarator {
    pub(crate) name: Option<Token>,
    /// Of the name, or of where it would be.
    pub(crate) loc: Loc,
    /// For a function, its result.
    pub(crate) ty: Qualified,
    pub(crate) parameters: Option<Vec<Parameter>>,
    /// Its own and the specifiers'.
    pub(crate) attributes: Attributes,
    /// The qualifiers in the outermost `[]`, which a parameter gives to its pointer.
    pub(crate) bracket_qualifiers: Qualifiers,
}

/// One step from a type to another that is made of it.
pub(crate) enum Derivation {
    Pointer(Qualifiers),
    Block(Qualifiers),
    Array(Option<u32>, Qualifiers),
    Function(Vec<Parameter>),
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub(crate) name: Option<Token>,
    pub(crate) loc: Loc,
    pub(crate) ty: Qualified,
    /// How the specifiers were spelled, and the type that they gave.
    pub(crate) spelling: Option<Spelling>,
    pub(crate) base: Type,
}

impl Declarator {
    /// None, unless it declares a function.
    pub(crate) fn parameters(&self) -> &[Parameter] {
        self.parameters.as_deref().unwrap_or_default()
    }

    pub(crate) fn derive(&mut self, checker: &mut Checker, derivation: Derivation, loc: Loc) -> Result<()> {
        let inner = self.ty;
        if self.parameters.is_some() && !matches!(derivation, Derivation::Block(_)) {
            return Err(checker.error(loc, "OpenCL C has no function pointers"));
        }
        checker.session.check_nesting(checker.unit.types.depth(inner.ty), "this type", loc)?;
        let has_no_address =
            matches!(inner.ty, Type::Image { .. } | Type::Sampler | Type::Pipe { .. } | Type::Block(_));
        match derivation {
            Derivation::Pointer(_) | Derivation::Array(..) if has_no_address => {
                let message = format!("there are no pointers to, or arrays of, `{}`", checker.show(inner.ty));
                return Err(checker.error(loc, message));
            }
            Derivation::Pointer(qualifiers) => self.ty = pointer_to(checker, inner).with(qualifiers),
            Derivation::Block(qualifiers) => {
                let parameters =
                    self.parameters.take().ok_or_else(|| checker.error(loc, "a block needs parameters"))?;
                let parameters = parameters.iter().map(|parameter| parameter.ty.ty).collect();
                self.ty = checker.unit.types.block_of(Signature { parameters, result: inner.ty }).with(qualifiers);
            }
            Derivation::Array(length, qualifiers) => {
                self.ty = array_of(checker, inner.ty, length, loc)?.with(inner.qualifiers);
                self.bracket_qualifiers = qualifiers;
            }
            Derivation::Function(_) if matches!(inner.ty, Type::Array(_)) => {
                return Err(checker.error(loc, "a function cannot return an array"));
            }
            Derivation::Function(parameters) => self.parameters = Some(parameters),
        }
        Ok(())
    }

    /// The parameter that this declares. An array becomes a pointer.
    pub(crate) fn to_parameter(&self, checker: &mut Checker, specifiers: &Specifiers) -> Result<Parameter> {
        let mut ty = self.ty;
        if let Type::Array(id) = ty.ty {
            let element = checker.unit.types.array(id).element.with(ty.qualifiers);
            ty = pointer_to(checker, element).with(self.bracket_qualifiers);
        }
        let has_its_space = match ty.space() {
            Space::Global => matches!(ty.ty, Type::Image { .. } | Type::Pipe { .. }),
            space => space == Space::Private,
        };
        let problem = match ty.ty {
            _ if self.parameters.is_some() => "OpenCL C has no function pointers",
            _ if specifiers.storage != Storage::Default => "a parameter cannot have a storage class",
            Type::Number(Scalar::Half, _) if !checker.dialect.half => {
                "a `half` parameter needs `cl_khr_fp16`, which the device does not support"
            }
            Type::Block(_) => "a parameter cannot be a block",
            _ if !has_its_space => {
                "a parameter is always `private`; only what it points to can have another address space"
            }
            _ => {
                ty.qualifiers.space = Some(Space::Private);
                let (spelling, base) = (specifiers.spelling, specifiers.base.ty);
                return Ok(Parameter { name: self.name, loc: self.loc, ty, spelling, base });
            }
        };
        Err(checker.error(self.loc, problem))
    }
}
