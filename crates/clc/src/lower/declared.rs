//! Expands the built-ins that a finished module only declares, as if it had just been lowered from source.

use std::rc::Rc;

use cruller_ir::{Builder, Cfg, FuncId, Function, Linkage, Loc, Module, Op, Target, Values};
use rustc_hash::FxHashMap;

use super::builtin::{Builtins, Implementation, report_missing};
use super::declarations::Declarations;
use crate::library;
use crate::session::Session;

type Expansions = FxHashMap<FuncId, Rc<Implementation>>;

pub(super) fn expand_builtins(session: &mut Session, declarations: &mut Declarations, builtins: &mut Builtins) {
    let expansions = implement_declarations(session, declarations, builtins);
    let module = &mut declarations.module;
    for id in module.functions.keys() {
        if module.functions[id].is_defined() {
            let func = std::mem::take(&mut module.functions[id]);
            module.functions[id] = expand_calls(func, &expansions, module, session.target);
        }
    }
}

/// What each call to a declaration becomes. The declarations themselves are then of no use.
fn implement_declarations(
    session: &mut Session,
    declarations: &mut Declarations,
    builtins: &mut Builtins,
) -> Expansions {
    let (mut expansions, target) = (Expansions::default(), session.target);
    for id in declarations.module.functions.keys() {
        let func = &mut declarations.module.functions[id];
        let Linkage::Builtin(key) = func.linkage.clone() else { continue };
        func.linkage = Linkage::Internal;
        let fits = |overload: &library::Overload| {
            overload.params.iter().flat_map(|param| param.flatten(target)).eq(func.params.iter().copied())
                && overload.result.flatten(target).eq(func.results.iter().copied())
        };
        match library::find(&key, target).filter(fits) {
            Some(overload) => drop(expansions.insert(id, builtins.implementation(declarations, &overload))),
            None => report_missing(session, &key),
        }
    }
    expansions
}

/// Expanding in place lets a built-in see which of its arguments are constants, such as a barrier's flags.
fn expand_calls(func: Function, expansions: &Expansions, module: &Module, target: &Target) -> Function {
    let mut builder = Builder { func, block: Function::ENTRY, loc: Loc::NONE };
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
            for (old, new) in data.results().zip(expansion.emit(&mut builder, module, target, &args)) {
                builder.func.replace(old, new);
            }
        }
    }
    builder.func.resolve_aliases();
    builder.func
}
