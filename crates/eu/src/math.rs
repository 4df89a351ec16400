//! Extended math on floats: one algorithm for both engines.
//!
//! Each function is a branch-free sequence of [`Lanes`] operations. The interpreter evaluates it on [`Scalar`], and
//! the JIT emits it. It rounds to nearest whatever `cr0` says. The caller flushes denormal inputs and results where
//! `cr0` asks for that; the results are then the same whether or not the host flushes the values in between.

/// A deliberate error in extended math, to show that code does not depend on its last bit.
///
/// Reciprocals, quotients and roots become the float on one side of the exact value. Other results of `math`, and the
/// 24-bit first guess of `invm` and `rsqrtm`, move by one unit in the last place. Zeros, denormals, powers of two and
/// values that are not finite stay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MathSkew {
    #[default]
    None,
    /// Away from zero.
    Up,
    /// Towards zero.
    Down,
    /// Up or down, by a hash of the result.
    Scatter,
}

/// Operations on 32-bit lanes, each one AVX2 instruction. A mask has all bits of a lane set, or none.
pub trait Lanes {
    type V: Copy;

    fn constant(&mut self, bits: u32) -> Self::V;
    fn fadd(&mut self, a: Self::V, b: Self::V) -> Self::V;
    fn fsub(&mut self, a: Self::V, b: Self::V) -> Self::V;
    fn fmul(&mut self, a: Self::V, b: Self::V) -> Self::V;
    /// `a * b + c`, rounded once.
    fn fma(&mut self, a: Self::V, b: Self::V, c: Self::V) -> Self::V;
    fn fdiv(&mut self, a: Self::V, b: Self::V) -> Self::V;
    fn fsqrt(&mut self, a: Self::V) -> Self::V;
    /// `if a < b { a } else { b }`, as `vminps`.
    fn fmin(&mut self, a: Self::V, b: Self::V) -> Self::V;
    /// `if a > b { a } else { b }`, as `vmaxps`.
    fn fmax(&mut self, a: Self::V, b: Self::V) -> Self::V;
    /// The mask of `a < b`; false for NaN.
    fn flt(&mut self, a: Self::V, b: Self::V) -> Self::V;
    /// The mask of `a == b`; false for NaN.
    fn feq(&mut self, a: Self::V, b: Self::V) -> Self::V;
    /// From a signed integer.
    fn to_float(&mut self, a: Self::V) -> Self::V;
    fn iadd(&mut self, a: Self::V, b: Self::V) -> Self::V;
    fn isub(&mut self, a: Self::V, b: Self::V) -> Self::V;
    fn and(&mut self, a: Self::V, b: Self::V) -> Self::V;
    fn xor(&mut self, a: Self::V, b: Self::V) -> Self::V;
    fn shl(&mut self, a: Self::V, count: u8) -> Self::V;
    /// Arithmetic shift right.
    fn sar(&mut self, a: Self::V, count: u8) -> Self::V;
    fn select(&mut self, mask: Self::V, if_set: Self::V, if_clear: Self::V) -> Self::V;

    fn float(&mut self, value: f32) -> Self::V {
        self.constant(value.to_bits())
    }
}

/// Adding this to a small float rounds it to an integer, which appears in the low bits of the sum.
const ROUNDER: f32 = 12_582_912.0;

/// Horner's rule; the highest coefficient comes first.
fn polynomial<L: Lanes>(l: &mut L, x: L::V, coefficients: &[f32]) -> L::V {
    let highest = l.float(coefficients[0]);
    coefficients[1..].iter().fold(highest, |sum, &coefficient| {
        let coefficient = l.float(coefficient);
        l.fma(sum, x, coefficient)
    })
}

fn clamp<L: Lanes>(l: &mut L, x: L::V, low: f32, high: f32) -> L::V {
    let (low, high) = (l.float(low), l.float(high));
    let x = l.fmax(low, x); // With the bound first, NaN passes through.
    l.fmin(high, x)
}

pub fn inv<L: Lanes>(l: &mut L, x: L::V) -> L::V {
    let one = l.float(1.0);
    l.fdiv(one, x)
}

pub fn sqrt<L: Lanes>(l: &mut L, x: L::V) -> L::V {
    l.fsqrt(x)
}

pub fn rsq<L: Lanes>(l: &mut L, x: L::V) -> L::V {
    let root = l.fsqrt(x);
    inv(l, root)
}

pub fn fdiv<L: Lanes>(l: &mut L, x: L::V, y: L::V) -> L::V {
    l.fdiv(x, y)
}

