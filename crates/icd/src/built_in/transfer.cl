// Copies and fills with the names and parameters that Beignet lists. Each macro defines one kernel. Offsets count
// elements of the pointer's type, and work-items outside the size or the region do nothing.

#define TRIPLE(name) uint name##0, uint name##1, uint name##2
#define VECTOR(name) (int4)(name##0, name##1, name##2, 0)
#define ITEM (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)
#define IN_REGION all(ITEM.xyz < VECTOR(region).xyz)
#define PACKED_INDEX ((get_global_id(2) * region1 + get_global_id(1)) * region0 + get_global_id(0))

// The axes that each kind of image has. Layers are on the third.
#define AXES_1d x
#define AXES_1d_array xz
#define AXES_2d xy
#define AXES_2d_array xyzw
#define AXES_3d xyzw
#define PIXEL_OF(kind, origin) (VECTOR(origin) + ITEM).AXES_##kind

#define COPY_REGION(name, words)                                                                                       \
    kernel void name(global const uint *src, uint src_offset, global uint *dst, uint dst_offset, uint size) {          \
        size_t first = get_global_id(0) * words;                                                                       \
        for (int word = 0; word < words && get_global_id(0) < size; word++)                                            \
            dst[dst_offset + first + word] = src[src_offset + first + word];                                           \
    }

#define COPY_RECT(name, T)                                                                                             \
    kernel void name(global const T *src, global T *dst, TRIPLE(region), uint src_offset, uint dst_offset,             \
                     uint src_row_pitch, uint src_slice_pitch, uint dst_row_pitch, uint dst_slice_pitch) {             \
        size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);                                       \
        if (IN_REGION)                                                                                                 \
            dst[dst_offset + z * dst_slice_pitch + y * dst_row_pitch + x] =                                            \
                src[src_offset + z * src_slice_pitch + y * src_row_pitch + x];                                         \
    }

#define COPY_IMAGE(name, from, to)                                                                                     \
    kernel void name(read_only image##from##_t src, write_only image##to##_t dst, TRIPLE(region), TRIPLE(src_origin),  \
                     TRIPLE(dst_origin)) {                                                                             \
        if (IN_REGION) write_imagei(dst, PIXEL_OF(to, dst_origin), read_imagei(src, PIXEL_OF(from, src_origin)));      \
    }

#define IMAGE_TO_BUFFER(name, kind, T, channels)                                                                       \
    kernel void name(read_only image##kind##_t image, global T *buffer, TRIPLE(region), TRIPLE(origin), uint offset) { \
        if (IN_REGION) buffer[offset + PACKED_INDEX] = read_imageui(image, PIXEL_OF(kind, origin)).channels;           \
    }

#define BUFFER_TO_IMAGE(name, kind, T)                                                                                 \
    kernel void name(write_only image##kind##_t image, global const T *buffer, TRIPLE(region), TRIPLE(origin),         \
                     uint offset) {                                                                                    \
        if (IN_REGION) write_imageui(image, PIXEL_OF(kind, origin), (uint4)buffer[offset + PACKED_INDEX]);             \
    }

#define FILL_REGION(name, T)                                                                                           \
    kernel void name(global T *dst, T pattern, uint offset, uint size) {                                               \
        if (get_global_id(0) < size) dst[offset + get_global_id(0)] = pattern;                                         \
    }

#define FILL_PAIRS(name, T)                                                                                            \
    kernel void name(global T *dst, T first, uint offset, uint size, T second) {                                       \
        for (int side = 0; side < 2 && get_global_id(0) < size; side++)                                                \
            dst[offset + 2 * get_global_id(0) + side] = side ? second : first;                                         \
    }

#define FILL_IMAGE(name, kind)                                                                                         \
    kernel void name(write_only image##kind##_t image, float4 color, TRIPLE(region), TRIPLE(origin)) {                 \
        if (IN_REGION) write_imagef(image, PIXEL_OF(kind, origin), color);                                             \
    }
