//! The math functions, their references in MPFR, and the error limits of the OpenCL C 3.0 specification.

use rug::Float;
use rug::float::{Constant, Special};
use rug::ops::Pow;

/// The arguments of one call. `n` is `y` read as an `int`.
pub struct Args {
    pub x: Float,
    pub y: Float,
    pub z: Float,
    pub n: i32,
    /// The type's largest number below 1.
    pub below_one: f64,
}

pub struct Function {
    /// An expression in `x`, `y`, `z` and `n`. It may use `second`, of their type, and the `int` `i`.
    pub call: &'static str,
    /// In ULP for `half`, `float` and `double`. Zero asks for correct rounding.
    pub limits: [f64; 3],
    pub reference: fn(Args) -> Float,
    pub leeway: Leeway,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Leeway {
    None,
    /// Either zero will do.
    ZeroSign,
    /// A result below 1 has the ULP of 1.
    Absolute,
}

/// A limit for a type that lacks the function.
pub const ABSENT: f64 = -1.0;
const EXACT: [f64; 3] = [0.0; 3];
const HALF_PREFIX: [f64; 3] = [ABSENT, 8192.0, ABSENT];

const fn function(call: &'static str, limits: [f64; 3], reference: fn(Args) -> Float) -> Function {
    Function { call, limits, reference, leeway: Leeway::None }
}

impl Function {
    const fn with(self, leeway: Leeway) -> Function {
        Function { leeway, ..self }
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.call.split(|c: char| !c.is_alphanumeric()).any(|word| word == variable)
    }
}

pub const FUNCTIONS: &[Function] = &[
    function("x / y", [1.0, 2.5, 0.0], |a| a.x / a.y),
    function("acos(x)", [2.0, 4.0, 4.0], |a| a.x.acos()),
    function("acosh(x)", [2.0, 4.0, 4.0], |a| a.x.acosh()),
    function("acospi(x)", [2.0, 5.0, 5.0], |a| a.x.acos_pi()),
    function("asin(x)", [2.0, 4.0, 4.0], |a| a.x.asin()),
    function("asinh(x)", [2.0, 4.0, 4.0], |a| a.x.asinh()),
    function("asinpi(x)", [2.0, 5.0, 5.0], |a| a.x.asin_pi()),
    function("atan(x)", [2.0, 5.0, 5.0], |a| a.x.atan()),
    function("atan2(x, y)", [2.0, 6.0, 6.0], |a| a.x.atan2(&a.y)),
    function("atan2pi(x, y)", [2.0, 6.0, 6.0], |a| a.x.atan2_pi(&a.y)),
    function("atanh(x)", [2.0, 5.0, 5.0], |a| a.x.atanh()),
    function("atanpi(x)", [2.0, 5.0, 5.0], |a| a.x.atan_pi()),
    function("cbrt(x)", [2.0, 2.0, 2.0], |a| a.x.cbrt()),
    function("ceil(x)", EXACT, |a| a.x.ceil()),
    function("copysign(x, isnan(y) ? x : y)", EXACT, |a| if a.y.is_nan() { a.x } else { a.x.copysign(&a.y) }),
    function("cos(x)", [2.0, 4.0, 4.0], |a| a.x.cos()),
    function("cosh(x)", [2.0, 4.0, 4.0], |a| a.x.cosh()),
    function("cospi(x)", [2.0, 4.0, 4.0], |a| a.x.cos_pi()),
    function("degrees(x)", [2.0, 2.0, 2.0], |a| a.x * 180 / number(Constant::Pi)),
    function("erf(x)", [4.0, 16.0, 16.0], |a| a.x.erf()),
    function("erfc(x)", [4.0, 16.0, 16.0], |a| a.x.erfc()),
    function("exp(x)", [2.0, 3.0, 3.0], |a| a.x.exp()),
    function("exp10(x)", [2.0, 3.0, 3.0], |a| a.x.exp10()),
    function("exp2(x)", [2.0, 3.0, 3.0], |a| a.x.exp2()),
    function("expm1(x)", [2.0, 3.0, 3.0], |a| a.x.exp_m1()),
    function("fabs(x)", EXACT, |a| a.x.abs()),
    function("fdim(x, y)", EXACT, |a| a.x.positive_diff(&a.y)),
    function("floor(x)", EXACT, |a| a.x.floor()),
    function("fma(x, y, z)", EXACT, |a| a.x.mul_add(&a.y, &a.z)),
    function("fmax(x, y)", EXACT, |a| a.x.max(&a.y)).with(Leeway::ZeroSign),
    function("fmin(x, y)", EXACT, |a| a.x.min(&a.y)).with(Leeway::ZeroSign),
    function("fmod(x, y)", EXACT, |a| a.x % a.y),
    function("fract(x, &second)", EXACT, fraction),
    function("fract(x, &second), second", EXACT, |a| a.x.floor()),
    function("frexp(x, &i)", EXACT, |a| a.x.clone() >> a.x.get_exp().unwrap_or(0)),
    function("frexp(x, &i), i", EXACT, |a| number(a.x.get_exp().unwrap_or(0))),
    function("hypot(x, y)", [2.0, 4.0, 4.0], |a| a.x.hypot(&a.y)),
    function("ilogb(x)", EXACT, |a| number(logb(a.x).to_i32_saturating().unwrap_or(i32::MAX))),
    function("ldexp(x, n)", EXACT, |a| a.x << a.n.clamp(-5000, 5000)),
    function("lgamma(fabs(x))", [4.0, 16.0, 16.0], |a| a.x.abs().ln_abs_gamma().0),
    function("lgamma(-fabs(x))", [4.0, 64.0, 64.0], |a| (-a.x.abs()).ln_abs_gamma().0).with(Leeway::Absolute),
    function("lgamma_r(x, &i), isfinite(x) ? i : 0", EXACT, gamma_sign),
    function("log(x)", [2.0, 3.0, 3.0], |a| a.x.ln()),
    function("log10(x)", [2.0, 3.0, 3.0], |a| a.x.log10()),
    function("log1p(x)", [2.0, 2.0, 2.0], |a| a.x.ln_1p()),
    function("log2(x)", [2.0, 3.0, 3.0], |a| a.x.log2()),
    function("logb(x)", EXACT, |a| logb(a.x)),
    function("maxmag(x, y)", EXACT, |a| by_magnitude(a.x, a.y)).with(Leeway::ZeroSign),
    function("minmag(x, y)", EXACT, smaller_magnitude).with(Leeway::ZeroSign),
    function("modf(x, &second)", EXACT, |a| a.x.fract()),
    function("modf(x, &second), second", EXACT, |a| a.x.trunc()),
    function("pow(x, y)", [4.0, 16.0, 16.0], |a| a.x.pow(a.y)),
    function("pown(x, n)", [4.0, 16.0, 16.0], |a| a.x.pow(a.n)),
    function("powr(x, y)", [4.0, 16.0, 16.0], powr),
    function("radians(x)", [2.0, 2.0, 2.0], |a| a.x * number(Constant::Pi) / 180),
    function("remainder(x, y)", EXACT, |a| a.x.remainder(&a.y)),
    function("remquo(x, y, &i)", EXACT, |a| a.x.remainder(&a.y)),
    function("remquo(x, y, &i), i", EXACT, low_quotient),
    function("rint(x)", EXACT, |a| a.x.round_even()),
    function("rootn(x, n)", [4.0, 16.0, 16.0], |a| a.x.root_i(a.n)),
    function("round(x)", EXACT, |a| a.x.round()),
    function("rsqrt(x)", [1.0, 2.0, 2.0], |a| a.x.sqrt().recip()),
    function("sign(x)", EXACT, |a| {
        if a.x.is_nan() {
            number(0)
        } else if a.x.is_zero() {
            a.x
        } else {
            a.x.signum()
        }
    }),
    function("sin(x)", [2.0, 4.0, 4.0], |a| a.x.sin()),
    function("sincos(x, &second)", [2.0, 4.0, 4.0], |a| a.x.sin()),
    function("sincos(x, &second), second", [2.0, 4.0, 4.0], |a| a.x.cos()),
    function("sinh(x)", [2.0, 4.0, 4.0], |a| a.x.sinh()),
    function("sinpi(x)", [2.0, 4.0, 4.0], |a| a.x.sin_pi()),
    function("sqrt(x)", [1.5, 3.0, 0.0], |a| a.x.sqrt()),
    function("tan(x)", [2.5, 5.0, 5.0], |a| a.x.tan()),
    function("tanh(x)", [2.0, 5.0, 5.0], |a| a.x.tanh()),
    function("tanpi(x)", [2.0, 6.0, 6.0], |a| a.x.tan_pi()),
    function("tgamma(x)", [4.0, 16.0, 16.0], |a| a.x.gamma()),
    function("trunc(x)", EXACT, |a| a.x.trunc()),
    function("half_cos(x)", HALF_PREFIX, |a| a.x.cos()),
    function("half_divide(x, y)", HALF_PREFIX, |a| a.x / a.y),
    function("half_exp(x)", HALF_PREFIX, |a| a.x.exp()),
    function("half_exp10(x)", HALF_PREFIX, |a| a.x.exp10()),
    function("half_exp2(x)", HALF_PREFIX, |a| a.x.exp2()),
    function("half_log(x)", HALF_PREFIX, |a| a.x.ln()),
    function("half_log10(x)", HALF_PREFIX, |a| a.x.log10()),
    function("half_log2(x)", HALF_PREFIX, |a| a.x.log2()),
    function("half_powr(x, y)", HALF_PREFIX, powr),
    function("half_recip(x)", HALF_PREFIX, |a| a.x.recip()),
    function("half_rsqrt(x)", HALF_PREFIX, |a| a.x.sqrt().recip()),
    function("half_sin(x)", HALF_PREFIX, |a| a.x.sin()),
    function("half_sqrt(x)", HALF_PREFIX, |a| a.x.sqrt()),
    function("half_tan(x)", HALF_PREFIX, |a| a.x.tan()),
];

/// Under `-cl-fp32-correctly-rounded-divide-sqrt`.
pub const CORRECTLY_ROUNDED: &[Function] = &[
    function("x / y", [ABSENT, 0.0, ABSENT], |a| a.x / a.y),
    function("sqrt(x)", [ABSENT, 0.0, ABSENT], |a| a.x.sqrt()),
];

fn number<T>(value: T) -> Float
where
    Float: rug::Assign<T>,
{
    Float::with_val(128, value)
}

fn fraction(a: Args) -> Float {
    if a.x.is_infinite() || a.x.is_zero() {
        return number(0).copysign(&a.x);
    }
    (a.x.clone() - a.x.floor()).clamp(&0, &a.below_one)
}

fn logb(x: Float) -> Float {
    x.get_exp().map_or_else(|| x.abs().log2(), |exponent| number(exponent - 1))
}

fn gamma_sign(a: Args) -> Float {
    let pole = !a.x.is_finite() || (a.x.is_integer() && a.x <= 0);
    number(if pole { 0 } else { number(a.x).ln_abs_gamma().1 as i32 })
}

fn by_magnitude(x: Float, y: Float) -> Float {
    match x.cmp_abs(&y) {
        Some(std::cmp::Ordering::Greater) => x,
        Some(std::cmp::Ordering::Less) => y,
        _ => x.max(&y),
    }
}

fn smaller_magnitude(a: Args) -> Float {
    match a.x.cmp_abs(&a.y) {
        Some(std::cmp::Ordering::Less) => a.x,
        Some(std::cmp::Ordering::Greater) => a.y,
        _ => a.x.min(&a.y),
    }
}

fn powr(a: Args) -> Float {
    let undefined = (a.x.clone().ln() * &a.y).is_nan();
    if undefined { number(Special::Nan) } else { a.x.abs().pow(a.y) }
}

/// The sign and the low seven bits of the nearest quotient.
fn low_quotient(a: Args) -> Float {
    let multiple = a.x.clone() - a.x.remainder(&a.y);
    number((multiple / a.y).to_integer().map_or(0, |quotient| (quotient % 128u32).to_i32_wrapping()))
}
