//! Calls of the library's helpers for pipes and device-side enqueue, whose parameters are plainer than SPIR-V's operands.

use cruller_ir::{BuiltinKey, Pointee, Scalar, SourceType, Space, Type, Value, Values};

use super::Body;
use crate::binary::Id;
use crate::{Result, bail};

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
            let value = body.operand(id)?.scalar()?;
            let converted = match (ty, body.ir.ty(value)) {
                (SourceType::Number(scalar, _), given) if given.is_int() => body.resize(value, scalar.ty(), false)?,
                (SourceType::Pointer(space, _), Type::Ptr(_)) => body.cast_pointer(value, Type::Ptr(space))?,
                _ => bail!("%{id} has the wrong type"),
            };
            self = self.with(ty, &[converted]);
        }
        Ok(self)
    }

    pub fn call(self, body: &mut Body, name: &str, results: &[Type]) -> Values {
        body.call_builtin(BuiltinKey { name: format!("__{name}"), params: self.params }, &self.values, results)
    }
}
