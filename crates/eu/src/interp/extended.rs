//! The `math` instruction, and the macros for correctly rounded division and square root.
//!
//! No public source gives the width of a special accumulator or the bits of a first guess. Here an accumulator holds
//! a power of two that scales its register, without limit, and a guess has 24 bits.

use cruller_hw::isa::{Dst, GRF_BYTES, GenType, MathFn, Place, SpecialAcc};
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

use super::alu::Sources;
use super::float::{Modes, double, undouble};
use super::{Eu, integer};
use crate::fault::FaultKind;
use crate::math::MathSkew;
use crate::math::{self, Scalar};
use crate::thread::each_lane;

impl MathSkew {
    /// The float on this skew's side of `exact`, if one is given; otherwise the neighbour of `result` on that side.
    fn apply(self, result: f32, exact: Option<f64>) -> f32 {
        let bits = result.to_bits();
        let outwards = match self {
            MathSkew::None => return result,
            MathSkew::Up => true,
            MathSkew::Down => false,
            MathSkew::Scatter => bits.wrapping_mul(0x9e37_79b9) >> 31 == 1,
        };
        if !result.is_normal() || bits << 9 == 0 || result.abs() == f32::MAX {
            return result;
        }
        let nearest = exact.map_or(result, |exact| exact as f32);
        let beyond = exact.map(|exact| f64::from(nearest).abs() - exact.abs());
        let step = match beyond {
            Some(beyond) if beyond == 0.0 || (beyond > 0.0) == outwards => 0,
            _ if outwards => 1,
            _ => -1,
        };
        f32::from_bits(nearest.to_bits().wrapping_add_signed(step))
    }
}

