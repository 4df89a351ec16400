//! Floating-point arithmetic under the modes in `cr0`, on any host.
//!
//! Values of every type travel as `f64`. An operation on floats or halves gives a result rounded to odd, which
//! [`Modes::encode`] then rounds as if from the exact value. Which NaN comes out is not specified.

use cruller_hw::Gen;
use cruller_hw::isa::GenType::{self, DF, F, HF};
use half::f16;
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

/// Source of the bits: `%cr0` in IGC's `4_visa_header.md`, and Mesa's `elk_eu_defines.h`.
#[derive(Clone, Copy)]
pub(super) struct Modes(u32);

impl Modes {
    const ROUNDING: u32 = 0x30;
    const KEEP_DF: u32 = 1 << 6;
    pub const KEEP_F: u32 = 1 << 7;
    const KEEP_HF: u32 = 1 << 10;

    pub fn new(control: u32, generation: Gen) -> Self {
        Self(if generation.has_denormal_modes() { control } else { control & !Self::KEEP_F })
    }

    pub fn rounding(self) -> Round {
        [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero]
            [(self.0 & Self::ROUNDING) as usize >> 4]
    }

    pub fn to_nearest(self) -> Self {
        Self(self.0 & !Self::ROUNDING)
    }

    /// Conversions keep denormal halves in every mode.
    pub fn for_conversion(self) -> Self {
        Self(self.0 | Self::KEEP_HF)
    }

    fn flushes(self, ty: GenType) -> bool {
        let keep = match ty {
            DF => Self::KEEP_DF,
            HF => Self::KEEP_HF,
            _ => Self::KEEP_F,
        };
        self.0 & keep == 0
    }

    #[inline]
    pub fn decode(self, ty: GenType, bits: u64) -> f64 {
        let value = widen(ty, bits);
        if value.abs() < smallest_normal(ty) && self.flushes(ty) { 0f64.copysign(value) } else { value }
    }

    #[inline]
    pub fn encode(self, ty: GenType, mut value: f64) -> u64 {
        if value.abs() < smallest_normal(ty) && self.flushes(ty) {
            // As on x86, a result is tiny if it would be after rounding with no limit on the exponent.
            let tiny = ty == DF || widen(ty, self.narrow(ty, 2.0 * value)).abs() < 2.0 * smallest_normal(ty);
            value = if tiny { 0f64.copysign(value) } else { value };
        }
        self.narrow(ty, value)
    }

    #[inline]
    fn narrow(self, ty: GenType, value: f64) -> u64 {
        let nearest = match ty {
            DF => return value.to_bits(),
            HF => f16::from_f32(to_odd_f32(value)).to_bits().into(),
            _ => (value as f32).to_bits().into(),
        };
        let outwards = match self.rounding() {
            Round::TowardPositive => value > 0.0,
            Round::TowardNegative => value < 0.0,
            Round::TowardZero => false,
            _ => return nearest,
        };
        let (rounded, exact) = (widen(ty, nearest).abs(), value.abs());
        nearest + u64::from(outwards && rounded < exact) - u64::from(!outwards && rounded > exact)
    }

    /// The value that a result has in type `ty`.
    pub fn round(self, ty: GenType, value: f64) -> f64 {
        widen(ty, self.encode(ty, value))
    }

    pub fn add(self, ty: GenType, a: f64, b: f64) -> f64 {
        self.fma(ty, a, 1.0, b)
    }

    #[inline]
    pub fn mul(self, ty: GenType, a: f64, b: f64) -> f64 {
        if ty == DF && self.0 & Self::ROUNDING != 0 {
            undouble(double(a).mul_r(double(b), self.rounding()).value)
        } else {
            a * b
        }
    }

    /// `a * b + c`.
    #[inline]
    pub fn fma(self, ty: GenType, a: f64, b: f64, c: f64) -> f64 {
        match (ty, self.rounding()) {
            (DF, Round::NearestTiesToEven) => a.mul_add(b, c),
            (DF, rounding) => undouble(double(a).mul_add_r(double(b), double(c), rounding).value),
            // Negated, so that a sum which cancels is -0.
            (_, Round::TowardNegative) => -sum_to_odd(-(a * b), -c),
            _ => sum_to_odd(a * b, c),
        }
    }

    /// An integer, ready to be encoded as `ty`.
    pub fn convert(self, ty: GenType, value: i128) -> f64 {
        match i32::try_from(value) {
            Ok(small) => small.into(),
            Err(_) if ty == DF => undouble(Double::from_i128_r(value, self.rounding()).value),
            Err(_) => to_odd(value as f64, (value - value as f64 as i128) as f64),
        }
    }
}

#[inline]
pub(super) fn widen(ty: GenType, bits: u64) -> f64 {
    match ty {
        DF => f64::from_bits(bits),
        HF => f16::from_bits(bits as u16).to_f64(),
        _ => f32::from_bits(bits as u32).into(),
    }
}

#[inline]
fn smallest_normal(ty: GenType) -> f64 {
    match ty {
        DF => f64::MIN_POSITIVE,
        F => f32::MIN_POSITIVE.into(),
        _ => f16::MIN_POSITIVE.to_f64_const(),
    }
}

pub(super) fn double(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

pub(super) fn undouble(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}

/// Of the two neighbours of `nearest + error`, the one whose last bit is set.
#[inline]
fn to_odd(nearest: f64, error: f64) -> f64 {
    match nearest.to_bits() & 1 {
        0 if error > 0.0 => nearest.next_up(),
        0 if error < 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

fn to_odd_f32(value: f64) -> f32 {
    let nearest = value as f32;
    let inexact = value.is_finite() && f64::from(nearest) != value;
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(truncated | u32::from(inexact))
}

/// The error of the sum is Knuth's.
#[inline]
fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let from_b = sum - a;
    to_odd(sum, (a - (sum - from_b)) + (b - from_b))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};
    use rustc_apfloat::ieee::{Half, Single};

    use super::*;

    fn fma_agrees_with<T: Float>(ty: GenType) {
        let mut random = SmallRng::seed_from_u64(1);
        for case in 0..40_000 {
            let modes = Modes(0x4c0 | (case % 4) << 4);
            let [a, b, mut c] = [(); 3].map(|()| random.random::<u64>() >> (64 - T::BITS));
            let [x, y] = [a, b].map(|bits| T::from_bits(bits.into()));
            if case % 3 == 0 {
                c = (-(x * y).value).to_bits() as u64; // Nearly cancels.
            }
            let expected = x.mul_add_r(y, T::from_bits(c.into()), modes.rounding()).value;
            let found = modes.encode(ty, modes.fma(ty, widen(ty, a), widen(ty, b), widen(ty, c)));
            let both_nan = expected.is_nan() && widen(ty, found).is_nan();
            assert!(both_nan || u128::from(found) == expected.to_bits(), "{ty:?} {a:#x} {b:#x} {c:#x}, case {case}");
        }
    }

    #[test]
    fn fused_results_round_once_in_every_mode() {
        fma_agrees_with::<Single>(F);
        fma_agrees_with::<Half>(HF);
    }
}
