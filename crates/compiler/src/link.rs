//! Joins modules, matching external names and built-ins' keys.

use std::collections::HashMap;

use cruller_ir::{BuiltinKey, FuncId, Function, Global, GlobalData, Linkage, Loc, Module, Op, SourceLine};

use crate::Failure;

#[derive(PartialEq, Eq, Hash)]
enum Symbol {
    Named(String),
    Builtin(BuiltinKey),
}

#[derive(Default)]
pub struct Linker {
    module: Module,
    functions: HashMap<Symbol, FuncId>,
    globals: HashMap<String, Global>,
}

impl Linker {
    pub fn add(&mut self, other: Module) -> Result<(), Failure> {
        let first_file = self.module.files.len() as u16;
        self.module.files.extend(other.files);
        let renumbered = |line: SourceLine| SourceLine { file: line.file.saturating_add(first_file), ..line };
        self.module.lines.extend(other.lines.into_iter().map(renumbered));
        let globals = other.globals.values().map(|data| self.declare_global(data)).collect::<Result<Vec<_>, _>>()?;
        let functions =
            other.functions.values().map(|func| self.declare_function(func)).collect::<Result<Vec<_>, _>>()?;
        let global = |old: Global| globals[old.as_u32() as usize];
        let function = |old: FuncId| functions[old.as_u32() as usize];

        for (old, mut data) in other.globals.into_iter().filter(|(_, data)| data.init.is_some()) {
            data.relocations.iter_mut().for_each(|relocation| relocation.target = global(relocation.target));
            let place = &mut self.module.globals[global(old)];
            if replaces(&data.name, &data.linkage, place.init.is_some().then_some(&place.linkage))? {
                *place = data;
            }
        }
        for (old, mut func) in other.functions.into_iter().filter(|(_, func)| func.is_defined()) {
            func.change_insts(|data| {
                match &mut data.op {
                    Op::Call(callee) => *callee = function(*callee),
                    Op::GlobalAddr(variable) => *variable = global(*variable),
                    _ => {}
                }
                if data.loc != Loc::NONE {
                    data.loc.file = data.loc.file.saturating_add(first_file);
                }
            });
            let place = &mut self.module.functions[function(old)];
            if replaces(&func.name, &func.linkage, place.is_defined().then_some(&place.linkage))? {
                *place = func;
            }
        }
        self.module.host_names.extend(other.host_names.into_iter().map(|(name, old)| (name, global(old))));
        for mut kernel in other.kernels {
            kernel.function = function(kernel.function);
            self.module.kernels.push(kernel);
        }
        Ok(())
    }

    pub fn finish(self) -> Module {
        self.module
    }

    fn declare_global(&mut self, data: &GlobalData) -> Result<Global, Failure> {
        let mut declare = || {
            let GlobalData { ref name, ref linkage, space, size, align, .. } = *data;
            let (name, linkage) = (name.clone(), linkage.clone());
            self.module.globals.push(GlobalData {
                name,
                linkage,
                space,
                size,
                align,
                init: None,
                relocations: Vec::new(),
            })
        };
        let id = match data.linkage {
            Linkage::External | Linkage::Weak => *self.globals.entry(data.name.clone()).or_insert_with(declare),
            _ => declare(),
        };
        if self.module.globals[id].space == data.space { Ok(id) } else { Err(declared_differently(&data.name)) }
    }

    fn declare_function(&mut self, func: &Function) -> Result<FuncId, Failure> {
        let mut declare = || {
            self.module.functions.push(Function::declare(
                &func.name,
                func.linkage.clone(),
                func.params.clone(),
                func.results.clone(),
            ))
        };
        let id = match &func.linkage {
            Linkage::Internal => declare(),
            Linkage::External | Linkage::Weak => {
                *self.functions.entry(Symbol::Named(func.name.clone())).or_insert_with(declare)
            }
            Linkage::Builtin(key) => *self.functions.entry(Symbol::Builtin(key.clone())).or_insert_with(declare),
        };
        let known = &self.module.functions[id];
        if known.params == func.params && known.results == func.results {
            Ok(id)
        } else {
            Err(declared_differently(&func.name))
        }
    }
}

/// Stops a module's built-ins from standing in for another's, which were compiled with other options.
pub fn keep_builtins_apart(module: &mut Module) {
    let defined = module.functions.values_mut().filter(|func| func.is_defined());
    defined
        .filter(|func| matches!(func.linkage, Linkage::Builtin(_)))
        .for_each(|func| func.linkage = Linkage::Internal);
}

/// Whether a definition takes the place of the one that there is, if any.
fn replaces(name: &str, new: &Linkage, old: Option<&Linkage>) -> Result<bool, Failure> {
    match (new, old) {
        (Linkage::External, Some(Linkage::External)) => {
            Err(Failure::new(format!("`{name}` is defined in more than one of the linked programs")))
        }
        _ => Ok(old.is_none() || *new == Linkage::External),
    }
}

fn declared_differently(name: &str) -> Failure {
    Failure::new(format!("`{name}` has different types in the linked programs"))
}
