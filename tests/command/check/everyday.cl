// Kernels with one everyday bug each under -DBUG=1, and their mended twins under -DBUG=0.

#define ID ((int)get_global_id(0))
#define ME ((int)get_local_id(0))

//! sum_never_cleared 8 8 b8 b64
kernel void sum_never_cleared(global int *out, global const int *in) {
    int sum; // uninitialised sum
    if (!BUG)
        sum = 0;
    for (int k = 0; k < 8; k++)
        sum += in[8 * ID + k];
    out[ID] = sum; // uninitialised sum
}

//! set_in_one_arm 8 8 b8
kernel void set_in_one_arm(global int *out) {
    int sign; // uninitialised sign
    if (out[ID] > 0)
        sign = 1;
    else if (!BUG)
        sign = 0;
    out[ID] = sign; // uninitialised sign
}

//! flag_decides_a_branch 8 8 b8
kernel void flag_decides_a_branch(global int *out) {
    bool found; // uninitialised found
    if (!BUG || ID > 3)
        found = ID == 5;
    if (found) // uninitialised found
        out[ID] = 1;
}

//! index_never_set 8 8 b8 b8
kernel void index_never_set(global int *out, global const int *in) {
    int best; // uninitialised best
    if (!BUG)
        best = 0;
    for (int k = 0; k < ID; k++)
        if (in[k] > 2)
            best = k;
    out[ID] = in[best]; // uninitialised best
}

//! left_from_the_last_round 8 8 b32 i4
kernel void left_from_the_last_round(global int *out, int n) {
    for (int k = 0; k < n; k++) {
        int step; // uninitialised step
        if (k == 0 || !BUG)
            step = 2;
        out[4 * ID + k] = step; // uninitialised step
    }
}

//! private_array_half_filled 8 8 b8 i8
kernel void private_array_half_filled(global int *out, int n) {
    int squares[8]; // uninitialised squares
    for (int k = 0; k < (BUG ? n / 2 : n); k++)
        squares[k] = k * k;
    out[ID] = squares[ID] + 1; // uninitialised squares
}

//! fourth_lane_forgotten 8 8 b32
kernel void fourth_lane_forgotten(global float4 *out) {
    float4 colour; // uninitialised colour
    colour.xyz = ID;
    if (!BUG)
        colour.w = 1;
    out[ID] = colour; // uninitialised colour
}

typedef struct { int count; char tag; float mean; } Summary;

__attribute__((noinline)) void summarise(Summary *summary, int count) {
    summary->count = summary->tag = count;
    if (count > 0 || !BUG)
        summary->mean = 1;
}

__attribute__((noinline)) float twice(float x) { return 2 * x; }

//! member_skipped_by_a_callee 8 8 b8
kernel void member_skipped_by_a_callee(global float *out) {
    Summary summary; // uninitialised summary
    summarise(&summary, ID);
    Summary copy = summary;
    out[ID] = twice(copy.mean) + copy.tag; // uninitialised summary
}

//! reduction_over_a_short_tile 16 16 b16 l16 i12
kernel void reduction_over_a_short_tile(global int *data, local int *tile, int n) {
    if (ME < n || !BUG)
        tile[ME] = ME < n ? data[ME] : 0;
    for (int step = 8; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ME < step)
            tile[ME] += tile[ME + step]; // uninitialised tile
    }
    if (ME == 0)
        data[0] = tile[0]; // uninitialised tile
}

//! output_added_to 8 8 u8
kernel void output_added_to(global int *out) {
    if (!BUG)
        out[ID] = 0;
    out[ID] += ID; // uninitialised out
}

//! input_half_uploaded 16 16 b16 h16
kernel void input_half_uploaded(global int *out, global const int *in) {
    out[ID] = 2 * in[BUG ? ID : ID / 2]; // uninitialised in
}

//! copied_to_the_host 16 16 b16 h16
kernel void copied_to_the_host(global int *out, global const int *in) {
    out[ID] = in[BUG ? ID : ID / 2]; // uninitialised in
}

//! bins_never_cleared 16 16 u4
kernel void bins_never_cleared(global int *bins) {
    if (ID < 4 && !BUG)
        bins[ID] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(&bins[ID % 4]); // uninitialised bins
}

//! mean_of_nothing 8 8 b8
kernel void mean_of_nothing(global int *counts) {
    if (BUG || counts[ID] != 0)
        counts[ID] = 100 / counts[ID]; // arithmetic
}

//! remainder_by_an_argument 8 8 b16 i0
kernel void remainder_by_an_argument(global ulong *out, int n) {
    out[ID] %= BUG ? n : max(n, 1); // arithmetic
}

