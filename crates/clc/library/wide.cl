// `long long`, which has 128 bits: `x` is the low half and `y` the high one. S is `s` if it is signed, and else `u`.

@
ulong2 __widen(long a) { return (ulong2)((ulong)a, (ulong)(a >> 63)); }
ulong2 __widen(ulong a) { return (ulong2)(a, 0ul); }
ulong2 __wide_negated_if(bool negate, ulong2 a) { return negate ? __wide_sub_u((ulong2)(0ul), a) : a; }

// The quotient, then the remainder.
ulong4 __wide_divide(ulong2 a, ulong2 b) {
    if ((a.y | b.y) == 0)
        return (ulong4)(a.x / b.x, 0ul, a.x % b.x, 0ul);
    ulong2 rest = 0;
#pragma unroll 1
    for (int step = 0; step < 128; step++) {
        rest = __wide_shl_u(rest, 1u) | __widen(a.y >> 63);
        a = __wide_shl_u(a, 1u);
        if (__wide_ge_u(rest, b)) {
            rest = __wide_sub_u(rest, b);
            a.x |= 1;
        }
    }
    return (ulong4)(a, rest);
}

// These saturate, as the other conversions from floats do.
@ T: float double
ulong2 __wide_from_u($T a) {
    $T scaled = a * 0x1p-64f;
    ulong high = scaled, low = fma(($T)high, ($T)-0x1p64f, a);
    return scaled >= 0x1p64f ? (ulong2)(ULONG_MAX) : (ulong2)(low, high);
}

ulong2 __wide_from_s($T a) {
    ulong2 end = a < 0 ? (ulong2)(0ul, 1ul << 63) : (ulong2)(ULONG_MAX, ULONG_MAX >> 1);
    return fabs(a) >= 0x1p127f ? end : __wide_negated_if(a < 0, __wide_from_u(fabs(a)));
}

@ S,T: s,long u,ulong; F,O: eq,== ne,!= lt,< le,<= gt,> ge,>=
int __wide_$F_$S(ulong2 a, ulong2 b) { return a.y == b.y ? a.x $O b.x : ($T)a.y $O ($T)b.y; }

@ S: s u; F,O: bitand,& bitor,| bitxor,^
ulong2 __wide_$F_$S(ulong2 a, ulong2 b) { return a $O b; }

@ S,T: s,long u,ulong
bool __wide_is_negative_$S(ulong2 a) { return ($T)a.y < 0; }
ulong2 __wide_abs_$S(ulong2 a) { return __wide_negated_if(__wide_is_negative_$S(a), a); }
ulong2 __wide_add_$S(ulong2 a, ulong2 b) { return (ulong2)(a.x + b.x, a.y + b.y + (a.x + b.x < a.x)); }
ulong2 __wide_sub_$S(ulong2 a, ulong2 b) { return (ulong2)(a.x - b.x, a.y - b.y - (a.x < b.x)); }
ulong2 __wide_mul_$S(ulong2 a, ulong2 b) { return (ulong2)(a.x * b.x, mul_hi(a.x, b.x) + a.x * b.y + a.y * b.x); }
$T __wide_saturate_$S(ulong2 a) { return __wide_eq_u(a, __widen(($T)a.x)) ? a.x : ($T)a.y < 0 ? $minT : $maxT; }

ulong2 __wide_div_$S(ulong2 a, ulong2 b) {
    return __wide_negated_if(__wide_is_negative_$S(a ^ b), __wide_divide(__wide_abs_$S(a), __wide_abs_$S(b)).lo);
}

ulong2 __wide_rem_$S(ulong2 a, ulong2 b) {
    return __wide_negated_if(__wide_is_negative_$S(a), __wide_divide(__wide_abs_$S(a), __wide_abs_$S(b)).hi);
}

ulong2 __wide_shl_$S(ulong2 a, uint count) {
    ulong low = a.x << count, high = a.y << count | a.x >> 1 >> ~count;
    return count & 64 ? (ulong2)(0ul, low) : (ulong2)(low, high);
}

ulong2 __wide_shr_$S(ulong2 a, uint count) {
    ulong high = ($T)a.y >> count, low = a.x >> count | a.y << 1 << ~count;
    return count & 64 ? (ulong2)(high, -(ulong)__wide_is_negative_$S(a)) : (ulong2)(low, high);
}

// The bits that are shifted out leave a mark in the lowest one, so that the result is rounded once.
@ S: s u; T: float double
$T __wide_to_$T_$S(ulong2 a) {
    ulong2 size = __wide_abs_$S(a);
    uint excess = 64 - clz(size.y);
    ulong top = __wide_shr_u(size, excess).x | (excess != 0 && size.x << (64 - excess) != 0);
    $T rounded = ($T)top * as_float((127 + excess) << 23);
    return __wide_is_negative_$S(a) ? -rounded : rounded;
}
