//! Built-in variables, which become calls of OpenCL C's work-item functions.

use cruller_ir::{Type, Values};
use smallvec::smallvec;
use spirv::BuiltIn;

use super::access::copy_to_temporary;
use super::emitter::Emitter;
use super::operand::Operand;
use crate::error::{Result, bail, ensure};
use crate::read::ty::{Sign, Ty, TypeData};

/// How a work-item function is called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// A `size_t` for each dimension.
    Dimensions,
    Size,
    Int,
    /// A `uint4` with a bit for each lane.
    Mask,
}

fn work_item_function(builtin: BuiltIn) -> Result<(&'static str, Form)> {
    Ok(match builtin {
        BuiltIn::GlobalInvocationId => ("get_global_id", Form::Dimensions),
        BuiltIn::LocalInvocationId => ("get_local_id", Form::Dimensions),
        BuiltIn::WorkgroupId => ("get_group_id", Form::Dimensions),
        BuiltIn::GlobalOffset => ("get_global_offset", Form::Dimensions),
        BuiltIn::GlobalSize => ("get_global_size", Form::Dimensions),
        BuiltIn::WorkgroupSize => ("get_local_size", Form::Dimensions),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", Form::Dimensions),
        BuiltIn::NumWorkgroups => ("get_num_groups", Form::Dimensions),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", Form::Size),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", Form::Size),
        BuiltIn::WorkDim => ("get_work_dim", Form::Int),
        BuiltIn::SubgroupSize => ("get_sub_group_size", Form::Int),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", Form::Int),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", Form::Int),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", Form::Int),
        BuiltIn::SubgroupId => ("get_sub_group_id", Form::Int),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", Form::Int),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", Form::Mask),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", Form::Mask),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", Form::Mask),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", Form::Mask),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", Form::Mask),
        _ => bail!("the built-in variable {builtin:?} is not supported"),
    })
}

/// The address of a fresh private copy, which the optimiser removes. Producers declare these in any space.
pub fn address(emit: &mut Emitter, builtin: BuiltIn, pointer: &Ty) -> Result<Operand> {
    let ty = emit.types.pointee(pointer)?;
    let ((name, form), (lane, lanes)) = (work_item_function(builtin)?, ty.lanes()?);
    let size = emit.target.size_type();
    let in_dimension = |dimension| {
        let dimension = emit.ir.constant(Type::I32, dimension);
        emit.scalar_builtin(name, &[dimension], Sign::Unsigned, size)
    };
    let answers: Values = match form {
        Form::Dimensions => (0..3).map(in_dimension).collect::<Result<_>>()?,
        Form::Size => smallvec![emit.scalar_builtin(name, &[], Sign::Unsigned, size)?],
        Form::Int => smallvec![emit.scalar_builtin(name, &[], Sign::Unsigned, Type::I32)?],
        Form::Mask => emit.builtin(name, &[], Some(&TypeData::number(Type::I32, 4)))?,
    };
    ensure!(answers.len() == lanes.into(), "{builtin:?} has the wrong type");
    let values = answers.into_iter().map(|answer| emit.zext_or_trunc(answer, lane)).collect::<Result<_>>()?;
    let copy = copy_to_temporary(emit, &Operand { ty, values })?;
    Ok(Operand { ty: pointer.to_private()?, values: smallvec![copy] })
}
