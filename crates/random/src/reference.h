// Enough of OpenCL C in GNU C to run random kernels. Work-items are coroutines that take turns at barriers.
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#define VECTOR_TYPE(T) typedef T T##4 __attribute__((vector_size(4 * sizeof(T))));
VECTOR_TYPE(char) VECTOR_TYPE(uchar) VECTOR_TYPE(short) VECTOR_TYPE(ushort)
VECTOR_TYPE(int) VECTOR_TYPE(uint) VECTOR_TYPE(long) VECTOR_TYPE(ulong)

#define kernel static
#define global
#define SHARED static
#define VECTOR(T, a, b, c, d) ((T){a, b, c, d})
#define SWIZZLE(v, name, a, b, c, d) __builtin_shufflevector(v, v, a, b, c, d)
#define LANE(v, name, index) (v)[index]
#define CONVERT(T, v) __builtin_convertvector(v, T)
#define AS(T, x) ((T)(x))

#define BITS(x) (8 * sizeof(x))
#define IS_SIGNED(T) ((T)-1 < 0)
#define HIGHEST(T) (((__int128)1 << (BITS(T) - IS_SIGNED(T))) - 1)
#define LOWEST(T) (IS_SIGNED(T) ? -HIGHEST(T) - 1 : 0)
#define PATTERN(x) ((ulong)(x) & ~0UL >> (64 - BITS(x)))
static __int128 lesser(__int128 a, __int128 b) { return a < b ? a : b; }
static __int128 greater(__int128 a, __int128 b) { return a > b ? a : b; }
static ulong rotated(ulong x, ulong by, int bits) { return by % bits ? x << by % bits | x >> (bits - by % bits) : x; }
static int leading_zeros(ulong x, int bits) { return x ? __builtin_clzl(x) - (64 - bits) : bits; }
#define SATURATE(T, x) ((T)lesser(greater(x, LOWEST(T)), HIGHEST(T)))
#define min lesser
#define max greater
#define add_sat(a, b) SATURATE(typeof(a), (__int128)(a) + (b))
#define sub_sat(a, b) SATURATE(typeof(a), (__int128)(a) - (b))
#define hadd(a, b) (((__int128)(a) + (b)) >> 1)
#define mul_hi(a, b) ((unsigned __int128)(a) * (unsigned __int128)(b) >> BITS(a))
#define rotate(a, b) rotated(PATTERN(a), b, BITS(a))
#define abs(a) greater(a, -(__int128)(a))
#define clz(a) leading_zeros(PATTERN(a), BITS(a))
#define popcount(a) __builtin_popcountl(PATTERN(a))

#define BY_TYPE(name, x, ...) _Generic((x), float: __builtin_##name##f, double: __builtin_##name)(x, ##__VA_ARGS__)
#define fmin(...) BY_TYPE(fmin, __VA_ARGS__)
#define fmax(...) BY_TYPE(fmax, __VA_ARGS__)
#define fma(...) BY_TYPE(fma, __VA_ARGS__)
#define fabs(x) BY_TYPE(fabs, x)
#define floor(x) BY_TYPE(floor, x)
#define rint(x) BY_TYPE(rint, x)
#define sqrt(x) BY_TYPE(sqrt, x)

#define atomic_add(p, x) (*(p) += (x))
#define atomic_xor(p, x) (*(p) ^= (x))

#include "common.h"

static ucontext_t scheduler, items[GROUP];
static struct Shape { uint range[3], local[3], offset[3]; } shape;
static uint item, group[3], finished;
#define get_group_id(axis) group[axis]
#define get_global_size(axis) shape.range[axis]
#define get_num_groups(axis) ((shape.range[axis] - 1) / shape.local[axis] + 1)
#define get_global_id(axis) (shape.offset[axis] + group[axis] * shape.local[axis] + get_local_id(axis))
#define get_local_size(axis) ((uint)lesser(shape.local[axis], shape.range[axis] - group[axis] * shape.local[axis]))

static uint get_local_id(uint axis) {
    uint id = item;
    for (uint before = 0; before < axis; before++) id /= get_local_size(before);
    return id % get_local_size(axis);
}
#define barrier(flags) swapcontext(&items[item], &scheduler)

static ulong shuffled(ulong x, uint lane) {
    static ulong offered[GROUP];
    offered[item] = x;
    barrier();
    x = offered[(item & ~7u) | (lane & 7u)];
    barrier();
    return x;
}
#define SHUFFLE shuffled

static void (*running)(void);
static void work_item(void) { running(); finished++; }

static void run_group(void) {
    static char stacks[GROUP][1 << 17];
    for (item = 0; item < ITEMS; item++) {
        getcontext(&items[item]);
        items[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = sizeof stacks[item]};
        items[item].uc_link = &scheduler;
        makecontext(&items[item], work_item, 0);
    }
    for (finished = 0; finished < ITEMS;)
        for (item = 0; item < ITEMS; item++)
            swapcontext(&scheduler, &items[item]);
}

static void launch(void (*body)(void), struct Shape given) {
    running = body;
    shape = given;
    for (group[2] = 0; group[2] < get_num_groups(2); group[2]++)
        for (group[1] = 0; group[1] < get_num_groups(1); group[1]++)
            for (group[0] = 0; group[0] < get_num_groups(0); group[0]++)
                run_group();
}
