// No one surface serves these accesses.
//! run either global=30
//!   inout int[30] i -> i % 3 == 0 ? i + 1000 : i
//!   inout int[30] -i -> i % 3 == 0 ? -i : 1000 - i
kernel void either(global int *a, global int *b) {
    size_t i = get_global_id(0);
    global int *chosen = i % 3 == 0 ? a : b;
    chosen[i] += 1000;
}

constant int squares[] = {0, 1, 4, 9, 16};
constant int cubes[] = {0, 1, 8, 27, 64};
constant int *constant tables[] = {squares, cubes + 1};

//! run constants global=20
//!   out int[20] (i % 2 ? (i % 4 + 1) * (i % 4 + 1) * (i % 4 + 1) : i % 4 * (i % 4)) + 100 * i
//!   in  int[20] 100 * i
kernel void constants(global int *out, constant int *in) {
    size_t i = get_global_id(0);
    out[i] = tables[i % 2][i % 4] + in[i];
}
