// A few work-items that each go through their share of two arrays, eight elements at a time.
kernel void wide_stream(global float *out, global const float *x, global const float *y, int each) {
    for (int i = get_global_id(0) * each, end = i + each; i < end; i++) {
        float8 a = vload8(i, x), b = vload8(i, y);
        vstore8(select(b, a * 3 + b, a > 0.5f), i, out);
    }
}
