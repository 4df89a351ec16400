//! Makes kernels of the blocks that a linked module enqueues, and passes the nursery to the code that needs it.
//!
//! A block becomes one kernel for each of the application's that can lead to it, and takes that root's arguments.
//! So the buffers that its captured pointers lead into are at hand, and a captured image keeps its handle.

use cranelift_entity::{EntitySet, SecondaryMap};
use cruller_ir::{
    ArgInfo, ArgKind, ArgRole, BlockStub, Builder, Child, FuncId, Function, Kernel, KernelInfo, Linkage, Module, Op,
    Space, Terminator, Type, Values,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::Error;
use crate::call_graph::callees;
use crate::edit::expand;
use crate::error::MOST_CHILDREN;

/// The library function whose calls become the kernel's hidden argument.
const NURSERY: &str = "__nursery()";
const POINTER: Type = Type::Ptr(Space::Global);
/// What is kept behind a `local void *` may be the widest vector.
const LOCAL_ALIGNMENT: u32 = 128;

/// The module has its built-ins.
pub fn add_children(module: &mut Module) -> Result<(), Error> {
    let (nurseries, markers) = (named(module, NURSERY), named(module, &BlockStub::marker().to_string()));
    if nurseries.is_empty() {
        return Ok(());
    }
    let stubs = module
        .functions
        .iter()
        .filter_map(|(id, func)| BlockStub::read(func, |callee| markers.contains(&callee)).map(|stub| (id, stub)));
    let stubs: FxHashMap<_, _> = stubs.zip(0..).map(|((id, stub), number)| (id, (number, stub))).collect();
    let families: Vec<Vec<(u32, BlockStub)>> = module
        .kernels
        .iter()
        .map(|kernel| reached(module, kernel.function).iter().filter_map(|id| stubs.get(id).copied()).collect())
        .collect();
    if families.iter().map(Vec::len).sum::<usize>() > MOST_CHILDREN {
        return Err(Error::TooManyChildren);
    }
    for (&id, &(number, stub)) in &stubs {
        check_block(&module.functions[stub.block], stub)?;
        module.functions[id] = returning(&module.functions[id], number);
    }

    let takers = pass_nursery(module, &nurseries);
    for (root, family) in families.into_iter().enumerate() {
        if !takers.contains(module.kernels[root].function) {
            continue;
        }
        module.kernels[root]
            .info
            .args
            .push(ArgInfo { role: ArgRole::Nursery, ..argument("the device queue", ArgKind::Buffer(Space::Global)) });
        for (number, stub) in family {
            let child = child_of(module, root, number, stub, &takers);
            let kernel = module.kernels.len() as u32;
            module.kernels[root].info.children.push(Child { number, kernel });
            module.kernels.push(child);
        }
    }
    Ok(())
}

/// Units that were compiled with different options each bring their own copy of a built-in.
fn named(module: &Module, name: &str) -> Vec<FuncId> {
    module.functions.iter().filter(|(_, func)| func.name == name).map(|(id, _)| id).collect()
}

/// Everything that `root` calls, through stubs too.
fn reached(module: &Module, root: FuncId) -> Vec<FuncId> {
    let (mut seen, mut found, mut waiting) = (EntitySet::new(), Vec::new(), vec![root]);
    while let Some(id) = waiting.pop() {
        if seen.insert(id) {
            found.push(id);
            waiting.extend(callees(&module.functions[id]));
        }
    }
    found
}

fn check_block(block: &Function, stub: BlockStub) -> Result<(), Error> {
    let takes_pointers = match &block.params[..] {
        [Type::Ptr(Space::Private | Space::Generic), rest @ ..] => rest.iter().all(|&ty| ty == Type::Ptr(Space::Local)),
        _ => false,
    };
    let is_sound = takes_pointers && block.results.is_empty() && stub.align.is_power_of_two();
    if is_sound { Ok(()) } else { Err(Error::BadBlock(block.name.clone())) }
}

fn returning(stub: &Function, number: u32) -> Function {
    let mut builder = Builder::new(Function::declare(&stub.name, Linkage::Internal, vec![], vec![Type::I32]));
    let number = builder.constant(Type::I32, number.into());
    builder.terminate(Terminator::Return(smallvec![number]));
    builder.func
}

/// Gives a last parameter to each function that leads to a call of `nurseries`, and returns those functions.
fn pass_nursery(module: &mut Module, nurseries: &[FuncId]) -> EntitySet<FuncId> {
    let mut callers = SecondaryMap::<FuncId, Vec<FuncId>>::new();
    for (id, func) in &module.functions {
        callees(func).for_each(|callee| callers[callee].push(id));
    }
    let mut takers = EntitySet::new();
    let mut waiting: Vec<FuncId> = nurseries.iter().flat_map(|&id| &callers[id]).copied().collect();
    while let Some(id) = waiting.pop() {
        if takers.insert(id) {
            waiting.extend(&callers[id]);
        }
    }
    for (_, func) in module.functions.iter_mut().filter(|&(id, _)| takers.contains(id)) {
        let nursery = func.add_param(Function::ENTRY, POINTER);
        func.params.push(POINTER);
        func.change_insts(|data| {
            if matches!(data.op, Op::Call(callee) if takers.contains(callee)) {
                data.args.push(nursery);
            }
        });
        expand(func, |_, data| {
            matches!(data.op, Op::Call(callee) if nurseries.contains(&callee)).then(|| smallvec![nursery])
        });
    }
    takers
}

fn argument(name: &str, kind: ArgKind) -> ArgInfo {
    ArgInfo { name: name.into(), type_name: String::new(), qualifiers: Default::default(), kind, role: ArgRole::Plain }
}

/// The argument that a child has for one of its root's, and the parameter that takes it.
fn inherited(arg: &ArgInfo) -> (ArgInfo, Type) {
    match arg.kind {
        ArgKind::Buffer(space) => (arg.clone(), Type::Ptr(space)),
        ArgKind::Image { .. } => (arg.clone(), Type::I32),
        _ => (argument(&arg.name, ArgKind::Value { size: 4, lanes: 1 }), Type::I32),
    }
}

fn child_of(module: &mut Module, root: usize, number: u32, stub: BlockStub, takers: &EntitySet<FuncId>) -> Kernel {
    let takes_nursery = takers.contains(stub.block);
    let (root, block) = (&module.kernels[root].info, &module.functions[stub.block]);
    let (mut args, mut types): (Vec<_>, Vec<_>) = root.args.iter().map(inherited).unzip();
    args.push(argument("captured variables", ArgKind::Aggregate { size: stub.size, align: stub.align }));
    types.push(Type::Ptr(Space::Private));
    for index in 1..block.params.len() - usize::from(takes_nursery) {
        args.push(argument(&format!("block argument {index}"), ArgKind::Local { align: LOCAL_ALIGNMENT }));
        types.push(Type::Ptr(Space::Local));
    }

    let name = format!("{}.block{number}", root.name);
    let mut builder = Builder::new(Function::declare(&name, Linkage::Internal, types, vec![]));
    let params = builder.params();
    let mut passed = Values::from_slice(&params[root.args.len()..]);
    if block.params[0] != builder.ty(passed[0]) {
        passed[0] = builder.typed(Op::SpaceCast, &passed[..1], block.params[0]);
    }
    passed.extend(takes_nursery.then_some(params[root.args.len() - 1]));
    builder.inst(Op::Call(stub.block), &passed, &[]);
    builder.terminate(Terminator::Return(Values::new()));

    let uniform_work_groups = root.uniform_work_groups;
    let info = KernelInfo { name, args, uniform_work_groups, is_child: true, ..KernelInfo::default() };
    Kernel { function: module.functions.push(builder.func), info }
}
