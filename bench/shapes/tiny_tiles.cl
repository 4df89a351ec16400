// Groups of 2x2 that share local memory across a barrier.
kernel void tiny_tiles(global float *out, global const float *in) {
    local float tile[2][2];
    size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    tile[get_local_id(1)][get_local_id(0)] = in[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[at] = in[at] - (tile[0][0] + tile[0][1] + tile[1][0] + tile[1][1]) * 0.25f;
}
