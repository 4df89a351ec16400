//! Declarations of variables and typedefs, at any scope.

use cruller_ir::{Scalar, Space};

use super::declarator::{Declarator, Naming};
use super::parameter::Parameter;
use super::scope::Entity;
use super::specifier::{Specifiers, Storage};
use super::{Parser, block};
use crate::ast::{Initializer, Stmt, StmtId, Var, VarId};
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualified, Type};

impl Parser<'_, '_> {
    pub(super) fn external_declaration(&mut self) -> Result<()> {
        let token = self.peek();
        match token.symbol {
            _ if token.kind == Kind::Pragma => self.pragma().map(drop),
            sym::SEMI => self.expect_semicolon(),
            sym::ASM | sym::ASM_ | sym::ASM__ => Err(self.assembly_unsupported(token.loc)),
            _ => self.declaration(&mut Vec::new()),
        }
    }

    /// declaration: specifiers (declarator (`=` initialiser)?),* `;` | specifiers declarator block
    ///
    /// Appends the statements that run the initialisers.
    pub(super) fn declaration(&mut self, out: &mut Vec<StmtId>) -> Result<()> {
        if self.at(sym::STATIC_ASSERT) {
            return self.static_assertion();
        }
        let start = self.at;
        let specifiers = self.specifiers().inspect_err(|&reported| self.mark_declared_names_broken(start, reported))?;
        if self.eat(sym::SEMI) {
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers, Naming::Required)?;
            let name = declarator.name.expect("the name is required");
            let is_typedef = specifiers.storage == Storage::Typedef;
            let result = match declarator.parameters {
                Some(parameters) if is_typedef => self.function_typedef(name, declarator.ty, parameters),
                Some(_) if self.at(sym::LBRACE) && specifiers.signature.is_none() => {
                    return self.function_definition(name, &specifiers, declarator);
                }
                Some(_) => self.function_declaration(name, &specifiers, &declarator).map(drop),
                None if is_typedef => self.typedef(name, &declarator),
                None => self.variable(name, &specifiers, &declarator, out),
            };
            result.inspect_err(|&reported| self.mark_broken(name, is_typedef, reported))?;
            if !self.eat(sym::COMMA) {
                return self.expect_semicolon();
            }
        }
    }

    /// When the specifiers are wrong, guesses which names the rest of the declaration would have declared.
    #[cold]
    fn mark_declared_names_broken(&mut self, start: usize, reported: crate::diagnostic::Reported) {
        let tokens = self.tokens;
        let is_typedef = tokens[start].symbol == sym::TYPEDEF;
        let line = tokens[self.at..].iter().take_while(|token| !matches!(token.symbol, sym::SEMI | sym::LBRACE));
        for &token in line.filter(|&&token| super::is_identifier(token)) {
            if self.lookup(token.symbol).is_none() {
                self.mark_broken(token, is_typedef, reported);
            }
        }
    }

    /// `_Static_assert` `(` constant (`,` string)? `)` `;`
    pub(super) fn static_assertion(&mut self) -> Result<()> {
        let keyword = self.take();
        let (value, message) = self.parenthesized(|parser| {
            let value = parser.integer_constant()?;
            Ok((value, if parser.eat(sym::COMMA) { parser.string_bytes()? } else { Vec::new() }))
        })?;
        if value == 0 {
            let message = format!("static assertion failed: {}", String::from_utf8_lossy(&message));
            self.error(keyword.loc, message.trim_end_matches([':', ' ']));
        }
        self.expect_semicolon()
    }

    fn typedef(&mut self, name: Token, declarator: &Declarator) -> Result<()> {
        let mut ty = declarator.ty;
        if let Some(align) = declarator.attributes.align {
            ty.qualifiers.align = Some(align.ilog2() as u8);
        }
        if let Type::Record(id) = ty.ty {
            self.unit.types.records[id].typedef_name.get_or_insert(name.symbol);
        }
        match self.scopes.names.in_this_scope(name.symbol) {
            Some(earlier) if matches!(earlier.meaning, Entity::Typedef(same) if same == ty) => Ok(()),
            _ => self.declare(name, Entity::Typedef(ty)),
        }
    }

    fn function_typedef(&mut self, name: Token, result: Qualified, parameters: Vec<Parameter>) -> Result<()> {
        let ty = |parameter: &Parameter| parameter.ty.ty;
        if let Some(Entity::FunctionTypedef(same, signature)) =
            self.scopes.names.in_this_scope(name.symbol).map(|earlier| earlier.meaning)
            && same == result
            && self.scopes.signatures[signature].iter().map(ty).eq(parameters.iter().map(ty))
        {
            return Ok(());
        }
        self.scopes.signatures.push(parameters);
        self.declare(name, Entity::FunctionTypedef(result, self.scopes.signatures.len() - 1))
    }

    fn variable(
        &mut self,
        name: Token,
        specifiers: &Specifiers,
        declarator: &Declarator,
        out: &mut Vec<StmtId>,
    ) -> Result<()> {
        if specifiers.is_kernel {
            return Err(self.error(name.loc, "only a function can be a kernel"));
        }
        let mut ty = declarator.ty;
        let mut inferred = None;
        if specifiers.is_inferred {
            self.expect(sym::ASSIGN)?;
            let value = self.assignment().and_then(|value| self.value(value))?;
            ty.ty = self.ty(value);
            inferred = Some(Initializer::of(value));
        } else if let Type::Block(_) = ty.ty {
            let value = block::initial_value(self, name, ty.ty)?;
            (ty.ty, ty.qualifiers.is_const) = (self.ty(value), true);
            inferred = Some(Initializer::of(value));
        }
        ty.qualifiers.space = Some(self.variable_space(ty, specifiers.storage, name.loc)?);
        self.check_variable_type(ty, name.loc)?;
        let align = self.unit.types.align(ty).max(declarator.attributes.align.unwrap_or(1));
        let var = self.declare_variable(name, Var::new(name.symbol, name.loc, ty, align), specifiers.storage)?;
        if inferred.is_some() || self.at(sym::ASSIGN) {
            return self.initialize(name, var, inferred, out);
        }
        if specifiers.storage == Storage::Extern {
            return Ok(());
        }
        if ty.space() == Space::Constant && self.unit.vars[var].data.is_none() {
            return Err(self.error(name.loc, "a `constant` variable needs an initialiser"));
        }
        // A checker must know that the variable has no value here, in each round of a loop.
        if ty.space() == Space::Private && self.session.target.has(cruller_ir::Target::CHECKS) {
            out.push(self.unit.stmts.push(Stmt::Initialize(var)));
        }
        self.unit.vars[var].is_defined = true;
        self.reserve(var)
    }

    fn initialize(&mut self, name: Token, var: VarId, given: Option<Initializer>, out: &mut Vec<StmtId>) -> Result<()> {
        let Var { ty, loc: earlier, .. } = self.unit.vars[var];
        if ty.space() == Space::Local {
            return Err(self.error(name.loc, "a `local` variable cannot have an initialiser"));
        }
        if self.unit.vars[var].data.is_some() {
            return Err(self.conflict(name, "is already defined", earlier));
        }
        let (complete, initializer) = match given {
            Some(initializer) => (ty.ty, initializer),
            None => self.expect(sym::ASSIGN).and_then(|()| self.initializer(ty.ty))?,
        };
        self.unit.vars[var].ty.ty = complete;
        self.define(var, initializer)?;
        if ty.space() == Space::Private {
            out.push(self.unit.stmts.push(Stmt::Initialize(var)));
        }
        Ok(())
    }

    /// Gives a variable its initialiser, which must be constant unless the variable is private.
    pub(super) fn define(&mut self, var: VarId, initializer: Initializer) -> Result<()> {
        self.reserve(var)?;
        if self.unit.vars[var].ty.space() != Space::Private {
            let data = self.unit.evaluate(&initializer);
            let data = data.map_err(|part| self.error(self.loc(part), "this initialiser is not a constant"))?;
            self.unit.vars[var].data = Some(Box::new(data));
        }
        let known = match initializer.parts[..] {
            [(_, value)] if self.unit.vars[var].is_read_only() && !self.unit.vars[var].ty.ty.is_aggregate() => {
                self.unit.lanes(value)
            }
            _ => None,
        };
        let var = &mut self.unit.vars[var];
        (var.is_defined, var.value) = (true, known.map(|lanes| lanes.into_boxed_slice()));
        var.initializer = var.data.is_none().then_some(initializer);
        Ok(())
    }

    /// Checks that a variable has a size, and that there is room for it.
    fn reserve(&mut self, var: VarId) -> Result<()> {
        let Var { ty, loc, .. } = self.unit.vars[var];
        let size = self.complete(ty.ty, loc)?.size;
        if matches!(ty.space(), Space::Global | Space::Constant) {
            self.data_bytes += u64::from(size);
            if self.data_bytes > limits::PROGRAM_DATA_BYTES {
                let message =
                    format!("the program's variables exceed the limit of {} MiB", limits::PROGRAM_DATA_BYTES >> 20);
                return Err(self.session.diagnostics.fatal(loc, message));
            }
        }
        Ok(())
    }

    fn variable_space(&mut self, ty: Qualified, storage: Storage, loc: Loc) -> Result<Space> {
        let is_static = self.scopes.level() == 0 || storage != Storage::Default;
        let in_kernel = self.body.as_ref().is_some_and(|body| self.unit.functions[body.function].kernel.is_some());
        let problem = match ty.qualifiers.space {
            Some(Space::Constant) => return Ok(Space::Constant),
            None if is_static && ty.ty == Type::Sampler && ty.qualifiers.is_const => return Ok(Space::Constant),
            _ if is_static && ty.ty == Type::Sampler => "a program-scope sampler must be `const` or `constant`",
            None | Some(Space::Global) if is_static && self.dialect.global_variables => return Ok(Space::Global),
            _ if is_static && self.dialect.global_variables => {
                "a program-scope or static variable must be `global` or `constant`"
            }
            _ if is_static => {
                "a program-scope or static variable must be `constant`, unless `-cl-std=CL2.0` or later is given"
            }
            None | Some(Space::Private) => return Ok(Space::Private),
            Some(Space::Local) if self.dialect.is_library || (in_kernel && self.scopes.level() == 1) => {
                return Ok(Space::Local);
            }
            Some(Space::Local) => "a `local` variable must be declared in the outermost block of a kernel",
            Some(Space::Global | Space::Generic) => "a variable in a function must be `private`, `local` or `constant`",
        };
        Err(self.error(loc, problem))
    }

    fn check_variable_type(&mut self, ty: Qualified, loc: Loc) -> Result<()> {
        let problem = match self.unit.types.innermost(ty.ty) {
            Type::Image { .. } => "an image can only be a parameter",
            Type::Pipe { .. } => "a pipe can only be a parameter",
            Type::Event if ty.space() != Space::Private => "an `event_t` variable must be `private`",
            Type::Sampler if matches!(ty.space(), Space::Local | Space::Global) => {
                "a sampler cannot be `local` or `global`"
            }
            Type::Number(Scalar::Half, _) if !self.dialect.half => {
                "a `half` variable needs `cl_khr_fp16`, which the device does not support"
            }
            _ => return Ok(()),
        };
        Err(self.error(loc, problem))
    }

    /// Binds the name to a new variable, or to the one that an earlier declaration linked it to.
    fn declare_variable(&mut self, name: Token, mut new: Var, storage: Storage) -> Result<VarId> {
        if self.scopes.level() > 0 && storage != Storage::Extern {
            let var = self.unit.vars.push(new);
            return self.declare(name, Entity::Var(var)).map(|()| var);
        }
        let Some(&Entity::Var(var)) = self.scopes.linked.get(&name.symbol) else {
            (new.is_external, new.is_defined) = (storage != Storage::Static, false);
            let var = self.unit.vars.push(new);
            self.declare(name, Entity::Var(var))?;
            self.scopes.linked.insert(name.symbol, Entity::Var(var));
            return Ok(var);
        };
        let Var { ty, loc, .. } = self.unit.vars[var];
        if !self.unit.types.compatible(ty.ty, new.ty.ty) || ty.space() != new.ty.space() {
            return Err(self.conflict(name, "was declared with another type", loc));
        }
        let old = &mut self.unit.vars[var];
        old.align = old.align.max(new.align);
        if self.unit.types.layout(new.ty.ty).is_some() {
            old.ty = new.ty;
        }
        self.scopes.names.bind(name, Entity::Var(var));
        Ok(var)
    }
}
