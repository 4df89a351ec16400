// Exponentials and hyperbolic functions.

@ T: float double
$T __expm1_reduced($T r) { return fma(r * r, __exp_polynomial(r), r); }

// The `n` for which n ln(2) is nearest to `x`.
$T __doublings($T x, private int *n) {
    $T shifted = fma(x, ${LOG2_E}, __shifter(x));
    *n = __shifted_integer(shifted);
    return shifted - __shifter(x);
}

// exp(x) / 2^n - 1, for a number and for a pair.
$T __exp_split($T x, private int *n) {
    $T whole = __doublings(x, n);
    return __expm1_reduced(fma(whole, -${LN2_LOW}, fma(whole, -${LN2}, x)));
}

$T __exp_split($T2 x, private int *n) {
    $T whole = __doublings(x.x, n);
    return __expm1_reduced(fma(whole, -${LN2}, x.x) + fma(whole, -${LN2_LOW}, x.y));
}

// Beyond this, every exponential has overflowed or underflowed.
$T __exp_limit($T x) { return __limit(x, ($T)(-1.25f * $biasT), ($T)(1.25f * $biasT)); }
$T2 __exp_limit($T2 x) { return ($T2)(__exp_limit(x.x), fabs(x.x) < 1.25f * $biasT ? x.y : 0); }

// exp(x) * 2^extra.
@ T: float double; N: ~ 2
$T __exp_scaled($T$N x, int extra) {
    int n;
    $T reduced = __exp_split(__exp_limit(x), &n);
    return __scale(1 + reduced, n + extra);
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
#if $relaxed && $bitsT == 32
    return native_exp2(x);
#else
    x = __exp_limit(x);
    $T shifted = x + __shifter(x);
    return __scale(1 + __expm1_reduced((x - (shifted - __shifter(x))) * ${LN2}), __shifted_integer(shifted));
#endif
}

$T exp10($T x) {
#if $relaxed && $bitsT == 32
    return native_exp10(x);
#else
    x = __limit(x, ($T)(-0.5f * $biasT), ($T)(0.5f * $biasT));
    $T shifted = fma(x, ${LOG2_10}, __shifter(x)), whole = shifted - __shifter(x);
    $T r = fma(whole, -${LOG10_2_LOW}, fma(whole, -${LOG10_2}, x)) * ${LN10};
    return __scale(1 + __expm1_reduced(r), __shifted_integer(shifted));
#endif
}

$T expm1($T x) {
    int n;
    $T limited = __limit(x, ($T)-$fractionT, ($biasT + 1.25f) * ${LN2});
    $T reduced = __exp_split(limited, &n);
    // Half the power, because the whole can overflow where the result does not.
    $T power = __two_to_$T(n - 1);
    return n ? 2 * fma(power, reduced, power - 0.5f) : copysign(reduced, x);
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
