//! needs cl_khr_fp64
//! run exact global=50
//!   out double[50] (i + 0.1) / (i * i - 300.7)
//!   out double[50] sqrt(i + 0.1)
//!   out int[50]    i + 0.1 < i * i - 300.7 ? i : i * i - 300.7
//!   in  double[50] i + 0.1
//!   in  double[50] i * i - 300.7
kernel void exact(global double *quotient, global double *root, global int *least, global double *a, global double *b) {
    size_t i = get_global_id(0);
    quotient[i] = a[i] / b[i];
    root[i] = sqrt(a[i]);
    least[i] = a[i] < b[i] ? a[i] : b[i];
}
