//! Bit fields, dot products of integers, and conversions to shorter floats.

use cruller_ir::{Builder, FloatCond, IntCond, Op as Ir, Type, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use super::body::Body;
use super::emitter::Emitter;
use super::operand::{Computation, Computed, Operand, lanewise};
use crate::error::{Result, bail, ensure};
use crate::read::ty::Sign;

/// 2^-14, the least normal `half`, as a `float`.
const LEAST_HALF: u64 = 0x3880_0000;
const FLOAT_SIGN: u64 = 1 << 31;

pub fn compute(body: &mut Body, computation: Computation) -> Computed {
    let Computation { op, mut words, .. } = computation;
    let step: fn(&mut Emitter, Value) -> Result<Value> = match op {
        Op::BitReverse => reversed,
        Op::QuantizeToF16 => |emit, value| Ok(quantised(&mut emit.ir, value)),
        Op::ConvertFToBF16INTEL => to_bfloat,
        Op::ConvertBF16ToFINTEL => from_bfloat,
        Op::BitFieldInsert => {
            let [base, new, offset, count] = body.operands(&mut words)?;
            return lanewise([&base, &new], |[base, new]| {
                let field = Field::within(&mut body.emit, base, &offset, &count)?;
                Ok(field.insert(&mut body.emit.ir, base, new))
            })
            .map(Some);
        }
        Op::BitFieldUExtract | Op::BitFieldSExtract => {
            let [base, offset, count] = body.operands(&mut words)?;
            let sign = if op == Op::BitFieldSExtract { Sign::Signed } else { Sign::Unsigned };
            return lanewise([&base], |[base]| {
                let field = Field::within(&mut body.emit, base, &offset, &count)?;
                Ok(field.extract(&mut body.emit.ir, base, sign))
            })
            .map(Some);
        }
        _ => return dot_product(body, computation),
    };
    let [operand] = body.operands(&mut words)?;
    lanewise([&operand], |[lane]| step(&mut body.emit, lane)).map(Some)
}

/// The IR reverses 32 bits at a time.
pub fn reversed(emit: &mut Emitter, value: Value) -> Result<Value> {
    let ty = emit.ir.ty(value);
    let wide = emit.zext_or_trunc(value, Type::I64)?;
    let halves = [emit.shift(Ir::ShrU, wide, 32), wide].map(|half| {
        let half = emit.ir.zext_or_trunc(half, Type::I32);
        emit.ir.op(Ir::BitReverse, &[half])
    });
    let whole = emit.join(&halves, Type::I64);
    let lowered = emit.shift(Ir::ShrU, whole, 64 - ty.bits());
    emit.zext_or_trunc(lowered, ty)
}

struct Field {
    /// As a shift's count.
    offset: Value,
    /// As many low bits as the field has.
    mask: Value,
}

impl Field {
    fn within(emit: &mut Emitter, base: Value, offset: &Operand, count: &Operand) -> Result<Field> {
        let ty = emit.ir.ty(base);
        ensure!(ty.is_int(), "an integer is needed");
        let offset = emit.zext_or_trunc(offset.scalar()?, Type::I32)?;
        let count = emit.zext_or_trunc(count.scalar()?, Type::I32)?;
        let (ones, width) = (emit.ir.constant(ty, u64::MAX), emit.ir.constant(Type::I32, ty.bits().into()));
        let above = emit.ir.op(Ir::Shl, &[ones, count]);
        let (is_whole, below) = (emit.ir.op(Ir::ICmp(IntCond::GeU), &[count, width]), emit.not(above));
        Ok(Field { offset, mask: emit.ir.op(Ir::Select, &[is_whole, ones, below]) })
    }

    fn insert(self, ir: &mut Builder, base: Value, new: Value) -> Value {
        let [new, mask] = [new, self.mask].map(|value| ir.op(Ir::Shl, &[value, self.offset]));
        let differences = ir.op(Ir::Xor, &[base, new]);
        let changes = ir.op(Ir::And, &[differences, mask]);
        ir.op(Ir::Xor, &[base, changes])
    }

    fn extract(self, ir: &mut Builder, base: Value, sign: Sign) -> Value {
        let lowered = ir.op(Ir::ShrU, &[base, self.offset]);
        let bits = ir.op(Ir::And, &[lowered, self.mask]);
        if sign == Sign::Unsigned {
            return bits;
        }
        let rest = ir.op_const(Ir::ShrU, self.mask, 1);
        let top_bit = ir.op(Ir::Xor, &[self.mask, rest]);
        let flipped = ir.op(Ir::Xor, &[bits, top_bit]);
        ir.op(Ir::Sub, &[flipped, top_bit])
    }
}

/// Rounds to a `half` and back. What would be a denormal there becomes zero.
fn quantised(ir: &mut Builder, value: Value) -> Value {
    let half = ir.typed(Ir::FConvert, &[value], Type::F16);
    let rounded = ir.typed(Ir::FConvert, &[half], Type::F32);
    let sizes = [ir.op(Ir::FAbs, &[rounded]), ir.constant(Type::F32, LEAST_HALF)];
    let bits = [ir.typed(Ir::Bitcast, &[rounded], Type::I32), ir.constant(Type::I32, FLOAT_SIGN)];
    let (is_tiny, sign) = (ir.op(Ir::FCmp(FloatCond::Lt), &sizes), ir.op(Ir::And, &bits));
    let zero = ir.typed(Ir::Bitcast, &[sign], Type::F32);
    ir.op(Ir::Select, &[is_tiny, zero, rounded])
}

/// The upper half of a `float`, rounded to the nearest and then to even. A NaN stays one.
fn to_bfloat(emit: &mut Emitter, value: Value) -> Result<Value> {
    let (bits, ir) = (emit.reinterpret(value, Type::I32)?, &mut emit.ir);
    let [one, under_half, quiet] = [1, 0x7fff, 1 << 22].map(|bits| ir.constant(Type::I32, bits));
    let upper = ir.op_const(Ir::ShrU, bits, 16);
    let is_odd = ir.op(Ir::And, &[upper, one]);
    let increment = ir.op(Ir::Add, &[is_odd, under_half]);
    let is_nan = ir.op(Ir::FCmp(FloatCond::Ne), &[value, value]);
    let choice = [is_nan, ir.op(Ir::Or, &[bits, quiet]), ir.op(Ir::Add, &[bits, increment])];
    let rounded = ir.op(Ir::Select, &choice);
    let upper = ir.op_const(Ir::ShrU, rounded, 16);
    Ok(ir.zext_or_trunc(upper, Type::I16))
}

fn from_bfloat(emit: &mut Emitter, value: Value) -> Result<Value> {
    let halves = [emit.ir.constant(Type::I16, 0), emit.reinterpret(value, Type::I16)?];
    let bits = emit.join(&halves, Type::I32);
    emit.reinterpret(bits, Type::F32)
}

fn dot_product(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    let (first_sign, second_sign) = match op {
        Op::SDot | Op::SDotAccSat => (Sign::Signed, Sign::Signed),
        Op::SUDot | Op::SUDotAccSat => (Sign::Signed, Sign::Unsigned),
        Op::UDot | Op::UDotAccSat => (Sign::Unsigned, Sign::Unsigned),
        _ => return Ok(None),
    };
    let ([a, b], (result, _), emit) = (body.operands(&mut words)?, ty.lanes()?, &mut body.emit);
    let (a, b) = (factors(emit, &a, result, first_sign)?, factors(emit, &b, result, second_sign)?);
    ensure!(a.len() == b.len(), "the operands' lengths differ");
    let mut sum = emit.ir.constant(result, 0);
    for (a, b) in a.into_iter().zip(b) {
        let product = emit.ir.op(Ir::Mul, &[a, b]);
        sum = emit.ir.op(Ir::Add, &[sum, product]);
    }
    if matches!(op, Op::SDotAccSat | Op::SUDotAccSat | Op::UDotAccSat) {
        let start = body.scalar(words.word()?)?;
        sum = body.emit.scalar_builtin("add_sat", &[sum, start], first_sign, result)?;
    }
    Ok(Some(smallvec![sum]))
}

/// A vector's lanes, or the four bytes that a scalar packs, as `ty`.
fn factors(emit: &mut Emitter, vector: &Operand, ty: Type, sign: Sign) -> Result<Values> {
    let lanes = match vector.ty.lanes()? {
        (Type::I32, 1) => {
            let bytes = [0, 8, 16, 24].map(|bits| emit.shift(Ir::ShrU, vector.values[0], bits));
            bytes.into_iter().map(|byte| emit.ir.zext_or_trunc(byte, Type::I8)).collect()
        }
        (_, 1) => bail!("a packed vector has 32 bits"),
        _ => vector.values.clone(),
    };
    lanes.into_iter().map(|lane| emit.resize(lane, ty, sign)).collect()
}
