// Kernels whose code holds the rarer instructions, so that the judges see those too.

struct Table {
    uchar bytes[8];
    short words[8];
    float dwords[8];
    long qwords[4];
};

kernel void indirect_read(global long *out, struct Table table, int uniform) {
    int i = get_global_id(0);
    out[i] = table.bytes[i & 7] + table.words[i & 7] + (int)table.dwords[i & 7] + table.qwords[i & 3];
    out[i] += table.words[uniform] + table.qwords[uniform];
}

kernel void shuffles(global int *x, int uniform) {
    int i = get_global_id(0), value = x[i];
    x[i] = intel_sub_group_shuffle(value, 3) + intel_sub_group_shuffle(value, uniform)
         + intel_sub_group_shuffle(value, value & 7) + sub_group_any(value);
}

#define ARRAY(type) \
    kernel void array_##type(global type *x, int n) { \
        int id = get_global_id(0); \
        type kept[18]; \
        for (int i = 0; i < n; i++) kept[i] = x[id + i]; \
        kept[id % n] = x[0]; \
        kept[id & 7] += kept[3]; \
        x[id] = kept[n / 2] + kept[id / 2]; \
    }

ARRAY(uchar)
ARRAY(short)
ARRAY(float)
ARRAY(ulong)

__attribute__((noinline)) int subroutine(global int *x, int i) { return 3 * x[i] + x[i + 7]; }

kernel void divergent_call(global int *x) {
    int i = get_global_id(0);
    if (i & 1) x[i] = subroutine(x, i);
}

kernel void blend(global float *x, float weight) {
    int i = get_global_id(0);
    x[i] = mix(x[i], x[i + 1], weight);
}

#define COMPARE(type) \
    kernel void compare_##type(global type *x, global int *out) { \
        int i = get_global_id(0); \
        out[i] = x[i] < x[i + 1] ? i : 7; \
    }

COMPARE(char)
COMPARE(ushort)
COMPARE(int)
COMPARE(ulong)
COMPARE(float)

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
COMPARE(half)
#endif

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
COMPARE(double)

kernel void divide_and_root(global double *x, double uniform) {
    int i = get_global_id(0);
    x[i] = sqrt(x[i] / x[i + 1]) + 1 / uniform;
}
#endif

// Single lanes of HF that do not start on 16 bytes.
kernel void uniform_halves(global uint4 *out, float8 x, int at) {
    uint4 bits;
    vstorea_half8(x, 0, (private half *)&bits);
    out[at] = bits;
}

// Rotations, bytes as second operands, and addresses that no surface covers.
kernel void turns_and_addresses(global uint *x, global const char *bytes, global const size_t *addresses) {
    int i = get_global_id(0);
    uint8 far = *(global uint8 *)addresses[i];
    x[i] = rotate(x[i], far.s0) + rotate(far.s7, 7u) * bytes[i] + (bytes[i + 1] < bytes[i + 2]);
}
