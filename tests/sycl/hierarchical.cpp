// Hierarchical kernels, whose variables of group scope the compiler moves to local memory.
#include "check.hpp"

int main() {
    sycl::queue queue;
    auto out = shared<int>(queue, 8 * 32);
    queue.submit([&](sycl::handler &h) {
        h.parallel_for_work_group(sycl::range(2, 4), sycl::range(4, 8), [out = out.data()](sycl::group<2> group) {
            int tile[32], base = group.get_group_linear_id() * 32;
            sycl::private_memory<int, 2> own(group);
            group.parallel_for_work_item([&](sycl::h_item<2> item) {
                own(item) = item.get_local().get_linear_id();
                tile[own(item)] = own(item) * own(item);
            });
            int sum = 0;
            for (int value : tile) sum += value;
            group.parallel_for_work_item([&](sycl::h_item<2> item) { out[base + own(item)] = tile[31 - own(item)] + sum + base; });
        });
    }).wait();
    for (int i = 0; i < 256; i++) CHECK(out[i] == (31 - i % 32) * (31 - i % 32) + 10416 + i / 32 * 32);

    queue.submit([&](sycl::handler &h) {
        h.parallel_for_work_group(sycl::range(2), [out = out.data()](sycl::group<1> group) {
            group.parallel_for_work_item(sycl::range(128), [&](sycl::h_item<1> item) {
                out[group[0] * 128 + item.get_logical_local_id(0)] = item.get_logical_local_id(0) - group[0];
            });
        });
    }).wait();
    for (int i = 0; i < 256; i++) CHECK(out[i] == i % 128 - i / 128);
    return failures != 0;
}
