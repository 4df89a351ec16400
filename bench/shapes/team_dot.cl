// Four work-items share a row, and add up their parts in a tree.
kernel void team_dot(global float *out, global const float *a, global const float *b, int width, local float *parts) {
    int me = get_local_id(0), team = get_local_size(0);
    float sum = 0;
    for (int i = me; i < width; i += team) sum += a[get_group_id(0) * width + i] * b[i];
    parts[me] = sum;
    for (int step = team / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < step) parts[me] += parts[me + step];
    }
    if (me == 0) out[get_group_id(0)] = parts[0];
}