/// 2 to the power `x`.
pub fn exp<L: Lanes>(l: &mut L, x: L::V) -> L::V {
    const SERIES: &[f32] = &[1.532931e-4, 1.339097e-3, 9.618499e-3, 5.5503596e-2, 2.4022648e-1, 6.931472e-1, 1.0];
    const TWO_BIASES: f32 = 2.0 * 127.0;
    let x = clamp(l, x, -160.0, 160.0);
    let rounder = l.float(ROUNDER + TWO_BIASES);
    let shifted = l.fadd(x, rounder);
    let whole = l.fsub(shifted, rounder);
    let fraction = l.fsub(x, whole);
    let power = polynomial(l, fraction, SERIES);
    // Two factors, since the whole part may be beyond the range of one. The shifts drop the bits of ROUNDER.
    let half = l.sar(shifted, 1);
    let rest = l.isub(shifted, half);
    [half, rest].into_iter().fold(power, |product, exponent| {
        let factor = l.shl(exponent, 23);
        l.fmul(product, factor)
    })
}

/// The logarithm to base 2.
pub fn log<L: Lanes>(l: &mut L, x: L::V) -> L::V {
    /// (log2(1 + t) - t * LOG2_E) / t, for 1 + t between the square roots of 1/2 and 2.
    const SERIES: &[f32] = &[
        -1.0984354e-1,
        1.8686067e-1,
        -1.9144063e-1,
        2.0452362e-1,
        -2.3956597e-1,
        2.8856954e-1,
        -3.6069867e-1,
        4.8089823e-1,
        -7.2134733e-1,
        1.9200096e-8,
    ];
    let (smallest, boost, boost_exponent) = (l.float(f32::MIN_POSITIVE), l.float(8_388_608.0), l.constant(23));
    let denormal = l.flt(x, smallest);
    let boosted = l.fmul(x, boost);
    let normal = l.select(denormal, boosted, x);

    let root_half = l.float(std::f32::consts::FRAC_1_SQRT_2);
    let above = l.isub(normal, root_half);
    let exponent = l.sar(above, 23);
    let exponent_bits = l.shl(exponent, 23);
    let mantissa = l.isub(normal, exponent_bits);
    let correction = l.and(denormal, boost_exponent);
    let exponent = l.isub(exponent, correction);
    let exponent = l.to_float(exponent);

    let (one, log2_e) = (l.float(1.0), l.float(std::f32::consts::LOG2_E));
    let t = l.fsub(mantissa, one);
    let tail = polynomial(l, t, SERIES);
    let tail = l.fmul(tail, t);
    let fraction = l.fma(t, log2_e, tail);
    let result = l.fadd(exponent, fraction);

    let (zero, infinity) = (l.float(0.0), l.float(f32::INFINITY));
    let (minus_infinity, nan) = (l.float(f32::NEG_INFINITY), l.float(f32::NAN));
    let (finite, positive, is_zero) = (l.flt(x, infinity), l.flt(zero, x), l.feq(x, zero));
    let result = l.select(finite, result, x);
    let special = l.select(is_zero, minus_infinity, nan);
    l.select(positive, result, special)
}

/// `x` to the power `y`, as `exp(y * log(x))`.
pub fn pow<L: Lanes>(l: &mut L, x: L::V, y: L::V) -> L::V {
    let logarithm = log(l, x);
    let product = l.fmul(logarithm, y);
    exp(l, product)
}

pub fn sin<L: Lanes>(l: &mut L, x: L::V) -> L::V {
    sinusoid(l, x, Wave::Sine)
}

