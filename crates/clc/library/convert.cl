// Explicit conversions from S to T.

@ T: ints; S: ints; R: roundings; lanes
$T convert_$T$N$R($S x) { return ($T)x; }

$T convert_$T$N_sat$R($S x) {
#if $minT > $minS
    x = max(x, ($S)$minT);
#endif
#if $maxT < $maxS
    x = min(x, ($S)$maxT);
#endif
    return ($T)x;
}

// The IR's conversions to integers always saturate.
@ T: ints; S: floats; C: ~ _sat; R: ~ _rtz; lanes
$T convert_$T$N$C$R($S x) = fto$signT;

@ T: ints; S: floats; C: ~ _sat; R,F: _rte,rint _rtp,ceil _rtn,floor; lanes
$T convert_$T$N$C$R($S x) { return convert_$T_sat($F(($wideS)x)); }

@ T: float double; S: numbers; R: ~ _rte; lanes
$T convert_$T$N$R($S x) { return ($T)x; }

// A directed rounding is the nearest value, moved by one if it fell on the wrong side.
@ T: ushort uint ulong
$T __round_rtz($T bits, bool above, bool below) { return bits - ($T)(($iT)bits < 0 ? below : above); }
$T __round_rtp($T bits, bool above, bool below) { return below ? (($iT)bits < 0 ? bits - 1 : bits + 1) : bits; }
$T __round_rtn($T bits, bool above, bool below) { return above ? (($iT)bits < 0 ? bits + 1 : bits - 1) : bits; }

@ T: float double; S: ints; R: _rtz _rtp _rtn; lanes
$T convert_$T$N$R($S x) {
    $T nearest = ($T)x;
#if $bitsS > $fractionT
    $S back = convert_$S_sat(nearest);
    return as_$T(__round$R(as_$uT(nearest), (back > x) | (nearest == ($T)$maxS), back < x));
#else
    return nearest;
#endif
}

@ T: float double; S: floats; R: _rtz _rtp _rtn; lanes
$T convert_$T$N$R($S x) {
    $T nearest = ($T)x;
#if $bitsS > $bitsT
    // A target that flushes has no nearest denormal to move from, so a tiny result is counted in denormals' steps.
    if (fabs(x) < FLT_MIN)
        return as_float(as_uint(nearest) & 0x80000000 | abs(convert_int$R(x * 0x1p149)));
    return as_$T(__round$R(as_$uT(nearest), nearest > x, nearest < x));
#else
    return nearest;
#endif
}

// Two roundings in one direction equal one. To nearest, an integer is exact as a float or overflows a half.
@ S: ints; R: roundings; lanes
half convert_half$N$R($S x) { return as_half(__half_bits$R(convert_float$R(x))); }

@ S: floats; R: roundings; lanes
half convert_half$N$R($S x) { return as_half(__half_bits$R(($wideS)x)); }

// Halves as bits, which targets without cl_khr_fp16 have too.
@ lanes
float __half_value(ushort bits) = from_half;

@ R: ~ _rte; lanes
ushort __half_bits$R(float x) = to_half;

ushort __half_bits$R(double x) {
    // Rounding to odd first keeps the second rounding right.
    float truncated = convert_float_rtz(x);
    return __half_bits(as_float(as_uint(truncated) | (truncated != x)));
}

@ S: float double; R: _rtz _rtp _rtn; lanes
ushort __half_bits$R($S x) {
    ushort nearest = __half_bits((float)x);
    $S back = __half_value(nearest);
    return __round$R(nearest, back > x, back < x);
}
