// Images. I is the shape, C the width of a coordinate, K the number of its lanes that count, and V those lanes.

@ A: read_only write_only read_write
@ I: 1d 1d_buffer 1d_array 2d 2d_depth 2d_array 2d_array_depth 3d
int get_image_width($A image$I_t image) = image_query width;
int get_image_channel_order($A image$I_t image) = image_query channel_order;
int get_image_channel_data_type($A image$I_t image) = image_query channel_data_type;

@ A: read_only write_only read_write; I: 2d 2d_depth 2d_array 2d_array_depth 3d
int get_image_height($A image$I_t image) = image_query height;

@ A: read_only write_only read_write; I: 2d 2d_depth 2d_array 2d_array_depth
int2 get_image_dim($A image$I_t image) { return (int2)(get_image_width(image), get_image_height(image)); }

@ A: read_only write_only read_write; I: 1d_array 2d_array 2d_array_depth
int __layers($A image$I_t image) = image_query array_size;
size_t get_image_array_size($A image$I_t image) { return (uint)__layers(image); }

@ A: read_only write_only read_write
int get_image_depth($A image3d_t image) = image_query depth;

int4 get_image_dim($A image3d_t image) {
    return (int4)(get_image_width(image), get_image_height(image), get_image_depth(image), 0);
}

// Without a sampler.

@ A: read_only read_write; T: float int uint
@ I,K: 1d,~ 1d_buffer,~ 1d_array,2 2d,2 2d_depth,2 2d_array,3 2d_array_depth,3 3d,3
$T4 __load_$T($A image$I_t image, int$K at) = image_load;

@ A: write_only read_write; T: float int uint
@ I,K: 1d,~ 1d_buffer,~ 1d_array,2 2d,2 2d_depth,2 2d_array,3 2d_array_depth,3 3d,3
void __store($A image$I_t image, int$K at, $T4 color) = image_store;

@ A: read_only read_write; F,T,W: f,float,float i,int,int ui,uint,uint h,half,float
@ I,C,V: 1d,~,~ 1d_buffer,~,~ 1d_array,2,~ 2d,2,~ 2d_array,4,.xyz 3d,4,.xyz
$T4 read_image$F($A image$I_t image, int$C at) { return convert_$T4(__load_$W(image, at$V)); }

@ A: write_only read_write; F,T,W: f,float,float i,int,int ui,uint,uint h,half,float
@ I,C,V: 1d,~,~ 1d_buffer,~,~ 1d_array,2,~ 2d,2,~ 2d_array,4,.xyz 3d,4,.xyz
void write_image$F($A image$I_t image, int$C at, $T4 color) { __store(image, at$V, convert_$W4(color)); }

@ A: read_only read_write; I,C,V: 2d_depth,2,~ 2d_array_depth,4,.xyz
float read_imagef($A image$I_t image, int$C at) { return __load_float(image, at$V).x; }

@ A: write_only read_write; I,C,V: 2d_depth,2,~ 2d_array_depth,4,.xyz
void write_imagef($A image$I_t image, int$C at, float depth) { __store(image, at$V, (float4)(depth)); }

// With a sampler. The bits of a literal sampler are constant, and then most of this folds away.

@
int __sampler_bits(sampler_t sampler) = sampler_bits;
int __addressing(int bits) { return bits & (CLK_ADDRESS_REPEAT | CLK_ADDRESS_MIRRORED_REPEAT); }

// OpenCL leaves it undefined to repeat without normalised coordinates, and Intel's driver counts in texels then. Samplers
// repeat only normalised ones, so the driver sets them up for those, and this gives the factor that makes them.
bool __repeats_texels(int bits) { return (__addressing(bits) >= CLK_ADDRESS_REPEAT) & !(bits & CLK_NORMALIZED_COORDS_TRUE); }
float __scale(int bits, int size) { return __repeats_texels(bits) ? native_recip((float)size) : 1.0f; }

// The sampler works in fixed point, and would round a coordinate just short of a texel across its edge. So for
// nearest filtering it gets the texel's centre.
float __for_sampler(int bits, float at, int size) {
    float centre = bits & CLK_NORMALIZED_COORDS_TRUE ? (floor(at * size) + 0.5f) * native_recip((float)size)
                                                     : floor(at) + 0.5f;
    return (bits & CLK_FILTER_LINEAR ? at : centre) * __scale(bits, size);
}

