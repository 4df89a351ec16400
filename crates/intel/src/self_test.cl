// Each part of the result rests on something that a wrong set-up breaks without any error.
kernel void self_test(global uint *results, global uint *total, uint factor) {
    local uint mirror[64];
    uint id = get_local_id(0);
    // Every group must have local memory of its own, and its threads must meet at the barrier.
    mirror[63 - id] = get_global_id(0) * factor;
    barrier(CLK_LOCAL_MEM_FENCE);
    results[get_global_id(0)] = mirror[id];
    // Atomics go through the L3.
    atomic_add(total, id);
}
