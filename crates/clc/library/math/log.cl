// Logarithms and inverse hyperbolic functions.

@ T: float double
// Splits a positive, normal `x` into 2^n (1 + result), with 1 + result between sqrt(1/2) and sqrt(2).
$T __split_normal($T x, private int *n) {
    $iT power = (as_$iT(x) - as_$iT(${ROOT_HALF})) >> $fractionT;
    *n = power;
    return as_$T(as_$iT(x) - (power << $fractionT)) - 1;
}

// `usual` if `x` is positive and finite, or else the logarithm of `x`.
$T __log_edges($T x, $T usual) {
#if $finite
    // A power of zero is finite.
    return x == 0 ? ($T)-INFINITY : usual;
#else
    return x > 0 ? (x < INFINITY ? usual : x) : x == 0 ? ($T)-INFINITY : ($T)NAN;
#endif
}

// The same split for any `x`, and then the logarithm, given what it is for a positive and finite `x`.
@ T: float
$T __split_positive($T x, private $T *power) {
    int n;
    bool tiny = x < FLT_MIN;
    $T f = __split_normal(tiny ? x * __two_to_$T($fractionT) : x, &n);
    *power = tiny ? n - $fractionT : n;
    return f;
}

$T __log_finish($T x, $T power, $T usual) { return __log_edges(x, usual); }

// A double leaves what is rare to a branch, which makes `power` the result if that is not finite.
@ T: double
$T __split_positive($T x, private $T *power) {
    $T offset = 0x1p52 + $biasT;
    if (!((x >= DBL_MIN) & (x < INFINITY))) {
        int exponent;
        x = frexp(x, &exponent);
        offset = -__log_edges(x, exponent - offset);
    }
    ulong bits = as_ulong(x) + (as_ulong(1.0) - as_ulong(${ROOT_HALF}));
    *power = as_double(bits >> $fractionT | as_ulong(0x1p52)) - offset;
    return as_double((bits & (as_ulong(DBL_MIN) - 1)) + as_ulong(${ROOT_HALF})) - 1;
}

$T __log_finish($T x, $T power, $T usual) { return fabs(power) < INFINITY ? usual : power; }

@ T: float double
// ln(2^power (1 + f)) + small.
$T __log_split($T power, $T f, $T small) {
    return fma(power, ${LN2}, f + fma(f * f, __log_polynomial(f), fma(power, ${LN2_LOW}, small)));
}

// ln(1 + x) + extra ln(2).
$T __log1p($T x, int extra) {
    int n;
    $T sum = 1 + x, f = __split_normal(sum, &n);
    $T lost = (x - (sum - 1)) * __reciprocal(sum);
    return __log_edges(sum, __log_split(($T)(n + extra), n ? f : x, n ? lost : 0));
}

// The logarithm with ten more bits, from 2 atanh(s) = 2s + 2/3 s^3 + ...
$T2 __log_pair($T x) {
    $T power, f = __split_positive(x, &power);
    $T2 sum = __ordered_sum(($T)2, f), s;
    $T inverse = __reciprocal(sum.x);
    $T rough = f * inverse;
    s = __ordered_sum(rough, fma(-rough, sum.y, fma(-rough, sum.x, f)) * inverse);
    $T2 square = __pair_product(s, s), cube = __pair_product(square, s);
    $T2 tail = __pair_product(cube, ($T2)(${TWO_THIRDS}, ${TWO_THIRDS_LOW}));
    tail.y = fma(cube.x * square.x, __atanh_polynomial(square.x), tail.y);
    $T2 whole = __exact_product(power, ${LN2});
    $T2 middle = __ordered_sum(whole.x, 2 * s.x), high = __ordered_sum(middle.x, tail.x);
    $T low = fma(power, ${LN2_LOW}, whole.y) + middle.y + high.y + fma(s.y, ($T)2, tail.y);
    $T2 total = __ordered_sum(high.x, low);
    return ($T2)(__log_finish(x, power, total.x), total.y);
}

@ T: float double; lanes
$T log($T x) {
#if $relaxed && $bitsT == 32
    return native_log(x);
#else
    $T power, f = __split_positive(x, &power);
    return __log_finish(x, power, __log_split(power, f, ($T)0));
#endif
}

$T log2($T x) {
#if $relaxed && $bitsT == 32
    return native_log2(x);
#else
    $T power, f = __split_positive(x, &power), tail = f * f * __log_polynomial(f);
    return __log_finish(x, power, power + fma(f, ${LOG2_E}, fma(tail, ${LOG2_E}, f * ${LOG2_E_LOW})));
#endif
}

$T log10($T x) {
#if $relaxed && $bitsT == 32
    return native_log10(x);
#else
    $T power, f = __split_positive(x, &power), tail = f * f * __log_polynomial(f);
    $T low = fma(tail, ${LOG10_E}, fma(f, ${LOG10_E_LOW}, power * ${LOG10_2_LOW}));
    return __log_finish(x, power, fma(power, ${LOG10_2}, fma(f, ${LOG10_E}, low)));
#endif
}

$T log1p($T x) { return copysign(__log1p(x, 0), x); }

// Far out, both of these are ln(2x).
$T asinh($T x) {
    $T a = fabs(x);
    bool far = a > __two_to_$T($fractionT);
    return copysign(__log1p(far ? a : fma(a, __quotient(a, 1 + __root(fma(a, a, ($T)1))), a), (int)far), x);
}

$T acosh($T x) {
    $T t = x - 1;
    bool far = t > __two_to_$T($fractionT);
    return x < 1 ? ($T)NAN : __log1p(far ? t : t + __root(fma(t, t, 2 * t)), (int)far);
}

$T atanh($T x) {
    $T a = fabs(x), twice = 2 * a;
    // 2a / (1 - a), with the rounded division only in the smaller term.
    $T ratio = a < 1 ? fma(twice, __quotient(a, 1 - a), twice) : a == 1 ? ($T)INFINITY : ($T)NAN;
    return copysign(0.5f * __log1p(ratio, 0), x);
}