pub fn cos<L: Lanes>(l: &mut L, x: L::V) -> L::V {
    sinusoid(l, x, Wave::Cosine)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wave {
    Sine,
    Cosine,
}

/// Takes away the nearest zero of the function, which leaves a sine between -pi/2 and pi/2.
/// Like hardware it loses accuracy for large angles, but it stays within -1 and 1.
fn sinusoid<L: Lanes>(l: &mut L, x: L::V, wave: Wave) -> L::V {
    const MINUS_PI: [f32; 3] = [-std::f32::consts::PI, 8.742278e-8, 3.430249e-15];
    /// sin(r) / r - 1, over r squared, in powers of r squared.
    const SERIES: &[f32] = &[-2.5524342e-8, 2.7627862e-6, -1.9843101e-4, 8.3333505e-3, -1.6666667e-1];
    let (per_turn, rounder, half) = (l.float(std::f32::consts::FRAC_1_PI), l.float(ROUNDER), l.float(0.5));
    let shifted = if wave == Wave::Cosine {
        let turns = l.fma(x, per_turn, half);
        l.fadd(turns, rounder)
    } else {
        l.fma(x, per_turn, rounder)
    };
    let whole = l.fsub(shifted, rounder);
    let turns = if wave == Wave::Cosine { l.fsub(whole, half) } else { whole };
    let reduced = MINUS_PI.into_iter().fold(x, |rest, part| {
        let part = l.float(part);
        l.fma(turns, part, rest)
    });
    let r = clamp(l, reduced, -2.0, 2.0);
    let square = l.fmul(r, r);
    let series = polynomial(l, square, SERIES);
    let series = l.fmul(series, square);
    let result = l.fma(series, r, r);
    let result = clamp(l, result, -1.0, 1.0);
    let sign = l.shl(shifted, 31);
    let result = l.xor(result, sign);
    if wave == Wave::Cosine {
        return result;
    }
    let zero = l.float(0.0);
    let is_zero = l.feq(x, zero);
    l.select(is_zero, x, result)
}

/// One lane, evaluated at once.
pub struct Scalar;

macro_rules! float_operations {
    ($($name:ident($($operand:ident),*) = $result:expr;)*) => {$(
        #[inline]
        fn $name(&mut self, $($operand: u32),*) -> u32 {
            $(let $operand = f32::from_bits($operand);)*
            $result
        }
    )*};
}

impl Lanes for Scalar {
    type V = u32;

    float_operations! {
        fadd(a, b) = (a + b).to_bits();
        fsub(a, b) = (a - b).to_bits();
        fmul(a, b) = (a * b).to_bits();
        fma(a, b, c) = a.mul_add(b, c).to_bits();
        fdiv(a, b) = (a / b).to_bits();
        fsqrt(a) = a.sqrt().to_bits();
        fmin(a, b) = if a < b { a.to_bits() } else { b.to_bits() };
        fmax(a, b) = if a > b { a.to_bits() } else { b.to_bits() };
        flt(a, b) = u32::from(a < b).wrapping_neg();
        feq(a, b) = u32::from(a == b).wrapping_neg();
    }

    fn constant(&mut self, bits: u32) -> u32 {
        bits
    }

    fn to_float(&mut self, a: u32) -> u32 {
        (a as i32 as f32).to_bits()
    }

    fn iadd(&mut self, a: u32, b: u32) -> u32 {
        a.wrapping_add(b)
    }

    fn isub(&mut self, a: u32, b: u32) -> u32 {
        a.wrapping_sub(b)
    }

    fn and(&mut self, a: u32, b: u32) -> u32 {
        a & b
    }

    fn xor(&mut self, a: u32, b: u32) -> u32 {
        a ^ b
    }

    fn shl(&mut self, a: u32, count: u8) -> u32 {
        a << count
    }

    fn sar(&mut self, a: u32, count: u8) -> u32 {
        (a as i32 >> count) as u32
    }

    fn select(&mut self, mask: u32, if_set: u32, if_clear: u32) -> u32 {
        if mask == 0 { if_clear } else { if_set }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Function = fn(&mut Scalar, u32) -> u32;

    fn apply(function: Function, x: f32) -> f32 {
        f32::from_bits(function(&mut Scalar, x.to_bits()))
    }

    fn worst_ulps(function: Function, exact: fn(f64) -> f64, inputs: impl Iterator<Item = f32>) -> f64 {
        let error = |x: f32| {
            let exact = exact(x.into());
            let nearest = (exact as f32).abs();
            (f64::from(apply(function, x)) - exact).abs() / f64::from(nearest.next_up() - nearest)
        };
        inputs.map(error).max_by(f64::total_cmp).unwrap()
    }

    fn between(low: f32, high: f32) -> impl Iterator<Item = f32> {
        (0..50_000).map(move |step| low + (high - low) * (step as f32 / 50_000.0))
    }

    #[test]
    fn errors_stay_within_the_documented_bounds() {
        let positive = || (1..0x7f80_0000).step_by(40_009).map(f32::from_bits);
        assert!(worst_ulps(exp, f64::exp2, between(-149.0, 127.9)) <= 1.0);
        assert!(worst_ulps(log, f64::log2, positive().chain(between(0.5, 2.0))) <= 1.5);
        assert!(worst_ulps(rsq, |x| x.sqrt().recip(), positive()) <= 1.5);
        assert!(worst_ulps(sin, f64::sin, between(-1000.0, 1000.0)) <= 2.5);
        assert!(worst_ulps(cos, f64::cos, between(-1000.0, 1000.0)) <= 2.5);
    }

    #[test]
    fn special_values() {
        let infinity = f32::INFINITY;
        let exact: [(Function, f32, f32); 10] = [
            (exp, infinity, infinity),
            (exp, -infinity, 0.0),
            (exp, 128.0, infinity),
            (exp, -3.0, 0.125),
            (log, 0.0, -infinity),
            (log, infinity, infinity),
            (log, 1.0, 0.0),
            (log, 1024.0, 10.0),
            (sin, -0.0, -0.0),
            (cos, 0.0, 1.0),
        ];
        for (function, x, expected) in exact {
            assert_eq!(apply(function, x).to_bits(), expected.to_bits(), "{x}");
        }
        let invalid: [(Function, f32); 5] =
            [(exp, f32::NAN), (log, -1.0), (log, f32::NAN), (sin, infinity), (cos, -infinity)];
        for (function, x) in invalid {
            assert!(apply(function, x).is_nan(), "{x}");
        }
    }
}
