// What OpenCL C 2.0 adds: faults, and correct kernels that Oclgrind would not pass.

void bump(int *p, int i) {
    p[i] += 1; // out-of-bounds own
}

//! generic_pointer 4 4 b8
kernel void generic_pointer(global int *out) {
    int own[2] = {0, 0}, i = get_global_id(0);
    bump(i & 1 ? (int *)own : (int *)out, i);
    out[4 + i] = own[0];
}

global int totals[4];

//! program_variable 8 8
kernel void program_variable(void) {
    totals[get_global_id(0) / 2] = get_global_id(0); // race totals
}

//! smaller_last_group 21x5 8x2 b104
kernel void smaller_last_group(global int *out) {
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_linear_id()] = 1; // out-of-bounds out
}

//! within_sub_group 64 64 b64 l64
kernel void within_sub_group(global int *out, local int *tile) {
    int i = get_local_id(0);
    tile[i] = i;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i ^ 1];
}

//! beyond_sub_group 64 64 b64 l64
kernel void beyond_sub_group(global int *out, local int *tile) {
    int i = get_local_id(0);
    tile[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[i] = i; // race tile
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i ^ 32]; // race tile
}

//! collectives 128 64 b128
kernel void collectives(global int *data) {
    int i = get_global_id(0);
    data[i] = work_group_scan_inclusive_add(data[i]) + work_group_broadcast(i, 3) + sub_group_reduce_max(i);
}

//! collective_for_some 32 32 b32
kernel void collective_for_some(global int *data) {
    if (get_local_id(0) > 0)
        data[get_local_id(0)] = work_group_reduce_add(1); // barrier
}

//! under_a_lock 128 32 b1 b1
kernel void under_a_lock(global atomic_int *lock, global int *sum) {
    for (bool done = false; !done;)
        if (atomic_exchange_explicit(lock, 1, memory_order_acquire) == 0) {
            *sum += get_global_id(0);
            atomic_store_explicit(lock, 0, memory_order_release);
            done = true;
        }
}

//! last_group_sums 256 32 b1 b256 b1
kernel void last_group_sums(global atomic_int *finished, global int *parts, global int *sum) {
    parts[get_global_id(0)] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0 && atomic_fetch_add(finished, 1) == get_num_groups(0) - 1)
        for (int k = 0; k < get_global_size(0); k++)
            *sum += parts[k];
}

//! relaxed_hands_nothing_on 4 1 b1 b4 b1
kernel void relaxed_hands_nothing_on(global atomic_int *finished, global int *parts, global int *sum) {
    parts[get_global_id(0)] = 1; // race parts
    if (atomic_fetch_add_explicit(finished, 1, memory_order_relaxed) == 3)
        for (int k = 0; k < 4; k++)
            *sum += parts[k]; // race parts
}

//! handed_down_a_chain 64 16 b4 b4 b4
kernel void handed_down_a_chain(global atomic_int *flags, global int *parts, global int *sums) {
    int group = get_group_id(0), me = get_local_id(0);
    // The flags count from zero, so the first group waits for none.
    if (me == 3 && group > 0)
        while (atomic_load(flags + group - 1) >= 0) {}
    if (me == 4)
        parts[group] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (me == 5)
        atomic_store(flags + group, -1);
    if (me == 6)
        sums[group] = parts[0];
}

//! a_lock_for_each_group 64 16 b4 b1
kernel void a_lock_for_each_group(global atomic_int *locks, global int *sum) {
    global atomic_int *lock = locks + get_group_id(0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        while (atomic_exchange(lock, -1) < 0) {}
        *sum += 1; // race sum
        atomic_store(lock, 0);
    }
}

//! a_counter_for_each_work_item 16 16 b16 b16 l16
kernel void a_counter_for_each_work_item(global atomic_int *counters, global int *out, local int *tile) {
    int me = get_local_id(0);
    tile[me] = me; // race tile
    atomic_fetch_add(counters + me, 1);
    atomic_fetch_add(counters + me, 1);
    out[me] = tile[15 - me]; // race tile
}

//! atomic_loads 16 16 b16 r1
kernel void atomic_loads(global int *out, global atomic_int *flag) { out[get_global_id(0)] = atomic_load(flag); }

//! through_pipe 32 8 b32 q20 q20
kernel void through_pipe(global int *out, write_only pipe int to, read_only pipe int from) {
    int i = get_global_id(0);
    if (write_pipe(to, &i) == 0) out[i] = read_pipe(from, &i);
}

//! packet_past_end 4 4 b4 q8
kernel void packet_past_end(global int *in, write_only pipe int to) {
    write_pipe(to, in + get_global_id(0) + 1); // out-of-bounds in
}

//! children 8 4 b8
kernel void children(global int *out) {
    int i = get_global_id(0);
    out[i] = i;
    // A child comes after all of its parent.
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ out[7 - i] += 1; });
    if (i == 0)
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(9), ^{
            out[get_global_id(0)] = 1; // out-of-bounds out
        });
}
