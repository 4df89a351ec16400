// The error and gamma functions.

// erfc(a) = exp(-a^2) P(t) / (a + 3), where t = (a - 3) / (a + 3) brings the whole half line into reach of one P.
// A float has 16 units to spend, which leaves room for the 3 of the hardware's exponential.
@ T: float
$T __erfc_positive($T a) {
    $T inverse = __reciprocal(a + 3), factor = __erfc_polynomial(fma(inverse, -6.0f, 1.0f)) * inverse;
    // A NaN has reached `factor`, so it may be lost here.
    a = fmin(a, ${ERFC_END});
    $T2 square = __exact_product(a, a);
    $T power = square.x * -${LOG2_E}, lost = fma(-power, ${LN2_LOW}, fma(-power, ${LN2}, -square.x)) - square.y;
    return fma(factor, lost, factor) * native_exp2(power);
}

@ T: double
$T __erfc_positive($T a) {
    a = a > ${ERFC_END} ? ${ERFC_END} : a;
    $T inverse = __quotient(($T)1, a + 3), factor = __erfc_polynomial(fma(inverse, ($T)-6, ($T)1)) * inverse;
    $T shifted, reduced = __exp_split(__exact_product(-a, a), &shifted);
    return fma(factor, reduced, factor) * __doubled(($T)0x1p64f, shifted, 0) * 0x1p-64f;
}

@ T: float double
// ln(gamma(a)) from 2 on.
$T2 __stirling($T a) {
    $T inverse = __reciprocal(a);
    $T2 large = __pair_sum(__pair_product(__log_pair(a), __ordered_sum(a, ($T)-0.5f)), ($T2)(-a, ($T)0));
    $T2 small = __ordered_sum(${LN_ROOT_TWO_PI}, inverse * __stirling_polynomial(inverse * inverse));
    small.y += ${LN_ROOT_TWO_PI_LOW};
    return __pair_sum(large, small);
}

$T __lgamma_positive($T a) {
    if (a >= 3) {
        $T2 sum = __stirling(a);
        // Where the first term of the sum overflows, the others are lost in the rounding.
        return isfinite(sum.y) ? sum.x + sum.y : a * (log(a) - 1);
    }
    // The recurrence moves `a` to 2 + t, so both zeros stay exact.
    $T t = a - (a < 0.5f ? 0 : a < 1.5f ? 1 : 2);
    return fma(t, __lgamma_polynomial(t), -log(a < 0.5f ? fma(a, a, a) : a < 1.5f ? a : 1));
}

$T __lgamma_r($T x, private int *sign) {
    $T a = fabs(x), value = __lgamma_positive(a);
    *sign = x > 0;
    if (x < 0) {
        $T sine = sinpi(x);
        *sign = (sine > 0) - (sine < 0);
        if (a > __two_to_$T(-2 * $fractionT))
            value = -log(fabs(a * sine) * ${ONE_OVER_PI}) - value;
        value = !(fabs(sine) > 0) ? ($T)INFINITY : value;
    }
    return x == 0 ? ($T)INFINITY : value + 0;
}

@ T: float double; lanes
$T erf($T x) {
    if (fabs(x) < 1)
        return x * __erf_polynomial(x * x);
    return copysign(1 - __erfc_positive(fabs(x)), x);
}

$T erfc($T x) {
    $T positive = __erfc_positive(fabs(x));
    return x < 0 ? 2 - positive : x == 0 ? ($T)1 : positive;
}

$T lgamma($T x) {
    int sign;
    return __lgamma_r(x, &sign);
}

// Negative arguments are reflected: gamma(-a) = -pi / (a gamma(a) sin(pi a)).
$T tgamma($T x) {
    $T a = fabs(x), sine = sinpi(a), value;
    bool negative = signbit(x);
    if (a < 2) {
        $T reciprocal = __reciprocal_gamma_polynomial(a - 1);
        value = (negative ? -${PI} * reciprocal : 1) / (negative ? sine : a * reciprocal);
    } else {
        // The exponential alone may underflow where the reflection does not.
        int extra = negative ? 2 * $fractionT : 0;
        $T2 logarithm = __stirling(a > 256 ? ($T)256 : a);
        value = __exp_scaled(negative ? -logarithm : logarithm, extra);
        value *= (negative ? __quotient(-${PI}, a * sine) : 1);
        value *= __two_to_$T(-extra);
    }
    // A factorial is an integer, and one that fits comes out exact.
    return x != rint(x) ? value : x < 0 ? ($T)NAN : rint(value);
}
