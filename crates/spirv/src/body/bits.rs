//! Bit fields, dot products of integers, and conversions to shorter floats.

use cruller_ir::{FloatCond, IntCond, Op as Ir, Type, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use super::{Body, Computation, Computed, Operand};
use crate::{Result, bail, ensure};

/// 2^-14, the least normal `half`, as a `float`.
const LEAST_HALF: u64 = 0x3880_0000;
const FLOAT_SIGN: u64 = 1 << 31;

impl Body<'_, '_> {
    pub(super) fn bits(&mut self, computation: Computation) -> Computed {
        let Computation { op, mut words, .. } = computation;
        Ok(Some(match op {
            Op::BitReverse => {
                let [base] = self.operands(&mut words)?;
                self.lanewise([&base], |body, [base]| body.reversed(base))?
            }
            Op::BitFieldInsert => {
                let [base, field, offset, count] = self.operands(&mut words)?;
                self.lanewise([&base, &field], |body, [base, field]| {
                    let (offset, mask) = body.field(base, &offset, &count)?;
                    let [field, mask] = [field, mask].map(|value| body.ir.op(Ir::Shl, &[value, offset]));
                    let differences = body.ir.op(Ir::Xor, &[base, field]);
                    let changes = body.ir.op(Ir::And, &[differences, mask]);
                    Ok(body.ir.op(Ir::Xor, &[base, changes]))
                })?
            }
            Op::BitFieldUExtract | Op::BitFieldSExtract => {
                let [base, offset, count] = self.operands(&mut words)?;
                self.lanewise([&base], |body, [base]| {
                    let (offset, mask) = body.field(base, &offset, &count)?;
                    let lowered = body.ir.op(Ir::ShrU, &[base, offset]);
                    let field = body.ir.op(Ir::And, &[lowered, mask]);
                    Ok(if op == Op::BitFieldSExtract { body.sign_extended(field, mask) } else { field })
                })?
            }
            Op::QuantizeToF16 => {
                let [value] = self.operands(&mut words)?;
                self.lanewise([&value], |body, [value]| Ok(body.quantised(value)))?
            }
            Op::ConvertFToBF16INTEL => {
                let [value] = self.operands(&mut words)?;
                self.lanewise([&value], |body, [value]| body.as_bfloat(value))?
            }
            Op::ConvertBF16ToFINTEL => {
                let ([value], zero) = (self.operands(&mut words)?, self.ir.constant(Type::I16, 0));
                self.lanewise([&value], |body, [high]| {
                    let high = body.reinterpret(high, Type::I16)?;
                    let bits = body.join(&[zero, high], Type::I32);
                    body.reinterpret(bits, Type::F32)
                })?
            }
            _ => return self.dot_product(computation),
        }))
    }

    /// The IR reverses 32 bits at a time.
    pub(super) fn reversed(&mut self, value: Value) -> Result<Value> {
        let ty = self.ir.ty(value);
        let wide = self.resize(value, Type::I64, false)?;
        let halves = [self.shift(Ir::ShrU, wide, 32), wide].map(|half| {
            let half = self.ir.resize(half, Type::I32, false);
            self.ir.op(Ir::BitReverse, &[half])
        });
        let whole = self.join(&halves, Type::I64);
        let lowered = self.shift(Ir::ShrU, whole, 64 - ty.bits());
        self.resize(lowered, ty, false)
    }

    /// A field's offset as a shift's count, and as many low bits of `base`'s type as the field has.
    fn field(&mut self, base: Value, offset: &Operand, count: &Operand) -> Result<(Value, Value)> {
        let ty = self.ir.ty(base);
        ensure!(ty.is_int(), "an integer is needed");
        let (offset, count) =
            (self.resize(offset.scalar()?, Type::I32, false)?, self.resize(count.scalar()?, Type::I32, false)?);
        let (ones, width) = (self.ir.constant(ty, u64::MAX), self.ir.constant(Type::I32, ty.bits().into()));
        let above = self.ir.op(Ir::Shl, &[ones, count]);
        let (is_whole, below) = (self.ir.op(Ir::ICmp(IntCond::GeU), &[count, width]), self.not(above));
        Ok((offset, self.ir.op(Ir::Select, &[is_whole, ones, below])))
    }

    fn sign_extended(&mut self, field: Value, mask: Value) -> Value {
        let rest = self.shift(Ir::ShrU, mask, 1);
        let sign = self.ir.op(Ir::Xor, &[mask, rest]);
        let flipped = self.ir.op(Ir::Xor, &[field, sign]);
        self.ir.op(Ir::Sub, &[flipped, sign])
    }

    /// Rounds to a `half` and back. What would be a denormal there becomes zero.
    fn quantised(&mut self, value: Value) -> Value {
        let half = self.ir.typed(Ir::FConvert, &[value], Type::F16);
        let rounded = self.ir.typed(Ir::FConvert, &[half], Type::F32);
        let sizes = [self.ir.op(Ir::FAbs, &[rounded]), self.ir.constant(Type::F32, LEAST_HALF)];
        let bits = [self.ir.typed(Ir::Bitcast, &[rounded], Type::I32), self.ir.constant(Type::I32, FLOAT_SIGN)];
        let (is_tiny, sign) = (self.ir.op(Ir::FCmp(FloatCond::Lt), &sizes), self.ir.op(Ir::And, &bits));
        let zero = self.ir.typed(Ir::Bitcast, &[sign], Type::F32);
        self.ir.op(Ir::Select, &[is_tiny, zero, rounded])
    }

    /// The upper half of a `float`, rounded to the nearest and then to even. A NaN stays one.
    fn as_bfloat(&mut self, value: Value) -> Result<Value> {
        let bits = self.reinterpret(value, Type::I32)?;
        let [one, under_half, quiet] = [1, 0x7fff, 1 << 22].map(|bits| self.ir.constant(Type::I32, bits));
        let upper = self.shift(Ir::ShrU, bits, 16);
        let is_odd = self.ir.op(Ir::And, &[upper, one]);
        let increment = self.ir.op(Ir::Add, &[is_odd, under_half]);
        let is_nan = self.ir.op(Ir::FCmp(FloatCond::Ne), &[value, value]);
        let choice = [is_nan, self.ir.op(Ir::Or, &[bits, quiet]), self.ir.op(Ir::Add, &[bits, increment])];
        let rounded = self.ir.op(Ir::Select, &choice);
        let upper = self.shift(Ir::ShrU, rounded, 16);
        self.resize(upper, Type::I16, false)
    }

    fn dot_product(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        let signs = match op {
            Op::SDot | Op::SDotAccSat => [true, true],
            Op::SUDot | Op::SUDotAccSat => [true, false],
            Op::UDot | Op::UDotAccSat => [false, false],
            _ => return Ok(None),
        };
        let ([a, b], (result, _)) = (self.operands(&mut words)?, ty.lanes()?);
        let (a, b) = (self.factors(&a, result, signs[0])?, self.factors(&b, result, signs[1])?);
        ensure!(a.len() == b.len(), "the operands' lengths differ");
        let mut sum = self.ir.constant(result, 0);
        for factors in a.into_iter().zip(b) {
            let product = self.ir.op(Ir::Mul, &<[Value; 2]>::from(factors));
            sum = self.ir.op(Ir::Add, &[sum, product]);
        }
        if matches!(op, Op::SDotAccSat | Op::SUDotAccSat | Op::UDotAccSat) {
            let start = self.operand(words.word()?)?.scalar()?;
            sum = self.signed_builtin("add_sat", &[sum, start], signs[0], result)?;
        }
        Ok(Some(smallvec![sum]))
    }

    /// A vector's lanes, or the four bytes that a scalar packs, as `ty`.
    fn factors(&mut self, vector: &Operand, ty: Type, signed: bool) -> Result<Values> {
        let lanes = match vector.ty.lanes()? {
            (Type::I32, 1) => {
                let bytes = [0, 8, 16, 24].map(|bits| self.shift(Ir::ShrU, vector.values[0], bits));
                bytes.into_iter().map(|byte| self.ir.resize(byte, Type::I8, false)).collect()
            }
            (_, 1) => bail!("a packed vector has 32 bits"),
            _ => vector.values.clone(),
        };
        lanes.into_iter().map(|lane| self.resize(lane, ty, signed)).collect()
    }
}
