//! run histogram global=600 local=100
//!   inout uint[8] 0 -> 75
//!   inout int[3]  0, 0, -1 -> 599, -599, 0
kernel void histogram(global uint *bins, global int *extremes) {
    local uint counts[8];
    int i = get_global_id(0), id = get_local_id(0);
    if (id < 8) counts[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&counts[i % 8]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 8) atomic_add(&bins[id], counts[id]);
    atomic_max(&extremes[0], i);
    atomic_min(&extremes[1], -i);
    atomic_and(&extremes[2], ~(1 << i % 32));
}

//! run compare_exchange global=70
//!   inout int[1] 0 -> 70 * 69 / 2
kernel void compare_exchange(volatile global int *total) {
    int seen;
    do seen = *total;
    while (atomic_cmpxchg(total, seen, seen + (int)get_global_id(0)) != seen);
}
