// Everyday bugs with images under -DBUG=1, and their mended twins under -DBUG=0. Oclgrind stops at most of them.

#define AT (int2)(get_global_id(0), 0)

//! floats_from_integers 4 4 b4 p4
kernel void floats_from_integers(global float *out, read_only image2d_t picture) {
    out[AT.x] = BUG ? read_imagef(picture, AT).x : read_imageui(picture, AT).x; // image picture
}

//! floats_to_integers 4 4 p4
kernel void floats_to_integers(write_only image2d_t picture) {
    BUG ? write_imagef(picture, AT, 1) : write_imageui(picture, AT, 255); // image picture
}

//! pixels_for_fractions 4 4 b4 p4
kernel void pixels_for_fractions(global uint *out, read_only image2d_t picture) {
    const sampler_t sampler = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST | (BUG ? CLK_NORMALIZED_COORDS_TRUE : 0);
    out[AT.x] = read_imageui(picture, sampler, AT).x; // image picture
}

//! integers_filtered 4 4 b4 p4
kernel void integers_filtered(global uint *out, read_only image2d_t picture) {
    const sampler_t sampler = CLK_ADDRESS_CLAMP | (BUG ? CLK_FILTER_LINEAR : CLK_FILTER_NEAREST);
    out[AT.x] = read_imageui(picture, sampler, convert_float2(AT)).x; // image picture
}

//! repeats_in_pixels 4 4 b4 p4
kernel void repeats_in_pixels(global uint *out, read_only image2d_t picture) {
    const sampler_t sampler = CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST | (BUG ? 0 : CLK_NORMALIZED_COORDS_TRUE);
    out[AT.x] = read_imageui(picture, sampler, convert_float2(AT)).x; // image picture
}
