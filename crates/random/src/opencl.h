#pragma OPENCL FP_CONTRACT OFF
#define VECTOR(T, a, b, c, d) ((T)(a, b, c, d))
#define SWIZZLE(v, name, a, b, c, d) (v).name
#define LANE(v, name, index) (v).name
#define CONVERT(T, v) convert_##T(v)
#define SATURATE(T, x) convert_##T##_sat(x)
#define AS(T, x) as_##T(x)
// Among eight neighbours, so that the SIMD width does not matter.
#define SHUFFLE(x, lane) sub_group_shuffle(x, (get_sub_group_local_id() & ~7u) | ((lane) & 7u))
#define SHARED local
