//! A module as a program binary keeps it: SPIR-V that reads back as the same IR, whichever build reads it.
//!
//! It holds only the user's code. Every function is exported, and what SPIR-V cannot say exactly is imported by name:
//!
//! | name | stands for |
//! |---|---|
//! | `opencl.sin(float4)` | a built-in, which the reading build defines for its own device |
//! | `cruller.zero[16 align 4] (ptr.private)` | an operation of the IR, in its text form |
//! | `.7` | a function that only its own module sees |

use std::collections::{HashMap, HashSet};

use cruller_clc as clc;
use cruller_ir::{
    Access, ArgKind, BlockData, Edge, FuncId, Function, Global, Inline, InstData, Kernel, KernelInfo, Linkage, Module,
    Op, Relocation, Space, Target, Terminator, Type, Value, Values,
};
use cruller_spirv as spirv;
use serde::{Deserialize, Serialize};

use crate::Failure;

const BUILTIN: &str = "opencl.";
const OPERATION: &str = "cruller.";
const HIDDEN: &str = ".";

/// This is part of the binary format.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredModule {
    #[serde(with = "serde_bytes")]
    spirv: Vec<u8>,
    /// [`Notes`] in JSON, which can gain fields.
    notes: String,
}

/// What SPIR-V has no place for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    /// The name of each one's function, and the fields of its [`KernelInfo`] that the front end set.
    kernels: Vec<(String, Fields)>,
    never_inlined: Vec<String>,
    /// The pointers in initialisers, which may lead round in circles.
    pointers: Vec<Pointer>,
}

type Fields = serde_json::Map<String, serde_json::Value>;

/// A [`Relocation`]. Variables are counted in the module's order.
#[derive(Serialize, Deserialize)]
struct Pointer {
    variable: u32,
    offset: u32,
    target: u32,
    addend: i64,
}

impl StoredModule {
    /// `module` must only declare its built-ins.
    pub fn new(mut module: Module, target: &Target) -> Result<StoredModule, Failure> {
        for (id, func) in &mut module.functions {
            func.name = match &func.linkage {
                Linkage::Builtin(key) => format!("{BUILTIN}{key}"),
                Linkage::Internal => format!("{HIDDEN}{}", id.as_u32()),
                _ => std::mem::take(&mut func.name),
            };
            func.linkage = Linkage::External;
            forget_needless_names(func);
        }
        let notes = serde_json::to_string(&Notes::take_from(&mut module)).map_err(Failure::new)?;
        import_operations(&mut module);
        Ok(StoredModule { spirv: spirv::write(&module, target, None).map_err(Failure::new)?, notes })
    }

    pub fn spirv(&self) -> &[u8] {
        &self.spirv
    }

    /// The module with its built-ins defined.
    pub fn open(&self, options: &clc::Options, target: &Target) -> Result<Module, Failure> {
        let mut module = spirv::translate_stored(&self.spirv, target).map_err(Failure::new)?;
        serde_json::from_str::<Notes>(&self.notes)
            .ok()
            .and_then(|notes| notes.apply(&mut module))
            .ok_or_else(damaged)?;
        module.functions.values_mut().filter(|func| func.is_defined()).for_each(restore_entry);
        restore_operations(&mut module, target)?;
        for func in module.functions.values_mut() {
            if let Some(spelling) = func.name.strip_prefix(BUILTIN).filter(|_| !func.is_defined()) {
                let lacking = || Failure::new(format!("the device has no built-in `{spelling}`"));
                func.linkage = Linkage::Builtin(clc::builtin_spelled(spelling, target).ok_or_else(lacking)?);
            } else if func.name.starts_with(HIDDEN) || func.name.starts_with(OPERATION) {
                func.linkage = Linkage::Internal;
            }
        }
        Ok(clc::define_builtins(module, options, target)?)
    }
}

fn damaged() -> Failure {
    Failure::new(crate::InvalidBinary::Damaged)
}

impl Notes {
    fn take_from(module: &mut Module) -> Notes {
        let mut notes = Notes::default();
        for Kernel { function, info } in module.kernels.drain(..) {
            notes.kernels.push((module.functions[function].name.clone(), set_fields(&info)));
        }
        let never_inlined = module.functions.values().filter(|func| func.inline == Inline::Never);
        notes.never_inlined = never_inlined.map(|func| func.name.clone()).collect();
        for (variable, data) in &mut module.globals {
            for Relocation { offset, target, addend } in data.relocations.drain(..) {
                notes.pointers.push(Pointer { variable: variable.as_u32(), offset, target: target.as_u32(), addend });
            }
        }
        notes
    }

