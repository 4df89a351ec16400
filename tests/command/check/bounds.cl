// Accesses outside their object, and against its flags.

//! write_past_end 64 16 b64
kernel void write_past_end(global int *out) {
    out[get_global_id(0) + 1] = 1; // out-of-bounds out
}

//! read_before_start 64 16 b64 b64
kernel void read_before_start(global int *out, global const int *in) {
    int i = get_global_id(0);
    out[i] = in[i]
        + in[i - 1]; // out-of-bounds in
}

//! four_gibibytes_on 16 16 b16
kernel void four_gibibytes_on(global int *out) {
    out[get_global_id(0) + (1 << 30) + (sizeof(size_t) == 4) * 16] = 1; // out-of-bounds out
}

//! unused_read 16 16 b16
kernel void unused_read(global int *in) {
    int unused = in[get_global_id(0) + 16]; // out-of-bounds in
}

//! overwritten_write 1 1 b4
kernel void overwritten_write(global int *out) {
    out[4] = 1; // out-of-bounds out
    out[4] = 2; // out-of-bounds out
}

//! last_of_adjacent 4 4 b4 b15
kernel void last_of_adjacent(global int *out, global const int *in) {
    int i = get_global_id(0), sum = in[4 * i];
    sum += in[4 * i + 1];
    sum += in[4 * i + 2];
    sum += in[4 * i + 3]; // out-of-bounds in
    out[i] = sum;
}

//! vector_tail 4 4 b16 b14
kernel void vector_tail(global int4 *out, global const int *in) {
    out[get_global_id(0)] = vload4(get_global_id(0), in); // out-of-bounds in
}

//! no_room_for_padding 4 4 b4 b3
kernel void no_room_for_padding(global int *out, global const int3 *corner) {
    int3 own = *corner; // out-of-bounds corner
    out[get_global_id(0)] = own.x + own.y + own.z;
}

//! one_byte_over 17 17 b4
kernel void one_byte_over(global uchar *out) {
    out[get_global_id(0)] = 7; // out-of-bounds out
}

//! loop_overrun 8 8 b8 b64 i8
kernel void loop_overrun(global int *out, global const int *in, int n) {
    int i = get_global_id(0), sum = 0;
    for (global const int *p = in + i * n, *end = p + n; p <= end; p++)
        sum += *p; // out-of-bounds in
    out[i] = sum;
}

//! either_buffer 16 16 b16 b8
kernel void either_buffer(global int *large, global int *small) {
    int i = get_global_id(0);
    global int *p = i & 1 ? small : large;
    p[i] = i; // out-of-bounds small
}

//! pointer_in_memory 16 16 b16 b8
kernel void pointer_in_memory(global int *large, global int *small) {
    global int *both[2] = {large, small};
    int i = get_global_id(0);
    both[i & 1][i] = i; // out-of-bounds small
}

//! pointer_as_number 16 16 b16
kernel void pointer_as_number(global int *out) {
    *(global int *)((size_t)out + 4096 * 64 * get_global_id(0)) = 1; // out-of-bounds out
}

__attribute__((noinline)) global int *row(global int *matrix, int y) { return matrix + 8 * y; }

__attribute__((noinline)) void put(global int *to, int x) {
    to[x] = x; // out-of-bounds matrix
}

//! through_calls 8x8 4x4 b60
kernel void through_calls(global int *matrix) { put(row(matrix, get_global_id(1)), get_global_id(0)); }

//! null_argument 1 1 b1 n
kernel void null_argument(global int *out, global int *nothing) {
    *out = nothing[2]; // out-of-bounds nothing
}

//! past_sub_buffer 33 33 s32
kernel void past_sub_buffer(global int *part) {
    part[get_global_id(0)] = 1; // out-of-bounds part
}

//! atomic_overrun 16 16 b8
kernel void atomic_overrun(global int *bins) {
    atomic_inc(&bins[get_global_id(0)]); // out-of-bounds bins
}

//! constant_argument 16 16 b16 r8
kernel void constant_argument(global int *out, constant int *weights) {
    out[get_global_id(0)] = weights[get_global_id(0)]; // out-of-bounds weights
}

