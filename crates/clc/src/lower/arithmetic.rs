//! Operators and conversions on values that have been computed.

use cruller_ir::{self as ir, Builder, FloatCond, IntCond, Op, Value, Values};

use super::representation::Representation;
use crate::operator::BinaryOp;
use crate::types::{Sign, Type, is_float};

/// The instruction for an operator whose operands have this type.
pub(super) fn operation(op: BinaryOp, ty: Type) -> Op {
    use {FloatCond as F, IntCond as I};
    let compare = |float, signed, unsigned| [Op::FCmp(float), Op::ICmp(signed), Op::ICmp(unsigned)];
    let [float, signed, unsigned] = match op {
        BinaryOp::Add => [Op::FAdd, Op::Add, Op::Add],
        BinaryOp::Sub => [Op::FSub, Op::Sub, Op::Sub],
        BinaryOp::Mul => [Op::FMul, Op::Mul, Op::Mul],
        BinaryOp::Div => [Op::FDiv, Op::DivS, Op::DivU],
        BinaryOp::Rem => [Op::RemS, Op::RemS, Op::RemU],
        BinaryOp::Shl => [Op::Shl; 3],
        BinaryOp::Shr => [Op::ShrS, Op::ShrS, Op::ShrU],
        BinaryOp::BitAnd | BinaryOp::And => [Op::And; 3],
        BinaryOp::BitOr | BinaryOp::Or => [Op::Or; 3],
        BinaryOp::BitXor => [Op::Xor; 3],
        BinaryOp::Eq => compare(F::Eq, I::Eq, I::Eq),
        BinaryOp::Ne => compare(F::Ne, I::Ne, I::Ne),
        BinaryOp::Lt => compare(F::Lt, I::LtS, I::LtU),
        BinaryOp::Le => compare(F::Le, I::LeS, I::LeU),
        BinaryOp::Gt => compare(F::Gt, I::GtS, I::GtU),
        BinaryOp::Ge => compare(F::Ge, I::GeS, I::GeU),
    };
    match ty {
        Type::Number(scalar, _) | Type::Atomic(scalar) if is_float(scalar) => float,
        _ if ty.sign() == Sign::Signed => signed,
        _ => unsigned,
    }
}

/// Applies `step` to each lane.
pub(super) fn each(builder: &mut Builder, lanes: Values, step: impl Fn(&mut Builder, Value) -> Value) -> Values {
    lanes.into_iter().map(|lane| step(builder, lane)).collect()
}

/// Extends or truncates an integer of this sign. A constant stays one.
pub(super) fn resize(builder: &mut Builder, value: Value, to: ir::Type, sign: Sign) -> Value {
    match (builder.func.as_const(value), sign) {
        (Some(bits), Sign::Signed) => builder.constant(to, builder.ty(value).signed(bits) as u64),
        (Some(bits), Sign::Unsigned) => builder.constant(to, bits),
        (None, sign) => builder.resize(value, to, sign),
    }
}

pub(super) fn compare_with_zero(builder: &mut Builder, condition: IntCond, value: Value) -> Value {
    let zero = builder.constant(builder.ty(value), 0);
    builder.op(Op::ICmp(condition), &[value, zero])
}

pub(super) fn is_nonzero(builder: &mut Builder, value: Value) -> Value {
    match builder.ty(value) {
        ir::Type::I1 => value,
        ty if ty.is_float() => {
            let zero = builder.constant(ty, 0);
            builder.op(Op::FCmp(FloatCond::Ne), &[value, zero])
        }
        _ => compare_with_zero(builder, IntCond::Ne, value),
    }
}

pub(super) fn complement(builder: &mut Builder, value: Value) -> Value {
    let ones = builder.constant(builder.ty(value), u64::MAX);
    builder.op(Op::Xor, &[value, ones])
}

