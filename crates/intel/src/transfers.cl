// Fills and copies. Each work-item moves four dwords, or what is left of `count`.

kernel void copy(global uint *to, global const uint *from, uint count) {
    uint at = 4 * get_global_id(0);
    if (at + 4 <= count)
        vstore4(vload4(0, from + at), 0, to + at);
    else
        for (; at < count; at++)
            to[at] = from[at];
}

kernel void fill(global uint *to, uint4 pattern, uint count) {
    uint at = 4 * get_global_id(0);
    if (at + 4 <= count)
        vstore4(pattern, 0, to + at);
    else
        for (; at < count; at++, pattern = pattern.yzwx)
            to[at] = pattern.x;
}
