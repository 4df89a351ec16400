// Local accessors, local variables and copies by a whole group.
#include "check.hpp"

#include <sycl/ext/oneapi/work_group_static.hpp>

sycl::ext::oneapi::experimental::work_group_static<int[64]> reversal;

int main() {
    sycl::queue queue;
    const size_t side = 64, tile = 16;
    auto a = shared<float>(queue, side * side), b = a, product = a;
    for (size_t i = 0; i < a.size(); i++) a[i] = scattered(i), b[i] = scattered(i + 9);
    queue.submit([&](sycl::handler &h) {
        sycl::local_accessor<float, 2> rows({tile, tile}, h), columns({tile, tile}, h);
        sycl::nd_range<2> range({side, side}, {tile, tile});
        h.parallel_for(range, [=, a = a.data(), b = b.data(), out = product.data()](sycl::nd_item<2> item) {
            size_t row = item.get_global_id(0), column = item.get_global_id(1);
            size_t y = item.get_local_id(0), x = item.get_local_id(1);
            float sum = 0;
            for (size_t start = 0; start < side; start += tile) {
                rows[y][x] = a[row * side + start + x];
                columns[y][x] = b[(start + y) * side + column];
                sycl::group_barrier(item.get_group());
                for (size_t k = 0; k < tile; k++) sum += rows[y][k] * columns[k][x];
                item.barrier(sycl::access::fence_space::local_space);
            }
            out[row * side + column] = sum;
        });
    }).wait();
    for (size_t i = 0; i < product.size(); i++) {
        float sum = 0;
        for (size_t k = 0; k < side; k++) sum += a[i / side * side + k] * b[k * side + i % side];
        CHECK(product[i] == sum);
    }

    std::vector<int> numbers(256);
    std::iota(numbers.begin(), numbers.end(), 0);
    sycl::buffer<int> buffer(numbers.begin(), numbers.end());
    queue.submit([&](sycl::handler &h) {
        sycl::accessor all(buffer, h);
        sycl::local_accessor<int> staged(64, h);
        sycl::local_accessor<int, 0> first(h);
        sycl::local_accessor<char> unused(0, h);
        h.parallel_for(sycl::nd_range<1>(256, 64), [=](sycl::nd_item<1> item) {
            constexpr auto decorated = sycl::access::decorated::yes;
            size_t i = item.get_local_id(0);
            auto own = all.get_multi_ptr<decorated>() + item.get_group(0) * 64;
            item.wait_for(item.async_work_group_copy(staged.get_multi_ptr<decorated>(), own, 64));
            auto &doubled = *sycl::ext::oneapi::group_local_memory<int[64]>(item.get_group());
            if (i == 0) first = staged[0] + unused.size();
            doubled[i] = 2 * staged[i];
            reversal[63 - i] = i;
            sycl::group_barrier(item.get_group());
            staged[i] = doubled[reversal[i]] + first;
            sycl::group_barrier(item.get_group());
            item.async_work_group_copy(own, staged.get_multi_ptr<decorated>(), 64).wait();
        });
    });
    sycl::host_accessor result(buffer);
    for (int i = 0; i < 256; i++) CHECK(result[i] == 2 * (i ^ 63) + i / 64 * 64);
    return failures != 0;
}
