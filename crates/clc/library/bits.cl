// Bit fields and dot products of bytes.

@ T: unsigned
$T __low_bits($T x, uint count) { return count < $bitsT ? x & ((($T)1 << count) - 1) : x; }

@ T: ints; lanes except offset count; needs cl_khr_extended_bit_ops
$T bitfield_insert($T base, $T insert, uint offset, uint count) {
    $uT field = __low_bits(($uT)-1, count) << offset;
    return base ^ ((base ^ ($uT)insert << offset) & field);
}

$uT bitfield_extract_unsigned($T base, uint offset, uint count) {
    return __low_bits(($uT)(($uT)base >> offset), count);
}

$iT bitfield_extract_signed($T base, uint offset, uint count) {
    $iT raised = ($uT)base << ($bitsT - offset - count);
    return count ? raised >> ($bitsT - count) : 0;
}

@ T: char uchar short ushort int uint; lanes; needs cl_khr_extended_bit_ops
$T bit_reverse($T x) { return __reverse((uint)x) >> (32 - $bitsT); }

@ T: long ulong; lanes; needs cl_khr_extended_bit_ops
$T bit_reverse($T x) { return upsample(__reverse((uint)x), __reverse((uint)(x >> 32))); }

@ R,A,B,S: uint,uchar,uchar,uu int,char,char,ss int,uchar,char,us int,char,uchar,su; needs cl_khr_integer_dot_product
$R dot($A4 a, $B4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
$R dot_acc_sat($A4 a, $B4 b, $R sum) { return add_sat(dot(a, b), sum); }
$R dot_4x8packed_$S_$R(uint a, uint b) { return dot(as_$A4(a), as_$B4(b)); }
$R dot_acc_sat_4x8packed_$S_$R(uint a, uint b, $R sum) { return dot_acc_sat(as_$A4(a), as_$B4(b), sum); }
