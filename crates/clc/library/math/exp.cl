// Exponentials and hyperbolic functions.

@ T: float double
$T __expm1_reduced($T r) { return fma(r * r, __exp_polynomial(r), r); }

// exp(x) / 2^n - 1, for a number and for a pair. `shifted` gets the nearest such `n`, plus the shifter.
$T __exp_split($T x, private $T *shifted) {
    *shifted = fma(x, ${LOG2_E}, __shifter(x));
    $T whole = *shifted - __shifter(x);
    return __expm1_reduced(fma(whole, -${LN2_LOW}, fma(whole, -${LN2}, x)));
}

$T __exp_split($T2 x, private $T *shifted) {
    *shifted = fma(x.x, ${LOG2_E}, __shifter(x.x));
    $T whole = *shifted - __shifter(x.x);
    return __expm1_reduced(fma(whole, -${LN2}, x.x) + fma(whole, -${LN2_LOW}, x.y));
}

// x * 2^(n + extra), for the `n` that is in `shifted`. Both `x` and the result must be normal.
$T __doubled($T x, $T shifted, int extra) { return as_$T(as_$uT(x) + ((as_$uT(shifted) + extra) << $fractionT)); }

// A float's argument is limited to where every exponential has overflowed or underflowed. A double's operations cost
// more than a branch does, so it leaves the ends of the range to one.
@
float __exp_limit(float x, float most) { return __limit(x, -most, most); }
float2 __exp_limit(float2 x, float most) { return (float2)(__exp_limit(x.x, most), fabs(x.x) < most ? x.y : 0); }

// The power of two comes as two factors, since it may be beyond the range of one.
float __exp_finish(float reduced, float shifted, int extra) {
    uint both = __shifted_integer(shifted) + extra + 2 * 127, half_of_both = both >> 1;
    float first = as_float(half_of_both << 23);
    return fma(reduced, first, first) * as_float((both - half_of_both) << 23);
}

double __exp_finish(double reduced, double shifted, int extra) {
    double whole = shifted - __shifter(shifted), result = __doubled(1 + reduced, shifted, extra);
    if (!(fabs(whole) < 900)) {
        result = __scale(1 + reduced, __shifted_integer(shifted) + extra);
        result = whole > 1500 ? INFINITY : whole < -1500 ? 0 : result;
    }
    return result;
}

@ N: ~ 2
double$N __exp_limit(double$N x, float most) { return x; }

// exp(x) * 2^extra.
@ T: float double; N: ~ 2
$T __exp_scaled($T$N x, int extra) {
    $T shifted, reduced = __exp_split(__exp_limit(x, 1.25f * $biasT), &shifted);
    return __exp_finish(reduced, shifted, extra);
}

@ T: float double; lanes
$T exp($T x) {
#if $relaxed && $bitsT == 32
    return native_exp(x);
#else
    return __exp_scaled(x, 0);
#endif
}

$T exp2($T x) {
#if $bitsT == 32
    // The manuals allow the hardware 3 units, as OpenCL does.
    return native_exp2(x);
#else
    x = __exp_limit(x, 1.25f * $biasT);
    $T shifted = x + __shifter(x);
    return __exp_finish(__expm1_reduced((x - (shifted - __shifter(x))) * ${LN2}), shifted, 0);
#endif
}

$T exp10($T x) {
#if $relaxed && $bitsT == 32
    return native_exp10(x);
#else
    x = __exp_limit(x, 0.5f * $biasT);
    $T shifted = fma(x, ${LOG2_10}, __shifter(x)), whole = shifted - __shifter(x);
    $T r = fma(whole, -${LOG10_2_LOW}, fma(whole, -${LOG10_2}, x)) * ${LN10};
    return __exp_finish(__expm1_reduced(r), shifted, 0);
#endif
}

$T expm1($T x) {
    $T limited = __limit(x, ($T)-$fractionT, ($biasT + 1.25f) * ${LN2});
    $T shifted, reduced = __exp_split(limited, &shifted);
    // Half the power, because the whole can overflow where the result does not.
    $T power = __doubled(($T)0.5f, shifted, 0);
    return shifted != __shifter(x) ? 2 * fma(power, reduced, power - 0.5f) : copysign(reduced, x);
}

$T sinh($T x) {
    $T a = fabs(x), z = a * a, grown = __exp_scaled(a, -1);
    return copysign(a < 1 ? fma(a * z, __sinh_polynomial(z), a) : fma(__reciprocal(grown), ($T)-0.25f, grown), x);
}

$T cosh($T x) {
    $T grown = __exp_scaled(fabs(x), -1);
    return fma(__reciprocal(grown), ($T)0.25f, grown);
}

$T tanh($T x) {
    $T grown = expm1(2 * (fabs(x) > 20 ? ($T)20 : fabs(x)));
    return copysign(fabs(x) < __two_to_$T(-$fractionT) ? x : __quotient(grown, grown + 2), x);
}
