//! From the checked program to IR. Only what the roots reach is lowered, and only then is the library read.
//!
//! A value becomes one IR value for each lane. A struct or an array stays in memory.

// The whole module.
mod builtin;
mod declarations;
mod declared;
mod location;
mod program;
mod recursion;

// One function.
mod emitter;
mod expression;
mod statement;
mod variables;

// Steps that keep no state.
mod arithmetic;
mod memory;
mod representation;
mod speculation;

use cruller_ir::{BuiltinKey, FuncId, Kernel, Module};

use crate::ast::{FunctionId, Unit};
use crate::diagnostic::Result;
use crate::session::Session;
use crate::source::Loc;
use crate::{library, parse};
use declarations::Pending;
use program::Program;

/// The kernels and, in an object for linking, everything that other objects can see.
pub(crate) fn program(session: &mut Session, unit: &mut Unit) -> Result<Module> {
    let for_linking = session.options.for_linking;
    let mut program = Program::new(session, Module::default());
    let Program { session, declarations, .. } = &mut program;
    for (id, function) in unit.functions.iter().filter(|(_, function)| function.body.is_some()) {
        if let Some(info) = &function.kernel {
            let function = declarations.function(session, unit, id, Loc::NONE);
            declarations.module.kernels.push(Kernel { function, info: (**info).clone() });
        } else if for_linking && !function.is_static && !function.is_inline_only {
            declarations.function(session, unit, id, Loc::NONE);
        }
    }
    for (id, var) in &unit.vars {
        if for_linking && var.is_external && var.is_defined {
            declarations.global(session, unit, id, Loc::NONE);
        }
    }
    define_all(program, unit)
}

/// A function for each of these built-ins.
pub(crate) fn builtins(session: &mut Session, unit: &mut Unit, keys: &[BuiltinKey]) -> Result<Module> {
    let mut program = Program::new(session, Module::default());
    for key in keys {
        match library::find(key, program.session.target) {
            Some(overload) => drop(program.builtins.function(&mut program.declarations, &overload)),
            None => builtin::report_missing(program.session, key),
        }
    }
    define_all(program, unit)
}

/// Defines the built-ins that a finished module only declares.
pub(crate) fn define_builtins(session: &mut Session, unit: &mut Unit, module: Module) -> Result<Module> {
    let mut program = Program::new(session, module);
    declared::expand_builtins(program.session, &mut program.declarations, &mut program.builtins);
    define_all(program, unit)
}

/// Gives everything that has been declared its contents, which may declare more.
fn define_all(mut program: Program, unit: &mut Unit) -> Result<Module> {
    while let Some(pending) = program.declarations.next_pending() {
        match pending {
            Pending::Function(id, function) => statement::lower_function(&mut program, unit, id, function),
            Pending::Source(id, source) => {
                let function = read_library(&mut program, unit, id, &source)?;
                statement::lower_function(&mut program, unit, id, function);
            }
            Pending::Relocations(global, var) => program.declarations.relocate(program.session, unit, global, var),
        }
    }
    program.finish()
}

fn read_library(program: &mut Program, unit: &mut Unit, id: FuncId, source: &str) -> Result<FunctionId> {
    parse::library(program.session, unit, source).ok().flatten().ok_or_else(|| {
        let name = &program.declarations.module.functions[id].name;
        program.session.error(Loc::NONE, format!("Cruller's own `{name}` does not compile; please report this"))
    })
}
