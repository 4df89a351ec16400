//! Calls of a module's own functions, from both sides.

use cruller_ir::{Op as Ir, Values};
use smallvec::smallvec;
use spirv::Op;

use super::access::{copy_to_temporary, load, natural};
use super::body::Body;
use super::operand::{Computation, Computed};
use crate::binary::Words;
use crate::error::{Result, ensure};
use crate::read::signatures::Parameter;

/// LLVM's translator writes this intrinsic as a function whose body gives the wrong flag, and knows it again by its name
/// when it reads the module. So must others.
const MULTIPLY_WITH_OVERFLOW: &str = "spirv.llvm_umul_with_overflow_i";

/// Gives each parameter its value, at the start of a function.
pub fn receive(body: &mut Body, parameters: &[Parameter]) -> Result<()> {
    let mut given = body.emit.ir.params().into_iter();
    for Parameter { id, ty, .. } in parameters {
        let values = match ty.is_aggregate().then(|| given.next()).flatten() {
            Some(copy) => load(&mut body.emit, copy, ty, natural(ty))?,
            None => given.by_ref().take(ty.count as usize).collect(),
        };
        body.define(*id, ty, values)?;
    }
    Ok(())
}

pub fn compute(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    if op != Op::FunctionCall {
        return Ok(None);
    }
    let signature = body.declared.signatures.get(words.word()?)?;
    ensure!(words.0.len() == signature.parameters.len(), "the call has the wrong number of arguments");
    if body.emit.output.module.functions[signature.function].name.starts_with(MULTIPLY_WITH_OVERFLOW) {
        return multiply_with_overflow(body, words).map(Some);
    }
    let (arguments, emit, mut args) = (body.list(words.0)?, &mut body.emit, Values::new());
    for (argument, parameter) in arguments.into_iter().zip(signature.parameters.iter()) {
        if let Some(copied) = &parameter.by_value {
            let (copy, original) = (emit.temporary(copied, copied.align)?, argument.scalar()?);
            emit.ir.inst(Ir::Copy { size: copied.size, align: copied.align as u16 }, &[copy, original], &[]);
            args.push(emit.cast_pointer(copy, emit.ir.ty(original))?);
        } else if argument.ty.is_aggregate() {
            args.push(copy_to_temporary(emit, &argument)?);
        } else {
            args.extend(argument.values);
        }
    }
    Ok(Some(emit.ir.multi(Ir::Call(signature.function), &args, &emit.types.scalars(ty)?)))
}

/// The product of two unsigned integers, and whether it overflowed.
fn multiply_with_overflow(body: &mut Body, mut words: Words) -> Result<Values> {
    let [a, b] = body.operands(&mut words)?;
    let (a, b, emit) = (a.scalar()?, b.scalar()?, &mut body.emit);
    let high = emit.binary(Ir::MulHiU, a, b)?;
    Ok(smallvec![emit.binary(Ir::Mul, a, b)?, emit.is_nonzero(high)])
}
