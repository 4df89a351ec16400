// y += a * x. docs/internals/tour.md follows this kernel through the compiler and the software GPU.

#define REAL float

kernel void saxpy(global REAL *y, global const REAL *x, REAL a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
