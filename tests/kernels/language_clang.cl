// What programs rely on because Clang does it. Each kernel gives the line of its first wrong result, or -1.
#define CHECK(condition) if (!(condition)) { *line = __LINE__; return; }
#define SAME(a, b) CHECK(all((a) == (b)))

__attribute__((overloadable)) void bump(global uint *p, uint by) { *p += by; }
__attribute__((overloadable)) void bump(global int *p, int by, int times) { *p += by * times; }
__attribute__((overloadable)) void bump(global ulong *p, ulong by) { *p += by; }

//! run pointer_of_another_sign global=1
//!   inout long[1] 0xffffffff -> 0x100000000
kernel void pointer_of_another_sign(global long *p) { bump(p, 1ul); }

//! run truth_in_vectors global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void truth_in_vectors(global int *line, int n) {
    bool yes = n == 5;
    int4 assigned = yes;
    float2 real = yes;
    SAME(assigned, -1);
    SAME(real, -1.0f);
    SAME((int4)yes, -1);
    SAME((int4)(yes), 1);
    SAME(assigned + yes, 0);
    *line = -1;
}

//! run overflow_between_types global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void overflow_between_types(global int *line, int n) {
    uint u;
    char c;
    long l;
    CHECK(__builtin_add_overflow(-n, 1, &u) && u == -4 && !__builtin_add_overflow(-n, 6u, &u) && u == 1);
    CHECK(__builtin_mul_overflow(n, 30, &c) && c == -106 && !__builtin_sub_overflow(n * 100, 400ul, &c) && c == 100);
    CHECK(__builtin_mul_overflow(-(ulong)n, -(ulong)n, &l) && l == 25);
    CHECK(!__builtin_sub_overflow((ulong)n, 7ULL, &l) && l == -2 && !__builtin_uadd_overflow(-n, 1, &u));
    *line = -1;
}

//! run braces_start_afresh global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void braces_start_afresh(global int *line, int n) {
    int rows[3][2] = {[2] = {n, n}, [1] = {n, n}, [0] = {n}, {1}, [2][0] = 2};
    CHECK(rows[1][0] == 1 && rows[1][1] == 0 && rows[2][0] == 2 && rows[2][1] == 5);
    *line = -1;
}

//! run empty_assembly global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void empty_assembly(global int *line, int n) {
    int copy;
    __asm__ volatile("" ::: "memory");
    __asm__("" : "=r"(copy) : "0"(n++));
    __asm__ volatile("" : [same] "+r"(copy));
    CHECK(copy == 5 && n == 6);
    *line = -1;
}
