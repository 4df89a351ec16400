// The softmax of each row of half-precision scores, with a group for a row.
float over_group(__local float *partial, float value, bool is_sum) {
    int id = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    partial[id] = value;
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step)
            partial[id] = is_sum ? partial[id] + partial[id + step] : fmax(partial[id], partial[id + step]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return partial[0];
}

__kernel void softmax(__global half *out, __global const half *scores, __local float *partial, int n) {
    size_t row = get_group_id(0) * n;
    float most = -INFINITY, sum = 0;
    for (int k = get_local_id(0); k < n; k += get_local_size(0))
        most = fmax(most, vload_half(row + k, scores));
    most = over_group(partial, most, false);
    for (int k = get_local_id(0); k < n; k += get_local_size(0))
        sum += exp(vload_half(row + k, scores) - most);
    sum = over_group(partial, sum, true);
    for (int k = get_local_id(0); k < n; k += get_local_size(0))
        vstore_half(exp(vload_half(row + k, scores) - most) / sum, row + k, out);
}
