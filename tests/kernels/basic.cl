//! run saxpy global=100
//!   inout float[100] i -> i + 2.5 * (100 - i)
//!   in    float[100] 100 - i
//!   value float[1]   2.5
kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}

//! run nothing global=3
kernel void nothing(void) {}

// Outside a buffer, reads give zero and writes are dropped.
//! run overrun global=32
//!   out int[8] i < 4 ? i + 5 : 1
//!   in  int[8] i
kernel void overrun(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = in[i + 4] + 1;
}
