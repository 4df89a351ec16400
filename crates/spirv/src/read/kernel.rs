//! What the runtime is told about kernels.

use cruller_ir::{
    Access, ArgInfo, ArgKind, ArgRole, Kernel, KernelInfo, Module, SourceType, Space, Type, TypeQualifiers,
};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute as Attribute, Op};

use super::budget::{NAME_BYTES_PER_STEP, STRING_WORDS_PER_STEP};
use super::declared::Declared;
use super::output::Output;
use super::signatures::{Parameter, Signature, Signatures};
use super::ty::{Kind, Sign, Ty};
use super::types::Types;
use crate::binary::{Id, Instruction, Words};
use crate::error::{Result, bail, ensure};

/// The kernels that the entry points among `declarations` name.
pub fn list(declared: &Declared, output: &Output, declarations: &[Instruction]) -> Result<Vec<Kernel>> {
    let mut modes: FxHashMap<Id, KernelInfo> = FxHashMap::default();
    for mode in declarations.iter().filter(|each| matches!(each.op, Op::ExecutionMode | Op::ExecutionModeId)) {
        mode.read(|_, mut words| execution_mode(declared, modes.entry(words.word()?).or_default(), words))?;
    }
    let (mut kernels, mut names) = (Vec::new(), FxHashSet::default());
    for entry in declarations.iter().filter(|each| each.op == Op::EntryPoint) {
        if output.has_blocks() && entry.operands.0.get(1).is_some_and(|&id| is_block(&declared.signatures, id)) {
            continue;
        }
        let kernel = entry.read(|_, words| kernel(declared, &output.module, words, &modes))?;
        ensure!(names.insert(kernel.info.name.clone()), "two kernels are called `{}`", kernel.info.name);
        kernels.push(kernel);
    }
    Ok(kernels)
}

fn execution_mode(declared: &Declared, info: &mut KernelInfo, mut words: Words) -> Result<()> {
    match words.enumerant(ExecutionMode::from_u32)? {
        ExecutionMode::LocalSize => info.required_work_group_size = Some(words.take()?),
        ExecutionMode::LocalSizeId => {
            let [x, y, z] =
                words.take()?.map(|id| declared.constants.integer(id).map(|size| u32::try_from(size).unwrap_or(0)));
            info.required_work_group_size = Some([x?, y?, z?]);
        }
        ExecutionMode::SubgroupSize => info.required_sub_group_size = Some(words.word()?),
        ExecutionMode::SubgroupsPerWorkgroup => info.required_sub_groups = Some(words.word()?),
        ExecutionMode::SubgroupsPerWorkgroupId => {
            info.required_sub_groups = Some(u32::try_from(declared.constants.integer(words.word()?)?).unwrap_or(0));
        }
        ExecutionMode::DenormPreserve if words.0 != [32] || declared.target.float_denormals => {}
        ExecutionMode::DenormFlushToZero if words.0 == [32] && !declared.target.float_denormals => {}
        mode @ (ExecutionMode::Initializer
        | ExecutionMode::Finalizer
        | ExecutionMode::DenormPreserve
        | ExecutionMode::DenormFlushToZero
        | ExecutionMode::RoundingModeRTZ
        | ExecutionMode::RoundingModeRTPINTEL
        | ExecutionMode::RoundingModeRTNINTEL) => bail!("the execution mode {mode:?} is not supported"),
        _ => {}
    }
    let items = info.required_work_group_size.map(|size| size.into_iter().try_fold(1, u32::checked_mul));
    ensure!(!matches!(items, Some(None | Some(0))), "no work-group has this size");
    ensure!(info.required_sub_groups != Some(0), "no work-group has this many sub-groups");
    Ok(())
}

/// LLVM's translator lists the blocks that are enqueued among the kernels, some of them behind a wrapper. Their first
/// parameter is a generic pointer, which no other kernel may have.
fn is_block(signatures: &Signatures, function: Id) -> bool {
    let first = signatures.get(function).ok().and_then(|signature| signature.parameters.first());
    first.is_some_and(|first| matches!(first.ty.kind, Kind::Pointer(Space::Generic, _)))
}

