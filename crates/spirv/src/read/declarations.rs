//! The instructions before a module's functions, and those functions' headers.

use std::rc::Rc;

use cruller_ir::{Function, Inline, Module, Space, Target, Type};
use spirv::{AddressingModel, Capability, FunctionControl, FunctionParameterAttribute, MemoryModel, Op};

use super::annotations::Symbol;
use super::budget::NAME_BYTES_PER_STEP;
use super::constants::{Constant, Leaf};
use super::declared::{Declared, InstructionSet};
use super::output::Output;
use super::signatures::{Parameter, Signature};
use super::ty::Ty;
use super::types::require_feature;
use super::{specialization, variables};
use crate::binary::{Id, Instruction, Words};
use crate::clk;
use crate::error::{Result, bail, ensure};

/// Capabilities that depend on the device.
const FEATURES: &[(Capability, &str)] = &[
    (Capability::Float16, "cl_khr_fp16"),
    (Capability::Float64, "cl_khr_fp64"),
    (Capability::Int64Atomics, "cl_khr_int64_base_atomics"),
    (Capability::Pipes, "__opencl_c_pipes"),
    (Capability::DeviceEnqueue, "__opencl_c_device_enqueue"),
];

/// The most that one instruction has room for. The rest follow in an `OpConstantCompositeContinuedINTEL`.
const MOST_PARTS: usize = u16::MAX as usize - 3;

pub fn read<'a>(declared: &mut Declared<'a>, output: &mut Output, instructions: &[Instruction<'a>]) -> Result<()> {
    use Op::*;
    let (mut unfinished, mut last_constant) = (Vec::new(), 0);
    for instruction in instructions {
        instruction.read(|op, mut words| {
            match op {
                Capability => check_capability(declared.target, words)?,
                MemoryModel => check_memory_model(declared.target, words)?,
                ExtInstImport => drop(declared.instruction_sets.insert(words.word()?, instruction_set(words)?)),
                String => drop(declared.strings.insert(words.word()?, words)),
                Variable => unfinished.extend(variables::declare(declared, &mut output.module, words)?),
                Undef
                | Constant
                | ConstantTrue
                | ConstantFalse
                | ConstantComposite
                | ConstantNull
                | ConstantSampler
                | SpecConstant
                | SpecConstantTrue
                | SpecConstantFalse
                | SpecConstantComposite
                | SpecConstantOp => {
                    let (ty, id) = (declared.types.get(words.word()?)?, words.word()?);
                    let constant = constant(declared, output, op, &ty, id, words)?;
                    declared.constants.define(id, ty, constant)?;
                    last_constant = id;
                }
                ConstantCompositeContinuedINTEL | SpecConstantCompositeContinuedINTEL => {
                    declared.constants.continue_composite(last_constant, words.0)?;
                }
                // These are read with the kernels, or as annotations.
                EntryPoint | ExecutionMode | ExecutionModeId | Name | Decorate | DecorateId | MemberDecorate => {}
                DecorationGroup | GroupDecorate => {}
                // These mean nothing for the code.
                MemberName | GroupMemberDecorate | DecorateString | MemberDecorateString | Extension | ExtInst => {}
                AliasDomainDeclINTEL | AliasScopeDeclINTEL | AliasScopeListDeclINTEL => {}
                Source | SourceContinued | SourceExtension | ModuleProcessed | Line | NoLine | Nop => {}
                _ => declared.types.declare(op, words, &declared.annotations, |id| declared.constants.integer(id))?,
            }
            Ok(())
        })?;
    }
    unfinished.into_iter().try_for_each(|variable| variable.finish(declared, &mut output.module))
}

fn check_capability(target: &Target, mut words: Words) -> Result<()> {
    let capability = words.enumerant(Capability::from_u32)?;
    let feature = FEATURES.iter().find(|&&(known, _)| known == capability);
    feature.map_or(Ok(()), |(_, feature)| require_feature(target, feature))
}