impl Eu<'_> {
    pub(super) fn extended(&mut self) -> Result<(), FaultKind> {
        let lanes = self.enabled() & self.predicate() & self.write_mask();
        let sources = self.read_sources(lanes)?;
        let mut results = [0; 32];
        match self.inst.math_fn() {
            Some(function) if function.is_int_div() => return self.divide(function, &sources, lanes),
            Some(function) if function.is_macro() => {
                let mut finished = 0;
                for lane in each_lane(lanes) {
                    let (bits, is_final) = self.first_guess(function, &sources, lane);
                    results[lane] = bits;
                    finished |= u32::from(is_final) << lane;
                }
                self.set_flag(self.inst.flag, lanes, finished);
            }
            Some(function) => each_lane(lanes).for_each(|lane| results[lane] = self.math(function, &sources, lane)),
            None => each_lane(lanes).for_each(|lane| results[lane] = self.madm(&sources, lane)),
        }
        self.write(&self.inst.dst, lanes, &results)
    }

    fn math(&self, function: MathFn, sources: &Sources, lane: usize) -> u64 {
        let operand = |index| (sources.float(index, lane) as f32).to_bits();
        let (l, x) = (&mut Scalar, operand(0));
        let result = match function {
            MathFn::Inv => math::inv(l, x),
            MathFn::Log => math::log(l, x),
            MathFn::Exp => math::exp(l, x),
            MathFn::Sqrt => math::sqrt(l, x),
            MathFn::Rsqrt => math::rsq(l, x),
            MathFn::Sin => math::sin(l, x),
            MathFn::Cos => math::cos(l, x),
            MathFn::Pow => math::pow(l, x, operand(1)),
            _ => math::fdiv(l, x, operand(1)),
        };
        let exact = match (function, sources.float(0, lane)) {
            (MathFn::Inv, x) => Some(x.recip()),
            (MathFn::Sqrt, x) => Some(x.sqrt()),
            (MathFn::Rsqrt, x) => Some(x.sqrt().recip()),
            (MathFn::Fdiv, x) => Some(x / sources.float(1, lane)),
            _ => None,
        };
        let skewed = self.dispatch.math_skew.apply(f32::from_bits(result), exact);
        self.float_result(sources.modes.to_nearest(), skewed.into())
    }

    fn divide(&mut self, function: MathFn, sources: &Sources, lanes: u32) -> Result<(), FaultKind> {
        let (mut quotients, mut remainders, dst) = ([0; 32], [0; 32], self.inst.dst);
        for lane in each_lane(lanes) {
            let (a, b) = (sources.integer(0, lane), sources.integer(1, lane));
            let (quotient, remainder) = integer::divide(self.inst.src[0].ty(), a, b);
            [quotients[lane], remainders[lane]] = [quotient, remainder].map(|v| self.integer_result(sources.modes, v));
        }
        if function == MathFn::IntDivRem {
            let next = dst.place.grf_address().map(|address| address + GRF_BYTES);
            let next = next.filter(|&address| (address as usize) < self.thread.grf.len());
            let place = Place::grf_at(next.ok_or_else(|| self.unsupported())?);
            self.write(&Dst { place, ..dst }, lanes, &remainders)?;
        }
        self.write(&dst, lanes, if function == MathFn::IntRemainder { &remainders } else { &quotients })
    }

    /// About `1 / b` for `invm(a, b)`, and about `1 / sqrt(a)` for `rsqrtm(a)`. If the quotient or the root is zero,
    /// infinite or NaN by its operands' kinds, it is that instead, and final.
    fn first_guess(&mut self, function: MathFn, sources: &Sources, lane: usize) -> (u64, bool) {
        let ordinary = |value: f64| value.is_finite() && value != 0.0;
        let a = sources.float(0, lane);
        let (operand, exact) = if function == MathFn::Invm {
            let b = sources.float(1, lane);
            (b, (!ordinary(a) || !ordinary(b)).then(|| a / b))
        } else {
            (a, (!ordinary(a) || a < 0.0).then(|| a.sqrt()))
        };
        if let Some(exact) = exact {
            return (self.deliver(sources.modes, quad(exact), lane), true);
        }
        let exponent = double(operand).ilogb() & !1;
        let mantissa = undouble(double(operand).scalbn(-exponent));
        let (root, exponent) =
            if function == MathFn::Invm { (mantissa, exponent) } else { (mantissa.sqrt(), exponent / 2) };
        let mut guess = self.dispatch.math_skew.apply(root.recip() as f32, None);
        // Intel's sequence misrounds a divisor of all ones from a guess at the power of two below its reciprocal,
        // so hardware cannot give that guess.
        if function == MathFn::Invm && guess.to_bits() << 9 == 0 && f64::from(guess).abs() < root.recip().abs() {
            guess = f32::from_bits(guess.to_bits() + 1);
        }
        (self.deliver(sources.modes, quad(guess.into()).scalbn(-exponent), lane), false)
    }

    fn madm(&mut self, sources: &Sources, lane: usize) -> u64 {
        let [addend, a, b] = [0, 1, 2].map(|index| {
            let acc = self.inst.src[index].as_reg().map_or(SpecialAcc::NoAcc, |source| source.acc);
            let exponent = self.thread.exponents.get(acc as usize).map_or(0, |lanes| lanes[lane % 8]);
            quad(sources.float(index, lane)).scalbn(exponent.into())
        });
        let result = match a.mul_add_r(b, addend, Round::TowardZero) {
            StatusAnd { value, .. } if value.is_zero() => a.mul_add_r(b, addend, sources.modes.rounding()).value,
            inexact => to_odd(inexact),
        };
        self.deliver(sources.modes, result, lane)
    }

    /// The destination's bits. If it names an accumulator, that takes any exponent beyond the type's range.
    fn deliver(&mut self, modes: Modes, mut value: Quad, lane: usize) -> u64 {
        let Dst { ty, acc, .. } = self.inst.dst;
        if let Some(exponents) = self.thread.exponents.get_mut(acc as usize) {
            let limit = if ty == GenType::DF { f64::MAX_EXP } else { f32::MAX_EXP } - 2;
            let exponent = if value.is_finite_non_zero() && value.ilogb().abs() > limit { value.ilogb() } else { 0 };
            exponents[lane % 8] = exponent as i16;
            value = value.scalbn(-exponent);
        }
        let narrowed = match ty {
            GenType::DF => value.convert_r(modes.rounding(), &mut false).value,
            _ => to_odd(value.convert_r(Round::TowardZero, &mut false)),
        };
        modes.encode(ty, undouble(narrowed))
    }
}

fn quad(value: f64) -> Quad {
    double(value).convert(&mut false).value
}

/// Marks a truncated result that was inexact, so that rounding it again to fewer bits is correct.
fn to_odd<T: Float>(truncated: StatusAnd<T>) -> T {
    T::from_bits(truncated.value.to_bits() | u128::from(truncated.status.contains(Status::INEXACT)))
}