//! equal_by_chance 16 16 b16 b16
kernel void equal_by_chance(global int *out, global const int *in) {
    out[BUG ? 0 : ID] = in[ID] / 100; // race out
}

//! equal_sums_of_groups 32 16 b2
kernel void equal_sums_of_groups(global int *out) {
    local int sum;
    if (ME == 0)
        sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&sum);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[BUG ? 0 : get_group_id(0)] = sum; // race out
}

//! histogram_without_atomics 16 16 b4 b16
kernel void histogram_without_atomics(global int *bins, global const int *in) {
    if (BUG)
        bins[in[ID] % 4]++; // race bins
    else
        atomic_inc(&bins[in[ID] % 4]);
}

//! missing_barrier 16 16 b16 l16
kernel void missing_barrier(global int *out, local int *tile) {
    tile[ME] = ME; // race tile
    if (!BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    out[ME] = tile[ME / 2]; // race tile
}

//! no_guard_for_the_rounded_range 16 16 b12 i12
kernel void no_guard_for_the_rounded_range(global int *out, int n) {
    if (ID < n + BUG)
        out[ID] = ID; // out-of-bounds out
}

//! return_before_barrier 16 16 b16 i12
kernel void return_before_barrier(global int *out, int n) {
    if (BUG && ID >= n)
        return;
    barrier(CLK_GLOBAL_MEM_FENCE); // barrier
    out[ID] = 1;
}

//! copy_of_own_element 8 8 b8 l8
kernel void copy_of_own_element(global int *data, local int *tile) {
    event_t copy = async_work_group_copy(tile + BUG * ME, data + BUG * ME, BUG ? 1 : 8, 0); // barrier
    wait_group_events(1, &copy);
}

//! copy_never_waited_for 8 8 b8 l8
kernel void copy_never_waited_for(global int *data, local int *tile) {
    event_t copy = async_work_group_copy(tile, data, 8, 0); // barrier
    if (!BUG)
        wait_group_events(1, &copy);
}

typedef struct { float weights[100]; int count; } Table;

//! large_struct_half_filled 2 2 b202
kernel void large_struct_half_filled(global Table *out) {
    Table table; // uninitialised table
    for (table.count = 0; table.count < (BUG ? 50 : 100); table.count++)
        table.weights[table.count] = ID;
    out[ID] = table; // uninitialised table
}

// Oclgrind, which builds for 1.2, cannot run the rest.
#if __OPENCL_C_VERSION__ >= 200

//! negated_minimum 2 2 b2 i-1
kernel void negated_minimum(global int *out, int n) {
    out[ID] = (INT_MIN + out[ID] + !BUG) / n; // arithmetic
}

int sign_of(int x) {
    if (x != 0 || !BUG)
        return x < 0 ? -1 : 1;
} // uninitialised

//! return_forgotten 8 8 b8
kernel void return_forgotten(global int *out) {
    out[ID] = sign_of(out[ID]); // uninitialised
}

//! barrier_for_wait 8 8 b8 b8 l8
kernel void barrier_for_wait(global int *out, global int *in, local int *tile) {
    event_t copy = async_work_group_copy(tile, in, 8, 0); // race tile
    if (!BUG)
        wait_group_events(1, &copy);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = tile[ME]; // race tile
    if (BUG)
        wait_group_events(1, &copy);
}

//! idle_items_join_the_sum 16 16 b16
kernel void idle_items_join_the_sum(global int *data) {
    int part; // uninitialised part
    if (ID < 12 || !BUG)
        part = data[ID];
    data[ID] = work_group_reduce_add(part); // uninitialised part
}

// In these the first of two groups hands `*data` to the second. The flag starts as 0.
#define IS_FIRST (get_group_id(0) == 0)

//! written_after_the_flag 2 1 b1 b1 b1
kernel void written_after_the_flag(global atomic_int *flag, global int *data, global int *out) {
    if (IS_FIRST) {
        if (!BUG)
            *data = 1;
        atomic_store(flag, 1);
        if (BUG)
            *data = 1; // race data
    } else {
        while (!atomic_load(flag)) {}
        *out = *data; // race data
    }
}

//! relaxed_load 2 1 b1 b1 b1
kernel void relaxed_load(global atomic_int *flag, global int *data, global int *out) {
    if (IS_FIRST) {
        *data = 1; // race data
        atomic_store_explicit(flag, 1, memory_order_release);
    } else {
        while (!atomic_load_explicit(flag, BUG ? memory_order_relaxed : memory_order_acquire)) {}
        *out = *data; // race data
    }
}

//! fences_swapped 2 1 b1 b1 b1
kernel void fences_swapped(global atomic_int *flag, global int *data, global int *out) {
    memory_order order = IS_FIRST == BUG ? memory_order_acquire : memory_order_release;
    if (IS_FIRST) {
        *data = 1; // race data
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, memory_scope_device);
        atomic_store_explicit(flag, 1, memory_order_relaxed);
    } else {
        while (!atomic_load_explicit(flag, memory_order_relaxed)) {}
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, memory_scope_device);
        *out = *data; // race data
    }
}

