// Monte Carlo with a counter-based generator: counts the darts that land in a quarter circle.
__kernel void darts(__global uint *out, uint throws) {
    uint hits = 0;
    for (uint dart = 0; dart < throws; dart++) {
        uint x = get_global_id(0), y = dart, key = 0;
        for (int round = 0; round < 10; round++) {
            uint high = mul_hi(x, 0xd256d193u), low = x * 0xd256d193u;
            x = high ^ key ^ y;
            y = low;
            key += 0x9e3779b9u;
        }
        x >>= 17;
        y >>= 17;
        hits += x * x + y * y < 1u << 30;
    }
    out[get_global_id(0)] = hits;
}
