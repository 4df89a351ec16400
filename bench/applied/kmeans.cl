// The distance from each point to its nearest centre. A point's features are together in memory.
__kernel void kmeans(__global float *out, __global const float *points, __global const float *centres, int count,
                     int features) {
    int point = get_global_id(0);
    float best = FLT_MAX;
    for (int centre = 0; centre < count; centre++) {
        float sum = 0;
        for (int k = 0; k < features; k++) {
            float gap = points[point * features + k] - centres[centre * features + k];
            sum += gap * gap;
        }
        if (sum < best)
            best = sum;
    }
    out[point] = best;
}
