// options: -w
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define CHECK(x) _Static_assert(x, #x)
#define IS(e, T) _Static_assert(_Generic((e), T: 1, default: 0), #e " is " #T)
#define AT(T, m) __builtin_offsetof(T, m)

IS(1, int); IS(2147483648, long); IS(0x80000000, uint); IS(0x100000000, long); IS(1u, uint); IS(1l, long);
IS(1UL, ulong); IS(0xffffffffffffffff, ulong); IS('a', int); IS(1.0, double); IS(1.f, float); IS(1e0h, half);
IS((char)1 + (uchar)1, int); IS(1 + 1u, uint); IS(1u + 1l, long); IS(1l + 1.0f, float); IS(1.0h + 1, half);
IS((char)1 << 1l, int); IS(1.0 < 2.0, int); IS(!1.0f, int); IS(-(short)1, int); IS(sizeof 1, size_t);
IS(1 ? 1 : 2.0f, float); IS((float4)(1) < 2.0f, int4); IS((double2)(1) == 1, long2); IS(!(uchar8)(1), char8);
IS((half3)(1) && (half3)(1), short3); IS((char2)(1) << 1l, char2); IS((int4)(1) ? 1.0f : 2.0f, float4);
IS(((float8)(1)).lo, float4); IS(((int3)(1)).hi, int2); IS(((int16)(1)).sFa0, int3); IS(((int4)(1)).xxyyzzww, int8);
IS(max(1u, 2u), uint); IS(max((float4)(1), 2.0f), float4); IS(abs((char)1), uchar); IS(pow(1.0f, 2), float);
IS(fmax((double2)(1), 2.0), double2); IS(clamp((int2)(1), 0, 1), int2); IS(isnan((double2)(0)), long2);
IS(as_uint(1.0f), uint); IS(as_float3((int4)(1)), float3); IS(convert_short4_sat((float4)(1)), short4);

CHECK(sizeof(float3) == 16 && _Alignof(char3) == 4 && sizeof(long16) == 128 && sizeof(bool) == 1);
CHECK(vec_step(float3) == 4 && vec_step(int) == 1 && sizeof(half2) == 4 && sizeof(global int *) == 8);
CHECK(sizeof "abc" == 4 && sizeof("a" "\x41\101\n") == 5 && sizeof((int[]){1, 2, 3}) == 12);

struct Mixed { char c; float3 v; short s; };
CHECK(AT(struct Mixed, v) == 16 && AT(struct Mixed, s) == 32 && sizeof(struct Mixed) == 48);
struct __attribute__((packed)) Packed { char c; int i; short s __attribute__((aligned(2))); };
CHECK(AT(struct Packed, i) == 1 && AT(struct Packed, s) == 6 && sizeof(struct Packed) == 8);
typedef struct { char c; long l __attribute__((packed)); } __attribute__((aligned(32))) Wide;
CHECK(AT(Wide, l) == 1 && sizeof(Wide) == 32 && __alignof__(Wide) == 32);
typedef float4 Loose __attribute__((aligned(4)));
struct Holder { int i; Loose v; _Alignas(64) char c; };
CHECK(AT(struct Holder, v) == 4 && AT(struct Holder, c) == 64);
#pragma pack(push, 2)
struct Two { char c; long l; };
#pragma pack(pop)
struct Eight { char c; long l; };
CHECK(sizeof(struct Two) == 10 && sizeof(struct Eight) == 16);
union Either { char bytes[9]; int i; };
struct Anonymous { int a; union { struct { char b, c; }; long d; }; struct Two twos[3]; };
CHECK(sizeof(union Either) == 12 && AT(struct Anonymous, c) == 9 && AT(struct Anonymous, twos[2].l) == 38);
struct Empty {};
CHECK(sizeof(struct Empty) == 0);
typedef short Short4 __attribute__((ext_vector_type(4)));
CHECK(__builtin_types_compatible_p(Short4, short4) && !__builtin_types_compatible_p(int, uint));

enum Colour { RED, GREEN = 5, BLUE, LAST = BLUE * 2, };
enum Signed { BELOW = -1 };
enum Large { HUGE_ONE = 0x100000000 };
enum __attribute__((packed)) Small { TINY = 200 };
CHECK(BLUE == 6 && LAST == 12 && sizeof(enum Large) == 8 && sizeof(enum Small) == 1);
CHECK((enum Colour)-1 > 0 && (enum Signed)-1 < 0);

CHECK(-7 / 2 == -3 && -7 % 2 == -1 && -1 > 0u && (-8 >> 1) == -4 && (1 << 33) == 2 && (1l << 33) > 2);
CHECK((char)200 == -56 && (uchar)-1 == 255 && (bool)256 && '\377' == -1 && 'ab' == 0x6162 && 0b101 == 05);
CHECK((int)2.9f == 2 && (long)0x1.8p1 == 3 && (0 && 1 / 0) == 0 && (1 ? 2 : 1 / 0) == 2 && (0 ?: 3) == 3);
CHECK(INT_MIN < 0 && UINT_MAX + 1 == 0 && LONG_MIN < INT_MIN && CHAR_MAX == 127 && FLT_MANT_DIG == 24);
CHECK((CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR) == 0x29);
CHECK(CLK_BGRA == 0x10B6 && CLK_FLOAT == 0x10DE && CLK_DEPTH == 0x10BD && CLK_UNSIGNED_INT8 == 0x10DA);

CHECK(__builtin_clz(16) == 27 && __builtin_ctzl(1l << 40) == 40 && __builtin_ffs(0) == 0 && __builtin_ffs(12) == 3);
CHECK(__builtin_popcount(-1) == 32 && __builtin_parityl(7) && __builtin_bswap16(0x102) == 0x201);
CHECK(__builtin_bitreverse8(3) == 0xc0 && __builtin_bswap64(1) == 1ul << 56 && sizeof(_Float16) == 2);

kernel void folded(global int *out) {
    const int2 size = (int2)(2, 3);
    constant int2 copy = size;
    __builtin_nontemporal_store(__builtin_nontemporal_load(out) + copy.y, out);
}

constant int sparse[] = {1, [9] = 2, 3};
constant struct Two elided[] = {1, 2, 3, {4}, 5};
constant char grid[][3] = {"ab", {1}, 2, 3, 4, 5};
constant float4 splats[] = {1, 2};
CHECK(sizeof sparse == 44 && sizeof elided == 30 && sizeof grid == 12 && sizeof splats == 32);

typedef int Grid[2][3], *Pointers[4], (*Row)[5];
CHECK(sizeof(Grid) == 24 && sizeof(Pointers) == 32 && sizeof(*(Row)0) == 20 && sizeof(int (*[2])[7]) == 16);
typedef unsigned int uint;
long unsigned int typedef Backwards;
IS((Backwards)0, ulong);

IS(9223372036854775808, long long); IS(1ULL + 1l, unsigned long long); IS(1LL + 1ul, long long); IS(1LL * 1.0f, float);
IS(1 << 1LL, int); IS(vec_step(int2), size_t); IS(__builtin_expect(1, 1), long);
CHECK(sizeof(long long) == 16 && -9223372036854775808 < 0 && 18446744073709551615 + 1 == 1ULL << 64);
CHECK(__builtin_clzll(1) == 127 && (0xffffffffffffffffULL * 3 >> 64) == 2 && -7LL / 2 == -3);
enum Straddling { NEGATIVE = -1, PAST_INT = 0x80000000 };
IS(PAST_INT, long); IS(NEGATIVE, int);
#if 0xffffffffffffffff + 1 == 0 || -1 > 0xffffffffffffffff
#error conditions are computed in `long long`
#endif
IS(__builtin_bit_cast(uint, 1.0f), uint);
