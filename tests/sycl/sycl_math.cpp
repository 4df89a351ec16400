// The built-in functions of the `sycl` namespace, against the host's versions of them.
#include "check.hpp"

template <typename T> void real_functions(sycl::queue &queue, double tolerance) {
    same_as_host<T, 56>(queue, "real functions", 50, tolerance, [](int i, T *out) {
        T x = T(i + 1) / T(64), y = x * T(3) + T(1);
        for (T value : {sycl::sin(y), sycl::cos(y), sycl::tan(x), sycl::asin(x), sycl::acos(x), sycl::atan(y),
                        sycl::atan2(x, y), sycl::sinh(y), sycl::cosh(y), sycl::tanh(y), sycl::asinh(y), sycl::acosh(y),
                        sycl::atanh(x), sycl::sinpi(y), sycl::cospi(y), sycl::exp(y), sycl::exp2(y), sycl::exp10(x),
                        sycl::expm1(x), sycl::log(y), sycl::log2(y), sycl::log10(y), sycl::log1p(x), sycl::pow(y, x),
                        sycl::pown(y, 3), sycl::rootn(y, 3), sycl::sqrt(y), sycl::rsqrt(y), sycl::cbrt(y),
                        sycl::hypot(x, y), sycl::erf(x), sycl::erfc(x), sycl::tgamma(y), sycl::lgamma(y), sycl::floor(y),
                        sycl::ceil(y), sycl::round(y), sycl::rint(y), sycl::fmod(y, T(0.75)), sycl::fma(x, y, x),
                        sycl::mad(x, y, x), sycl::fmin(x, T(0.5)), sycl::fdim(y, T(2)), sycl::copysign(x, -y),
                        sycl::ldexp(x, 3), sycl::clamp(y, T(1.5), T(2)), sycl::mix(x, y, x), sycl::sign(x - T(0.5)),
                        sycl::smoothstep(T(0), T(1), x), sycl::radians(y)})
            *out++ = value;
        using sycl::access::address_space, sycl::access::decorated;
        int exponent;
        T second;
        *out++ = sycl::frexp(y, sycl::address_space_cast<address_space::private_space, decorated::no>(&exponent));
        *out++ = exponent;
        *out++ = sycl::sincos(y, sycl::address_space_cast<address_space::private_space, decorated::no>(&second));
        *out++ = second;
        *out++ = sycl::modf(y, sycl::address_space_cast<address_space::generic_space, decorated::no>(&second));
        *out++ = second + T(sycl::isnan(x) + 2 * sycl::isfinite(x) + 4 * sycl::signbit(-x) + sycl::ilogb(y));
    });
}

template <typename T> void integer_functions(sycl::queue &queue) {
    same_as_host<T, 14>(queue, "integer functions", 100, 0, [](int i, T *out) {
        T a = T(scattered(i) * 0x0123456789abcdUL), b = T(scattered(i + 7) * 0xf1e2d3c4b5a697UL);
        for (T value : {sycl::add_sat(a, b), sycl::sub_sat(a, b), sycl::hadd(a, b), sycl::rhadd(a, b), sycl::clz(a),
                        sycl::ctz(a), sycl::popcount(a), sycl::mul_hi(a, b), sycl::mad_hi(a, b, a), sycl::rotate(a, b),
                        sycl::min(a, b), sycl::clamp(a, T(3), T(90)), sycl::bitselect(a, b, T(0x55)), sycl::abs(T(a / 2))})
            *out++ = value;
    });
}

int main() {
    sycl::queue queue;
    real_functions<float>(queue, 1e-5);
    real_functions<double>(queue, 1e-13);
    real_functions<sycl::half>(queue, 1e-2);
    integer_functions<int8_t>(queue);
    integer_functions<uint16_t>(queue);
    integer_functions<int32_t>(queue);
    integer_functions<uint64_t>(queue);
    same_as_host<float, 12>(queue, "vector and native functions", 50, 2e-3, [](int i, float *out) {
        sycl::float4 a(i + 1, 2, -3, 0.5f), b(1, i * 0.1f, 2, 4);
        float x = 0.05f * (i + 1);
        for (float value : {sycl::dot(a, b), sycl::length(a), sycl::distance(a, b), sycl::normalize(a).y(),
                            sycl::cross(a, b).z(), sycl::fast_length(b), sycl::select(a, b, a > b).x(), sycl::native::sin(x),
                            sycl::native::exp(x), sycl::native::divide(1.f, x), sycl::half_precision::log(x),
                            sycl::exp(sycl::marray<float, 5>(x))[4]})
            *out++ = value;
    });
    return failures != 0;
}
