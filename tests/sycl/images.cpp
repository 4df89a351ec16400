// Images and samplers, as SYCL 1.2.1 has them.
#include "check.hpp"

int main() {
    sycl::queue queue;
    const int width = 16, height = 8;
    std::vector<sycl::float4> source(width * height), blurred(width * height);
    for (int i = 0; i < width * height; i++) source[i] = {float(i % width), float(i / width), float(i), 1};
    {
        using sycl::access_mode, sycl::image_channel_order, sycl::image_channel_type;
        sycl::image<2> in(source.data(), image_channel_order::rgba, image_channel_type::fp32, {width, height});
        sycl::image<2> out(blurred.data(), image_channel_order::rgba, image_channel_type::fp32, {width, height});
        sycl::sampler linear(sycl::coordinate_normalization_mode::unnormalized, sycl::addressing_mode::clamp_to_edge,
                             sycl::filtering_mode::linear);
        queue.submit([&](sycl::handler &h) {
            auto from = in.get_access<sycl::float4, access_mode::read>(h);
            auto to = out.get_access<sycl::float4, access_mode::write>(h);
            h.parallel_for(sycl::range(width, height), [=](sycl::id<2> at) {
                sycl::int2 place(at[0], at[1]);
                sycl::float4 pixel = from.read(sycl::float2(at[0] + 1.f, at[1] + 0.5f), linear);
                pixel.w() = from.read(place).z() + from.get_range()[0];
                to.write(place, pixel);
            });
        });
    }
    for (int i = 0; i < width * height; i++) {
        CHECK(near(blurred[i].x(), std::min(i % width + 0.5, width - 1.0), 1e-2));
        CHECK(blurred[i].y() == i / width && blurred[i].w() == i + width);
    }
    return failures != 0;
}
