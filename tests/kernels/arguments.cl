//! run scalars global=1
//!   out   long[7]   -3, 200, -3000, 70000, -5 << 40, 2, 40
//!   value char[1]   -3
//!   value uchar[1]  200
//!   value short[1]  -3000
//!   value uint[1]   70000
//!   value long[1]   -5 << 40
//!   value float[1]  2.75
//!   value int[4]    10, 20, 30, 0
kernel void scalars(global long *out, char a, uchar b, short c, uint d, long e, float f, int3 g) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g.x + g.z;
}

typedef struct { int ints[8]; short shorts[8]; uchar bytes[16]; } Small;

//! run small_struct global=40
//!   out   int[40] (i % 8 + 1) * 0x01010101 + (i * 3 % 8 / 2 + 9) * 0x0101 + (i * 5 % 16 / 4 + 13)
//!   value int[16] (i + 1) * 0x01010101
kernel void small_struct(global int *out, Small s) {
    uint i = get_global_id(0);
    out[i] = s.ints[i % 8] + s.shorts[i * 3 % 8] + s.bytes[i * 5 % 16];
}

// The reads may be moved ahead of their guards, where their offsets are misaligned or far outside.
//! run guarded_reads_of_a_struct global=40
//!   out   int[40] (i % 8 + 1) + (1 - i % 2) * (i / 4 + 1) * 0x0101 + (1 - (i + 39) / 40) * 0x01010101
//!   value int[16] (i + 1) * 0x01010101
//!   value int[1]  5
kernel void guarded_reads_of_a_struct(global int *out, Small s, int n) {
    uint i = get_global_id(0);
    char *bytes = (char *)&s;
    int sum = s.ints[i % 8] & 0xff;
    sum += i % 2 == 0 ? *(short *)(bytes + i) : 0;
    sum += i == 0 ? s.ints[i << 22] : 0;
    sum += n % 4 == 0 ? *(int *)(bytes + n) : 0;
    sum += n == 0 ? *(short *)(bytes + 1) : 0;
    out[i] = sum;
}

typedef struct __attribute__((packed)) { char first; int ints[3]; char last[3]; } Packed;

//! run packed_struct global=20
//!   out   int[20]  (i % 3 * 4 + 1) * 0x01010101 + 0x03020100 + 0x08070605
//!   value char[16] i
kernel void packed_struct(global int *out, Packed s) {
    out[get_global_id(0)] = s.ints[get_global_id(0) % 3] + s.ints[1];
}

typedef struct { long values[250]; } Large;

// The largest group, since Gen7 repeats the arguments for every thread.
//! run large_struct global=256 local=256
//!   out   long[256] (i * 7 % 250 << 33) + (249 << 33)
//!   value long[250] i << 33
kernel void large_struct(global long *out, Large s) {
    uint i = get_global_id(0);
    out[i] = s.values[i * 7 % 250] + s.values[249];
}

//! run null_pointer global=1
//!   out int[2] 1, 0
//!   null
kernel void null_pointer(global int *out, global int *absent) {
    out[0] = absent == 0;
    out[1] = out == 0;
}
