// `block_motion_estimate_intel`. A work-group searches for the blocks of one macroblock.

#define MACROBLOCK 16
#define MOST_BLOCKS 16
// The widest search, and a pixel more for the fractions.
#define MARGIN_X 17
#define MARGIN_Y 13
#define WINDOW_WIDTH (MACROBLOCK + 2 * MARGIN_X)
#define WINDOW_HEIGHT (MACROBLOCK + 2 * MARGIN_Y)
// Vectors count quarters of a pixel.
#define PIXEL 4
// A candidate's number fits below its cost, so the least of these keys is the first of the best.
#define CANDIDATE_BITS 10

// What the driver makes of an accelerator.
typedef struct {
    int block_side, finest_step, is_haar, radius_x, radius_y;
} Search;

typedef struct {
    uchar source[MACROBLOCK][MACROBLOCK];
    uchar reference[WINDOW_HEIGHT][WINDOW_WIDTH];
} Pixels;

static uchar luma_at(read_only image2d_t image, int2 position) {
    const sampler_t repeat_edges = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    return convert_uchar_rte(read_imagef(image, repeat_edges, position).x * 255.0f);
}

static int4 window_row(local const Pixels *pixels, int2 at) {
    return convert_int4(vload4(0, &pixels->reference[at.y][at.x]));
}

// How four pixels of a row differ from the reference at `vector` from them.
static int4 differences(local const Pixels *pixels, int2 at, int2 vector) {
    int2 whole = at + (int2)(MARGIN_X, MARGIN_Y) + (vector >> 2), part = vector & (PIXEL - 1), rest = PIXEL - part;
    int4 found = window_row(pixels, whole);
    if (any(part != 0)) {
        int4 above = found * rest.x + window_row(pixels, whole + (int2)(1, 0)) * part.x;
        int4 below = window_row(pixels, whole + (int2)(0, 1)) * rest.x + window_row(pixels, whole + 1) * part.x;
        found = (above * rest.y + below * part.y + PIXEL * PIXEL / 2) / (PIXEL * PIXEL);
    }
    return convert_int4(vload4(0, &pixels->source[at.y][at.x])) - found;
}

static int4 haar(int4 v) { return (int4)(v.x + v.y + v.z + v.w, v.x + v.y - v.z - v.w, v.x - v.y, v.z - v.w); }

static uint cost_of(local const Pixels *pixels, Search search, int2 corner, int2 vector) {
    uint4 sums = 0;
    for (int y = 0; y < search.block_side; y += 4)
        for (int x = 0; x < search.block_side; x += 4) {
            int4 rows[4];
            for (int row = 0; row < 4; row++) rows[row] = differences(pixels, corner + (int2)(x, y + row), vector);
            if (search.is_haar) {
                int4 a = haar(rows[0]), b = haar(rows[1]), c = haar(rows[2]), d = haar(rows[3]);
                sums += abs(a + b + c + d) + abs(a + b - c - d) + abs(a - b) + abs(c - d);
            } else {
                sums += abs(rows[0]) + abs(rows[1]) + abs(rows[2]) + abs(rows[3]);
            }
        }
    return sums.x + sums.y + sums.z + sums.w;
}

static int2 candidate_vector(Search search, int candidate) {
    int across = 2 * search.radius_x + 1;
    return (int2)(candidate % across - search.radius_x, candidate / across - search.radius_y) * PIXEL;
}

// Moves the vector to the best of its neighbours, at halves and then at quarters.
static uint refine(local const Pixels *pixels, Search search, int2 corner, int2 *vector, uint cost) {
    for (int step = PIXEL / 2; step >= search.finest_step; step /= 2) {
        int2 centre = *vector;
        for (int neighbour = 0; neighbour < 9; neighbour++) {
            int2 tried = centre + (int2)(neighbour % 3 - 1, neighbour / 3 - 1) * step;
            uint tried_cost = cost_of(pixels, search, corner, tried);
            if (tried_cost < cost) {
                cost = tried_cost;
                *vector = tried;
            }
        }
    }
    return cost;
}

kernel void block_motion_estimate_intel(Search accelerator, read_only image2d_t src_image, read_only image2d_t ref_image,
                                        global const short2 *prediction_motion_vector_buffer,
                                        global short2 *motion_vector_buffer, global ushort *residuals) {
    local Pixels pixels;
    local uint best[MOST_BLOCKS];
    const Search search = accelerator;
    int2 macroblock = (int2)(get_group_id(0), get_group_id(1)), lane = (int2)(get_local_id(0), get_local_id(1));
    int2 origin = (int2)(get_global_offset(0), get_global_offset(1)) + macroblock * MACROBLOCK;
    int item = lane.y * MACROBLOCK + lane.x, items = MACROBLOCK * MACROBLOCK, columns = get_num_groups(0);
    int2 predicted = 0;
    if (prediction_motion_vector_buffer)
        predicted = convert_int2(prediction_motion_vector_buffer[macroblock.y * columns + macroblock.x]) >> 2;

    pixels.source[lane.y][lane.x] = luma_at(src_image, origin + lane);
    for (int index = item; index < WINDOW_WIDTH * WINDOW_HEIGHT; index += items) {
        int2 at = (int2)(index % WINDOW_WIDTH, index / WINDOW_WIDTH);
        pixels.reference[at.y][at.x] = luma_at(ref_image, origin + predicted + at - (int2)(MARGIN_X, MARGIN_Y));
    }
    if (item < MOST_BLOCKS) best[item] = UINT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);

    int across = MACROBLOCK / search.block_side, blocks = across * across;
    int candidates = (2 * search.radius_x + 1) * (2 * search.radius_y + 1);
    int block = item % blocks;
    int2 place = (int2)(block % across, block / across), corner = place * search.block_side;
    uint least = UINT_MAX;
    for (int candidate = item / blocks; candidate < candidates; candidate += items / blocks) {
        uint cost = cost_of(&pixels, search, corner, candidate_vector(search, candidate));
        least = min(least, cost << CANDIDATE_BITS | candidate);
    }
    atomic_min(&best[block], least);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item >= blocks) return;
    int2 vector = candidate_vector(search, best[block] & ((1 << CANDIDATE_BITS) - 1));
    uint cost = refine(&pixels, search, corner, &vector, best[block] >> CANDIDATE_BITS);
    int2 in_frame = macroblock * across + place;
    int index = in_frame.y * columns * across + in_frame.x;
    motion_vector_buffer[index] = convert_short2_sat(predicted * PIXEL + vector);
    if (residuals) residuals[index] = convert_ushort_sat(cost);
}
