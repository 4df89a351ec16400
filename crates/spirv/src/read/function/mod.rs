//! The instructions of one function.
//!
//! [`control`] walks the blocks, and [`dispatch`] hands each instruction to its family. A family reads its operands from
//! the [`Body`](body::Body), and the steps that then make its result take only the [`Emitter`](emitter::Emitter).

mod access;
mod body;
mod builtin_variable;
mod control;
mod dispatch;
mod emitter;
mod helper;
mod operand;
mod pointers;

// The families.
mod arithmetic;
mod atomic;
mod bits;
mod call;
mod composite;
mod convert;
mod enqueue;
mod extended;
mod group;
mod image;
mod intel_sub_group;
mod memory;
mod odd;
mod pipe;

use cruller_ir::{Function, Values};

use super::declared::Declared;
use super::output::Output;
use super::ty::Ty;
use crate::binary::{Id, Instruction, Words};
use crate::error::Result;
use body::Body;

/// Translates the body of the function `id`, from its first label.
pub fn define(declared: &Declared, output: &mut Output, id: Id, code: &[Instruction]) -> Result<()> {
    let signature = declared.signatures.get(id)?;
    let declaration = output.module.functions[signature.function].clone();
    let mut body = Body::new(declared, output, declaration, dispatch::evaluate);
    call::receive(&mut body, &signature.parameters)?;
    control::translate_blocks(&mut body, code)?;
    output.module.functions[signature.function] = body.emit.ir.func;
    Ok(())
}

/// A function that computes an `OpSpecConstantOp` of type `ty`, and the values in it that are the result.
pub fn constant_operation(
    declared: &Declared,
    output: &mut Output,
    ty: &Ty,
    id: Id,
    words: Words,
) -> Result<(Function, Values)> {
    let mut body = Body::new(declared, output, Function::default(), dispatch::evaluate);
    let results = body.constant_operation(ty, id, words)?;
    Ok((body.emit.ir.func, results))
}