pub(super) fn negate(builder: &mut Builder, value: Value) -> Value {
    let ty = builder.ty(value);
    if ty.is_float() {
        return builder.op(Op::FNeg, &[value]);
    }
    let zero = builder.constant(ty, 0);
    builder.op(Op::Sub, &[zero, value])
}

/// Truth as a vector has it: all ones in a lane.
pub(super) fn masks(builder: &mut Builder, truths: Values, lane: ir::Type) -> Values {
    each(builder, truths, |builder, truth| resize(builder, truth, lane, Sign::Signed))
}

/// Converts one lane.
pub(super) fn convert(
    builder: &mut Builder,
    representation: Representation,
    mut value: Value,
    from: Type,
    to: Type,
) -> Value {
    let (source, target, size_type) = (builder.ty(value), representation.lane_type(to), representation.size_type());
    let op = match (source, target) {
        _ if source == target => return value,
        (ir::Type::Ptr(_), ir::Type::Ptr(_)) => Op::SpaceCast,
        (ir::Type::Ptr(_), _) => {
            let address = builder.typed(Op::PtrToInt, &[value], size_type);
            return resize(builder, address, target, Sign::Unsigned);
        }
        (_, ir::Type::Ptr(_)) => {
            value = resize(builder, value, size_type, from.sign());
            Op::IntToPtr
        }
        _ if source.is_int() && target.is_int() => return resize(builder, value, target, from.sign()),
        _ if source.is_int() => {
            if source == ir::Type::I1 {
                value = resize(builder, value, ir::Type::I32, Sign::Unsigned);
            }
            if from.sign() == Sign::Signed { Op::SToF } else { Op::UToF }
        }
        _ if target.is_float() => Op::FConvert,
        _ if to.sign() == Sign::Signed => Op::FToS,
        _ => Op::FToU,
    };
    builder.typed(op, &[value], target)
}

fn bitcast(builder: &mut Builder, value: Value, to: ir::Type) -> Value {
    if builder.ty(value) == to { value } else { builder.typed(Op::Bitcast, &[value], to) }
}

/// The bits of `lanes`, as `count` lanes of type `target`.
pub(super) fn reinterpret(builder: &mut Builder, lanes: Values, target: ir::Type, count: usize) -> Values {
    let source = builder.ty(lanes[0]);
    if source.bits() == target.bits() {
        return (0..count).map(|lane| bitcast(builder, lanes[lane.min(lanes.len() - 1)], target)).collect();
    }
    let [source_bits, target_bits] =
        [source, target].map(|ty| ir::Type::int(ty.bits()).expect("every float is as wide as an integer"));
    let lanes = each(builder, lanes, |builder, lane| bitcast(builder, lane, source_bits));
    let regrouped = (0..count).map(|lane| bits_at(builder, &lanes, lane as u32 * target.bits(), target_bits)).collect();
    each(builder, regrouped, |builder, lane| bitcast(builder, lane, target))
}

/// The integer at a bit offset in the lanes, taken as little-endian memory. What lies past them is zero.
fn bits_at(builder: &mut Builder, lanes: &[Value], offset: u32, ty: ir::Type) -> Value {
    let width = builder.ty(lanes[0]).bits();
    let covered = lanes.iter().skip((offset / width) as usize).take(ty.bits().div_ceil(width) as usize);
    let mut result = None;
    for (index, &lane) in (0..).zip(covered) {
        let lowered = shift(builder, Op::ShrU, lane, offset % width);
        let resized = resize(builder, lowered, ty, Sign::Unsigned);
        let part = shift(builder, Op::Shl, resized, index * width);
        result = Some(result.map_or(part, |rest| builder.op(Op::Or, &[rest, part])));
    }
    result.unwrap_or_else(|| builder.constant(ty, 0))
}

fn shift(builder: &mut Builder, op: Op, value: Value, by: u32) -> Value {
    let count = builder.constant(ir::Type::I32, by.into());
    if by == 0 { value } else { builder.op(op, &[value, count]) }
}
