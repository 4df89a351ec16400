// Draws the Mandelbrot set:
//
//     cruller run examples/mandelbrot.cl out=mandelbrot.png:1200x800
//
// Macros choose the view, as in -D X=-0.7453 -D Y=0.1127 -D HEIGHT=0.006.

#ifndef X
#define X -0.7
#endif
#ifndef Y
#define Y 0
#endif
#ifndef HEIGHT
#define HEIGHT 2.4
#endif

#define STEPS 400
#define SAMPLES 2 // along each side of a pixel

// The colour of the point c: black inside the set, and outside a hue for how soon its orbit escapes.
float3 shade(float2 c) {
    float2 z = 0.0f;
    for (int step = 0; step < STEPS; step++) {
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
        float size = dot(z, z);
        if (size > 256.0f) {
            // How far the orbit overshot gives a fraction of a step, which smooths the bands away.
            float steps = step + 4.0f - log2(log2(size));
            float3 hue = 0.5f - 0.5f * cos(0.7f * sqrt(steps) + (float3)(-1.2f, -0.6f, 0.0f));
            return hue * min(steps / 12.0f, 1.0f);
        }
    }
    return 0.0f;
}

kernel void mandelbrot(global uchar4 *picture) {
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    float3 sum = 0.0f;
    for (int sample = 0; sample < SAMPLES * SAMPLES; sample++) {
        float2 within = ((float2)(sample % SAMPLES, sample / SAMPLES) + 0.5f) / SAMPLES;
        float2 from_centre = (float2)(x - 0.5f * width, 0.5f * height - y - 1) + within;
        sum += shade((float2)((float)(X), (float)(Y)) + from_centre * ((float)(HEIGHT) / height));
    }
    picture[y * width + x] = (uchar4)(convert_uchar3_sat_rte(sum * (255.0f / (SAMPLES * SAMPLES))), 255);
}