    /// `None` if they do not describe this module.
    fn apply(self, module: &mut Module) -> Option<()> {
        let by_name: HashMap<_, _> = module.functions.iter().map(|(id, func)| (func.name.clone(), id)).collect();
        for (name, fields) in self.kernels {
            let info = serde_json::from_value(fields.into()).ok()?;
            let function = by_name.get(&name).copied().filter(|&id| describes(&info, &module.functions[id]))?;
            module.kernels.push(Kernel { function, info });
        }
        for name in self.never_inlined {
            module.functions[*by_name.get(&name)?].inline = Inline::Never;
        }
        let count = module.globals.len();
        let global = |index: u32| ((index as usize) < count).then(|| Global::from_u32(index));
        for Pointer { variable, offset, target, addend } in self.pointers {
            module.globals[global(variable)?].relocations.push(Relocation { offset, target: global(target)?, addend });
        }
        Some(())
    }
}

/// Leaving out the rest lets later builds change what lowering fills in.
fn set_fields(info: &KernelInfo) -> Fields {
    let [mut own, unset] = [info, &KernelInfo::default()].map(|info| match serde_json::to_value(info) {
        Ok(serde_json::Value::Object(fields)) => fields,
        _ => unreachable!("a struct of plain data is an object"),
    });
    own.retain(|name, value| unset.get(name) != Some(value));
    own
}

/// Whether a function takes a kernel's arguments.
fn describes(info: &KernelInfo, func: &Function) -> bool {
    let mut params = func.params.iter().copied();
    let takes = |kind| match kind {
        ArgKind::Value { size, lanes } => {
            let bytes = |ty: Type| (ty != Type::I1 && ty.space().is_none()).then_some(ty.bits() / 8);
            let total: Option<u32> = (0..lanes).map(|_| params.next().and_then(bytes)).sum();
            total.is_some_and(|total| (1..=size).contains(&total))
        }
        ArgKind::Aggregate { align, .. } => params.next() == Some(Type::Ptr(Space::Private)) && align.is_power_of_two(),
        ArgKind::Buffer(space) => params.next() == Some(Type::Ptr(space)),
        ArgKind::Local { align } => params.next() == Some(Type::Ptr(Space::Local)) && align.is_power_of_two(),
        ArgKind::Image { .. } | ArgKind::Sampler => params.next() == Some(Type::I32),
    };
    let takes_all = info.args.iter().map(|arg| arg.kind).all(takes);
    takes_all && params.next().is_none() && func.is_defined() && func.results.is_empty()
}

/// The checker names a private variable only when an access through a computed address misses it.
fn forget_needless_names(func: &mut Function) {
    let slot_at = |&value: &Value| match func.producer(value)?.op {
        Op::SlotAddr(slot) => Some(slot),
        _ => None,
    };
    let beyond_address = |data: &InstData| usize::from(matches!(data.op, Op::Load(_) | Op::Store(_)));
    let indirect: HashSet<_> =
        func.all_insts().flat_map(|data| &data.args[beyond_address(data)..]).filter_map(slot_at).collect();
    func.slots.iter_mut().filter(|(slot, _)| !indirect.contains(slot)).for_each(|(_, data)| data.name = None);
}

/// The reader puts a block of its own before the first, in case something jumps back to that.
fn restore_entry(func: &mut Function) {
    let Terminator::Jump(Edge { to: first, .. }) = func[Function::ENTRY].terminator else { return };
    let edges = func.blocks.values().flat_map(|block| block.terminator.edges());
    if edges.filter(|edge| edge.to == first).count() > 1 || !func[first].params.is_empty() {
        return;
    }
    let BlockData { insts, terminator, .. } = std::mem::take(&mut func[first]);
    func[Function::ENTRY].insts.extend(insts);
    func[Function::ENTRY].terminator = terminator;
    if func.blocks.len() == 2 {
        func.blocks = func.blocks.values().take(1).cloned().collect();
    }
}

