//! Built-in variables, which become calls of OpenCL C's work-item functions.

use cruller_ir::{Type, Values};
use smallvec::smallvec;
use spirv::BuiltIn;

use super::access::copy_to_temporary;
use super::emitter::Emitter;
use super::operand::Operand;
use crate::error::{Result, bail, ensure};
use crate::read::ty::{Sign, Ty, TypeData};
use crate::work_item::{FUNCTIONS, Form};

/// The address of a fresh private copy, which the optimiser removes. Producers declare these in any space.
pub fn address(emit: &mut Emitter, builtin: BuiltIn, pointer: &Ty) -> Result<Operand> {
    let ty = emit.types.pointee(pointer)?;
    let Some(&(_, name, form)) = FUNCTIONS.iter().find(|&&(known, ..)| known == builtin) else {
        bail!("the built-in variable {builtin:?} is not supported");
    };
    let ((lane, lanes), size) = (ty.lanes()?, emit.target.size_type());
    let in_dimension = |dimension| {
        let dimension = emit.ir.constant(Type::I32, dimension);
        emit.scalar_builtin(name, &[dimension], Sign::Unsigned, size)
    };
    let answers: Values = match form {
        Form::Dimensions { .. } => (0..3).map(in_dimension).collect::<Result<_>>()?,
        Form::Linear => smallvec![emit.scalar_builtin(name, &[], Sign::Unsigned, size)?],
        Form::Int => smallvec![emit.scalar_builtin(name, &[], Sign::Unsigned, Type::I32)?],
        Form::Mask => emit.builtin(name, &[], Some(&TypeData::number(Type::I32, 4)))?,
    };
    ensure!(answers.len() == lanes.into(), "{builtin:?} has the wrong type");
    let values = answers.into_iter().map(|answer| emit.zext_or_trunc(answer, lane)).collect::<Result<_>>()?;
    let copy = copy_to_temporary(emit, &Operand { ty, values })?;
    Ok(Operand { ty: pointer.to_private()?, values: smallvec![copy] })
}
