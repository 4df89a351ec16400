// The enabled lanes are known, and have gaps between them: their elements reach further than their number.
//! run halves global=32 local=16
//!   in  uint[32] i + 1
//!   out uint[32] i % 2 ? i + 1 : 3 * (i + 1)
kernel void halves(global uint *in, global uint *out) {
    size_t i = get_global_id(0);
    if (i % 2 == 0)
        out[i] = 3 * in[i];
    else
        out[i] = in[i];
}

//! run pairs global=32 local=16
//!   in  uchar[32] i + 1
//!   out uchar[32] i & 2 ? 205 : i + 1
kernel void pairs(global uchar *in, global uchar *out) {
    size_t i = get_global_id(0);
    if ((i & 2) == 0)
        out[i] = in[i];
}
