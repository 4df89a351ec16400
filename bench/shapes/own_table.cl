// Groups of one, each with a table in local memory that it reads at random.
kernel void own_table(global uint *out, int rounds) {
    local uint table[64];
    for (uint i = 0; i < 64; i++) table[i] = (uint)get_group_id(0) * 2654435761u + i * 40503;
    uint x = 0;
    for (int i = 0; i < rounds; i++) {
        x = x * 33 + table[(x >> 7) % 64];
        table[i % 64] ^= x;
    }
    out[get_group_id(0)] = x;
}