fn check_memory_model(target: &Target, mut words: Words) -> Result<()> {
    let wanted = if target.pointer_bits == 32 { AddressingModel::Physical32 } else { AddressingModel::Physical64 };
    let (addressing, memory) = (words.enumerant(AddressingModel::from_u32)?, words.word()?);
    ensure!(addressing == wanted, "the addressing model is {addressing:?}, and this device's is {wanted:?}");
    ensure!(memory == MemoryModel::OpenCL as u32, "the memory model is not OpenCL's");
    Ok(())
}

fn instruction_set(mut words: Words) -> Result<InstructionSet> {
    Ok(match words.string()?.as_str() {
        "OpenCL.std" => InstructionSet::OpenCl,
        "SPIRV.debug" => InstructionSet::Ignorable,
        name if name.contains("DebugInfo") || name.starts_with("NonSemantic.") => InstructionSet::Ignorable,
        name => bail!("the instruction set {name:?} is not supported"),
    })
}

fn constant<'a>(
    declared: &mut Declared<'a>,
    output: &mut Output,
    op: Op,
    ty: &Ty,
    id: Id,
    mut words: Words<'a>,
) -> Result<Constant<'a>> {
    let chosen = || specialization::chosen_value(declared, id, ty);
    let bits = match op {
        Op::ConstantNull | Op::Undef => return Ok(Constant::Zero),
        Op::ConstantComposite | Op::SpecConstantComposite => {
            let (given, parts) = (words.0.len(), ty.parts() as usize);
            let fits = given > 0 && (parts.min(MOST_PARTS)..=parts).contains(&given);
            ensure!(fits || ty.count == 0, "the parts do not match the type");
            return Ok(Constant::Composite(words.0.into()));
        }
        Op::SpecConstantOp => return specialization::evaluate(declared, output, ty, id, words).map(Constant::Leaves),
        Op::ConstantSampler => {
            let Some(bits) = clk::sampler_bits(words.take()?) else { bail!("no such sampler") };
            bits.into()
        }
        Op::ConstantTrue | Op::SpecConstantTrue => chosen()?.is_none_or(|bits| bits != 0).into(),
        Op::ConstantFalse | Op::SpecConstantFalse => chosen()?.is_some_and(|bits| bits != 0).into(),
        _ => {
            let (scalar, _) = ty.lanes()?;
            ty.literal(chosen()?.unwrap_or(words.number(scalar.bits())?))?
        }
    };
    ensure!(ty.count == 1 && !ty.is_aggregate(), "a scalar type is needed");
    Ok(Constant::Leaves(vec![Leaf::Bits(bits)]))
}

/// Declares a function. `header` is the operands of its `OpFunction`, and `rest` what lies before its first block.
pub fn function(declared: &mut Declared, module: &mut Module, mut header: Words, rest: &[Instruction]) -> Result<Id> {
    let [result, id, control] = header.take()?;
    let listed = rest.iter().filter(|each| each.op == Op::FunctionParameter);
    let parameters = listed.map(|each| parameter(declared, each.operands)).collect::<Result<Rc<[_]>>>()?;
    let (types, mut scalars) = (&declared.types, Vec::new());
    for Parameter { ty, .. } in parameters.iter() {
        scalars.extend(if ty.is_aggregate() { vec![Type::Ptr(Space::Private)] } else { types.scalars(ty)? });
    }
    let Symbol { name, linkage, .. } = declared.annotations.symbol(id)?;
    declared.budget.spend(name.len() / NAME_BYTES_PER_STEP)?;
    let mut declaration = Function::declare(name, linkage, scalars, types.scalars(&types.get(result)?)?);
    // `DontInline` is not followed, since Clang puts it on every function that it does not optimise.
    if FunctionControl::from_bits_truncate(control).contains(FunctionControl::INLINE) {
        declaration.inline = Inline::Always;
    }
    declared.signatures.define(id, Signature { function: module.functions.push(declaration), parameters })?;
    Ok(id)
}

fn parameter(declared: &Declared, mut words: Words) -> Result<Parameter> {
    let (ty, id) = (declared.types.get(words.word()?)?, words.word()?);
    let is_by_value = declared.annotations.parameter_is(id, FunctionParameterAttribute::ByVal);
    let by_value = is_by_value.then(|| declared.types.pointee(&ty)).transpose()?;
    Ok(Parameter { id, ty, by_value })
}
