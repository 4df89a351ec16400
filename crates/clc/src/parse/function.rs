//! Declarations and definitions of functions.

use cruller_ir::{Inline, Space};

use super::Parser;
use super::declarator::Declarator;
use super::parameter::Parameter;
use super::scope::Entity;
use super::specifier::{Specifiers, Storage};
use super::statement::BodyState;
use crate::ast::{Body, Function, FunctionId, Parameters, Var, VarId};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::symbol::sym;
use crate::types::Type;

impl Parser<'_, '_> {
    /// Returns the function, unless the declaration only repeats `printf`'s.
    pub(super) fn function_declaration(
        &mut self,
        name: Token,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<Option<FunctionId>> {
        let parameters: Parameters = declarator.parameters.iter().flatten().map(|parameter| parameter.ty.ty).collect();
        if parameters.last() == Some(&Type::Void) {
            let is_printf = self.text(name.symbol) == "printf" && !self.at(sym::LBRACE);
            return if is_printf { Ok(None) } else { Err(self.error(name.loc, "OpenCL C has no variadic functions")) };
        }
        if declarator.ty.space() != Space::Private {
            return Err(self.error(name.loc, "a function's result cannot have an address space"));
        }
        let new = Function {
            name: name.symbol,
            loc: name.loc,
            parameters,
            result: declarator.ty.ty,
            is_static: specifiers.storage == Storage::Static,
            is_inline_only: specifiers.is_inline && specifiers.storage != Storage::Extern,
            is_overloadable: declarator.attributes.overloadable,
            never_returns: declarator.attributes.never_returns,
            inline: declarator.attributes.inline,
            kernel: None,
            previous_overload: None,
            body: None,
        };
        // The library's definition of one overload must not hide the others from its own body.
        let is_overload = self.dialect.is_library && matches!(self.lookup(name.symbol), Some(Entity::Builtin));
        let id = if is_overload { self.unit.functions.push(new) } else { self.link_function(name, new)? };
        self.kernel_declaration(id, name, specifiers, declarator)?;
        Ok(Some(id))
    }

    /// Merges a declaration with an earlier one of the same function, or adds the function.
    fn link_function(&mut self, name: Token, mut new: Function) -> Result<FunctionId> {
        let last = match self.scopes.linked.get(&name.symbol) {
            Some(&Entity::Function(last)) => Some(last),
            _ => None,
        };
        let functions = &self.unit.functions;
        let is_same = |&id: &FunctionId| {
            functions[id].parameters == new.parameters || !(new.is_overloadable || functions[id].is_overloadable)
        };
        let earlier = std::iter::successors(last, |&id| functions[id].previous_overload).find(is_same);
        let id = match earlier {
            Some(id) => self.merge_function(id, name, &new).map(|()| id)?,
            None => {
                new.previous_overload = last;
                self.unit.functions.push(new)
            }
        };
        let entity = Entity::Function(earlier.and(last).unwrap_or(id));
        match self.scopes.names.in_this_scope(name.symbol) {
            Some(binding) if matches!(binding.meaning, Entity::Function(_)) => self.scopes.names.bind(name, entity),
            _ => self.declare(name, entity)?,
        }
        self.scopes.linked.insert(name.symbol, entity);
        Ok(id)
    }

    fn merge_function(&mut self, id: FunctionId, name: Token, new: &Function) -> Result<()> {
        let old = &mut self.unit.functions[id];
        if old.result != new.result || old.parameters != new.parameters {
            let earlier = old.loc;
            return Err(self.conflict(name, "was declared with another type", earlier));
        }
        old.is_static |= new.is_static;
        old.never_returns |= new.never_returns;
        old.is_inline_only &= new.is_inline_only;
        if new.inline != Inline::Auto {
            old.inline = new.inline;
        }
        Ok(())
    }

    pub(super) fn function_definition(
        &mut self,
        name: Token,
        specifiers: &Specifiers,
        declarator: Declarator,
    ) -> Result<()> {
        if self.body.is_some() {
            return Err(self.error(name.loc, "a function cannot be defined inside another"));
        }
        let id = self.function_declaration(name, specifiers, &declarator);
        let Some(id) = id.inspect_err(|&reported| self.mark_broken(name, false, reported))? else { return Ok(()) };
        if let Function { body: Some(_), loc, .. } = self.unit.functions[id] {
            return Err(self.conflict(name, "is already defined", loc));
        }
        self.unit.functions[id].loc = name.loc;
        if declarator.ty.ty != Type::Void {
            self.complete(declarator.ty.ty, name.loc)?;
        }
        let body = self.function_body(BodyState::new(id), declarator.parameters.as_deref().unwrap_or_default());
        self.last_defined = Some(id);
        self.unit.functions[id].body = Some(body?);
        Ok(())
    }

    /// Reads the braces of a function, or of a block within one.
    pub(super) fn function_body(&mut self, state: BodyState, parameters: &[Parameter]) -> Result<Body> {
        let outer = (self.body.replace(state), std::mem::take(&mut self.flow.is_dead));
        let body = self.scoped(|parser| {
            let parameters = parameters.iter().map(|parameter| parser.declare_parameter(parameter));
            let parameters = parameters.collect::<Result<_>>()?;
            let statements = parser.block_items()?;
            parser.check_labels();
            let has_entries = parser.body.as_ref().is_some_and(|body| body.entries > 0);
            Ok(Body {
                parameters,
                block: parser.sequence(&statements),
                has_entries,
                reached_end: (!parser.flow.is_dead).then(|| parser.tokens[parser.at - 1].loc),
            })
        });
        (self.body, self.flow.is_dead) = outer;
        body
    }

    fn declare_parameter(&mut self, parameter: &Parameter) -> Result<VarId> {
        let align = self.complete(parameter.ty.ty, parameter.loc)?.align;
        let symbol = parameter.name.map_or(sym::EMPTY, |name| name.symbol);
        let var = self.unit.vars.push(Var::new(symbol, parameter.loc, parameter.ty, align));
        if let Some(name) = parameter.name {
            self.declare(name, Entity::Var(var))?;
        }
        Ok(var)
    }
}
