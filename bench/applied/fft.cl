// A 256-point transform for each group, by Stockham's passes in local memory.
__kernel void fft(__global float2 *out, __global const float2 *in) {
    __local float2 data[256];
    int id = get_local_id(0), first = get_group_id(0) * 256;
    float2 a = in[first + id], b = in[first + id + 128];
    for (int span = 1; span < 256; span *= 2) {
        int k = id & (span - 1), to = 2 * (id - k) + k;
        float c, s = sincos(-M_PI_F * k / span, &c);
        float2 turned = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
        data[to] = a + turned;
        data[to + span] = a - turned;
        barrier(CLK_LOCAL_MEM_FENCE);
        a = data[id];
        b = data[id + 128];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[first + id] = a;
    out[first + id + 128] = b;
}
