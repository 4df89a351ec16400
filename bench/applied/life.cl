// A step of Conway's Life on a torus.
__kernel void life(__global uchar *out, __global const uchar *cells, int n) {
    int x = get_global_id(0), y = get_global_id(1), around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy)
                around += cells[(y + dy + n) % n * n + (x + dx + n) % n];
    out[y * n + x] = around == 3 || (around == 2 && cells[y * n + x]);
}
