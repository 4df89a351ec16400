//! options -cl-std=CL3.0
//! needs __opencl_c_program_scope_global_variables __opencl_c_generic_address_space
global int counters[2] = {10, 20};
global int *global second = &counters[1];

// The variables keep their values from one launch to the next.
//! run count global=1
//!   out int[2] 11, 22
//! run count global=1
//!   out int[2] 12, 24
kernel void count(global int *out) {
    out[0] = ++counters[0];
    *second += 2;
    out[1] = counters[1];
}

// One pointer leads to a different address space in each work-item.
//! run spaces global=12 local=12
//!   out int[12] i % 3 == 0 ? 100 + i : i % 3 == 1 ? 200 + i : 300 + i
kernel void spaces(global int *out) {
    local int shared[12];
    int i = get_global_id(0), own = 100;
    shared[i] = 200;
    out[i] = 300;
    int *chosen = i % 3 == 0 ? (int *)&own : i % 3 == 1 ? (int *)&shared[i] : (int *)&out[i];
    *chosen += i;
    out[i] = i % 3 == 0 ? own : i % 3 == 1 ? shared[i] : out[i];
}
