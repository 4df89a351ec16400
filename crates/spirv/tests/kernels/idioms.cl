// Clang's optimiser finds instructions of their own for these.

//! run idioms global=4
//!   in  uint[4] 1 << i
//!   out uint[4] 0x80000000 >> i
//!   out uint[4] 0x100 << i
kernel void idioms(global uint *in, global uint *reversed, global uint *rotated) {
    uint x = in[get_global_id(0)];
    rotated[get_global_id(0)] = x << 8 | x >> 24;
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
    x = (x & 0x00ff00ff) << 8 | (x >> 8 & 0x00ff00ff);
    reversed[get_global_id(0)] = x << 16 | x >> 16;
}
