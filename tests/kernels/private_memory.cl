//! run small_array global=40
//!   out int[40] i * (i % 6)
kernel void small_array(global int *out) {
    int i = get_global_id(0), table[6];
    for (int k = 0; k < 6; k++) table[(k + i) % 6] = i * ((k + i) % 6);
    out[i] = table[i % 6];
}

//! run large_array global=200 local=50
//!   out int[200] i + i * 7 % 300 + (i * 3 % 100 ^ i) % 256
kernel void large_array(global int *out) {
    int i = get_global_id(0), ints[300];
    uchar bytes[100];
    for (int k = 0; k < 300; k++) ints[k] = i + k;
    for (int k = 0; k < 100; k++) bytes[k] = k ^ i;
    out[i] = ints[i * 7 % 300] + bytes[i * 3 % 100];
}

// 144 values are live across the barrier: more than the registers hold at either width.
//! run spill global=64 local=32
//!   inout int[9216] i -> i / 144 * 144 + (8 - i % 144 / 16) * 16 + i % 16
kernel void spill(global int16 *data) {
    global int16 *own = data + 9 * get_global_id(0);
    int16 a = own[0], b = own[1], c = own[2], d = own[3], e = own[4], f = own[5], g = own[6], h = own[7], j = own[8];
    barrier(CLK_GLOBAL_MEM_FENCE);
    own[0] = j, own[1] = h, own[2] = g, own[3] = f, own[4] = e, own[5] = d, own[6] = c, own[7] = b, own[8] = a;
}
