// With 1 MiB a work-item, a share for every thread id would pass 2 GiB. CUDA allows only half as much.
//! needs surfaces
//! options -cl-std=CL3.0

// One work-item, and then several batches with smaller groups at the edges.
//! run mebibyte global=1
//!   out int[1] 1
//! run mebibyte global=23,7,3 local=5,3,2
//!   out int[483] i * 2 + 1 + i % 23 / 5 + i / 23 % 7 / 3 + i / 161 / 2
kernel void mebibyte(global int *out) {
    int i = get_global_linear_id();
    volatile int cells[1 << 18];
    cells[0] = i;
    cells[(1 << 18) - 1 - i % 2] = i + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = cells[0] + cells[(1 << 18) - 1 - i % 2] + get_group_id(0) + get_group_id(1) + get_group_id(2);
}

// Few threads have a share each, and many have those of their ids.
//! run many_pages global=37
//!   out int[37] i * 3
//! run many_pages global=4001
//!   out int[4001] i * 3
kernel void many_pages(global int *out) {
    int i = get_global_id(0);
    volatile int cells[5000];
    cells[i % 7] = i;
    cells[4999] = 2 * i;
    out[i] = cells[i % 7] + cells[4999];
}
