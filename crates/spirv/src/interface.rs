//! The signatures of functions, and what the runtime is told about kernels.

use std::rc::Rc;

use cruller_ir::{
    ArgInfo, ArgKind, ArgRole, FuncId, Function, Inline, Kernel, KernelInfo, SourceType, Space, Type, TypeQualifiers,
};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionControl, FunctionParameterAttribute as Attribute, Op};

use crate::binary::{Id, Instruction, Words};
use crate::module::Translator;
use crate::types::{Kind, Ty};
use crate::{Error, Result, bail, ensure};

/// An aggregate parameter is passed as a private pointer to a copy. An aggregate result is returned as its scalars.
#[derive(Clone)]
pub struct Signature {
    pub function: FuncId,
    pub parameters: Rc<[Parameter]>,
}

pub struct Parameter {
    pub id: Id,
    pub ty: Ty,
    /// For a pointer that is only a way to pass what it points to, the type of that.
    pub by_value: Option<Ty>,
}

impl Translator<'_> {
    pub fn signature(&self, id: Id) -> Result<Signature> {
        self.signatures.get(&id).cloned().ok_or_else(|| Error(format!("%{id} is not a function")))
    }

    /// `header` is the operands of an `OpFunction`, and `rest` what lies between that and the first block.
    pub fn declare_function(&mut self, mut header: Words, rest: &[Instruction]) -> Result<Id> {
        let [result, id, control] = header.take()?;
        let declared = rest.iter().filter(|each| each.op == Op::FunctionParameter);
        let parameters = declared.map(|each| self.parameter(each.operands)).collect::<Result<Rc<[_]>>>()?;
        let mut types = Vec::new();
        for Parameter { ty, .. } in parameters.iter() {
            types.extend(if ty.is_aggregate() { vec![Type::Ptr(Space::Private)] } else { self.scalars(ty)? });
        }
        let (name, linkage, _) = self.annotations.symbol(id)?;
        self.spend(name.len() / 8)?;
        let mut declaration = Function::declare(name, linkage, types, self.scalars(&self.ty(result)?)?);
        // `DontInline` is not followed, since Clang puts it on every function that it does not optimise.
        if FunctionControl::from_bits_truncate(control).contains(FunctionControl::INLINE) {
            declaration.inline = Inline::Always;
        }
        let function = self.module.functions.push(declaration);
        ensure!(self.signatures.insert(id, Signature { function, parameters }).is_none(), "%{id} is defined twice");
        Ok(id)
    }

    fn parameter(&self, mut words: Words) -> Result<Parameter> {
        let (ty, id) = (self.ty(words.word()?)?, words.word()?);
        let by_value = self.annotations.parameter_is(id, Attribute::ByVal).then(|| self.pointee(&ty)).transpose()?;
        Ok(Parameter { id, ty, by_value })
    }

    pub fn list_kernels(&mut self, declarations: &[Instruction]) -> Result<()> {
        let mut modes: FxHashMap<Id, KernelInfo> = FxHashMap::default();
        for mode in declarations.iter().filter(|each| matches!(each.op, Op::ExecutionMode | Op::ExecutionModeId)) {
            mode.read(|_, mut words| self.execution_mode(modes.entry(words.word()?).or_default(), words))?;
        }
        let mut names = FxHashSet::default();
        for entry in declarations.iter().filter(|each| each.op == Op::EntryPoint) {
            if entry.operands.0.get(1).is_some_and(|&id| self.is_block(id)) {
                continue;
            }
            let kernel = entry.read(|_, words| self.kernel(words, &modes))?;
            ensure!(names.insert(kernel.info.name.clone()), "two kernels are called `{}`", kernel.info.name);
            self.module.kernels.push(kernel);
        }
        Ok(())
    }

    fn execution_mode(&self, info: &mut KernelInfo, mut words: Words) -> Result<()> {
        match words.enumerant(ExecutionMode::from_u32)? {
            ExecutionMode::LocalSize => info.required_work_group_size = Some(words.take()?),
            ExecutionMode::LocalSizeId => {
                let [x, y, z] = words.take()?.map(|id| self.integer(id).map(|size| u32::try_from(size).unwrap_or(0)));
                info.required_work_group_size = Some([x?, y?, z?]);
            }
            ExecutionMode::SubgroupSize => info.required_sub_group_size = Some(words.word()?),
            ExecutionMode::SubgroupsPerWorkgroup => info.required_sub_groups = Some(words.word()?),
            ExecutionMode::SubgroupsPerWorkgroupId => {
                info.required_sub_groups = Some(u32::try_from(self.integer(words.word()?)?).unwrap_or(0));
            }
            ExecutionMode::DenormPreserve if words.0 != [32] || self.target.float_denormals => {}
            ExecutionMode::DenormFlushToZero if words.0 == [32] && !self.target.float_denormals => {}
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
    fn is_block(&self, function: Id) -> bool {
        let first = self.signatures.get(&function).and_then(|signature| signature.parameters.first());
        !self.block_stubs.is_empty()
            && first.is_some_and(|first| matches!(first.ty.kind, Kind::Pointer(Space::Generic, _)))
    }

    fn kernel(&self, mut words: Words, modes: &FxHashMap<Id, KernelInfo>) -> Result<Kernel> {
        let [model, id] = words.take()?;
        ensure!(model == ExecutionModel::Kernel as u32, "the entry point is not a kernel");
        let Signature { function, parameters } = self.signature(id)?;
        let declared = &self.module.functions[function];
        ensure!(declared.is_defined() && declared.results.is_empty(), "a kernel must have a body and no result");
        let args = parameters.iter().map(|parameter| self.argument(parameter)).collect::<Result<_>>()?;
        let mut info = KernelInfo { name: words.string()?, args, ..modes.get(&id).cloned().unwrap_or_default() };
        if let Some((count, size)) = info.required_sub_groups.zip(info.required_work_group_size) {
            let items: u32 = size.into_iter().product();
            let fits = |&size: &u32| {
                items.div_ceil(size) == count && info.required_sub_group_size.is_none_or(|own| own == size)
            };
            info.required_sub_group_size = self.target.sub_group_sizes.iter().copied().rfind(fits);
            ensure!(info.required_sub_group_size.is_some(), "{items} work-items cannot make {count} sub-groups");
        }
        self.restore_signs(&mut info)?;
        Ok(Kernel { function, info })
    }

    /// LLVM's translator can keep the source's types, in a string such as `kernel_arg_type.k.uint*,float,`.
    fn restore_signs(&self, info: &mut KernelInfo) -> Result<()> {
        let (start, mut listed) = (format!("kernel_arg_type.{}.", info.name), String::new());
        for mut words in self.strings.values().copied() {
            self.spend(1 + words.0.len() / 64)?;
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

    fn argument(&self, Parameter { id, ty, by_value }: &Parameter) -> Result<ArgInfo> {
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
                let pointee = self.pointee(ty)?;
                ArgKind::Local { align: self.alignment(*id, if pointee.size <= 1 { 128 } else { pointee.align })? }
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
            is_const: self.annotations.parameter_is(*id, Attribute::NoWrite),
            is_restrict: self.annotations.parameter_is(*id, Attribute::NoAlias),
            is_volatile: self.annotations.has(*id, Decoration::Volatile),
        };
        let name = self.annotations.name(*id).unwrap_or_default();
        self.spend(1 + name.len() / 8)?;
        Ok(ArgInfo { name, type_name: self.type_name(by_value.as_ref().unwrap_or(ty)), qualifiers, kind, role })
    }

    /// As near as SPIR-V says: integers have lost their sign, and structs their names.
    fn type_name(&self, ty: &Ty) -> String {
        let plain = |ty: &Ty| match self.source_type(ty, true) {
            Ok(image @ SourceType::Image { .. }) => image.to_string().split(' ').skip(1).collect(),
            Err(_) if matches!(ty.kind, Kind::Queue) => "queue_t".to_owned(),
            Ok(SourceType::Pointer(..)) | Err(_) => if ty.is_aggregate() { "struct" } else { "void" }.to_owned(),
            Ok(other) => other.to_string(),
        };
        self.pointee(ty).map_or_else(|_| plain(ty), |pointee| plain(&pointee) + "*")
    }
}
