// Forty functions, each called once: the lower ones wait to be inlined until the top of the chain.
#define LINK(name, next) static int name(int *count, int x) { \
    int sum = 0; for (int i = 0; i < 2; i++) sum += x + i; ++*count; return next(count, x + 1) + sum; }
#define FIVE(p, next) LINK(p##0, next) LINK(p##1, p##0) LINK(p##2, p##1) LINK(p##3, p##2) LINK(p##4, p##3)

static int last(int *count, int x) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    return *count * 10000;
}

FIVE(a, last) FIVE(b, a4) FIVE(c, b4) FIVE(d, c4) FIVE(e, d4) FIVE(f, e4) FIVE(g, f4) FIVE(h, g4)

//! run chain global=4
//!   out int[4] 400000 + 80 * i + 1600
kernel void chain(global int *out) {
    int count = 0;
    out[get_global_id(0)] = h4(&count, get_global_id(0));
}
