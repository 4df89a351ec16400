// Base64: three bytes become four characters.
__constant char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

__kernel void encode(__global char *out, __global const uchar *bytes) {
    size_t id = get_global_id(0);
    uint bits = bytes[3 * id] << 16 | bytes[3 * id + 1] << 8 | bytes[3 * id + 2];
    for (int k = 0; k < 4; k++)
        out[4 * id + k] = DIGITS[bits >> (18 - 6 * k) & 63];
}
