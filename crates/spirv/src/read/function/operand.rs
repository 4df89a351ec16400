//! What instructions take and give.

use cruller_ir::{Type, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use crate::binary::{Id, Words};
use crate::error::{Result, bail, ensure};
use crate::read::ty::{Ty, TypeData};

/// A value, whose scalars are known to match its type.
#[derive(Clone)]
pub struct Operand {
    pub ty: Ty,
    pub values: Values,
}

impl Operand {
    /// One scalar, whose type is `ty`.
    pub fn number(ty: Type, value: Value) -> Operand {
        Operand { ty: TypeData::number(ty, 1), values: smallvec![value] }
    }

    pub fn scalar(&self) -> Result<Value> {
        let &[value] = &self.values[..] else { bail!("a scalar is needed") };
        Ok(value)
    }
}

/// An instruction that has a result.
#[derive(Clone, Copy)]
pub struct Computation<'t> {
    pub op: Op,
    pub ty: &'t Ty,
    pub id: Id,
    pub words: Words<'t>,
}

/// `None` if the instruction belongs to another family.
pub type Computed = Result<Option<Values>>;

/// Applies `each` to the operands' first lanes, then their second, and so on.
pub fn lanewise<const N: usize>(
    operands: [&Operand; N],
    mut each: impl FnMut([Value; N]) -> Result<Value>,
) -> Result<Values> {
    let lanes = operands[0].values.len();
    ensure!(operands.iter().all(|operand| operand.values.len() == lanes), "the operands' lengths differ");
    (0..lanes).map(|lane| each(operands.map(|operand| operand.values[lane]))).collect()
}

/// How the name of a built-in says that it moves this many lanes.
pub fn width_suffix(lanes: u8) -> String {
    if lanes == 1 { String::new() } else { lanes.to_string() }
}
