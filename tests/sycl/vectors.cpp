// `vec` and `marray`, conversions with each rounding, and the two 16-bit floats.
#include "check.hpp"

#include <sycl/ext/oneapi/bfloat16.hpp>
#include <sycl/ext/oneapi/dot_product.hpp>

int main() {
    sycl::queue queue;
    auto table = shared<float>(queue, 256);
    std::iota(table.begin(), table.end(), 0.f);
    same_as_host<double, 16>(queue, "vectors", 60, 0, [table = table.data()](int i, double *out) {
        using sycl::rounding_mode;
        sycl::float4 a;
        a.load(i, table);
        a = a.swizzle<3, 1, 2, 0>() * 0.25f - 7.5f;
        *out++ = a.convert<int, rounding_mode::rte>().x();
        *out++ = a.convert<long, rounding_mode::rtp>().y();
        *out++ = a.convert<short, rounding_mode::rtn>().z();
        *out++ = a.convert<sycl::half>().convert<double>().w();
        sycl::vec<uint8_t, 16> bytes(i * 9);
        bytes.odd() = bytes.even() >> 1;
        *out++ = (bytes + bytes).as<sycl::uint4>().z();
        sycl::vec<long, 3> three(i, -i, 5);
        *out++ = (three * three % 7L).y() + (three < 3L).x();
        sycl::vec<bool, 4> truths(i % 2, true, false, i % 3);
        *out++ = (truths && truths.swizzle<3, 2, 1, 0>()).x() != 0;
        *out++ = sycl::any(sycl::int4(i) > sycl::int4(50, 60, 70, 55));
        sycl::double8 eight(1, 2, 3, 4, 5, 6, 7, i);
        *out++ = (eight.hi() - eight.lo())[i % 4];
        sycl::marray<int, 7> seven(i);
        seven[i % 7] = 1;
        *out++ = (seven * seven + 2)[3];
        sycl::half small = sycl::half(i) / sycl::half(4);
        *out++ = float(small * small);
        sycl::ext::oneapi::bfloat16 coarse = i * 1.37f;
        *out++ = float(coarse + coarse);
        *out++ = sycl::bit_cast<uint32_t>(float(i) / 8);
        *out++ = sycl::ext::oneapi::dot_acc(int32_t(i * 0x01fe0305u), 0x7f80ff02, i);
        *out++ = sycl::upsample(int16_t(-i), uint16_t(i));
        *out++ = sycl::mul24(i, 1000) + double(float(uint64_t(i) << 58));
    });

    auto pixels = shared<sycl::uchar3>(queue, 100);
    sycl::float3 weights(1, 2, 3);
    queue.parallel_for(100, [=, pixels = pixels.data()](sycl::id<1> i) {
        pixels[i] = (weights * float(i % 80)).convert<unsigned char>();
    }).wait();
    for (int i = 0; i < 100; i++) CHECK(pixels[i].x() == i % 80 && pixels[i].z() == i % 80 * 3);
    return failures != 0;
}
