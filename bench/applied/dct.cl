// The cosine transform of each 8x8 block of a grey image.
__kernel void dct(__global float *out, __global const uchar *image, __constant float *basis, int n) {
    __local float block[8][8], rows[8][8];
    int x = get_local_id(0), y = get_local_id(1), pixel = get_global_id(1) * n + get_global_id(0);
    block[y][x] = image[pixel] - 128.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k < 8; k++)
        sum += basis[x * 8 + k] * block[y][k];
    rows[y][x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int k = 0; k < 8; k++)
        sum += basis[y * 8 + k] * rows[k][x];
    out[pixel] = sum;
}