float __for_sampler(int bits, int at, int size) { return (at + 0.5f) * __scale(bits, size); }

// The sampler has no border for integer formats, so those are addressed here and loaded.
int __clamped(int bits, int at, int size) {
    return __addressing(bits) == CLK_ADDRESS_CLAMP ? clamp(at, -1, size) : clamp(at, 0, size - 1);
}

int __for_load(int bits, float at, int size) {
    int mode = __addressing(bits);
    if (__repeats_texels(bits)) {
        at = (floor(at) + 0.5f) * __scale(bits, size);
        bits |= CLK_NORMALIZED_COORDS_TRUE;
    }
    float mirrored = fabs(at - 2 * rint(0.5f * at));
    at = mode == CLK_ADDRESS_REPEAT ? at - floor(at) : mode == CLK_ADDRESS_MIRRORED_REPEAT ? mirrored : at;
    int texel = convert_int_sat_rtn(bits & CLK_NORMALIZED_COORDS_TRUE ? at * size : at);
    return __clamped(bits, (mode == CLK_ADDRESS_REPEAT) & (texel >= size) ? texel - size : texel, size);
}

int __for_load(int bits, int at, int size) {
    return __repeats_texels(bits) ? __for_load(bits, (float)at, size) : __clamped(bits, at, size);
}

@ S: int float
int __layer($S at, int layers) { return clamp(convert_int_sat_rte(at), 0, layers - 1); }

@ S: int float; F,T: sampler,float load,int
$T __place_$F(read_only image1d_t image, int bits, $S at) { return __for_$F(bits, at, get_image_width(image)); }

$T2 __place_$F(read_only image1d_array_t image, int bits, $S2 at) {
    return ($T2)(__for_$F(bits, at.x, get_image_width(image)), ($T)__layer(at.y, __layers(image)));
}

$T3 __place_$F(read_only image3d_t image, int bits, $S4 at) {
    int4 size = get_image_dim(image);
    return ($T3)(__for_$F(bits, at.x, size.x), __for_$F(bits, at.y, size.y), __for_$F(bits, at.z, size.z));
}

@ S: int float; F,T: sampler,float load,int; D: ~ _depth
$T2 __place_$F(read_only image2d$D_t image, int bits, $S2 at) {
    return ($T2)(__for_$F(bits, at.x, get_image_width(image)), __for_$F(bits, at.y, get_image_height(image)));
}

$T3 __place_$F(read_only image2d_array$D_t image, int bits, $S4 at) {
    int2 size = get_image_dim(image);
    return ($T3)(__for_$F(bits, at.x, size.x), __for_$F(bits, at.y, size.y), ($T)__layer(at.z, __layers(image)));
}

@ I,K: 1d,~ 1d_array,2 2d,2 2d_depth,2 2d_array,3 2d_array_depth,3 3d,3
float4 __sample(read_only image$I_t image, sampler_t sampler, float$K at) = image_sample;

@ S: int float; I,C,R,V: 1d,~,4,~ 1d_array,2,4,~ 2d,2,4,~ 2d_array,4,4,~ 3d,4,4,~ 2d_depth,2,~,.x 2d_array_depth,4,~,.x
float$R read_imagef(read_only image$I_t image, sampler_t sampler, $S$C at) {
    return __sample(image, sampler, __place_sampler(image, __sampler_bits(sampler), at))$V;
}

@ S: int float; I,C: 1d,~ 1d_array,2 2d,2 2d_array,4 3d,4
half4 read_imageh(read_only image$I_t image, sampler_t sampler, $S$C at) {
    return convert_half4(read_imagef(image, sampler, at));
}

@ S: int float; I,C: 1d,~ 1d_array,2 2d,2 2d_array,4 3d,4; F,T: i,int ui,uint
$T4 read_image$F(read_only image$I_t image, sampler_t sampler, $S$C at) {
    return __load_$T(image, __place_load(image, __sampler_bits(sampler), at));
}
