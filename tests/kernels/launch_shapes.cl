// Launches that get variants: small groups that share a thread, and work-items whose vectors lie across lanes.
//! options -cl-std=CL3.0
//
//! run mirror global=90 local=3 offset=7
//!   in    int[1]     3
//!   out   long[90]   (i / 3 * 3 + 2 - i % 3 + 7) * 0x100000001 + (i / 3 * 3 + 2 - i % 3 & 255) + i / 3 * 3
//!   local 24
//! run mirror global=70 local=2
//!   in    int[1]     2
//!   out   long[70]   (i ^ 1) * 0x100000001 + (i ^ 1) + i / 2 * 2
//!   local 16
kernel void mirror(global const int *size, global long *out, local long *longs) {
    local uchar bytes[5];
    local int count;
    size_t me = get_local_id(0), place = get_global_id(0) - get_global_offset(0);
    count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    longs[me] = get_global_id(0) * 0x100000001;
    bytes[me] = place;
    // Groups in one thread pass different numbers of barriers.
    for (int i = 0; i < get_group_id(0); i++) {
        atomic_inc(&count);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[place] = longs[*size - 1 - me] + bytes[*size - 1 - me] + count;
}

//! run sizes global=3,23 local=2,2
//!   out   int[69]    (i % 3 < 2 ? 2 : 1) + (i / 3 < 22 ? 2 : 1) * 10 + 1200 + 20000 + i / 6 * 100000
//!   value int[1]     1
//! run sizes global=1,3 local=1,2
//!   out   int[3]     1 + (i < 2 ? 2 : 1) * 10 + 200 + 20000 + i / 2 * 100000
//!   value int[1]     1
kernel void sizes(global int *out, int rounds) {
    for (int i = 0; i < rounds; i++)
        out[get_global_linear_id() + i] = get_local_size(0) + get_local_size(1) * 10 + get_num_groups(1) * 100
            + get_enqueued_local_size(1) * 10000 + get_group_id(1) * 100000;
}

//! run chunks global=2 local=1 offset=5
//!   in    uint[96]   i
//!   out   uint[32]   3 * (i / 16 * 48 + 15 - i % 16) + 48 + i % 16 + i / 16 + 5
//!   out   uchar[8]   3 * (i / 4 * 48 + 4 + i % 4) + 48 > 62 ? 255 : 0
//!   inout uint[1]    0 -> 48 + 192
//!   value int[1]     3
kernel void chunks(global const uint16 *in, global uint16 *out, global char4 *flags, global uint *total, int each) {
    size_t me = get_group_id(0);
    uint16 kept[8], sum = 0;
    for (int i = 0; i < each; i++) kept[i] = in[me * each + i];
    for (int i = each; i--;) sum += kept[i];
    out[me] = sum.sfedcba9876543210 + (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + (uint)get_global_id(0);
    flags[me] = convert_char4(sum.s4567 > 62);
    atomic_add(total, sum.s0);
}

//! run climb global=2
//!   inout int[16]    i * i -> i < 8 ? (i * i + 60) * (i + 1) : i * i * (i - 7)
//!   out   int[4]     60, 11, 0, 0
kernel void climb(global int8 *x, global int2 *steps) {
    int8 v = x[get_global_id(0)];
    int2 count = 0;
    for (; any(v < 60); v++) count += (int2)(1, all(v < 60));
    x[get_global_id(0)] = v * (int8)(1, 2, 3, 4, 5, 6, 7, 8);
    steps[get_global_id(0)] = count;
}

//! run stream global=750,2 local=10,2 offset=3,0
//!   inout int[24000]  i -> 3 * i + i / 16 % 750 % 10
kernel void stream(global int16 *x) {
    size_t at = get_global_id(1) * 750 + get_global_id(0) - 3;
    x[at] = x[at] * 3 + (int)get_local_id(0);
}

// Each group waits for the one before it, so no two may share a thread.
//! run in_turn global=40 local=1
//!   inout int[1]     0 -> 40
kernel void in_turn(global int *turn) {
    while (atomic_add(turn, 0) != get_global_id(0));
    atomic_inc(turn);
}

// The store of one value is wider than any vector that is computed, and so than the lanes that run.
//! run marks global=2 local=1
//!   in    int[32]    1
//!   out   int[8]     16
//!   out   int[32]    7
//!   value int[1]     4
kernel void marks(global const int4 *in, global int4 *sums, global int16 *marked, int each) {
    int4 sum = 0;
    for (int i = 0; i < each; i++) sum += (in[get_global_id(0) * each + i] ^ 3) * (int4)each / 2;
    sums[get_global_id(0)] = sum;
    marked[get_global_id(0)] = 7;
}
