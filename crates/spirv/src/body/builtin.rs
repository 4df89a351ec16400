//! Calls into the built-in library, and built-in variables.

use cruller_ir::{BuiltinKey, FuncId, Function, Linkage, Op as Ir, SourceType, Type, Value, Values};
use smallvec::smallvec;
use spirv::{BuiltIn, Op};

use super::memory::natural;
use super::{Body, Operand};
use crate::binary::{Id, Words};
use crate::constant::Constant;
use crate::types::{Ty, TypeData, scalar};
use crate::{Result, bail, ensure};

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

impl Body<'_, '_> {
    /// Calls the overload of `name` for these arguments, each with whether its integers are signed.
    pub(super) fn builtin(&mut self, name: &str, args: &[(&Operand, bool)], result: Option<&Ty>) -> Result<Values> {
        let params =
            args.iter().map(|(arg, signed)| self.module.source_type(&arg.ty, *signed)).collect::<Result<_>>()?;
        let values: Values = args.iter().flat_map(|(arg, _)| arg.values.iter().copied()).collect();
        let results = result.map(|ty| self.module.scalars(ty)).transpose()?.unwrap_or_default();
        Ok(self.call_builtin(BuiltinKey { name: name.into(), params }, &values, &results))
    }

    /// For a built-in of scalars that takes floats or unsigned integers.
    pub(super) fn scalar_builtin(&mut self, name: &str, args: &[Value], result: Type) -> Result<Value> {
        self.signed_builtin(name, args, false, result)
    }

    pub(super) fn signed_builtin(&mut self, name: &str, args: &[Value], signed: bool, result: Type) -> Result<Value> {
        ensure!(args.iter().all(|&arg| self.ir.ty(arg).space().is_none()), "a number is needed");
        let params = args.iter().map(|&arg| SourceType::Number(scalar(self.ir.ty(arg), signed), 1)).collect();
        Ok(self.call_builtin(BuiltinKey { name: name.into(), params }, args, &[result])[0])
    }

    pub(super) fn call_builtin(&mut self, key: BuiltinKey, args: &[Value], results: &[Type]) -> Values {
        let callee = self.declare_builtin(key, args.iter().map(|&arg| self.ir.ty(arg)).collect(), results);
        self.ir.multi(Ir::Call(callee), args, results)
    }

    pub(super) fn declare_builtin(&mut self, key: BuiltinKey, params: Vec<Type>, results: &[Type]) -> FuncId {
        let functions = &mut self.module.module.functions;
        let declare = |key: &BuiltinKey| {
            functions.push(Function::declare(&key.name, Linkage::Builtin(key.clone()), params, results.to_vec()))
        };
        *self.module.builtins.entry(key).or_insert_with_key(declare)
    }

    /// The address of a fresh private copy, which the optimiser removes. Producers declare these in any space.
    pub(super) fn builtin_variable(&mut self, builtin: BuiltIn, pointer: Ty) -> Result<Operand> {
        let ty = self.module.pointee(&pointer)?;
        let ((name, form), (lane, lanes)) = (work_item_function(builtin)?, ty.lanes()?);
        let size = self.module.target.size_type();
        let in_dimension = |dimension| {
            let dimension = self.ir.constant(Type::I32, dimension);
            self.scalar_builtin(name, &[dimension], size)
        };
        let answers: Values = match form {
            Form::Dimensions => (0..3).map(in_dimension).collect::<Result<_>>()?,
            Form::Size => smallvec![self.scalar_builtin(name, &[], size)?],
            Form::Int => smallvec![self.scalar_builtin(name, &[], Type::I32)?],
            Form::Mask => self.builtin(name, &[], Some(&TypeData::number(Type::I32, 4)))?,
        };
        ensure!(answers.len() == lanes.into(), "{builtin:?} has the wrong type");
        let values = answers.into_iter().map(|answer| self.resize(answer, lane, false)).collect::<Result<_>>()?;
        let address = self.temporary(&ty, ty.align)?;
        let access = natural(&ty);
        self.store(address, &Operand { ty, values }, access)?;
        Ok(Operand { ty: pointer.to_private()?, values: smallvec![address] })
    }

    /// The type that a result really has: a pointer into a built-in variable points into the private copy.
    pub(super) fn follow_builtin_copy(&mut self, op: Op, ty: &Ty, result: Id, operands: Words) -> Result<Ty> {
        use Op::{AccessChain, Bitcast, CopyObject, InBoundsAccessChain, InBoundsPtrAccessChain, PtrAccessChain};
        let derives = matches!(
            op,
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | Bitcast | CopyObject
        );
        let is_builtin = |base: &Id| {
            self.into_builtins.contains(base)
                || matches!(self.module.constants.get(base), Some((_, Constant::BuiltIn(_))))
        };
        if !derives || !operands.0.first().is_some_and(is_builtin) {
            return Ok(ty.clone());
        }
        self.into_builtins.insert(result);
        ty.to_private()
    }
}
