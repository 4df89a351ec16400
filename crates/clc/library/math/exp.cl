// Exponentials and hyperbolic functions.

@ T: float double
$T __expm1_reduced($T r) { return fma(r * r, __exp_polynomial(r), r); }

// Splits x.x + x.y into n ln(2) plus the result, which is at most ln(2) / 2 in magnitude.
$T __reduce_ln2($T2 x, private int *n) {
    $T shifted = fma(x.x, ${LOG2_E}, __shifter(x.x)), whole = shifted - __shifter(x.x);
    *n = __shifted_integer(shifted);
    return fma(whole, -${LN2}, x.x) + fma(whole, -${LN2_LOW}, x.y);
}

// Beyond this, every exponential has overflowed or underflowed.
$T __exp_limit($T x) { return __limit(x, ($T)(-1.25f * $biasT), ($T)(1.25f * $biasT)); }

// exp(x.x + x.y) * 2^extra.
$T __exp_pair($T2 x, int extra) {
    int n;
    $T limited = __exp_limit(x.x), r = __reduce_ln2(($T2)(limited, limited == x.x ? x.y : 0), &n);
    return __scale(1 + __expm1_reduced(r), n + extra);
}

@ T: float double; lanes
$T exp($T x) {
#if $relaxed && $bitsT == 32
    return native_exp(x);
#else
    return __exp_pair(($T2)(x, ($T)0), 0);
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
    $T reduced = __expm1_reduced(__reduce_ln2(($T2)(limited, ($T)0), &n));
    // Half the power, because the whole can overflow where the result does not.
    $T power = __two_to_$T(n - 1);
    return n ? 2 * fma(power, reduced, power - 0.5f) : copysign(reduced, x);
}

$T sinh($T x) {
    $T a = fabs(x), z = a * a, grown = __exp_pair(($T2)(a, ($T)0), -1);
    return copysign(a < 1 ? fma(a * z, __sinh_polynomial(z), a) : fma(__reciprocal(grown), ($T)-0.25f, grown), x);
}

$T cosh($T x) {
    $T grown = __exp_pair(($T2)(fabs(x), ($T)0), -1);
    return fma(__reciprocal(grown), ($T)0.25f, grown);
}

$T tanh($T x) {
    $T grown = expm1(2 * (fabs(x) > 20 ? ($T)20 : fabs(x)));
    return copysign(fabs(x) < __two_to_$T(-$fractionT) ? x : __quotient(grown, grown + 2), x);
}
