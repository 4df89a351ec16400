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
