//! options -cl-std=CL3.0
//! run collectives global=24 local=12
//!   out int[24] i % 12 < 8 ? i / 12 * 96 + 28 : i / 12 * 48 + 38
//!   out int[24] i % 12 % 8
//!   out int[24] i - i % 12 % 8 + 2
__attribute__((intel_reqd_sub_group_size(8)))
kernel void collectives(global int *sum, global int *rank, global int *third) {
    int i = get_global_id(0);
    sum[i] = sub_group_reduce_add(i);
    rank[i] = sub_group_scan_exclusive_add(1);
    third[i] = sub_group_broadcast(i, 2);
}

// The lanes part again inside the branch, and only the barrier brings them together.
//! run barrier_under_a_branch global=32 local=32
//!   inout int[32] i -> i < 16 ? (15 - i) * (16 - i) : i
__attribute__((intel_reqd_sub_group_size(16)))
kernel void barrier_under_a_branch(volatile global int *data) {
    local int table[16];
    int lane = get_sub_group_local_id();
    if (get_sub_group_id() == 0) {
        int sum = 0;
        for (int step = 0; step <= lane; step++) sum += data[lane];
        table[lane] = sum;
        sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        data[lane] = table[15 - lane];
    }
}

// Lanes leave the loop from the lowest up, and all are back after it.
//! run first_lanes global=8 local=8
//!   inout uint[8] 0 -> i * (i + 1) / 2 * 100 + (i == 0)
__attribute__((intel_reqd_sub_group_size(8)))
kernel void first_lanes(global uint *out) {
    uint lane = get_sub_group_local_id(), sum = 0;
    for (uint step = 0; step <= lane; step++)
        sum += sub_group_broadcast_first(lane + out[lane]);
    out[lane] = sum * 100 + sub_group_elect() + sub_group_broadcast_first(lane);
}

// The pointer of the first lane that runs names the block, whatever the others say.
//! run blocks global=8 local=8
//!   in    uint[64] i * 3
//!   out   uint[16] i * 3 + 12
//!   inout uint[8]  0 -> i < 2 ? 0 : (i + 4) * 3
__attribute__((intel_reqd_sub_group_size(8)))
kernel void blocks(global uint *in, global uint *copy, global uint *late) {
    uint lane = get_sub_group_local_id();
    intel_sub_group_block_write2(copy + lane, intel_sub_group_block_read2(in + 4 + 2 * lane));
    if (lane >= 2)
        late[lane] = intel_sub_group_block_read(in + 2 * lane);
}