/// Whether an operation comes back from SPIR-V as itself. `first` is the type of its first operand.
fn survives(op: Op, first: Option<Type>) -> bool {
    use Op::*;
    match op {
        Add | Sub | Mul | DivS | DivU | RemS | RemU | And | Or | Xor | Shl | ShrS | ShrU | Select => true,
        FAdd | FSub | FMul | FDiv | FNeg | FCmp(_) => true,
        Trunc | FConvert | FToS | FToU | SToF | UToF | Bitcast | PtrToInt | IntToPtr | SpaceCast => true,
        PtrAdd | SlotAddr(_) | GlobalAddr(_) | Load(_) | Store(_) | Copy { .. } | Call(_) => true,
        ZExt | SExt => first != Some(Type::I1),
        ICmp(_) => first.is_some_and(|ty| ty.space().is_none()),
        _ => false,
    }
}

/// Turns each operation that would not survive into a call.
fn import_operations(module: &mut Module) {
    let mut imports: HashMap<(Op, Vec<Type>, Vec<Type>), FuncId> = HashMap::new();
    for id in module.functions.keys() {
        let mut func = std::mem::take(&mut module.functions[id]);
        for inst in func.blocks.values().flat_map(|block| block.insts.clone()).collect::<Vec<_>>() {
            let data = &func[inst];
            if survives(data.op, data.args.first().map(|&arg| func.ty(arg))) {
                continue;
            }
            let params = data.args.iter().map(|&arg| func.ty(arg)).collect();
            let results = data.results().map(|result| func.ty(result)).collect();
            let import = imports.entry((data.op, params, results)).or_insert_with_key(|(op, params, results)| {
                let types: Vec<String> = params.iter().chain(results).map(Type::to_string).collect();
                let name = format!("{OPERATION}{op} ({})", types.join(", "));
                module.functions.push(Function::declare(name, Linkage::External, params.clone(), results.clone()))
            });
            func[inst].op = Op::Call(*import);
        }
        module.functions[id] = func;
    }
}

/// The reverse of [`import_operations`]. What only the checker needs is dropped, unless this is a checking build.
fn restore_operations(module: &mut Module, target: &Target) -> Result<(), Failure> {
    let mut operations = HashMap::new();
    for (id, func) in &module.functions {
        let Some((text, _)) = func.name.strip_prefix(OPERATION).and_then(|name| name.split_once(" (")) else {
            continue;
        };
        let op = Op::from_text(text).filter(|&op| !survives(op, func.params.first().copied()));
        operations.insert(id, op.ok_or_else(damaged)?);
    }
    let is_checking = target.has(Target::CHECKS);
    for func in module.functions.values_mut().filter(|func| func.is_defined()) {
        func.change_insts(|data| {
            if let Op::Call(callee) = data.op {
                data.op = operations.get(&callee).copied().unwrap_or(data.op);
            }
        });
        if is_checking {
            load_only_used_lanes(func, target);
        } else {
            cruller_opt::expand(func, |_, data| matches!(data.op, Op::Watch(_)).then(Values::new));
        }
    }
    let verify = |func| cruller_ir::verify(func, &module.functions, target).map_err(|_| damaged());
    module.functions.values().try_for_each(verify)
}

/// `v.xz` is one load of three lanes, and the checker must not take the second as read.
fn load_only_used_lanes(func: &mut Function, target: &Target) {
    let ends = func.blocks.values().flat_map(|block| block.terminator.uses());
    let used: HashSet<Value> = func.all_insts().flat_map(|data| data.args.iter().copied()).chain(ends).collect();
    cruller_opt::expand(func, |builder, data| {
        let Op::Load(access) = data.op else { return None };
        if data.results().len() == 1 || data.results().all(|lane| used.contains(&lane)) {
            return None;
        }
        let ty = builder.ty(data.result());
        let bytes = target.size_of(ty);
        let access = Access { align: access.align.min(bytes as u16), ..access };
        let load = |(index, lane): (u32, Value)| {
            if !used.contains(&lane) {
                return builder.constant(ty, 0);
            }
            let offset = builder.constant(target.size_type(), (index * bytes).into());
            let address = builder.op(Op::PtrAdd, &[data.args[0], offset]);
            builder.load(access, address, ty, 1)[0]
        };
        Some((0..).zip(data.results()).map(load).collect())
    });
}