constant int PRIMES[4] = {2, 3, 5, 7};
constant int SQUARES[4] = {0, 1, 4, 9};

//! constant_table 5 5 b5
kernel void constant_table(global int *out) {
    int i = get_global_id(0);
    out[i] = SQUARES[i & 3] + PRIMES[i]; // out-of-bounds PRIMES
}

//! into_next_local_array 16 16 b16
kernel void into_next_local_array(global int *out) {
    local int first[16], second[16];
    int i = get_local_id(0);
    first[i] = second[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = second[i] + first[i + 1]; // out-of-bounds first
}

//! local_argument 16 16 l15 l16
kernel void local_argument(local int *small, local int *next) {
    small[get_local_id(0)] = 1; // out-of-bounds small
}

//! private_array 8 8 b8
kernel void private_array(global int *out) {
    int digits[4] = {1, 2, 3, 4}, i = get_global_id(0);
    out[i] = digits[out[i]]; // out-of-bounds digits
}

//! private_loop 8 8 b8 i5
kernel void private_loop(global int *out, int n) {
    int sums[4];
    for (int k = 0; k < n; k++)
        sums[k] = k; // out-of-bounds sums
    out[get_global_id(0)] = sums[n & 3];
}

//! private_unrolled 8 8 b8
kernel void private_unrolled(global int *out) {
    int sums[4];
    for (int k = 0; k <= 4; k++)
        sums[k] = k; // out-of-bounds sums
    out[get_global_id(0)] = sums[1];
}

//! past_row 4x4 4x4 b16
kernel void past_row(global int *out) {
    local int tile[5][4];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = tile[4][x] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[4 * y + x] = tile[y][x + 1]; // out-of-bounds tile
}

typedef struct { int counts[3], total; } Tally;

//! past_member 4 4 b16
kernel void past_member(global Tally *tallies) {
    int i = get_global_id(0);
    tallies[i].counts[i] = 1; // out-of-bounds tallies
}

//! whole_struct 4 4 b4 b12
kernel void whole_struct(global int *out, global const Tally *tallies) {
    Tally copy =
        tallies[get_global_id(0)]; // out-of-bounds tallies
    out[get_global_id(0)] = copy.total;
}

//! by_value 5 5 b5 v4
kernel void by_value(global int *out, Tally tally) {
    out[get_global_id(0)] = ((int *)&tally)[get_global_id(0)]; // out-of-bounds tally
}

//! copy_overrun 8 8 b8 l16
kernel void copy_overrun(global int *in, local int *tile) {
    event_t copy = async_work_group_copy(tile, in, 9, 0); // out-of-bounds in
    wait_group_events(1, &copy);
}

//! second_result 4 4 b4 b3
kernel void second_result(global float *out, global float *wholes) {
    out[get_global_id(0)] = fract(1.5f, wholes + get_global_id(0)); // out-of-bounds wholes
}

//! write_past_image 4x5 4x1 p4
kernel void write_past_image(write_only image2d_t picture) {
    write_imageui(picture, (int2)(get_global_id(0), get_global_id(1)), (uint4)1); // out-of-bounds picture
}

//! read_past_image 5 5 b5 p4
kernel void read_past_image(global uint *out, read_only image2d_t picture) {
    const sampler_t unclamped = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;
    int i = get_global_id(0);
    out[i] = read_imageui(picture, (int2)(0, i)).x; // out-of-bounds picture
    out[i] += read_imageui(picture, unclamped, (float2)(i - 0.5f, 0)).x; // out-of-bounds picture
}

//! misaligned 1 1 b4 b8
kernel void misaligned(global int4 *out, global int *in) {
    *out = *(global int4 *)(in + 1); // misaligned in
}

//! write_read_only 16 16 r16
kernel void write_read_only(global int *in) {
    in[get_global_id(0)] += 1; // read-only in
}

//! atomic_on_read_only 16 16 r1
kernel void atomic_on_read_only(global int *count) {
    atomic_inc(count); // read-only count
}

//! read_write_only 16 16 w16
kernel void read_write_only(global int *out) {
    out[get_global_id(0)] += 1; // write-only out
}
