//! The module's functions and variables. Each is declared when it is first used, and then waits for its contents.

use std::collections::VecDeque;

use cruller_ir::{self as ir, FuncId, GlobalData, Linkage, Module, Relocation, Space};
use rustc_hash::FxHashMap;

use super::representation::Representation;
use crate::ast::{Data, FunctionId, Unit, VarId};
use crate::session::Session;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::display;

/// Something that is declared in the module and still needs its contents.
pub(super) enum Pending {
    Function(FuncId, FunctionId),
    /// A built-in, with the source of its definition.
    Source(FuncId, String),
    Relocations(ir::Global, VarId),
}

pub(super) struct Declarations {
    pub(super) module: Module,
    /// Taking them in order reports problems in the order of the source.
    pending: VecDeque<Pending>,
    functions: FxHashMap<FunctionId, FuncId>,
    globals: FxHashMap<VarId, ir::Global>,
}

impl Declarations {
    pub(super) fn new(module: Module) -> Declarations {
        let (pending, functions, globals) = Default::default();
        Declarations { module, pending, functions, globals }
    }

    pub(super) fn next_pending(&mut self) -> Option<Pending> {
        self.pending.pop_front()
    }

    pub(super) fn define_from_source(&mut self, id: FuncId, source: String) {
        self.pending.push_back(Pending::Source(id, source));
    }

    /// The module's function for one of the user's, which is used at `site`.
    pub(super) fn function(&mut self, session: &mut Session, unit: &Unit, id: FunctionId, site: Loc) -> FuncId {
        if let Some(&known) = self.functions.get(&id) {
            return known;
        }
        let function = &unit.functions[id];
        let mut name = session.text(function.name).to_owned();
        if function.is_overloadable && function.kernel.is_none() {
            let types: Vec<_> =
                function.parameters.iter().map(|&ty| display(ty, &unit.types, &session.names)).collect();
            name = format!("{name}({})", types.join(", "));
        }
        let is_own =
            function.body.is_some() && (function.is_static || function.is_inline_only) && function.kernel.is_none();
        let linkage = if is_own { Linkage::Internal } else { Linkage::External };
        let (parameters, results) = Representation::new(&unit.types, session.target).signature(function);
        let mut declaration = ir::Function::declare(name, linkage, parameters, results);
        declaration.inline = function.inline;
        let declared = self.module.functions.push(declaration);
        self.functions.insert(id, declared);
        if function.body.is_some() {
            self.pending.push_back(Pending::Function(declared, id));
        } else if function.is_static || !session.options.for_linking {
            report_undefined(session, function.name, site, function.loc);
        }
        declared
    }

    /// The module's variable for one that is not private, which is used at `site`.
    pub(super) fn global(&mut self, session: &mut Session, unit: &Unit, id: VarId, site: Loc) -> ir::Global {
        if let Some(&known) = self.globals.get(&id) {
            return known;
        }
        let var = &unit.vars[id];
        if !var.is_defined && !session.options.for_linking {
            report_undefined(session, var.name, site, var.loc);
        }
        let bytes = var.is_defined.then(|| var.data.as_ref().map_or_else(Vec::new, |data| data.bytes.clone()));
        let global = self.add_global(session, unit, id, var.ty.space(), bytes);
        self.globals.insert(id, global);
        if var.data.as_ref().is_some_and(|data| !data.pointers.is_empty()) {
            self.pending.push_back(Pending::Relocations(global, id));
        }
        global
    }

    /// A new variable with the name and the layout of `id`.
    pub(super) fn add_global(
        &mut self,
        session: &Session,
        unit: &Unit,
        id: VarId,
        space: Space,
        init: Option<Vec<u8>>,
    ) -> ir::Global {
        let var = &unit.vars[id];
        let name = session.text(var.name);
        self.module.globals.push(GlobalData {
            name: if name.is_empty() { "literal" } else { name }.to_owned(),
            linkage: if var.is_external { Linkage::External } else { Linkage::Internal },
            space,
            size: unit.types.size(var.ty.ty),
            align: var.align,
            init,
            relocations: Vec::new(),
        })
    }

    pub(super) fn relocate(&mut self, session: &mut Session, unit: &Unit, global: ir::Global, var: VarId) {
        let Some(Data { pointers, .. }) = unit.vars[var].data.as_deref() else { return };
        for &(offset, target, addend) in pointers {
            let target = self.global(session, unit, target, unit.vars[var].loc);
            self.module.globals[global].relocations.push(Relocation { offset, target, addend });
        }
    }
}

fn report_undefined(session: &mut Session, name: Symbol, site: Loc, declaration: Loc) {
    session.error(site, format!("`{}` is used but never defined", session.text(name)));
    session.diagnostics.note(declaration, "it is declared here");
}
