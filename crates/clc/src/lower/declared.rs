//! Defines the built-ins that a finished module only declares, as if it had just been lowered from source.

use std::rc::Rc;

use cruller_ir::{Builder, Cfg, FuncId, Function, Linkage, Module, Op, Values};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::builtin::Implementation;
use crate::ast::Unit;
use crate::diagnostic::Result;
use crate::library;
use crate::session::Session;
use crate::source::Loc;

type Expansions = FxHashMap<FuncId, Rc<Implementation>>;

pub(crate) fn define_builtins(session: &mut Session, unit: &mut Unit, module: Module) -> Result<Module> {
    let mut lowering = Lowering { module, ..Lowering::new(session) };
    let expansions = implement_declarations(&mut lowering);
    for id in lowering.module.functions.keys() {
        if lowering.module.functions[id].is_defined() {
            let func = std::mem::take(&mut lowering.module.functions[id]);
            lowering.module.functions[id] = expand_calls(&lowering, func, &expansions);
        }
    }
    lowering.finish(unit)
}

/// What each call to a declaration becomes. The declarations themselves are then of no use.
fn implement_declarations(lowering: &mut Lowering) -> Expansions {
    let (mut expansions, target) = (Expansions::default(), lowering.session.target);
    for id in lowering.module.functions.keys() {
        let func = &mut lowering.module.functions[id];
        let Linkage::Builtin(key) = func.linkage.clone() else { continue };
        func.linkage = Linkage::Internal;
        let fits = |overload: &library::Overload| {
            overload.params.iter().flat_map(|param| param.flatten(target)).eq(func.params.iter().copied())
                && overload.result.flatten(target).eq(func.results.iter().copied())
        };
        match library::find(&key, target).filter(fits) {
            Some(overload) => drop(expansions.insert(id, lowering.implementation(&overload))),
            None => drop(lowering.session.diagnostics.error(Loc::NONE, format!("the device has no built-in `{key}`"))),
        }
    }
    expansions
}

/// Expanding in place lets a built-in see which of its arguments are constants, such as a barrier's flags.
fn expand_calls(lowering: &Lowering, func: Function, expansions: &Expansions) -> Function {
    let mut builder = Builder { func, block: Function::ENTRY, loc: cruller_ir::Loc::NONE };
    for &block in Cfg::new(&builder.func).order() {
        builder.block = block;
        for inst in std::mem::take(&mut builder.func[block].insts) {
            let data = builder.func[inst].clone();
            let Some(expansion) = (if let Op::Call(callee) = data.op { expansions.get(&callee) } else { None }) else {
                builder.func[block].insts.push(inst);
                continue;
            };
            builder.loc = data.loc;
            let args: Values = data.args.iter().map(|&arg| builder.func.resolve(arg)).collect();
            for (old, new) in data.results().zip(lowering.expand(expansion, &mut builder, &args)) {
                builder.func.replace(old, new);
            }
        }
    }
    builder.func.resolve_aliases();
    builder.func
}