//! flag_flows_the_other_way 2 1 b1 b1 b1
kernel void flag_flows_the_other_way(global atomic_int *flag, global int *data, global int *out) {
    if (IS_FIRST)
        *data = 1; // race data
    if (IS_FIRST == BUG)
        while (!atomic_load(flag) && !BUG) {}
    else
        atomic_store(flag, 1);
    if (!IS_FIRST)
        *out = *data; // race data
}

//! first_to_arrive_sums 16 16 b1 b1 l16
kernel void first_to_arrive_sums(global atomic_int *arrived, global int *out, local int *tile) {
    tile[ME] = ME; // race tile
    if (atomic_fetch_add(arrived, 1) == (BUG ? 0 : 15))
        for (int k = 0; k < 16; k++)
            *out += tile[k]; // race tile
}

#endif

//! loaded_before_the_guard 16 16 b16 b12 i12
kernel void loaded_before_the_guard(global int *out, global const int *in, int n) {
    int value = BUG || ID < n ? in[ID] : 0; // out-of-bounds in
    if (ID < n)
        out[ID] = value;
}

//! select_reads_both_sides 16 16 b16 b12
kernel void select_reads_both_sides(global int *out, global const int *in) {
    out[ID] = select(0, in[BUG ? ID : min(ID, 11)], ID < 12); // out-of-bounds in
}

//! points_without_padding 4 4 b4 b14
kernel void points_without_padding(global int *out, global const int4 *points) {
    out[ID] = BUG ? points[ID].x : vload3(ID, (global const int *)points).x; // out-of-bounds points
}

//! global_id_for_a_tile 32 16 b32
kernel void global_id_for_a_tile(global int *out) {
    local int tile[16];
    tile[BUG ? ID : ME] = out[ID]; // out-of-bounds tile
}

//! offset_in_elements 4 4 b16
kernel void offset_in_elements(global int *out) {
    vstore4((int4)ID, BUG ? 4 * ID : ID, out); // out-of-bounds out
}

//! switch_without_default 4 4 b4
kernel void switch_without_default(global float *out) {
    float weight; // uninitialised weight
    switch (BUG ? ID : ID & 1) {
    case 0: weight = 1; break;
    case 1: weight = 2; break;
    }
    out[ID] = sqrt(weight); // uninitialised weight
}

//! byte_from_the_wrong_end 1 1 b1
kernel void byte_from_the_wrong_end(global uint *out) {
    union { uchar channels[4]; uint word; } pixel; // uninitialised pixel
    pixel.channels[3] = *out;
    *out = pixel.word >> (BUG ? 16 : 24); // uninitialised pixel
}

//! all_clear_the_counter 16 16 b16
kernel void all_clear_the_counter(global int *out) {
    local int count;
    count = 0; // race count
    if (!BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = atomic_inc(&count); // race count
}

//! waits_for_one_of_two 16 16 b16 l16 l16
kernel void waits_for_one_of_two(global int *data, local int *a, local int *b) {
    event_t copies[2];
    copies[0] = async_work_group_copy(a, data, 16, 0);
    copies[1] = async_work_group_copy(b, data, 16, 0); // barrier
    wait_group_events(BUG ? 1 : 2, copies);
}

//! reads_the_tile_in_flight 16 16 b16 b64 l32
kernel void reads_the_tile_in_flight(global int *out, global const int *in, local int *tiles) {
    event_t next = async_work_group_copy(tiles, in, 16, 0);
    for (int k = 0; k < 3; k++) {
        event_t current = next;
        barrier(CLK_LOCAL_MEM_FENCE);
        next = async_work_group_copy(tiles + 16 * (~k & 1), in + 16 * (k + 1), 16, 0); // race tiles
        wait_group_events(1, &current);
        out[ID] += tiles[16 * (k + BUG & 1) + ME]; // race tiles
    }
    wait_group_events(1, &next);
}

//! fenced_after_the_barrier 16 16 b16 b1
kernel void fenced_after_the_barrier(global int *out, global int *shared) {
    if (ME == 0)
        *shared = 7; // race shared
    if (!BUG)
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    out[ID] = *shared; // race shared
}
