// options: -w -DSQUARE(x)=((x)*(x)) -DFLAG -DGONE -UGONE -DEMPTY=
#define CHECK(x) _Static_assert(x, #x)
CHECK(SQUARE(1 + 2) == 9 && FLAG == 1 && EMPTY 1);
#if defined GONE || !defined(FLAG) || __OPENCL_C_VERSION__ != CL_VERSION_1_2 || !__ENDIAN_LITTLE__
#error options
#endif

#if -1 < 0u || (2 || 1 / 0) != 1 || (0 ? 1 / 0 : 0) || 'a' != 97 || unknown || ~0 != -1 || 1 << 40 == 0
#error arithmetic
#elif 1
#define TAKEN 1
#elif 1 / 0
#else
#error groups
#endif

#if 0
don't "lex this
#if nested
#else
#endif
/* #endif
*/
#unknown
#endif

#define CAT(a, ...) PRIMITIVE_CAT(a, __VA_ARGS__)
#define PRIMITIVE_CAT(a, ...) a##__VA_ARGS__
#define COUNT(...) PICK(0, ##__VA_ARGS__, 3, 2, 1, 0)
#define AFTER(first, ...) PICK(0, ##__VA_ARGS__, 3, 2, 1, 0)
#define PICK(z, a, b, c, n, ...) n
#define SUM(first, rest...) first __VA_OPT__(+ 10)
CHECK(COUNT() == 1 && PICK(0, 1, 2, 3, 4) == 4 && AFTER(x) == 0 && COUNT(a) == 1 && COUNT((a, b), c, d) == 3 && CAT(1, TAKEN) == 11 && CAT(, 4) == 4);
CHECK(SUM(1) == 1 && SUM(1, x) == 11);

#define DEFER(id) id EMPTY
#define EXPAND(...) __VA_ARGS__
#define SEVEN() 7
#define APPLY SQUARE
CHECK(EXPAND(DEFER(SEVEN)()) == 7 && APPLY
      (4) == 16);

enum { self = 2, ping = 3, SQUARE = 5 };
#define self (self + 1)
#define ping pong
#define pong ping
CHECK(self == 3 && EXPAND(EXPAND(self)) == 3 && ping == 3 && SQUARE == 5);

#define STRING(x) #x
CHECK(sizeof STRING(  a  +
    "b\n"  ) == 10 && sizeof STRING() == 1);
CHECK(SQUARE(
#ifdef FLAG
    2
#else
    3
#endif
    ) == 4);

#pragma push_macro("TAKEN")
#undef TAKEN
#pragma pop_macro("TAKEN")
CHECK(TAKEN && __COUNTER__ == 0 && __COUNTER__ == 1);
#if !__has_attribute(overloadable) || __has_attribute(nonsense) || !__has_builtin(__builtin_expect) || __has_include("absent.h")
#error queries
#endif

#undef M_PI_F
#undef NULL
%:define DIGRAPHS <:2:> = <% 1, 2 %>
#define UNROLLED(n) _Pragma(STRING(unroll n))
#line 500 "elsewhere.cl"
CHECK(__LINE__ == 500 && sizeof __FILE__ == 13);
kernel void k(global int *out) {
    int M_PI_F = 1, NULL DIGRAPHS;
    UNROLLED(2) for (int i = 0; i < out[0]; i++) out[i] = - -M_PI_F + EXPAND(-)-NULL[1];
#pragma unroll (TAKEN * 4)
    while (out[1]) out[1]--;
}
