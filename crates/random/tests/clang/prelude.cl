// What the cases use. `RUNTIME` is `volatile` for Cruller, so that its code runs, and nothing for Clang, which folds it.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define OVERLOAD static __attribute__((overloadable, always_inline))

typedef volatile global ulong *out_t;
typedef long long wide;
typedef unsigned long long uwide;

enum small { ONE = 1, TWO };
enum negative { BELOW = -3 };
enum large { TOP = 0x80000000 };
enum mixed { LOW = -1, HIGH = 0x80000000 };

OVERLOAD out_t word(out_t out, ulong bits) { *out = bits; return out + 1; }
OVERLOAD out_t whole(out_t out, wide x) { return word(word(out, x), x >> 64); }
OVERLOAD out_t real(out_t out, double x) { return word(out, x == x ? as_ulong(x) : 1); }

// `hide` gives its argument back, as a value that is no constant. `put` writes a number for a type, and then a value.
#define TYPE(T, number, value) \
    OVERLOAD T hide(T x) { RUNTIME T copy = x; return copy; } \
    OVERLOAD out_t put(out_t out, T x) { out = word(out, number); return value; }

#define FAMILY(T, number, F) \
    TYPE(T, number, F(out, x)) \
    TYPE(T##2, number + 2, F(F(out, x.x), x.y)) \
    TYPE(T##3, number + 3, F(F(F(out, x.x), x.y), x.z)) \
    TYPE(T##4, number + 4, F(F(F(F(out, x.x), x.y), x.z), x.w))

TYPE(bool, 1, word(out, x))
TYPE(wide, 2, whole(out, x))
TYPE(uwide, 3, whole(out, x))
FAMILY(char, 10, word)
FAMILY(uchar, 20, word)
FAMILY(short, 30, word)
FAMILY(ushort, 40, word)
FAMILY(int, 50, word)
FAMILY(uint, 60, word)
FAMILY(long, 70, word)
FAMILY(ulong, 80, word)
FAMILY(half, 90, real)
FAMILY(float, 100, real)
FAMILY(double, 110, real)

#define SHOW(...) out = put(out, (__VA_ARGS__))
