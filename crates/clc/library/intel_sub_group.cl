// cl_intel_subgroups, and its extensions to other types and to local memory.

@ T: numbers; lanes except lane; needs cl_intel_subgroups
$T intel_sub_group_shuffle($T x, uint lane) = shuffle;
$T intel_sub_group_shuffle_xor($T x, uint lane) { return __shuffle(x, __lane() ^ lane); }

@ T: numbers; lanes except delta; needs cl_intel_subgroups
$T intel_sub_group_shuffle_down($T current, $T next, uint delta) {
    uint lane = __lane() + delta;
    $T near = __shuffle(current, lane), far = __shuffle(next, lane);
    return lane < __lanes() ? near : far;
}

$T intel_sub_group_shuffle_up($T previous, $T current, uint delta) {
    return intel_sub_group_shuffle_down(previous, current, __lanes() - delta);
}

@ T: char uchar short ushort; lanes except lane; needs cl_intel_subgroups_short
$T intel_sub_group_broadcast($T x, uint lane) = shuffle;

@ T: char uchar short ushort; K: reduce scan_inclusive scan_exclusive; F: add min max; needs cl_intel_subgroups_short
$T intel_sub_group_$K_$F($T x) { return __$K_$F(x); }

// Every lane should name the same block. Where they do not, the first one's counts, as on Intel's driver.
@ T: unsigned; A: global local
$A $T *__shuffle_pointer($A $T *p, uint lane) = shuffle;
$A $T *__block_of(const $A $T *p) { return __shuffle_pointer(($A $T *)p, __first_lane()) + __lane(); }

@
int2 __block_at(int2 start) { return (int2)(__shuffle(start.x, __first_lane()), __shuffle(start.y, __first_lane())); }

@ T,X: uint,~ uchar,_uc ushort,_us uint,_ui ulong,_ul; N: ~ 2 4 8 16; A: global local; needs cl_intel_subgroups
$T$N intel_sub_group_block_read$X$N(const $A $T *p) {
    const $A $T *own = __block_of(p);
    return ($T$N)($each(, own[$index * __lanes()]));
}

void intel_sub_group_block_write$X$N($A $T *p, $T$N data) {
    $A $T *own = __block_of(p);
    $each(; own[$index * __lanes()] = data$lane);
}

// Blocks of an image are its bytes, whatever its format.
@ T,X: uint,~ uchar,_uc ushort,_us uint,_ui; N: ~ 2 4 8 16; A: read_only read_write; needs cl_intel_subgroups
$T$N intel_sub_group_block_read$X$N($A image2d_t image, int2 start) {
    int2 at = __block_at(start);
    int x = at.x + __lane() * ($bitsT / 8);
    return ($T$N)($each(, ($T)__read_bytes(image, x, at.y + $index, $bitsT / 8)));
}

@ N: ~ 2 4 8 16; A: read_only read_write; needs cl_intel_subgroups
ulong$N intel_sub_group_block_read_ul$N($A image2d_t image, int2 start) {
    int2 at = __block_at(start);
    int x = at.x + __lane() * 8;
    uint$N low = (uint$N)($each(, __read_bytes(image, x, at.y + $index, 4)));
    return upsample((uint$N)($each(, __read_bytes(image, x + 4, at.y + $index, 4))), low);
}

// Beignet declared the writes for images with no qualifier, which are `read_only`.
@ X: ~ _ui; N: ~ 2 4 8 16; A: read_only write_only read_write; needs cl_intel_subgroups
void intel_sub_group_block_write$X$N($A image2d_t image, int2 start, uint$N data) {
    int2 at = __block_at(start);
    $each(; __write_word(image, at.x + 4 * (int)__lane(), at.y + $index, data$lane, 1u));
}

