// cl_intel_subgroups and cl_intel_subgroups_short.

@ T: short ushort int uint long ulong floats; lanes except lane; needs cl_intel_subgroups
$T intel_sub_group_shuffle($T x, uint lane) = shuffle;
$T intel_sub_group_shuffle_xor($T x, uint lane) { return __shuffle(x, __lane() ^ lane); }

@ T: short ushort int uint long ulong floats; lanes except delta; needs cl_intel_subgroups
$T intel_sub_group_shuffle_down($T current, $T next, uint delta) {
    uint lane = __lane() + delta;
    $T near = __shuffle(current, lane), far = __shuffle(next, lane);
    return lane < __lanes() ? near : far;
}

$T intel_sub_group_shuffle_up($T previous, $T current, uint delta) {
    return intel_sub_group_shuffle_down(previous, current, __lanes() - delta);
}

@ T: short ushort; lanes except lane; needs cl_intel_subgroups_short
$T intel_sub_group_broadcast($T x, uint lane) = shuffle;

@ T: short ushort; K: reduce scan_inclusive scan_exclusive; F: add min max; needs cl_intel_subgroups_short
$T intel_sub_group_$K_$F($T x) { return __$K_$F(x); }

@ T,X: uint,~ uint,_ui ushort,_us; N: ~ 2 4 8 16; A: global local; needs cl_intel_subgroups
$T$N intel_sub_group_block_read$X$N(const $A $T *p) { return ($T$N)($each(, p[$index * __lanes() + __lane()])); }
void intel_sub_group_block_write$X$N($A $T *p, $T$N data) { $each(; p[$index * __lanes() + __lane()] = data$lane); }

// Blocks of an image are raw bytes. They are rebuilt from texels of at most four bytes, by the image's format.
@ T,X: uint,~ uint,_ui ushort,_us; N: ~ 2 4 8 16; A: read_only read_write; needs cl_intel_subgroups
$T$N intel_sub_group_block_read$X$N($A image2d_t image, int2 start) {
    int x = start.x + __lane() * ($bitsT / 8);
    return ($T$N)($each(, ($T)__read_bytes(image, x, start.y + $index, $bitsT / 8)));
}

@ X: ~ _ui; N: ~ 2 4 8 16; A: write_only read_write; needs cl_intel_subgroups
void intel_sub_group_block_write$X$N($A image2d_t image, int2 start, uint$N data) {
    $each(; __write_bytes(image, start.x + 4 * (int)__lane(), start.y + $index, data$lane));
}

@ N: ~ 2 4 8 16; A: write_only read_write; needs cl_intel_subgroups
void intel_sub_group_block_write_us$N($A image2d_t image, int2 start, ushort$N data) {
    uint$N words = upsample(intel_sub_group_shuffle_xor(data, 1u), data);
    if (__lane() % 2 == 0) {
        $each(; __write_bytes(image, start.x + 2 * (int)__lane(), start.y + $index, words$lane));
    }
}

@
bool __is_snorm_type(int type) { return (type == CLK_SNORM_INT8) | (type == CLK_SNORM_INT16); }
bool __is_unorm_type(int type) { return (type == CLK_UNORM_INT8) | (type == CLK_UNORM_INT16); }

int __channel_bits(int type) {
    if (type == CLK_FLOAT || type == CLK_SIGNED_INT32 || type == CLK_UNSIGNED_INT32)
        return 32;
    return type == CLK_UNORM_INT8 || type == CLK_SNORM_INT8 || type == CLK_SIGNED_INT8 || type == CLK_UNSIGNED_INT8
        ? 8 : 16;
}

// The bits that stand for 1.0 in a normalised channel.
float __channel_one(int type) { return (1 << (__channel_bits(type) - __is_snorm_type(type))) - 1; }

int __channel_count(int order) { return order == CLK_RGBA || order == CLK_BGRA ? 4 : order == CLK_RG ? 2 : 1; }

// Between red, green, blue, alpha and the order in memory, either way.
uint4 __reorder(uint4 channels, int order) {
    return order == CLK_BGRA ? channels.zyxw : order == CLK_A ? channels.wyzx : channels;
}

@ A: read_only write_only read_write
int __texel_bytes($A image2d_t image) {
    return __channel_count(get_image_channel_order(image)) * __channel_bits(get_image_channel_data_type(image)) / 8;
}

@ A: read_only read_write
uint __read_texel($A image2d_t image, int2 at) {
    int type = get_image_channel_data_type(image), order = get_image_channel_order(image);
    uint4 channels = read_imageui(image, clamp(at, (int2)(0), get_image_dim(image) - 1));
    if (type == CLK_HALF_FLOAT)
        channels = convert_uint4(__half_bits(as_float4(channels)));
    else if (__is_unorm_type(type) | __is_snorm_type(type))
        channels = as_uint4(convert_int4_rte(as_float4(channels) * __channel_one(type)));
    uint bits = __channel_bits(type), count = __channel_count(order);
    channels = (__reorder(channels, order) & (~0u >> (32 - bits))) << ((uint4)(0, 1, 2, 3) * bits);
    return channels.x | (count > 1 ? channels.y : 0) | (count > 2 ? channels.z | channels.w : 0);
}

uint __read_bytes($A image2d_t image, int x, int y, int count) {
    int size = __texel_bytes(image), shift = ctz(size);
    uint bytes = 0;
    for (int done = -(x & (size - 1)); done < count; done += size) {
        uint texel = __read_texel(image, (int2)((x + done) >> shift, y));
        bytes |= done < 0 ? texel >> -8 * done : texel << 8 * done;
    }
    return bytes;
}

@ A: write_only read_write
void __write_texel($A image2d_t image, int2 at, uint texel) {
    int type = get_image_channel_data_type(image), bits = __channel_bits(type);
    uint4 top = (uint4)(texel) >> ((uint4)(0, 1, 2, 3) * bits) << (32 - bits);
    bool is_signed = __is_snorm_type(type) | ((type >= CLK_SIGNED_INT8) & (type <= CLK_SIGNED_INT32));
    uint4 channels = is_signed ? as_uint4(as_int4(top) >> (32 - bits)) : top >> (32 - bits);
    if (type == CLK_HALF_FLOAT)
        channels = as_uint4(__half_value(convert_ushort4(channels)));
    else if (__is_unorm_type(type) | __is_snorm_type(type))
        channels = as_uint4(convert_float4(as_int4(channels)) / __channel_one(type));
    write_imageui(image, at, __reorder(channels, get_image_channel_order(image)));
}

void __write_bytes($A image2d_t image, int x, int y, uint bytes) {
    int size = __texel_bytes(image);
    for (int done = 0; done < 4; done += size)
        __write_texel(image, (int2)((x + done) >> ctz(size), y), bytes >> 8 * done);
}
