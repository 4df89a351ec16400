// Two work-items with a long calculation on wide vectors, and no local size.
kernel void wide_rounds(global uint16 *out, int rounds) {
    uint16 a = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + 16 * (uint)get_global_id(0), b = ~a;
    for (int i = 0; i < rounds; i++) {
        a += b;
        b = rotate(b, (uint16)7) ^ a;
    }
    out[get_global_id(0)] = b;
}