@ N: ~ 2 4 8 16; A: read_only write_only read_write; needs cl_intel_subgroups
void intel_sub_group_block_write_us$N($A image2d_t image, int2 start, ushort$N data) {
    int2 at = __block_at(start);
    uint$N words = upsample(intel_sub_group_shuffle_xor(data, 1u), data);
    $each(; __write_word(image, at.x + 2 * (int)__lane(), at.y + $index, words$lane, 2u));
}

void intel_sub_group_block_write_uc$N($A image2d_t image, int2 start, uchar$N data) {
    int2 at = __block_at(start);
    ushort$N pairs = upsample(intel_sub_group_shuffle_xor(data, 1u), data);
    uint$N words = upsample(intel_sub_group_shuffle_xor(pairs, 2u), pairs);
    $each(; __write_word(image, at.x + (int)__lane(), at.y + $index, words$lane, 4u));
}

// As two blocks of words, side by side.
void intel_sub_group_block_write_ul$N($A image2d_t image, int2 start, ulong$N data) {
    for (uint word = 0; word < 2 * __lanes(); word += __lanes()) {
        ulong$N pairs = intel_sub_group_shuffle(data, (word + __lane()) / 2);
        uint$N words = convert_uint$N(pairs >> (__lane() % 2 * 32));
        intel_sub_group_block_write$N(image, start + (int2)(4 * word, 0), words);
    }
}

@
int __channel_bytes(int type) {
    if (type == CLK_FLOAT || type == CLK_SIGNED_INT32 || type == CLK_UNSIGNED_INT32)
        return 4;
    return type == CLK_UNORM_INT8 || type == CLK_SNORM_INT8 || type == CLK_SIGNED_INT8 || type == CLK_UNSIGNED_INT8
        ? 1 : 2;
}

int __channel_count(int order) {
    return order == CLK_RGBA || order == CLK_BGRA || order == CLK_sRGBA || order == CLK_sBGRA ? 4
        : order == CLK_RG ? 2 : 1;
}

@ A: read_only write_only read_write
int __texel_bytes($A image2d_t image) {
    return __channel_count(get_image_channel_order(image)) * __channel_bytes(get_image_channel_data_type(image));
}

@ A: read_only read_write
uint4 __texel($A image2d_t image, int x, int y) = texel_load;

// It takes a texel at a time, or four bytes of a larger one. Past an edge, the texel at the edge repeats.
uint __read_bytes($A image2d_t image, int x, int y, int count) {
    int size = __texel_bytes(image), step = min(size, 4), row = clamp(y, 0, get_image_height(image) - 1);
    uint bytes = 0;
    for (int done = -(x & (step - 1)); done < count; done += step) {
        uint4 texel = __texel(image, clamp((x + done) >> ctz(size), 0, get_image_width(image) - 1), row);
        uint piece = shuffle(texel, (uint2)(((x + done) & (size - 1)) >> 2)).x;
        bytes |= done < 0 ? piece >> -8 * done : piece << 8 * done;
    }
    return bytes;
}

@ A: read_only write_only read_write
void __set_texel($A image2d_t image, int x, int y, uint4 bytes) = texel_store;

// One lane in each `apart` has a word. A texel of several words is written by the lane that has its first.
void __write_word($A image2d_t image, int x, int y, uint word, uint apart) {
    int size = __texel_bytes(image), step = min(size, 4);
    bool is_first = (__lane() % apart == 0) & (size <= 4 || (x & (size - 1)) == 0);
    uint4 texel = word;
    if (size > 4)
        texel.yzw = (uint3)(__shuffle(word, __lane() + apart), __shuffle(word, __lane() + 2 * apart),
                            __shuffle(word, __lane() + 3 * apart));
    for (int done = 0; is_first && done < 4; done += step) {
        texel.x = word >> 8 * done & ~0u >> (32 - 8 * step);
        __set_texel(image, (x + done) >> ctz(size), y, texel);
    }
}

// Beignet's name.
@ needs cl_intel_subgroups
uint get_simd_size(void) { return __lanes(); }
