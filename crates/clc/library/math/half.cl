// Math on halves, computed in floats.

@ lanes
@ F: acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp2 exp10 expm1 floor
half $F(half x) { return $F((float)x); }

@ lanes; F: lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi tan tanh tanpi tgamma trunc
half $F(half x) { return $F((float)x); }

@ lanes; F: atan2 atan2pi fmod hypot pow powr remainder
half $F(half x, half y) { return $F((float)x, (float)y); }

@ lanes; F: pown rootn
half $F(half x, int n) { return $F((float)x, n); }

@ lanes; lanes except n
half ldexp(half x, int n) { return ldexp((float)x, n); }

@ lanes
int ilogb(half x) { return ilogb((float)x); }

@
half __sincos(half x, private half *cosine) {
    float wide_cosine, sine = __sincos((float)x, &wide_cosine);
    *cosine = wide_cosine;
    return sine;
}
