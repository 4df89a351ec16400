//! Finds the values that are images and samplers. The IR has them as integers, and SPIR-V gives each kind a type.

use cruller_ir::{Cfg, FuncId, Function, Linkage, Module, Op, SourceType, Type, Value, ValueDef};
use rustc_hash::FxHashMap;

use crate::error::{Result, ensure};

type Place = (FuncId, Value);

/// A value is a handle if it can reach a built-in as one. A constant never is: it takes a type where it is used.
#[derive(Default)]
pub struct Handles(FxHashMap<Place, SourceType>);

pub fn is_handle(ty: SourceType) -> bool {
    matches!(ty, SourceType::Image { .. } | SourceType::Sampler)
}

/// How many of the IR's values carry an argument.
pub fn width(ty: SourceType) -> usize {
    if let SourceType::Number(_, lanes) = ty { lanes.into() } else { 1 }
}

impl Handles {
    pub fn infer(module: &Module) -> Result<Handles> {
        let (mut handles, mut pending) = (Handles::default(), uses(module));
        let sources = if pending.is_empty() { FxHashMap::default() } else { sources(module) };
        while let Some(((id, value), ty)) = pending.pop() {
            let func = &module.functions[id];
            if func.as_const(value).is_some() || handles.0.insert((id, value), ty).is_some() {
                continue;
            }
            let is_passed_on = matches!(func.def(value), ValueDef::Param(_)) || sources.contains_key(&(id, value));
            ensure!(is_passed_on, "in `{}`, an image or sampler is not a kernel argument or a constant", func.name);
            pending.extend(sources.get(&(id, value)).into_iter().flatten().map(|&source| (source, ty)));
        }
        Ok(handles)
    }

    pub fn get(&self, function: FuncId, value: Value) -> Option<SourceType> {
        self.0.get(&(function, value)).copied()
    }

    /// The same for each of a function's parameters.
    pub fn of_params(&self, module: &Module, id: FuncId) -> Vec<Option<SourceType>> {
        let func = &module.functions[id];
        match func.blocks.get(Function::ENTRY) {
            Some(entry) => entry.params.iter().map(|&param| self.get(id, param)).collect(),
            None => vec![None; func.params.len()],
        }
    }
}

/// The arguments that go to SPIR-V's own instructions as handles.
fn uses(module: &Module) -> Vec<(Place, SourceType)> {
    let mut found = Vec::new();
    for (id, func) in &module.functions {
        for data in func.all_insts() {
            let Op::Call(callee) = data.op else { continue };
            let callee = &module.functions[callee];
            let (Linkage::Builtin(key), false) = (&callee.linkage, callee.is_defined()) else { continue };
            let types = key.params.iter().flat_map(|&ty| std::iter::repeat_n(ty, width(ty)));
            found.extend(data.args.iter().map(|&arg| (id, arg)).zip(types).filter(|&(_, ty)| is_handle(ty)));
        }
    }
    found
}

/// For each parameter and each choice that could be a handle, the values that it may be.
fn sources(module: &Module) -> FxHashMap<Place, Vec<Place>> {
    let mut sources: FxHashMap<Place, Vec<Place>> = FxHashMap::default();
    for (id, func) in module.functions.iter().filter(|(_, func)| func.is_defined()) {
        let mut flows = |owner: FuncId, to: &[Value], from: &[Value]| {
            for (&to, &from) in to.iter().zip(from).filter(|(_, from)| func.ty(**from) == Type::I32) {
                sources.entry((owner, to)).or_default().push((id, from));
            }
        };
        for &block in Cfg::new(func).order() {
            func[block].terminator.edges().iter().for_each(|edge| flows(id, &func[edge.to].params, &edge.args));
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                match data.op {
                    Op::Select => flows(id, &[data.result(); 2], &data.args[1..]),
                    Op::Call(callee) if module.functions[callee].is_defined() => {
                        flows(callee, &module.functions[callee][Function::ENTRY].params, &data.args);
                    }
                    _ => {}
                }
            }
        }
    }
    sources
}
