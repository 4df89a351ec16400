// Lennard-Jones forces in double precision, over a list of neighbours with a cut-off.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void forces(__global double4 *out, __global const double4 *atoms, __global const int *neighbours, int count) {
    int atom = get_global_id(0);
    double4 here = atoms[atom], force = 0;
    for (int k = 0; k < count; k++) {
        double4 gap = here - atoms[neighbours[k * get_global_size(0) + atom]];
        double square = gap.x * gap.x + gap.y * gap.y + gap.z * gap.z;
        if (square < 400) {
            double inverse = 1 / square, sixth = inverse * inverse * inverse;
            force += gap * (inverse * sixth * (2 * sixth - 1));
        }
    }
    out[atom] = force;
}
