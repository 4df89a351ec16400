//! Entry points. Each takes the arguments with their source's types, and hands their scalars to the kernel's function,
//! since SPIR-V lets nothing call an entry point.

use cruller_ir::{ArgInfo, ArgKind, Kernel, KernelInfo, Scalar, SourceType, Space, Type};
use spirv::{
    Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, FunctionParameterAttribute as Attribute, Op,
};

use super::code::Code;
use super::sections::{Need, Sections, is_vector_width, text};
use super::symbols::Symbols;
use super::{function, images};
use crate::binary::Id;

/// How an argument arrives.
#[derive(Clone, Copy)]
enum Form {
    Numbers(Type, usize),
    /// With the type that it points to.
    Pointer(Space, Id),
    Handle(SourceType),
}

pub fn write(Kernel { function, info }: &Kernel, symbols: &Symbols, out: &mut Sections) {
    let (scalars, mut forms, mut taken) = (&symbols.module.functions[*function].params, Vec::new(), 0);
    for arg in &info.args {
        let form = form(out, arg, scalars[taken]);
        taken += if let Form::Numbers(_, lanes) = form { lanes } else { 1 };
        forms.push(form);
    }
    let types: Vec<Id> = forms.iter().map(|&form| type_of(out, form)).collect();
    let (id, void, label) = (out.new_id(), out.bundle(&[]), out.new_id());
    let params = function::start(out, id, FunctionControl::NONE, void, &types);
    info.args.iter().zip(&params).for_each(|(arg, &param)| describe_argument(out, arg, param));

    let mut code = Code::new(out);
    code.act(Op::Label, &[label]);
    let (handles, mut args) = (symbols.handles.of_params(symbols.module, *function), Vec::new());
    for (form, param) in forms.into_iter().zip(params) {
        match form {
            Form::Numbers(ty, lanes) => args.extend(code.unpack(&vec![ty; lanes], param)),
            Form::Pointer(space, pointee) => args.push(code.uncast(param, space, pointee)),
            Form::Handle(_) if handles[args.len()].is_some() => args.push(param),
            Form::Handle(_) => args.push(code.out.int(0)),
        }
    }
    args.insert(0, symbols.functions[*function]);
    code.compute(Op::FunctionCall, void, &args);
    code.act(Op::Return, &[]);
    code.act(Op::FunctionEnd, &[]);
    let body = code.section;
    out.functions.append(body);
    describe_kernel(out, info, id);
}

/// `first` is the type of the argument's first scalar.
fn form(out: &mut Sections, arg: &ArgInfo, first: Type) -> Form {
    match arg.kind {
        ArgKind::Value { lanes, .. } => Form::Numbers(first, lanes.into()),
        ArgKind::Aggregate { size, align } => Form::Pointer(Space::Private, aggregate(out, size, align)),
        ArgKind::Buffer(space) => {
            let (ty, lanes) = named_pointee(&arg.type_name).unwrap_or((Type::I8, 1));
            Form::Pointer(space, out.pointee(ty, lanes))
        }
        // Some drivers align the memory only as its type asks.
        ArgKind::Local { align } => Form::Pointer(
            Space::Local,
            match named_pointee(&arg.type_name) {
                Some((ty, lanes)) => out.pointee(ty, lanes),
                None => aggregate(out, align, align),
            },
        ),
        ArgKind::Image { dim, access, depth } => Form::Handle(SourceType::Image { dim, access, depth }),
        ArgKind::Sampler => Form::Handle(SourceType::Sampler),
    }
}

fn type_of(out: &mut Sections, form: Form) -> Id {
    match form {
        Form::Numbers(ty, lanes) => out.number(ty, lanes),
        Form::Pointer(space, pointee) => out.pointer(space, pointee),
        Form::Handle(handle) => images::handle_type(out, handle),
    }
}

/// The lanes of what a type such as `float4*` points to.
fn named_pointee(name: &str) -> Option<(Type, usize)> {
    let name = name.strip_suffix('*')?;
    let (scalar, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let lanes = if digits.is_empty() { 1 } else { digits.parse().ok().filter(|&lanes| is_vector_width(lanes))? };
    Some((Scalar::from_name(scalar)?.ty(), lanes))
}

/// A struct of this size and alignment. It holds an array of a type that is aligned as much.
fn aggregate(out: &mut Sections, size: u32, align: u32) -> Id {
    const WIDEST: u32 = 128;
    let bytes = 1 << (size | align | WIDEST).trailing_zeros();
    let lane = bytes.min(8);
    let element = out.number(Type::int(lane * 8).unwrap_or(Type::I8), (bytes / lane) as usize);
    let array = out.array(element, size / bytes);
    out.ty(Op::TypeStruct, &[array])
}

fn describe_argument(out: &mut Sections, arg: &ArgInfo, id: Id) {
    out.name(id, &arg.name);
    match arg.kind {
        ArgKind::Aggregate { .. } => out.decorate(id, Decoration::FuncParamAttr, &[Attribute::ByVal as u32]),
        ArgKind::Local { align } => out.decorate(id, Decoration::Alignment, &[align]),
        _ => {}
    }
    if arg.qualifiers.is_restrict {
        out.decorate(id, Decoration::FuncParamAttr, &[Attribute::NoAlias as u32]);
    }
}

fn describe_kernel(out: &mut Sections, info: &KernelInfo, id: Id) {
    let inputs = out.inputs();
    out.entry_points.push(Op::EntryPoint, &[&[ExecutionModel::Kernel as u32, id], &text(&info.name), &inputs]);
    // The front end has fused all that the source lets it.
    out.execution_modes.push(Op::ExecutionMode, &[&[id, ExecutionMode::ContractionOff as u32]]);
    if let Some(size) = info.required_work_group_size {
        out.execution_modes.push(Op::ExecutionMode, &[&[id, ExecutionMode::LocalSize as u32], &size]);
    }
    if let Some(size) = info.required_sub_group_size {
        out.require(&[Need::MinorVersion(1), Need::Capability(Capability::SubgroupDispatch)]);
        out.execution_modes.push(Op::ExecutionMode, &[&[id, ExecutionMode::SubgroupSize as u32, size]]);
    }
    // This is where LLVM's translator looks for what `clGetKernelArgInfo` tells.
    let list = |word: fn(&ArgInfo) -> String| info.args.iter().map(|arg| word(arg) + ",").collect::<String>();
    out.string(&format!("kernel_arg_type.{}.{}", info.name, list(|arg| arg.type_name.clone())));
    out.string(&format!("kernel_arg_type_qual.{}.{}", info.name, list(qualifiers)));
}

fn qualifiers(ArgInfo { qualifiers: has, .. }: &ArgInfo) -> String {
    let all = [(has.is_restrict, "restrict"), (has.is_const, "const"), (has.is_volatile, "volatile")];
    all.into_iter().filter_map(|(is_given, word)| is_given.then_some(word)).collect::<Vec<_>>().join(" ")
}
