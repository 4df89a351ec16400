// Division that the hardware lacks: 64-bit integers, correctly rounded floats, and Gen7's doubles.

@
float __approximate(ulong x) { return fma((float)(uint)(x >> 32), 0x1p32f, (float)(uint)x); }

// Moves all but one part in 2^19 of the remainder `state.y` into the quotient `state.x`.
ulong2 __divide_step(ulong2 state, ulong divisor, float inverse) {
    float estimate = __approximate(state.y) * inverse;
    uint high = convert_uint_sat(estimate * 0x1p-32f);
    ulong part = upsample(high, convert_uint_sat(fma((float)high, -0x1p32f, estimate)));
    return (ulong2)(state.x + part, state.y - part * divisor);
}

// The quotient and the remainder.
ulong2 __divide(ulong x, ulong y) {
    if ((uint)((x | y) >> 32) == 0) {
        uint quotient = (uint)x / (uint)y;
        return (ulong2)((ulong)quotient, (ulong)((uint)x - quotient * (uint)y));
    }
    // Too small by more than all the rounding errors together, so no remainder goes negative.
    float inverse = native_recip(__approximate(y)) * (1.0f - 0x1p-20f);
    ulong2 state = (ulong2)(0ul, x);
#pragma unroll 1
    for (int step = 0; step < 4; step++)
        state = __divide_step(state, y, inverse);
    return state.y >= y ? (ulong2)(state.x + 1, state.y - y) : state;
}

ulong __div_u64(ulong x, ulong y) { return __divide(x, y).x; }
ulong __rem_u64(ulong x, ulong y) { return __divide(x, y).y; }

long __div_s64(long x, long y) {
    ulong magnitude = __div_u64(abs(x), abs(y));
    return (x ^ y) < 0 ? -magnitude : magnitude;
}

long __rem_s64(long x, long y) {
    ulong magnitude = __rem_u64(abs(x), abs(y));
    return x < 0 ? -magnitude : magnitude;
}

// Rounds 24 bits, a guard bit and a sticky bit to nearest even, with gradual underflow.
float __pack(uint bits, int biased_exponent) {
    uint dropped = 2 + clamp(1 - biased_exponent, 0, 26);
    uint rounded = (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    return biased_exponent > 254 ? INFINITY : as_float(((max(biased_exponent, 1) - 1) << 23) + rounded);
}

float __divide_rounded(float x, float y) {
    int x_exponent, y_exponent;
    float top = frexp(fabs(x), &x_exponent), bottom = frexp(fabs(y), &y_exponent);
    // If this is zero or not finite, it is the answer.
    float rough = top * native_recip(bottom);
    int smaller = top < bottom;
    top = smaller ? 2 * top : top;
    float quotient = __quotient(top, bottom), rest = fma(-quotient, bottom, top);
    quotient = rest < 0 ? quotient - 0x1p-23f : quotient;
    rest = fma(-quotient, bottom, top);
    uint bits = (uint)(quotient * 0x1p25f) | (rest >= bottom * 0x1p-24f) << 1 | (rest != 0);
    float exact = __pack(bits, x_exponent - y_exponent - smaller + 127);
    return __flip_sign(__is_ordinary(rough) ? exact : rough, (as_int(x) ^ as_int(y)) < 0);
}

float __sqrt_rounded(float x) {
    int exponent;
    float m = frexp(x, &exponent);
    m = exponent & 1 ? 2 * m : m;
    float root = __root(m), up = as_float(as_int(root) + 1), down = as_float(as_int(root) - 1);
    // Tuckerman's test: the nearest root has root * down < m <= root * up.
    root = fma(-root, up, m) > 0 ? up : fma(-root, down, m) <= 0 ? down : root;
    return __is_ordinary(m) & (m > 0) ? root * __two_to_float(exponent >> 1) : native_sqrt(m);
}

// `quotient` times 2^exponent, where `rest` has the sign of what the quotient still lacks. That breaks the tie if the
// result is denormal and lies halfway.
double __scale_quotient(double quotient, double rest, int exponent) {
    double scaled = ldexp(quotient, exponent);
    if ((exponent < -1022) & (exponent > -1076)) {
        double lost = quotient - ldexp(scaled, -exponent);
        bool is_tie = fabs(lost) == ldexp(1.0, -1075 - exponent);
        scaled += is_tie & (rest != 0) & ((lost > 0) == (rest > 0)) ? copysign(0x1p-1074, lost) : 0;
    }
    return scaled;
}

double __div_f64(double x, double y) {
    int x_exponent, y_exponent;
    double top = frexp(fabs(x), &x_exponent), bottom = frexp(fabs(y), &y_exponent);
    double inverse = native_recip((float)bottom);
    // If this is zero or not finite, it is the answer.
    double result = top * inverse;
    if ((result > 0) & (result < INFINITY)) {
        int smaller = top < bottom;
        top = smaller ? 2 * top : top;
        double error = fma(-bottom, inverse, 1.0);
        inverse = fma(inverse, fma(error, error, error), inverse);
        double quotient = top * inverse;
        quotient = fma(fma(-quotient, bottom, top), inverse, quotient);
        // It is from 1 to 2 and within a unit now, so the remainder is exact.
        double rest = fma(-quotient, bottom, top), limit = bottom * 0x1p-53;
        quotient += rest > limit ? 0x1p-52 : rest < -limit ? -0x1p-52 : 0;
        result = __scale_quotient(quotient, fma(-quotient, bottom, top), x_exponent - y_exponent - smaller);
    }
    return (as_long(x) ^ as_long(y)) < 0 ? -result : result;
}

double __sqrt_f64(double x) {
    int exponent;
    double m = frexp(x, &exponent);
    m = exponent & 1 ? 2 * m : m;
    double inverse = native_rsqrt((float)m), root = m * inverse, slope = 0.5 * inverse;
    for (int step = 0; step < 2; step++) {
        double error = fma(-root, slope, 0.5);
        root = fma(root, error, root);
        slope = fma(slope, error, slope);
    }
    root = fma(fma(-root, root, m), slope, root);
    double up = root + (root < 1 ? 0x1p-53 : 0x1p-52), down = root - (root <= 1 ? 0x1p-53 : 0x1p-52);
    // Tuckerman's test again.
    root = fma(-root, up, m) > 0 ? up : fma(-root, down, m) <= 0 ? down : root;
    return (x > 0) & (x < INFINITY) ? ldexp(root, exponent >> 1) : x < 0 ? NAN : x;
}
