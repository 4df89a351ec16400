// Trigonometric functions. An angle is reduced to a number of quarter turns, and a rest of at most an eighth.
// Only the two lowest bits of that number count.

@ T: float double
// Payne and Hanek's reduction: only three words of 2/pi matter to the product modulo 4.
$T __reduce_huge($T a, private $uT *quarters) {
    static constant $uT words[] = ${TWO_OVER_PI_WORDS};
    $uT one = ($uT)1 << $fractionT, m = (as_$uT(a) & (one - 1)) | one;
    uint position = (uint)(as_$uT(a) >> $fractionT) - $biasT - $fractionT - 2 + $bitsT, shift = position % $bitsT;
    $uT4 around = vload4(0, words + position / $bitsT);
    $uT3 window = around.xyz << ($uT)shift | around.yzw >> 1 >> ($uT)($bitsT - 1 - shift);
    $uT middle = m * window.y, low = mul_hi(m, window.z) + middle;
    $uT high = m * window.x + mul_hi(m, window.y) + (low < middle);
    *quarters = (high + (($uT)1 << ($bitsT - 3))) >> ($bitsT - 2);
    $iT fraction = high << 2 | low >> ($bitsT - 2);
    $T word = __two_to_$T(-$bitsT), head = fraction;
    $T tail = fma(($T)(low << 2), word, ($T)(int)(fraction - convert_$iT_sat(head)));
    return fma(head, ${HALF_PI}, fma(tail, ${HALF_PI}, head * ${HALF_PI_LOW})) * word;
}

$T __reduce_radians($T a, private $uT *quarters) {
    $T shifted = fma(a, 2 * ${ONE_OVER_PI}, __shifter(a)), whole = shifted - __shifter(a);
    *quarters = as_$uT(shifted);
    $T rest = fma(whole, -${HALF_PI_LOWER}, fma(whole, -${HALF_PI_LOW}, fma(whole, -${HALF_PI}, a)));
    // Up to here, three parts of pi/2 are enough for the closest that a number comes to a multiple.
    if (a >= __two_to_$T($fractionT * 3 / 4))
        rest = __reduce_huge(a, quarters) + (a < INFINITY ? 0 : NAN);
    return rest;
}

$T __reduce_half_turns($T a, private $uT *quarters) {
    a = fma(rint(0.5f * a), ($T)-2, a);
    $T shifted = fma(a, ($T)2, __shifter(a)), rest = fma(shifted - __shifter(a), ($T)-0.5f, a);
    *quarters = as_$uT(shifted);
    return fma(rest, ${PI}, rest * ${PI_LOW});
}

$T __sin_reduced($T r) { return fma(r * r * r, __sin_polynomial(r * r), r); }
$T __cos_reduced($T r) { return fma(fma(__cos_polynomial(r * r), r * r, ($T)-0.5f), r * r, ($T)1); }

// The sine of the whole angle, with its sign flipped by that of `sign`.
$T __sine($T r, $uT quarters, $T sign) {
    $T sine = __sin_reduced(r), cosine = __cos_reduced(r), value = quarters & 1 ? cosine : sine;
    return as_$T(as_$uT(value) ^ ((quarters << ($bitsT - 2) ^ as_$uT(sign)) & as_$uT(($T)-0.0f)));
}

$T __tangent($T r, $uT quarters) {
    $T sine = __sin_reduced(r), cosine = __cos_reduced(r);
    return __quotient(quarters & 1 ? -cosine : sine, quarters & 1 ? sine : cosine);
}

$T __sincos($T x, private $T *cosine) {
#if $relaxed && $bitsT == 32
    *cosine = native_cos(x);
    return native_sin(x);
#else
    $uT quarters;
    $T r = __reduce_radians(fabs(x), &quarters);
    *cosine = __sine(r, quarters + 1, ($T)0);
    return __sine(r, quarters, x);
#endif
}

@ T: float double; lanes
$T sin($T x) {
    $T cosine;
    return __sincos(x, &cosine);
}

$T cos($T x) {
    $T cosine;
    __sincos(x, &cosine);
    return cosine;
}

$T tan($T x) {
#if $relaxed && $bitsT == 32
    return native_tan(x);
#else
    $uT quarters;
    $T r = __reduce_radians(fabs(x), &quarters);
    return __flip_sign(__tangent(r, quarters), signbit(x));
#endif
}

$T sinpi($T x) {
    $uT quarters;
    $T r = __reduce_half_turns(fabs(x), &quarters);
    // Adding zero makes a zero positive, here and below.
    return __flip_sign(__sine(r, quarters, ($T)0) + 0, signbit(x));
}

$T cospi($T x) {
    $uT quarters;
    $T r = __reduce_half_turns(fabs(x), &quarters);
    return __sine(r, quarters + 1, ($T)0) + 0;
}

$T tanpi($T x) {
    $uT quarters;
    $T r = __reduce_half_turns(fabs(x), &quarters);
    $T on_axis = __flip_sign(quarters & 1 ? ($T)INFINITY : ($T)0, quarters & 2);
    return __flip_sign(r == 0 ? on_axis : __tangent(r, quarters), signbit(x));
}

// The inverses.

@ T: float double
$T __atan_reduced($T t) { return fma(t * t * t, __atan_polynomial(t * t), t); }

// asin(a) up to 1/2, and acos(a) / 2 above.
$T __asin_reduced($T a) {
    $T z = a > 0.5f ? fma(a, ($T)-0.5f, ($T)0.5f) : a * a, root = __root(z), s = a > 0.5f ? root : a;
    return fma(s * z, __asin_polynomial(z), s);
}

// A radian and a right angle, in the unit of the result.
@ T: float double
$T2 __units($T like) { return ($T2)(($T)1, ${HALF_PI}); }
$T2 __unitspi($T like) { return ($T2)(${ONE_OVER_PI}, ($T)0.5f); }

@ T: float double; U: ~ pi; lanes
$T asin$U($T x) {
    $T2 unit = __units$U(x);
    $T angle = __asin_reduced(fabs(x));
    return copysign(fabs(x) > 0.5f ? fma(angle, -2 * unit.x, unit.y) : angle * unit.x, x);
}

$T acos$U($T x) {
    $T2 unit = __units$U(x);
    $T angle = copysign(__asin_reduced(fabs(x)), x);
    return fabs(x) > 0.5f ? fma(angle, 2 * unit.x, x < 0 ? 2 * unit.y : 0) : fma(angle, -unit.x, unit.y);
}

$T atan$U($T x) {
    $T2 unit = __units$U(x);
    $T a = fabs(x), inverse = __reciprocal(a), angle = __atan_reduced(a > 1 ? inverse : a);
    return copysign(a > 1 ? fma(angle, -unit.x, unit.y) : angle * unit.x, x);
}

$T atan2$U($T y, $T x) {
    $T2 unit = __units$U(x);
    $T rise = fabs(y), run = fabs(x);
    bool steep = rise > run;
    $T angle = __atan_reduced((steep ? run : rise) / (steep ? rise : run));
    angle = steep ? fma(angle, -unit.x, unit.y) : angle * unit.x;
    angle = rise == run ? (run == 0 ? 0 : 0.5f * unit.y) : angle;
    return copysign(signbit(x) ? 2 * unit.y - angle : angle, y);
}
