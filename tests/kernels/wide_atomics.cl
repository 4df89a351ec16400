//! options -cl-std=CL3.0
//! needs cl_khr_int64_base_atomics cl_khr_fp16 cl_khr_fp64

//! run longs global=600 local=100
//!   inout long[4] 0 -> 600 * 0xffffffff, 599 << 32, -599 << 32, -6
kernel void longs(global long *out) {
    local long sum;
    long i = get_global_id(0);
    sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(&sum, 0xffffffffL);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atom_add(&out[0], sum);
        atom_dec(&out[3]);
    }
    atom_max(&out[1], i << 32);
    atom_min(&out[2], -i << 32);
}

// The last sum is of denormals.
//! run floats global=600
//!   inout float[3]  0 -> 150, 599, 0
//!   inout double[2] 0 -> -300, -599
//!   inout ushort[3] 0 -> 0, 0x60b0, 0
//!   inout uint[1]   0 -> 600
kernel void floats(global atomic_float *f, global atomic_double *d, global atomic_half *h, global atomic_float *tiny) {
    int i = get_global_id(0);
    atomic_fetch_add_explicit(f, 0.25f, memory_order_relaxed);
    atomic_fetch_max_explicit(f + 1, (float)i, memory_order_relaxed);
    atomic_fetch_sub_explicit(d, 0.5, memory_order_relaxed);
    atomic_fetch_min_explicit(d + 1, (double)-i, memory_order_relaxed);
    atomic_fetch_add_explicit(h + 1, (half)1, memory_order_relaxed);
    atomic_fetch_add_explicit(tiny, as_float(1), memory_order_relaxed);
}
