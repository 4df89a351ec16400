//! run narrow global=37
//!   out char[37]   (i - 18) * 7 / 3
//!   out ushort[37] (i * 1700) >> 3 ^ 0x5555
//!   in  char[37]   (i - 18) * 7
//!   in  ushort[37] i * 1700
kernel void narrow(global char *bytes, global ushort *words, global const char *a, global const ushort *b) {
    size_t i = get_global_id(0);
    bytes[i] = a[i] / 3;
    words[i] = b[i] >> 3 ^ 0x5555;
}

//! run words global=33
//!   out int[33] (i * 123456789 - 2000000000) * (i * 70001 + 3)
//!   out int[33] (i * 123456789 - 2000000000) * (i * 70001 + 3) >> 32
//!   out int[33] (i * 123456789 - 2000000000) / (i * 70001 + 3) + (i * 123456789 - 2000000000) % (i * 70001 + 3)
//!   in  int[33] i * 123456789 - 2000000000
//!   in  int[33] i * 70001 + 3
kernel void words(global int *low, global int *high, global int *divided, global const int *a, global const int *b) {
    size_t i = get_global_id(0);
    low[i] = (uint)a[i] * (uint)b[i];
    high[i] = mul_hi(a[i], b[i]);
    divided[i] = a[i] / b[i] + a[i] % b[i];
}

//! run longs global=33
//!   out long[33] (i - 16) * 0x123456789abcde * (i * 0x80000001 + 1) + (i - 16) * 0x123456789abcde
//!   out long[33] (i - 16) * 0x123456789abcde / (i * 0x80000001 + 1)
//!   out long[33] ((i - 16) * 0x123456789abcde >> i * 2 % 64) + (i <= 16)
//!   in  long[33] (i - 16) * 0x123456789abcde
//!   in  long[33] i * 0x80000001 + 1
kernel void longs(global long *product, global long *quotient, global long *shifted, global long *a, global long *b) {
    size_t i = get_global_id(0);
    product[i] = (ulong)a[i] * b[i] + a[i];
    quotient[i] = a[i] / b[i];
    shifted[i] = (a[i] >> 2 * i) + (a[i] < b[i]);
}

// Where 64-bit integers are pairs, a subroutine takes and gives both halves.
__attribute__((noinline)) static long spread(long x) { return x << 33 | x; }

//! run long_subroutine global=8
//!   out long[8] i << 33 | i
kernel void long_subroutine(global long *out) { out[get_global_id(0)] = spread(get_global_id(0)); }

//! run bytes global=33
//!   out uint[33] (i * 7 + 1) << 24 | (i * 5 + 2) << 16 | (i * 3 + 3) << 8 | i + 4
//!   out uint[33] (i * 3 + 3) << 8 | i * 5 + 2
//!   in  uint[33] (i + 4) << 24 | (i * 3 + 3) << 16 | (i * 5 + 2) << 8 | i * 7 + 1
kernel void bytes(global uint *swapped, global uint *fields, global const uint *a) {
    size_t i = get_global_id(0);
    uint x = a[i];
    swapped[i] = rotate(x & 0xff00ff00, 8u) | rotate(x & 0x00ff00ff, 24u);
    fields[i] = (x >> 16 & 0xff) * 256 + (x >> 8 & 0xff);
}

//! run mixed_bits global=33
//!   out ulong[33] (i * 0x123456789abcde << 13 | i * 0x123456789abcde >> 51) ^ (i * 0x123456789abcde << 45 | i * 0x123456789abcde >> 19)
//!   out ulong[33] i * 0x123456789abcde & i * 0x80000001 | i * 0x123456789abcde & i * 0x7654321987 | i * 0x80000001 & i * 0x7654321987
//!   out uint[33]  i * 0x789abcde & i * 0x80000001 | i * 0x54321987 & (i * 0x789abcde ^ 0xffffffff)
//!   in  ulong[33] i * 0x123456789abcde
//!   in  ulong[33] i * 0x80000001
//!   in  ulong[33] i * 0x7654321987
kernel void mixed_bits(global ulong *turned, global ulong *majority, global uint *chosen, global const ulong *a,
                       global const ulong *b, global const ulong *c) {
    size_t i = get_global_id(0);
    ulong x = a[i], y = b[i], z = c[i];
    turned[i] = rotate(x, 13ul) ^ rotate(x, 45ul);
    majority[i] = (x & y) | (z & (x ^ y));
    chosen[i] = ((uint)x & (uint)y) | ((uint)z ^ ((uint)z & (uint)x));
}
