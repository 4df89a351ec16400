//! Arithmetic on scalar constants. An integer is kept extended to 64 bits by its sign, and a float as its own bits.

use cruller_ir::Scalar;
use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use crate::operator::{BinaryOp, UnaryOp};
use crate::types::{Sign, is_float};

/// Cuts `bits` to the type's width, and extends them again.
pub(crate) fn narrow(scalar: Scalar, bits: u64) -> u64 {
    if scalar.is_signed_int() { scalar.ty().signed(bits) as u64 } else { bits & scalar.ty().mask() }
}

pub(crate) fn integer_value(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed_int() { (bits as i64).into() } else { bits.into() }
}

pub(crate) fn to_f64(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::Half => half::f16::from_bits(bits as u16).to_f64(),
        Scalar::Float => f32::from_bits(bits as u32).into(),
        Scalar::Double => f64::from_bits(bits),
        _ => integer_value(scalar, bits) as f64,
    }
}

pub(crate) fn from_f64(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::Half => {
            let half: Half = Double::from_bits(value.to_bits().into()).convert(&mut false).value;
            half.to_bits() as u64
        }
        Scalar::Float => (value as f32).to_bits().into(),
        Scalar::Double => value.to_bits(),
        Scalar::Bool => (value != 0.0).into(),
        // Saturates, as the same conversion does at run time.
        _ if scalar.is_signed_int() => {
            let most = (scalar.ty().mask() >> 1) as i64;
            (value as i64).clamp(-most - 1, most) as u64
        }
        _ => (value as u64).min(scalar.ty().mask()),
    }
}

pub(crate) fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match to {
        _ if from == to => bits,
        _ if is_float(from) => from_f64(to, to_f64(from, bits)),
        Scalar::Bool => (bits != 0).into(),
        // Going through `f64` would round twice.
        Scalar::Float => (integer_value(from, bits) as f32).to_bits().into(),
        Scalar::Half | Scalar::Double => from_f64(to, to_f64(from, bits)),
        _ => narrow(to, bits),
    }
}

pub(crate) fn is_true(scalar: Scalar, bits: u64) -> bool {
    convert(scalar, Scalar::Bool, bits) != 0
}

/// `!` gives 0 or 1.
pub(crate) fn unary(op: UnaryOp, scalar: Scalar, bits: u64) -> u64 {
    match op {
        UnaryOp::Negate if is_float(scalar) => bits ^ 1 << (scalar.ty().bits() - 1),
        UnaryOp::Negate => narrow(scalar, bits.wrapping_neg()),
        UnaryOp::Complement => narrow(scalar, !bits),
        UnaryOp::Not => (!is_true(scalar, bits)).into(),
    }
}

/// A comparison gives 0 or 1. `None` is an integer division by zero.
pub(crate) fn binary(op: BinaryOp, scalar: Scalar, a: u64, b: u64) -> Option<u64> {
    if !is_float(scalar) {
        let [a, b] = [a, b].map(|bits| integer_value(scalar, bits) as u128);
        return Some(narrow(scalar, op.on_integers(a, b, scalar.ty().bits(), Sign::of(scalar))? as u64));
    }
    // An `f64` has over twice the digits of the narrower types, so rounding twice does no harm.
    let (x, y) = (to_f64(scalar, a), to_f64(scalar, b));
    let value = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x * y,
        BinaryOp::Div => x / y,
        BinaryOp::And => return Some((x != 0.0 && y != 0.0).into()),
        BinaryOp::Or => return Some((x != 0.0 || y != 0.0).into()),
        _ => return Some(op.holds(x.partial_cmp(&y)).into()),
    };
    Some(from_f64(scalar, value))
}
