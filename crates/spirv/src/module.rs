//! A module's sections, in order: what it needs, its declarations, its functions and its kernels.

use std::cell::Cell;

use cruller_ir::{BuiltinKey, FuncId, Function, Global, GlobalData, Module, Space, Target};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Op};

use crate::annotations::Annotations;
use crate::binary::{Id, Instruction, Words};
use crate::body;
use crate::constant::{Constant, Leaf};
use crate::interface::Signature;
use crate::types::{Kind, Ty};
use crate::{Error, Options, Result, bail, ensure};

/// The scalars that translation may handle, besides [`STEPS_PER_WORD`]. A few words can name a value of millions.
const STEPS: usize = 1 << 21;
const STEPS_PER_WORD: usize = 64;
const MOST_STEPS: usize = 1 << 23;

pub fn usual_steps(words: usize) -> usize {
    MOST_STEPS.min(STEPS + words * STEPS_PER_WORD)
}

/// Enough for any program that OpenCL C's own limits allow.
pub fn ample_steps(words: usize) -> usize {
    MOST_STEPS + words * STEPS_PER_WORD
}

/// Capabilities that depend on the device.
const FEATURES: &[(Capability, &str)] = &[
    (Capability::Float16, "cl_khr_fp16"),
    (Capability::Float64, "cl_khr_fp64"),
    (Capability::Int64Atomics, "cl_khr_int64_base_atomics"),
    (Capability::Pipes, "__opencl_c_pipes"),
    (Capability::DeviceEnqueue, "__opencl_c_device_enqueue"),
];

