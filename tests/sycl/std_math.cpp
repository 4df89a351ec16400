// The C++ library's mathematics, which DPC++ links into a program from its device libraries.
#include "check.hpp"

#include <complex>
#include <cstdlib>

template <typename T> void standard(sycl::queue &queue, double tolerance) {
    same_as_host<T, 48>(queue, "cmath", 50, tolerance, [](int i, T *out) {
        T x = T(i + 1) / 64, y = x * 3 + 1, whole;
        int exponent, quotient;
        for (T value : {std::sin(y), std::cos(y), std::tan(x), std::asin(x), std::acos(x), std::atan(y), std::atan2(x, y),
                        std::sinh(y), std::cosh(y), std::tanh(y), std::asinh(y), std::acosh(y), std::atanh(x), std::exp(y),
                        std::exp2(y), std::expm1(x), std::log(y), std::log2(y), std::log10(y), std::log1p(x), std::logb(y),
                        std::pow(y, x), std::sqrt(y), std::cbrt(y), std::hypot(x, y), std::erf(x), std::erfc(x),
                        std::tgamma(y), std::lgamma(y), std::floor(y), std::ceil(y), std::round(y), std::trunc(y),
                        std::fabs(-x), std::fmod(y, T(0.75)), std::remainder(y, T(0.75)), std::fma(x, y, x), std::fmax(x, T(0.5)),
                        std::nextafter(x, y), std::ldexp(x, 3), std::scalbn(x, -2), std::frexp(y, &exponent),
                        std::modf(y, &whole), std::remquo(y, T(0.75), &quotient)})
            *out++ = value;
        *out++ = exponent + 10 * whole + 100 * (quotient & 7);
        *out++ = std::isnan(std::sqrt(x - T(0.5))) + 2 * std::isinf(x) + 4 * std::signbit(x - T(0.5)) + 8 * std::isfinite(y);
        *out++ = std::ilogb(y) + std::abs(i - 20) + std::div(i, 7).rem;
        *out++ = std::clamp(x, T(0.25), T(0.5)) + std::min({x, y, T(0.3)});
    });
    same_as_host<T, 22>(queue, "complex", 50, tolerance * 10, [](int i, T *out) {
        std::complex<T> a(T(i + 1) / 32, T(0.5)), b(T(-0.75), T(i) / 50);
        for (std::complex<T> value : {a * b, a / b, std::exp(a), std::log(a), std::sqrt(b), std::sin(a), std::tanh(a),
                                      std::pow(a, b), std::acos(a), std::polar(a.real(), b.imag())}) {
            *out++ = value.real();
            *out++ = value.imag();
        }
        *out++ = std::abs(a);
        *out++ = std::arg(b);
    });
}

int main() {
    sycl::queue queue;
    standard<float>(queue, 1e-5);
    standard<double>(queue, 1e-13);
    return failures != 0;
}
