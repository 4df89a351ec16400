// Built-ins that become instructions of their own in SPIR-V, or whose names must be put back together.

//! run integers global=1
//!   in  int[2]  -7, 3
//!   out int[12] 3, -7, 7, 10, -1, 2, 0x7fffffff, -1, 30, -56 + 7, -7 * 256 + 3, 2
kernel void integers(global int *in, global int *out) {
    int a = in[0], b = in[1];
    *out++ = max(a, b), *out++ = max((uint)a, (uint)b), *out++ = abs(a), *out++ = abs_diff(a, b);
    *out++ = mul_hi(a, b), *out++ = mul_hi((uint)a, (uint)b), *out++ = add_sat(INT_MAX, b), *out++ = add_sat((uint)a, 99u);
    *out++ = popcount(a), *out++ = rotate(a, b), *out++ = upsample((char)a, (uchar)b), *out++ = clamp(b, a, 2);
}

//! run conversions global=1
//!   in  float[2] -2.5, 300.5
//!   out int[8]   -2, -3, 255, 0, 127, 0x4b800001, 0x5cb2, 0xc0
kernel void conversions(global float *in, global int *out) {
    *out++ = convert_int_rte(in[0]), *out++ = convert_int_rtn(in[0]), *out++ = convert_uchar_sat(in[1]);
    *out++ = convert_uint_sat((int)in[0]), *out++ = convert_char_sat((uint)in[1]);
    *out++ = as_int(convert_float_rtp((1 << 24) + (int)in[1] - 299));
    *out = 0, vstore_half_rtz(in[1] + 0.2f, 0, (global half *)out), out++;
    *out = as_uchar4(in[0]).w;
}

//! run floats global=1
//!   in  float[4] 1.5, -2, 3, 4
//!   out float[8] 0.75, 1, 6, 31.25, 2, 0.5, -2, 4
//!   out int[4]   1, -1, 0, 1
kernel void floats(global float *in, global float *out, global int *truths) {
    float4 v = vload4(0, in);
    int exponent;
    *out++ = frexp(v.x, &exponent), *out++ = exponent, *out++ = ldexp(v.x, 2), *out++ = dot(v, v);
    *out++ = clamp(v.z, 0.0f, 2.0f), *out++ = fmod(v.x, 1.0f);
    vstore2(shuffle(v, (uint2)(1, 3)), 0, out);
    vstore4((int4)(isnan(nan((uint)v.z)), signbit(v).y, isinf(v.x), any(v < 0)), 0, truths);
}

//! run groups global=8 local=8
//!   in  int[8] i + 1
//!   out int[8] (8 - i) * 10000 + i * (i + 1) / 2 * 100 + 3
//!   local 32
kernel void groups(global int *in, global int *out, local int *shared) {
    size_t i = get_local_id(0);
    event_t copied = async_work_group_copy(shared, in, 8, 0);
    wait_group_events(1, &copied);
    out[i] = shared[7 - i] * 10000 + work_group_scan_exclusive_add(in[i]) * 100 + work_group_broadcast(in[i], 2);
}

typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef struct Node { constant struct Node *next; short values[3]; } Node;
constant Node last = {0, {4, 5, 6}}, first = {&last, {1, 2, 3}};
constant Packed table[] = {{1, 10}, {2, 20}, {3, 30}};

__attribute__((noinline)) Packed doubled(Packed copy) {
    copy.value *= 2;
    return copy;
}

//! run data global=3
//!   out int[3] (i + 1) * 30 + i + 4
kernel void data(global int *out) {
    size_t i = get_global_id(0);
    Packed original = table[i], changed = doubled(original);
    out[i] = original.value + changed.value + first.next->values[i];
}
