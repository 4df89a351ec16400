//! run swizzle global=20
//!   out float[80] 2 * (i ^ 3) + i % 4
//!   in  float[80] i
kernel void swizzle(global float4 *out, global const float4 *in) {
    size_t i = get_global_id(0);
    out[i] = 2 * in[i].wzyx + (float4)(0, 1, 2, 3);
}

//! run unaligned global=11
//!   out uchar[33] (i + 1) * 7 + 100 > 255 ? 255 : (i + 1) * 7 + 100
//!   in  uchar[34] i * 7
kernel void unaligned(global uchar *out, global const uchar *in) {
    size_t i = get_global_id(0);
    vstore3(add_sat(vload3(i, in + 1), (uchar3)100), i, out);
}

//! run wide global=9
//!   out int[144]   i % 3 == 0 ? -i : i
//!   in  short[144] i
kernel void wide(global int16 *out, global const short16 *in) {
    int16 x = convert_int16(in[get_global_id(0)]);
    out[get_global_id(0)] = x % 3 == 0 ? -x : x;
}
