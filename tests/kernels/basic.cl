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
