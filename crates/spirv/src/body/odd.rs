//! Integers of other widths than 8, 16, 32 and 64, which LLVM makes of switches, bit-fields and copies of small structs.
//!
//! Such a value is kept in the next wider type, with its sign extended. That keeps both orders, so most instructions
//! work on it as they are.

use cruller_ir::{Access, Op as Ir, Type, Value, Values};
use smallvec::smallvec;
use spirv::{CLOp, Op};

use super::{Body, Computation, Computed, Operand};
use crate::types::Ty;
use crate::{Result, bail};

/// The instructions whose result is right once its sign is extended again.
const INDIFFERENT: &[Op] = {
    use Op::*;
    &[
        IAdd,
        ISub,
        IMul,
        SDiv,
        SRem,
        SMod,
        SNegate,
        Not,
        BitwiseAnd,
        BitwiseOr,
        BitwiseXor,
        ShiftLeftLogical,
        ShiftRightArithmetic,
        SConvert,
        UConvert,
        ConvertFToS,
        ConvertFToU,
        Select,
        Load,
        Undef,
        CopyObject,
        ExpectKHR,
        FunctionCall,
    ]
};
const INDIFFERENT_BUILTINS: [CLOp; 5] = [CLOp::s_abs, CLOp::s_min, CLOp::s_max, CLOp::u_min, CLOp::u_max];

impl Body<'_, '_> {
    /// The instructions that such an integer needs done another way.
    pub(super) fn odd_integers(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        let first = words.0.first().and_then(|&id| self.type_of(id)).and_then(|ty| ty.odd_bits);
        let value = match (op, first, ty.odd_bits) {
            (_, None, None) => return Ok(None),
            (Op::UConvert | Op::ConvertUToF | Op::BitCount | Op::BitReverse, Some(bits), _) => {
                let [a] = self.operands(&mut words)?;
                let (a, (to, _)) = (self.without_sign(&a, bits)?, ty.lanes()?);
                match op {
                    Op::UConvert => self.resize(a, to, false)?,
                    Op::ConvertUToF => self.ir.typed(Ir::UToF, &[a], to),
                    Op::BitCount => self.unary(op, a, to)?,
                    _ => {
                        let reversed = self.reversed(a)?;
                        self.shift(Ir::ShrU, reversed, self.ir.ty(a).bits() - bits)
                    }
                }
            }
            (Op::UDiv | Op::UMod | Op::ShiftRightLogical, Some(bits), _) => {
                let [a, b] = self.operands(&mut words)?;
                let (a, b) = (self.without_sign(&a, bits)?, self.without_sign(&b, bits)?);
                let ir = [(Op::UDiv, Ir::DivU), (Op::UMod, Ir::RemU)].into_iter().find(|row| row.0 == op);
                self.binary(ir.map_or(Ir::ShrU, |row| row.1), a, b)?
            }
            (Op::ExtInst, ..) if INDIFFERENT_BUILTINS.iter().any(|&known| words.0.get(1) == Some(&(known as u32))) => {
                return Ok(None);
            }
            (Op::Bitcast, Some(bits), _) => bail!("not supported for integers of {bits} bits"),
            (_, _, Some(bits)) if !INDIFFERENT.contains(&op) => bail!("not supported for integers of {bits} bits"),
            _ => return Ok(None),
        };
        Ok(Some(smallvec![value]))
    }

    fn without_sign(&mut self, operand: &Operand, bits: u32) -> Result<Value> {
        let value = operand.scalar()?;
        let mask = self.ir.constant(self.ir.ty(value), (1 << bits) - 1);
        Ok(self.ir.op(Ir::And, &[value, mask]))
    }

    /// Puts a result of this type in its proper form. Its scalars are known to match the type.
    pub(super) fn with_sign_extended(&mut self, ty: &Ty, values: Values) -> Values {
        let Some(bits) = ty.odd_bits else { return values };
        let spare = self.ir.ty(values[0]).bits() - bits;
        let raised = self.shift(Ir::Shl, values[0], spare);
        smallvec![self.shift(Ir::ShrS, raised, spare)]
    }

    /// Reads only the bytes that hold its `bits`.
    pub(super) fn load_odd(&mut self, address: Value, ty: Type, bits: u32, access: Access) -> Values {
        let load = |index: u32| {
            let address = self.offset(address, index.into());
            self.ir.load(Access { align: 1, ..access }, address, Type::I8, 1)[0]
        };
        let bytes: Values = (0..bits.div_ceil(8)).map(load).collect();
        smallvec![self.join(&bytes, ty)]
    }

    pub(super) fn store_odd(&mut self, address: Value, value: &Operand, bits: u32, access: Access) -> Result<()> {
        let value = self.without_sign(value, bits)?;
        for index in 0..bits.div_ceil(8) {
            let (address, lowered) = (self.offset(address, index.into()), self.shift(Ir::ShrU, value, 8 * index));
            let byte = self.ir.resize(lowered, Type::I8, false);
            self.ir.store(Access { align: 1, ..access }, address, &[byte]);
        }
        Ok(())
    }
}
