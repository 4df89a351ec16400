//! Variables: where they live, their linkage, and their first values.

use cruller_ir::{Scalar, Space};

use super::budget::Budget;
use super::checker::Checker;
use super::scope::{Entity, Scopes};
use super::specifier::Storage;
use super::types::require_complete;
use crate::ast::{FunctionId, Initializer, Var, VarId};
use crate::constant;
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::source::Loc;
use crate::types::{Qualified, Type};

/// The address space of a variable that is declared here, within `function` if there is one.
pub(crate) fn space(
    checker: &mut Checker,
    scopes: &Scopes,
    function: Option<FunctionId>,
    ty: Qualified,
    storage: Storage,
    loc: Loc,
) -> Result<Space> {
    let dialect = checker.dialect;
    let is_static = scopes.is_program_scope() || storage != Storage::Default;
    let in_kernel = function.is_some_and(|function| checker.unit.functions[function].kernel.is_some());
    let problem = match ty.qualifiers.space {
        Some(Space::Constant) => return Ok(Space::Constant),
        None if is_static && ty.ty == Type::Sampler && ty.qualifiers.is_const => return Ok(Space::Constant),
        _ if is_static && ty.ty == Type::Sampler => "a program-scope sampler must be `const` or `constant`",
        None | Some(Space::Global) if is_static && dialect.global_variables => return Ok(Space::Global),
        _ if is_static && dialect.global_variables => {
            "a program-scope or static variable must be `global` or `constant`"
        }
        _ if is_static => {
            "a program-scope or static variable must be `constant`, unless `-cl-std=CL2.0` or later is given"
        }
        None | Some(Space::Private) => return Ok(Space::Private),
        Some(Space::Local) if dialect.is_library || (in_kernel && scopes.is_outermost_block()) => {
            return Ok(Space::Local);
        }
        Some(Space::Local) => "a `local` variable must be declared in the outermost block of a kernel",
        Some(Space::Global | Space::Generic) => "a variable in a function must be `private`, `local` or `constant`",
    };
    Err(checker.error(loc, problem))
}

fn check_type(checker: &mut Checker, ty: Qualified, loc: Loc) -> Result<()> {
    let problem = match checker.unit.types.innermost(ty.ty) {
        Type::Image { .. } => "an image can only be a parameter",
        Type::Pipe { .. } => "a pipe can only be a parameter",
        Type::Event if ty.space() != Space::Private => "an `event_t` variable must be `private`",
        Type::Sampler if matches!(ty.space(), Space::Local | Space::Global) => {
            "a sampler cannot be `local` or `global`"
        }
        Type::Number(Scalar::Half, _) if !checker.dialect.half => {
            "a `half` variable needs `cl_khr_fp16`, which the device does not support"
        }
        _ => return Ok(()),
    };
    Err(checker.error(loc, problem))
}

/// Binds the name to a new variable, or to the one that an earlier declaration linked it to.
pub(crate) fn declare(
    checker: &mut Checker,
    scopes: &mut Scopes,
    name: Token,
    mut new: Var,
    storage: Storage,
) -> Result<VarId> {
    check_type(checker, new.ty, name.loc)?;
    let (session, unit) = (&mut *checker.session, &mut *checker.unit);
    if !scopes.is_program_scope() && storage != Storage::Extern {
        let var = unit.vars.push(new);
        scopes.declare(session, name, Entity::Var(var))?;
        return Ok(var);
    }
    let Some(Entity::Var(var)) = scopes.linked(name.symbol) else {
        (new.is_external, new.is_defined) = (storage != Storage::Static, false);
        let var = unit.vars.push(new);
        scopes.declare(session, name, Entity::Var(var))?;
        scopes.link(name.symbol, Entity::Var(var));
        return Ok(var);
    };
    let old = &mut unit.vars[var];
    if !unit.types.compatible(old.ty.ty, new.ty.ty) || old.ty.space() != new.ty.space() {
        return Err(session.conflict(name, "was declared with another type", old.loc));
    }
    old.align = old.align.max(new.align);
    if unit.types.layout(new.ty.ty).is_some() {
        old.ty = new.ty;
    }
    scopes.redeclare(name, Entity::Var(var));
    Ok(var)
}

/// Checks that the declaration of `name` may have an initialiser.
pub(crate) fn check_initializable(checker: &mut Checker, name: Token, var: VarId) -> Result<()> {
    let var = &checker.unit.vars[var];
    if var.ty.space() == Space::Local {
        return Err(checker.error(name.loc, "a `local` variable cannot have an initialiser"));
    }
    if var.data.is_some() {
        return Err(checker.session.conflict(name, "is already defined", var.loc));
    }
    Ok(())
}

/// Gives a variable its initialiser, which must be constant unless the variable is private.
pub(crate) fn define(checker: &mut Checker, budget: &mut Budget, id: VarId, initializer: Initializer) -> Result<()> {
    reserve(checker, budget, id)?;
    if checker.unit.vars[id].ty.space() != Space::Private {
        let data = constant::evaluate(checker.unit, &initializer);
        let data = data.map_err(|part| checker.error(checker.loc(part), "this initialiser is not a constant"))?;
        checker.unit.vars[id].data = Some(Box::new(data));
    }
    let var = &checker.unit.vars[id];
    let known = match initializer.parts[..] {
        [(_, value)] if var.is_read_only() && !var.ty.ty.is_aggregate() => constant::value(checker.unit, value),
        _ => None,
    };
    let var = &mut checker.unit.vars[id];
    (var.is_defined, var.value) = (true, known.map(|lanes| lanes.into_boxed_slice()));
    var.initializer = var.data.is_none().then_some(initializer);
    Ok(())
}

pub(crate) fn define_uninitialized(checker: &mut Checker, budget: &mut Budget, name: Token, id: VarId) -> Result<()> {
    let var = &mut checker.unit.vars[id];
    if var.ty.space() == Space::Constant && var.data.is_none() {
        return Err(checker.error(name.loc, "a `constant` variable needs an initialiser"));
    }
    var.is_defined = true;
    reserve(checker, budget, id)
}

/// Checks that a variable has a size, and that there is room for it.
fn reserve(checker: &mut Checker, budget: &mut Budget, var: VarId) -> Result<()> {
    let Var { ty, loc, .. } = checker.unit.vars[var];
    let size = require_complete(checker, ty.ty, loc)?.size;
    if matches!(ty.space(), Space::Global | Space::Constant) {
        budget.spend_data(checker.session, size, loc)?;
    }
    Ok(())
}