/// What is known about the module so far.
pub struct Translator<'a> {
    pub target: &'a Target,
    pub options: Options<'a>,
    pub annotations: Annotations<'a>,
    pub module: Module,
    pub types: FxHashMap<Id, Ty>,
    pub constants: FxHashMap<Id, (Ty, Constant<'a>)>,
    /// The type and the operands of each `OpSpecConstantOp` whose value is left to run time.
    pub late: FxHashMap<Id, (Ty, Words<'a>)>,
    pub signatures: FxHashMap<Id, Signature>,
    pub builtins: FxHashMap<BuiltinKey, FuncId>,
    /// For each function that is enqueued as a block, the stub that gives its number.
    pub block_stubs: FxHashMap<Id, FuncId>,
    /// For each imported instruction set, whether it is OpenCL's. The others only carry debugging information.
    pub instruction_sets: FxHashMap<Id, bool>,
    pub strings: FxHashMap<Id, Words<'a>>,
    /// The strings that name files, with their places in the module's list.
    pub files: FxHashMap<Id, u16>,
    /// Each variable with its id, its type and its initialiser.
    variables: Vec<(Global, Id, Ty, Option<Id>)>,
    last_constant: Id,
    steps_left: Cell<usize>,
}

pub fn translate<'a>(
    instructions: &[Instruction<'a>],
    target: &'a Target,
    options: Options<'a>,
    steps: usize,
) -> Result<Module> {
    let mut translator = Translator {
        target,
        options,
        annotations: Annotations::new(instructions)?,
        module: Module::default(),
        types: FxHashMap::default(),
        constants: FxHashMap::default(),
        late: FxHashMap::default(),
        signatures: FxHashMap::default(),
        builtins: FxHashMap::default(),
        block_stubs: FxHashMap::default(),
        instruction_sets: FxHashMap::default(),
        strings: FxHashMap::default(),
        files: FxHashMap::default(),
        variables: Vec::new(),
        last_constant: 0,
        steps_left: Cell::new(steps),
    };
    let (declarations, code) =
        instructions.split_at(instructions.iter().take_while(|each| each.op != Op::Function).count());
    ensure!(declarations.iter().any(|each| each.op == Op::MemoryModel), "the module has no OpMemoryModel");
    for instruction in declarations {
        instruction.read(|op, words| translator.declare(op, words))?;
    }
    translator.initialise_variables()?;
    translator.define_functions(code)?;
    translator.list_kernels(declarations)?;
    translator.module.functions.values().try_for_each(|function| translator.verify(function))?;
    Ok(translator.module)
}

impl<'a> Translator<'a> {
    /// Accounts for work that the input's length does not bound.
    pub fn spend(&self, steps: usize) -> Result<()> {
        let Some(left) = self.steps_left.get().checked_sub(steps) else {
            bail!(
                "the module's values expand past the limit of {STEPS} scalars and {STEPS_PER_WORD} for each word, up to {MOST_STEPS}"
            );
        };
        self.steps_left.set(left);
        Ok(())
    }

    /// The alignment of a variable, or of what a parameter points to, whose type has `natural`.
    pub fn alignment(&self, id: Id, natural: u32) -> Result<u32> {
        let by_id = self.annotations.number(id, Decoration::AlignmentId).map(|id| self.integer(id)).transpose()?;
        let stated = by_id.or(self.annotations.number(id, Decoration::Alignment).map(u64::from));
        let align = stated.unwrap_or(0).max(natural.into());
        ensure!(align.is_power_of_two() && align <= 1 << 16, "%{id} cannot be aligned to {align} bytes");
        Ok(align as u32)
    }

    pub fn verify(&self, function: &Function) -> Result<()> {
        cruller_ir::verify(function, &self.module.functions, self.target)
            .map_err(|fault| Error(format!("invalid code {fault}")))
    }

    fn declare(&mut self, op: Op, mut words: Words<'a>) -> Result<()> {
        match op {
            Op::Capability => {
                let capability = words.enumerant(Capability::from_u32)?;
                FEATURES.iter().filter(|row| row.0 == capability).try_for_each(|row| self.require_feature(row.1))?;
            }
            Op::MemoryModel => {
                let wanted = if self.target.pointer_bits == 32 {
                    AddressingModel::Physical32
                } else {
                    AddressingModel::Physical64
                };
                let (addressing, memory) = (words.enumerant(AddressingModel::from_u32)?, words.word()?);
                ensure!(
                    addressing == wanted,
                    "the addressing model is {addressing:?}, and this device's is {wanted:?}"
                );
                ensure!(memory == MemoryModel::OpenCL as u32, "the memory model is not OpenCL's");
            }
            Op::ExtInstImport => {
                let (id, name) = (words.word()?, words.string()?);
                let ignorable = name.contains("DebugInfo") || name == "SPIRV.debug" || name.starts_with("NonSemantic.");
                ensure!(ignorable || name == "OpenCL.std", "the instruction set {name:?} is not supported");
                self.instruction_sets.insert(id, !ignorable);
            }
            Op::String => drop(self.strings.insert(words.word()?, words)),
            Op::Variable => self.declare_variable(words)?,
            Op::Undef
            | Op::Constant
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::ConstantComposite
            | Op::ConstantNull
            | Op::ConstantSampler
            | Op::SpecConstant
            | Op::SpecConstantTrue
            | Op::SpecConstantFalse
            | Op::SpecConstantComposite
            | Op::SpecConstantOp => {
                let (ty, id) = (self.ty(words.word()?)?, words.word()?);
                let constant = self.read_constant(op, &ty, id, words)?;
                self.define_constant(id, ty, constant)?;
                self.last_constant = id;
            }
            Op::ConstantCompositeContinuedINTEL | Op::SpecConstantCompositeContinuedINTEL => {
                let Some((_, Constant::Composite(parts))) = self.constants.get_mut(&self.last_constant) else {
                    bail!("there is no composite to continue");
                };
                parts.to_mut().extend(words.0);
            }
            // These are read elsewhere, or mean nothing for the code.
            Op::EntryPoint
            | Op::ExecutionMode
            | Op::ExecutionModeId
            | Op::Name
            | Op::MemberName
            | Op::Decorate
            | Op::DecorateId
            | Op::MemberDecorate
            | Op::DecorationGroup
            | Op::GroupDecorate
            | Op::GroupMemberDecorate
            | Op::DecorateString
            | Op::MemberDecorateString
            | Op::AliasDomainDeclINTEL
            | Op::AliasScopeDeclINTEL
            | Op::AliasScopeListDeclINTEL
            | Op::Extension
            | Op::ExtInst
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::ModuleProcessed
            | Op::Line
            | Op::NoLine
            | Op::Nop => {}
            _ => self.declare_type(op, words)?,
        }
        Ok(())
    }

    fn declare_type(&mut self, op: Op, mut words: Words) -> Result<()> {
        let id = words.word()?;
        let Some(ty) = self.read_type(op, id, words)? else { bail!("not supported outside a function") };
        match (self.types.insert(id, ty.clone()).as_ref().map(|earlier| &earlier.kind), &ty.kind) {
            (None, _) => {}
            (Some(&Kind::Pointer(space, key)), &Kind::Pointer(same, pointee)) if key == !id && space == same => {
                self.types.insert(key, self.ty(pointee)?);
            }
            _ => bail!("%{id} is defined twice"),
        }
        Ok(())
    }

    fn define_constant(&mut self, id: Id, ty: Ty, constant: Constant<'a>) -> Result<()> {
        ensure!(self.constants.insert(id, (ty, constant)).is_none(), "%{id} is defined twice");
        Ok(())
    }

    fn declare_variable(&mut self, mut words: Words) -> Result<()> {
        let [pointer, id, _] = words.take()?;
        let pointer = self.ty(pointer)?;
        if let Some(code) = self.annotations.number(id, Decoration::BuiltIn) {
            let builtin = Words(&[code]).enumerant(BuiltIn::from_u32)?;
            return self.define_constant(id, pointer, Constant::BuiltIn(builtin));
        }
        let Kind::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _) = pointer.kind else {
            bail!("a variable outside a function must be global, constant or local");
        };
        let ty = self.pointee(&pointer)?;
        let (name, linkage, imported) = self.annotations.symbol(id)?;
        self.spend(name.len() / 8 + ty.size as usize / 256)?;
        let (size, align) = (ty.size, ty.align);
        let init = (!imported).then(Vec::new);
        let global =
            self.module.globals.push(GlobalData { name, linkage, space, size, align, init, relocations: Vec::new() });
        self.module.host_names.extend(self.annotations.host_name(id)?.map(|name| (name, global)));
        self.variables.push((global, id, ty, words.word().ok().filter(|_| !imported)));
        self.define_constant(id, pointer, Constant::Leaves(vec![Leaf::Address(global, 0)]))
    }

    /// This waits for all declarations, since variables may hold each other's addresses, and an alignment may be a later constant.
    fn initialise_variables(&mut self) -> Result<()> {
        for (global, id, ty, initial) in std::mem::take(&mut self.variables) {
            self.module.globals[global].align = self.alignment(id, ty.align)?;
            let Some(initial) = initial else { continue };
            let (bytes, relocations) = self.initialiser(initial, &ty)?;
            let data = &mut self.module.globals[global];
            (data.init, data.relocations) = (Some(bytes), relocations);
        }
        Ok(())
    }

    fn define_functions(&mut self, code: &[Instruction<'a>]) -> Result<()> {
        let is_note = |each: &&Instruction| matches!(each.op, Op::Line | Op::NoLine | Op::Nop | Op::ExtInst);
        let mut functions = Vec::new();
        for piece in code.split_inclusive(|each| each.op == Op::FunctionEnd) {
            match &piece[piece.iter().take_while(is_note).count()..] {
                [] => {}
                [header, rest @ .., end] if header.op == Op::Function && end.op == Op::FunctionEnd => {
                    let (parameters, blocks) =
                        rest.split_at(rest.iter().take_while(|each| each.op != Op::Label).count());
                    functions.push((header.read(|_, words| self.declare_function(words, parameters))?, blocks));
                }
                _ => bail!("an instruction lies outside any function, or a function has no end"),
            }
        }
        functions
            .into_iter()
            .filter(|(_, blocks)| !blocks.is_empty())
            .try_for_each(|(id, blocks)| body::define(self, id, blocks))
    }
}