fn kernel(declared: &Declared, module: &Module, mut words: Words, modes: &FxHashMap<Id, KernelInfo>) -> Result<Kernel> {
    let [model, id] = words.take()?;
    ensure!(model == ExecutionModel::Kernel as u32, "the entry point is not a kernel");
    let Signature { function, parameters } = declared.signatures.get(id)?;
    let code = &module.functions[*function];
    ensure!(code.is_defined() && code.results.is_empty(), "a kernel must have a body and no result");
    let args = parameters.iter().map(|parameter| argument(declared, parameter)).collect::<Result<_>>()?;
    let mut info = KernelInfo { name: words.string()?, args, ..modes.get(&id).cloned().unwrap_or_default() };
    if let Some((count, size)) = info.required_sub_groups.zip(info.required_work_group_size) {
        let items: u32 = size.into_iter().product();
        let fits =
            |&size: &u32| items.div_ceil(size) == count && info.required_sub_group_size.is_none_or(|own| own == size);
        info.required_sub_group_size = declared.target.sub_group_sizes.iter().copied().rfind(fits);
        ensure!(info.required_sub_group_size.is_some(), "{items} work-items cannot make {count} sub-groups");
    }
    restore_signs(declared, &mut info)?;
    Ok(Kernel { function: *function, info })
}

/// LLVM's translator can keep the source's types, in a string such as `kernel_arg_type.k.uint*,float,`.
fn restore_signs(declared: &Declared, info: &mut KernelInfo) -> Result<()> {
    let (start, mut listed) = (format!("kernel_arg_type.{}.", info.name), String::new());
    for mut words in declared.strings.values().copied() {
        declared.budget.spend(1 + words.0.len() / STRING_WORDS_PER_STEP)?;
        if let Some(types) = words.string().unwrap_or_default().strip_prefix(&start) {
            listed = types.into();
        }
    }
    let mut names = listed.split(',');
    for arg in &mut info.args {
        let name = names.next().unwrap_or_default();
        if name.strip_prefix('u') == Some(&arg.type_name) {
            arg.type_name = name.into();
        }
        info.lacks_signs |= name != arg.type_name;
    }
    Ok(())
}

fn argument(declared: &Declared, Parameter { id, ty, by_value }: &Parameter) -> Result<ArgInfo> {
    let aggregate = |ty: &Ty| ArgKind::Aggregate { size: ty.size, align: ty.align };
    let kind = match (&ty.kind, by_value) {
        (Kind::Pointer(Space::Private, _), Some(copied)) => aggregate(copied),
        (Kind::Array(..) | Kind::Struct(_), _) => aggregate(ty),
        (&Kind::Number(scalar, lanes), _) if scalar != Type::I1 && ty.odd_bits.is_none() => {
            ArgKind::Value { size: ty.size, lanes }
        }
        (&Kind::Pointer(space @ (Space::Global | Space::Constant), _), _) => ArgKind::Buffer(space),
        (Kind::Pointer(Space::Local, _), _) => {
            // A pointer to bytes is how `void *` is written, and the widest vector may be kept behind it.
            let pointee = declared.types.pointee(ty)?;
            ArgKind::Local {
                align: declared.alignment(*id, if pointee.size <= 1 { Access::MOST_ALIGN } else { pointee.align })?,
            }
        }
        (&Kind::Image { dim, access, depth }, _) => ArgKind::Image { dim, access, depth },
        (Kind::Sampler, _) => ArgKind::Sampler,
        (Kind::Pipe(_), _) => ArgKind::Buffer(Space::Global),
        (Kind::Queue, _) => ArgKind::Value { size: ty.size, lanes: 1 },
        _ => bail!("a kernel cannot have a parameter of the type of %{id}"),
    };
    let role = match ty.kind {
        Kind::Pipe(access) => ArgRole::Pipe(access),
        Kind::Queue => ArgRole::Queue,
        _ => ArgRole::Plain,
    };
    let qualifiers = TypeQualifiers {
        is_const: declared.annotations.parameter_is(*id, Attribute::NoWrite),
        is_restrict: declared.annotations.parameter_is(*id, Attribute::NoAlias),
        is_volatile: declared.annotations.has(*id, Decoration::Volatile),
    };
    let name = declared.annotations.name(*id).unwrap_or_default();
    declared.budget.spend(1 + name.len() / NAME_BYTES_PER_STEP)?;
    Ok(ArgInfo { name, type_name: type_name(&declared.types, by_value.as_ref().unwrap_or(ty)), qualifiers, kind, role })
}

/// As near as SPIR-V says: integers have lost their sign, and structs their names.
fn type_name(types: &Types, ty: &Ty) -> String {
    let plain = |ty: &Ty| match types.source_type(ty, Sign::Signed) {
        Ok(image @ SourceType::Image { .. }) => image.to_string().split(' ').skip(1).collect(),
        Err(_) if matches!(ty.kind, Kind::Queue) => "queue_t".to_owned(),
        Ok(SourceType::Pointer(..)) | Err(_) => if ty.is_aggregate() { "struct" } else { "void" }.to_owned(),
        Ok(other) => other.to_string(),
    };
    types.pointee(ty).map_or_else(|_| plain(ty), |pointee| plain(&pointee) + "*")
}
