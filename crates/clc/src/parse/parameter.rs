//! The parameters in a function's declarator.

use cruller_ir::{Scalar, Space};
use rustc_hash::FxHashMap;

use super::declarator::Naming;
use super::specifier::{Specifiers, Spelling, Storage};
use super::{Parser, is_identifier};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualified, Qualifiers, Type};

const VOID_PARAMETER: &str = "a parameter cannot be `void`";

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub(super) name: Option<Token>,
    pub(super) loc: Loc,
    pub(super) ty: Qualified,
    /// How the specifiers were spelled, and the type that they gave.
    pub(super) spelling: Option<Spelling>,
    pub(super) base: Type,
}

impl Parser<'_, '_> {
    /// parameters: `(` parameter,* `)` | `(` name,+ `)` (specifiers declarator,+ `;`)*
    pub(super) fn parameters(&mut self) -> Result<Vec<Parameter>> {
        if self.at_old_style_parameters() {
            self.nested(Self::old_style_parameters)
        } else {
            self.parenthesized(Self::prototype)
        }
    }

    /// Whether a list of plain names opens here, with a body or the names' declarations after it.
    fn at_old_style_parameters(&mut self) -> bool {
        let mut ahead = 1;
        while is_identifier(self.peek_ahead(ahead)) && !self.starts_type(ahead) {
            match self.peek_ahead(ahead + 1).symbol {
                sym::COMMA => ahead += 2,
                sym::RPAREN => return self.peek_ahead(ahead + 2).is(sym::LBRACE) || self.starts_type(ahead + 2),
                _ => break,
            }
        }
        false
    }

    /// Those of a K&R definition, which then serves as a prototype. A name that is not declared is an `int`.
    fn old_style_parameters(&mut self) -> Result<Vec<Parameter>> {
        self.warning(Lint::OldStyleDefinition, self.peek().loc, "a definition without a prototype is deprecated");
        let ty = Type::INT.with(Qualifiers::in_space(Space::Private));
        let (mut parameters, mut undeclared) = (Vec::new(), FxHashMap::default());
        while !self.take().is(sym::RPAREN) {
            let name = self.take();
            undeclared.insert(name.symbol, parameters.len());
            parameters.push(Parameter { name: Some(name), loc: name.loc, ty, spelling: None, base: ty.ty });
        }
        while !self.at(sym::LBRACE) {
            let specifiers = self.specifiers()?;
            let mut more = true;
            while more {
                let parameter = self.parameter_declarator(&specifiers, Naming::Required)?;
                let index = parameter.name.and_then(|name| undeclared.remove(&name.symbol));
                match index {
                    _ if parameter.ty.ty == Type::Void => _ = self.error(parameter.loc, VOID_PARAMETER),
                    Some(index) => parameters[index] = parameter,
                    None => _ = self.error(parameter.loc, "this name is not a parameter, or is already declared"),
                }
                more = self.eat(sym::COMMA);
            }
            self.expect_semicolon()?;
        }
        Ok(parameters)
    }

    pub(super) fn typedef_parameters(&mut self, signature: usize) -> Result<Vec<Parameter>> {
        self.count_copies(self.scopes.signatures[signature].len(), "typedefs of function types", self.peek().loc)?;
        Ok(self.scopes.signatures[signature].clone())
    }

    fn prototype(&mut self) -> Result<Vec<Parameter>> {
        let mut parameters = Vec::new();
        if self.at(sym::RPAREN) {
            return Ok(parameters);
        }
        loop {
            if self.at(sym::ELLIPSIS) {
                // Programs written before `printf` was built in declare it themselves.
                if matches!(&parameters[..], [only] if self.is_format_type(only.ty.ty)) {
                    self.take();
                    parameters.push(Parameter { ty: Type::Void.into(), name: None, ..parameters[0] });
                    return Ok(parameters);
                }
                return Err(self.error(self.peek().loc, "OpenCL C has no variadic functions"));
            }
            let parameter = self.parameter()?;
            if parameter.ty.ty == Type::Void {
                if parameters.is_empty() && parameter.name.is_none() && self.at(sym::RPAREN) {
                    return Ok(parameters);
                }
                return Err(self.error(parameter.loc, VOID_PARAMETER));
            }
            parameters.push(parameter);
            if !self.eat(sym::COMMA) {
                return Ok(parameters);
            }
        }
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let start = self.peek();
        if is_identifier(start) && !self.at_type() {
            return Err(self
                .lookup(start.symbol)
                .and_then(|entity| entity.broken())
                .unwrap_or_else(|| self.undeclared(start, "type")));
        }
        let specifiers = self.specifiers()?;
        self.parameter_declarator(&specifiers, Naming::Optional)
    }

    fn parameter_declarator(&mut self, specifiers: &Specifiers, naming: Naming) -> Result<Parameter> {
        let declarator = self.declarator(specifiers, naming)?;
        let (mut ty, loc) = (declarator.ty, declarator.loc);
        if let Type::Array(id) = ty.ty {
            ty = self
                .pointer_to(self.unit.types.arrays[id].element.with(ty.qualifiers))
                .with(declarator.bracket_qualifiers);
        }
        let problem = match ty.qualifiers.space {
            _ if declarator.parameters.is_some() => "OpenCL C has no function pointers",
            _ if specifiers.storage != Storage::Default => "a parameter cannot have a storage class",
            _ if !self.dialect.half && matches!(ty.ty, Type::Number(Scalar::Half, _)) => {
                "a `half` parameter needs `cl_khr_fp16`, which the device does not support"
            }
            _ if matches!(ty.ty, Type::Block(_)) => "a parameter cannot be a block",
            Some(Space::Global) if matches!(ty.ty, Type::Image { .. } | Type::Pipe { .. }) => "",
            None | Some(Space::Private) => "",
            Some(_) => "a parameter is always `private`; only what it points to can have another address space",
        };
        if !problem.is_empty() {
            return Err(self.error(loc, problem));
        }
        ty.qualifiers.space = Some(Space::Private);
        Ok(Parameter { name: declarator.name, loc, ty, spelling: specifiers.spelling, base: specifiers.base.ty })
    }
}
