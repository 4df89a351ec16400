//! run sum global=1024 local=256
//!   out int[4]    256 * 256 * i + 255 * 128
//!   in  int[1024] i
//!   local 1024
kernel void sum(global int *out, global const int *in, local int *partial) {
    uint id = get_local_id(0);
    partial[id] = in[get_global_id(0)];
    for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) partial[id] += partial[id + step];
    }
    if (id == 0) out[get_group_id(0)] = partial[0];
}

// Variables and arguments lie side by side, up to the last byte of the 64 KiB.
//! run full global=40 local=20
//!   out int[40] 1001 * (19 - i % 20)
//!   local 65456
kernel void full(global int *out, local int *rest) {
    local int first[20];
    uint id = get_local_id(0);
    first[id] = id;
    rest[16363 - id] = 1000 * id;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = first[19 - id] + rest[16344 + id];
}
