#define ID get_global_id(0)
#define FLAT(id, size) ((id(2) * size(1) + id(1)) * size(0) + id(0))

// Takes time, and gives 1.
uint toil(uint rounds) {
    uint value = ID | 1;
    for (uint round = 0; round < rounds; round++) value = value * value | 1;
    return value & 1;
}

kernel void tally(global uint *counts, uint rounds) {
    uint one = toil(rounds);
    if (get_local_id(0) == 0) atomic_add(counts + FLAT(get_group_id, get_num_groups), one);
}

typedef struct { uint words[256]; } Table;

kernel void look_up(global uint *out, Table table) {
    uint item = FLAT(get_local_id, get_local_size);
    out[item] = table.words[item % 256];
}

kernel void mirror(global uint *out) {
    local uint cells[16384];
    uint item = get_local_id(0), items = get_local_size(0), sum = 0;
    for (uint cell = item; cell < 16384; cell += items) cells[cell] = cell + get_group_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint cell = item; cell < 16384; cell += items) sum |= cells[16383 - cell] ^ (16383 - cell + get_group_id(0));
    out[ID] = sum + 1;
}

kernel void keep_privately(global uint *out, uint rounds) {
    volatile uint own[200];
    own[ID % 200] = ID;
    uint one = toil(rounds);
    out[ID] = own[ID % 200] + one;
}

kernel void follow(global uint *words) {
    volatile uintptr_t hidden = (uintptr_t)(words + ID);
    global uint *word = (global uint *)hidden;
    ((volatile global uchar *)word)[1] = *(volatile global uint *)word;
    atomic_add(word, 0x10000);
}

constant sampler_t BORDERED = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void border_f(global uint4 *out, read_only image2d_t image) {
    *out = convert_uint4(read_imagef(image, BORDERED, (float2)(-1, 0)));
}

kernel void border_ui(global uint4 *out, read_only image2d_t image) {
    *out = read_imageui(image, BORDERED, (int2)(-1, 0));
}

#define TEXEL (int4)(ID, get_global_id(1), get_global_id(2), 0)
#define NUMBER_TEXELS(shape, at) \
    kernel void number_##shape(global uint *seen, read_only image##shape##_t from, write_only image##shape##_t to) { \
        uint number = FLAT(get_global_id, get_global_size); \
        seen[number] = read_imageui(from, at).x; \
        write_imageui(to, at, (uint4)number); \
    }
NUMBER_TEXELS(2d, TEXEL.xy)
NUMBER_TEXELS(2d_array, TEXEL)
NUMBER_TEXELS(3d, TEXEL)

kernel void count_in_image(global uint *seen, read_write image2d_t image) {
    for (int round = 0; round < 3; round++) {
        write_imageui(image, TEXEL.xy, read_imageui(image, TEXEL.xy) + 1);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    }
    seen[ID] = read_imageui(image, TEXEL.xy).x;
}

kernel void tiny(global float *x) {
    float small = x[0], smaller = x[1];
    x[0] = small + smaller;
    x[1] = rint(1024 * (small / smaller));
}

kernel void round_floats(global float *x) {
    float a = x[2 * ID], b = x[2 * ID + 1];
    x[2 * ID] = a + b;
    x[2 * ID + 1] = fma(a, b, a);
}

#ifdef cl_khr_fp64
kernel void round_doubles(global double *x) {
    double a = x[2 * ID], b = x[2 * ID + 1];
    x[2 * ID] = a / b;
    x[2 * ID + 1] = sqrt(a);
}
#endif

kernel void shift(global uint *to, global const uint *from) { to[ID] = from[(ID + 1) % get_global_size(0)] + 1; }
