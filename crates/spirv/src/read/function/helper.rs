//! Calls of the library's helpers for pipes and device-side enqueue, whose parameters are plainer than SPIR-V's operands.

use cruller_ir::{BuiltinKey, Pointee, Scalar, SourceType, Space, Type, Value, Values};

use super::body::Body;
use super::emitter::Emitter;
use crate::binary::{Id, Words};
use crate::error::{Result, bail};

pub const INT: SourceType = SourceType::Number(Scalar::Int, 1);
pub const UINT: SourceType = SourceType::Number(Scalar::UInt, 1);
pub const ULONG: SourceType = SourceType::Number(Scalar::ULong, 1);
pub const BYTES: SourceType = SourceType::Pointer(Space::Generic, Pointee::Void);

/// The arguments of one call, so far.
#[derive(Default)]
pub struct Helper {
    params: Vec<SourceType>,
    values: Values,
}

impl Helper {
    /// Adds values that are known to suit the type.
    pub fn with(mut self, ty: SourceType, values: &[Value]) -> Helper {
        self.params.push(ty);
        self.values.extend_from_slice(values);
        self
    }

    /// Adds scalar operands, each converted to its parameter's type.
    pub fn with_operands(mut self, body: &mut Body, operands: &[(Id, SourceType)]) -> Result<Helper> {
        for &(id, ty) in operands {
            let value = body.scalar(id)?;
            let converted = match (ty, body.emit.ir.ty(value)) {
                (SourceType::Number(scalar, _), given) if given.is_int() => {
                    body.emit.zext_or_trunc(value, scalar.ty())?
                }
                (SourceType::Pointer(space, _), Type::Ptr(_)) => body.emit.cast_pointer(value, Type::Ptr(space))?,
                _ => bail!("%{id} has the wrong type"),
            };
            self = self.with(ty, &[converted]);
        }
        Ok(self)
    }

    pub fn call(self, emit: &mut Emitter, name: &str, results: &[Type]) -> Values {
        emit.call_builtin(BuiltinKey { name: format!("__{name}"), params: self.params }, &self.values, results)
    }
}

/// A helper's name, its parameters and its result. An instruction's operands after those are not needed.
pub type Row = (&'static str, &'static [SourceType], &'static [Type]);

/// Calls a helper with an instruction's own operands, in order.
pub fn call_with_operands(
    body: &mut Body,
    name: &str,
    params: &[SourceType],
    results: &[Type],
    mut words: Words,
) -> Result<Values> {
    let operands = params.iter().map(|&ty| Ok((words.word()?, ty))).collect::<Result<Vec<_>>>()?;
    Ok(Helper::default().with_operands(body, &operands)?.call(&mut body.emit, name, results))
}
