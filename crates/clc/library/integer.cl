// Integer functions.

@ T: signed; lanes
$uT abs($T x) = abs;

$T add_sat($T x, $T y) {
#if $bitsT < 32
    return convert_$T_sat(x + y);
#else
    $T sum = ($uT)x + ($uT)y;
    return ((sum ^ x) & (sum ^ y)) < 0 ? (x >> ($bitsT - 1)) ^ $maxT : sum;
#endif
}

$T sub_sat($T x, $T y) {
#if $bitsT < 32
    return convert_$T_sat(x - y);
#else
    $T difference = ($uT)x - ($uT)y;
    return ((difference ^ x) & (x ^ y)) < 0 ? (x >> ($bitsT - 1)) ^ $maxT : difference;
#endif
}

@ T: unsigned; lanes
$T abs($T x) = same;
$T add_sat($T x, $T y) { return x + min(y, ($T)~x); }
$T sub_sat($T x, $T y) { return x - min(x, y); }

@ T: ints; lanes; lanes except y
$T min($T x, $T y) = min_$signT;
$T max($T x, $T y) = max_$signT;

@ T: ints; lanes
$uT abs_diff($T x, $T y) { return ($uT)max(x, y) - ($uT)min(x, y); }
$T hadd($T x, $T y) { return (x & y) + ((x ^ y) >> 1); }
$T rhadd($T x, $T y) { return (x | y) - ((x ^ y) >> 1); }
$T mul_hi($T x, $T y) = mulhi_$signT;
$T mad_hi($T x, $T y, $T z) { return ($uT)mul_hi(x, y) + ($uT)z; }

$T rotate($T x, $T count) {
#if $bitsT < 32
    uint left = count & ($bitsT - 1);
    return ($uT)x << left | ($uT)x >> ($bitsT - left);
#else
    return ($uT)x << (uint)count | ($uT)x >> -(uint)count;
#endif
}

@ T: int uint; lanes
$T clz($T x) = clz;
$T popcount($T x) = popcount;
$T __reverse($T x) = bit_reverse;
$T ctz($T x) { return clz(__reverse(x)); }
$T mul24($T x, $T y) = mul;
$T mad24($T x, $T y, $T z) { return mul24(x, y) + z; }

@ T: char uchar short ushort; lanes
$T clz($T x) { return clz((uint)($uT)x) - (32 - $bitsT); }
$T ctz($T x) { return ctz(x | 1 << $bitsT); }
$T popcount($T x) { return popcount((uint)($uT)x); }

@ T: long ulong; lanes
$T popcount($T x) { return popcount((uint)x) + popcount((uint)(x >> 32)); }

$T clz($T x) {
    uint high = clz((uint)(x >> 32)), low = clz((uint)x);
    return high + (high == 32 ? low : 0);
}

$T ctz($T x) {
    uint high = ctz((uint)(x >> 32)), low = ctz((uint)x);
    return low + (low == 32 ? high : 0);
}

@ T: char uchar short ushort int uint; lanes
$wideT upsample($T high, $uT low) { return ($wideT)high << $bitsT | low; }
$T mad_sat($T x, $T y, $T z) { return convert_$T_sat(($wideT)(($wideT)x * y + z)); }

@ lanes
ulong mad_sat(ulong x, ulong y, ulong z) { return mul_hi(x, y) ? ULONG_MAX : add_sat(x * y, z); }

long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * (ulong)y + (ulong)z;
    long high = mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    return high == (long)low >> 63 ? (long)low : (high >> 63) ^ LONG_MAX;
}
