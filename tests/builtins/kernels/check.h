// Each work-item of a kernel named `k` records how many checks it made, and the line of one that failed.
#define KERNEL kernel void k(global uint2 *verdicts, global uint *scratch)
#define CHECK(holds) record(verdicts, (holds), __LINE__)

static void record(global uint2 *verdicts, bool holds, uint line) {
    global uint2 *mine = verdicts + get_global_linear_id();
    *mine = (uint2)(mine->x + 1, holds ? mine->y : line);
}

// A number that differs between work-items, and that the compiler cannot know.
static int value_of(uint item) { return (int)(item * 2654435761u) >> 22; }
