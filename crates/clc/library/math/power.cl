// Powers and roots.

@ T: float double
// x^(y.x + y.y) for an `x` that is not negative.
$T __power($T x, $T2 y) {
#if $relaxed && $bitsT == 32
    return native_exp2(y.x * native_log2(x));
#else
    return __exp_scaled(__pair_product(__log_pair(x), y), 0);
#endif
}

@ T: float double; lanes
$T pow($T x, $T y) {
    $T a = fabs(x), magnitude = __power(a, ($T2)(y, ($T)0));
    if ((x > 0) & (x < INFINITY) & (fabs(y) < INFINITY))
        return magnitude;
    bool integer = y == rint(y), odd = integer & (0.5f * y != rint(0.5f * y));
    $T result = __flip_sign((a == 1) & (y == y) ? ($T)1 : magnitude, odd & signbit(x));
    return (x == 1) | (y == 0) ? ($T)1 : (x < 0) & isfinite(x) & !integer ? ($T)NAN : result;
}

$T powr($T x, $T y) { return __power(x, ($T2)(y, ($T)0)); }

$T pown($T x, int n) {
    // Each part is exact, even as a float.
    $T magnitude = __power(fabs(x), __ordered_sum(($T)(n & ~255), ($T)(n & 255)));
    return n ? __flip_sign(magnitude, n & signbit(x)) : ($T)1;
}

$T rootn($T x, int n) {
    $T inverse = __reciprocal(($T)n);
    $T magnitude = __power(fabs(x), ($T2)(inverse, fma(-inverse, ($T)n, ($T)1) * inverse));
    return (n == 0) | ((x < 0) & ~n) ? ($T)NAN : __flip_sign(magnitude, n & signbit(x));
}

$T cbrt($T x) {
    int exponent;
    $T m = frexp(fabs(x), &exponent);
    int third = (int)floor(exponent * (1.0f / 3) + 0.1f);
    $T cube = m * (1 << (exponent - 3 * third));
    float seed = native_exp2(native_log2((float)cube) * (1.0f / 3));
    $T root = seed, slope = native_recip(3 * seed * seed);
    // Each of Newton's steps adds about 20 bits.
#pragma unroll
    for (int bits = 20; bits < $fractionT; bits += 20) {
        $T2 square = __exact_product(root, root);
        root = fma(fma(square.y, root, fma(square.x, root, -cube)), -slope, root);
    }
    return copysign(__is_ordinary(m) ? root * __two_to_$T(third) : m, x);
}

$T hypot($T x, $T y) {
    $T diagonal = length(($T2)(x, y));
    return isinf(x) | isinf(y) ? ($T)INFINITY : (x == 0) | (y == 0) ? fabs(x) + fabs(y) : diagonal;
}
