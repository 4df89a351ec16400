// One work-item for each core, with plain serial code and a private array.
kernel void serial_chunks(global int *out, global const uchar *in, int each) {
    int counts[256] = {0};
    in += get_global_id(0) * each;
    for (int i = 0; i < each; i++) counts[in[i]]++;
    for (int i = 0; i < 256; i++) out[get_global_id(0) * 256 + i] = counts[i];
}
