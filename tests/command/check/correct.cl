// Kernels that come close to a fault, and have none.

//! one_value_from_all 64 16 b1 b2
kernel void one_value_from_all(global int *flag, global long *same) {
    *flag = 1;
    *same = 0x123456789;
}

//! overlapping_equal_bytes 4 4 b13
kernel void overlapping_equal_bytes(global int *out) {
    vstore4((int4)(0x01020304), 0, out + 3 * get_global_id(0));
    ((global uchar *)out)[1] = 3;
}

//! neighbouring_bytes 64 16 b16 l4
kernel void neighbouring_bytes(global uchar *data, local uchar *tile) {
    tile[get_local_id(0)] = data[get_global_id(0)];
    data[get_global_id(0)] = tile[get_local_id(0)] + 1;
}

//! lanes_of_one_vector 2 2 b4
kernel void lanes_of_one_vector(global int4 *v) {
    if (get_global_id(0) == 0)
        v->x = v->x + v->xw.y;
    else
        v->yz = (int2)(1, 2);
}

//! only_atomics 64 16 b2
kernel void only_atomics(global int *counts) {
    local int own;
    if (get_local_id(0) == 0)
        atomic_xchg(&own, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(counts, atomic_inc(&own));
    // An exchange that fails only reads.
    atomic_cmpxchg(&counts[1], -1, counts[1]);
}

//! pointers_that_stray 8 8 b8 b8
kernel void pointers_that_stray(global int *out, global const int *in) {
    int own[2][2] = {{1, 2}, {3, 4}}, i = get_global_id(0), *end = &own[1][2], *flat = own[0];
    global const int *from_one[2] = {in - 1, in + 8};
    out[i] = end[-1 - (i & 3)] + flat[i & 3] + from_one[i & 1][i & 1 ? -1 : 1];
}

//! guarded_reads 16 16 b16 b4 i4
kernel void guarded_reads(global int *out, global const int *in, int n) {
    int i = get_global_id(0), sum = i < n ? in[i] : 0;
    for (int k = 0; k < n - 4; k++)
        sum += in[1000];
    out[i] = i < n && in[i] > 0 ? sum : 0;
}

typedef struct { char tag; int value; } Padded;
typedef struct { Padded parts[40]; } Large;

//! padding_is_copied 1 1 b82
kernel void padding_is_copied(global Padded *out) {
    local Large large;
    for (int k = 0; k < 40; k++) {
        large.parts[k].tag = k;
        large.parts[k].value = k;
    }
    *out = large.parts[1];
    *(global Large *)(out + 1) = large;
}

//! three_without_padding 4 4 b12
kernel void three_without_padding(global int *out) {
    int parts[3] __attribute__((aligned(16))) = {1, 2, 3};
    vstore3(vload3(0, parts) + parts[get_global_id(0) % 3], get_global_id(0), out);
}

//! one_group_leaves 64 32 b64 l32
kernel void one_group_leaves(global int *data, local int *tile) {
    if (get_group_id(0) == 1)
        return;
    int i = get_local_id(0);
    event_t copy = async_work_group_copy(tile, data, 32, 0);
    wait_group_events(1, &copy);
    data[i] = tile[31 - i];
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[32 + i] = data[31 - i];
}

//! clamped_samples 8 8 b8 p4
kernel void clamped_samples(global uint *out, read_only image2d_t picture) {
    const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;
    out[get_global_id(0)] = read_imageui(picture, border, (int2)(get_global_id(0) - 2, -1)).x;
}

//! unset_values_that_decide_nothing 16 16 b16 u16 u16 l32
kernel void unset_values_that_decide_nothing(global int *out, global int *spare, global int *unset, local int *tile) {
    int i = get_local_id(0), late, pair[2];
    bool is_set = i < 8;
    if (is_set)
        late = i;
    pair[i & 1] = 1;
    // Copies, and arithmetic whose result is dropped.
    spare[i] = unset[i];
    tile[i] = tile[16 + i] + late + pair[0];
    out[i] = (is_set && late > 2) + (is_set ? late : 0) + late * is_set + pair[i & 1] + select(0, tile[i] & 0, i);
}

//! set_bytes_of_a_word 4 4 b4 l4
kernel void set_bytes_of_a_word(global int *out, local int *tile) {
    union { char bytes[4]; int word; } own, copy;
    int i = get_local_id(0);
    own.bytes[0] = own.bytes[1] = i;
    copy = own;
    tile[i] = copy.word;
    out[i] = (tile[i] & 0xffff) + (char)tile[i] + ((local char *)tile)[4 * i + 1] + (tile[i] >> 8 & 0xff);
}
