// Buffers: accessors of each shape, sub-buffers, reinterpretation and the explicit copies.
#include "check.hpp"

int main() {
    sycl::queue queue;
    std::vector<int> line(1021);
    std::iota(line.begin(), line.end(), 0);
    {
        sycl::buffer<int> buffer(line);
        queue.submit([&](sycl::handler &h) {
            sycl::accessor all(buffer, h);
            h.parallel_for(line.size(), [=](sycl::id<1> i) { all[i] *= 3; });
        });
        sycl::buffer<int> part(buffer, 256, 128);
        queue.submit([&](sycl::handler &h) {
            sycl::accessor some(part, h);
            h.parallel_for(64, [=](sycl::id<1> i) { some[i + 8] = -1; });
        });
        queue.submit([&](sycl::handler &h) {
            sycl::accessor some(buffer, h, sycl::range(8), sycl::id(256));
            h.parallel_for(8, [=](sycl::id<1> i) { some[i] = -1; });
        });
    }
    for (int i = 0; i < 1021; i++) CHECK(line[i] == (i >= 256 && i < 328 ? -1 : 3 * i));

    sycl::buffer<float, 3> cube({5, 6, 7});
    queue.submit([&](sycl::handler &h) {
        sycl::accessor out(cube, h, sycl::write_only, sycl::no_init);
        h.parallel_for(cube.get_range(), [=](sycl::item<3> item) { out[item] = item.get_linear_id(); });
    });
    auto sheet = cube.reinterpret<float, 2>({30, 7});
    sycl::buffer<float, 2> turned({7, 30});
    queue.submit([&](sycl::handler &h) {
        sycl::accessor in(sheet, h, sycl::read_only);
        sycl::accessor out(turned, h, sycl::write_only);
        h.parallel_for(sheet.get_range(), [=](sycl::id<2> at) { out[at[1]][at[0]] = in[at]; });
    });
    queue.submit([&](sycl::handler &h) { h.fill(sycl::accessor(turned, h, sycl::range(2, 3), sycl::id(1, 1)), -2.f); });
    std::vector<float> corner(12);
    queue.submit([&](sycl::handler &h) { h.copy(sycl::accessor(turned, h, sycl::range(3, 4), sycl::read_only), corner.data()); })
        .wait();
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 4; x++) CHECK(corner[y * 4 + x] == (y >= 1 && x >= 1 ? -2 : x * 7 + y));

    sycl::buffer<long> total(1);
    queue.submit([&](sycl::handler &h) {
        sycl::accessor in(cube, h, sycl::read_only);
        sycl::accessor<long, 0, sycl::access_mode::write> out(total, h);
        h.single_task([=] {
            long sum = 0;
            for (float value : in) sum += value;
            out = sum;
        });
    });
    CHECK(sycl::host_accessor(total)[0] == 209 * 210 / 2);
    return failures != 0;
}
