//! needs surfaces

// Outside a buffer, reads give zero and writes are dropped.
//! run overrun global=32
//!   out int[8] i < 4 ? i + 5 : 1
//!   in  int[8] i
kernel void overrun(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = in[i + 4] + 1;
}
