// Reductions. The runtime picks a different strategy for most of these.
#include "check.hpp"

struct Least {
    int value, index;
};

int main() {
    sycl::queue queue;
    const size_t count = 10007;
    auto numbers = shared<int>(queue, count);
    for (size_t i = 0; i < count; i++) numbers[i] = scattered(i);
    const int *in = numbers.data();
    int sum = std::accumulate(in, in + count, 0);

    auto total = shared<int>(queue, 1);
    total[0] = 5;
    queue.parallel_for(sycl::range(count), sycl::reduction(total.data(), sycl::plus<>()),
                       [=](sycl::id<1> i, auto &total) { total += in[i]; }).wait();
    CHECK(total[0] == sum + 5);

    auto wide = shared<double>(queue, 1);
    wide[0] = 99;
    sycl::property_list afresh{sycl::property::reduction::initialize_to_identity()};
    queue.parallel_for(sycl::nd_range<1>(10240, 128), sycl::reduction(wide.data(), sycl::plus<>(), afresh),
                       [=](sycl::nd_item<1> item, auto &total) {
                           if (item.get_global_id(0) < count) total += in[item.get_global_id(0)] * 0.5;
                       }).wait();
    CHECK(wide[0] == sum * 0.5);

    float most = -1000;
    uint64_t bits = 0;
    {
        sycl::buffer<float> most_buffer(&most, 1);
        sycl::buffer<uint64_t> bits_buffer(&bits, 1);
        queue.submit([&](sycl::handler &h) {
            h.parallel_for(sycl::range(100, 100), sycl::reduction(most_buffer, h, sycl::maximum<>()),
                           sycl::reduction(bits_buffer, h, sycl::bit_or<>()), [=](sycl::item<2> item, auto &most, auto &bits) {
                               most.combine(in[item.get_linear_id()]);
                               bits |= 1UL << item[0] % 50;
                           });
        });
    }
    CHECK(most == *std::max_element(in, in + 10000) && bits == (1UL << 50) - 1);

    auto least = shared<Least>(queue, 1);
    least[0] = {1000, 0};
    auto lesser = [](Least a, Least b) { return a.value < b.value || (a.value == b.value && a.index < b.index) ? a : b; };
    queue.parallel_for(sycl::range(count), sycl::reduction(least.data(), least[0], lesser),
                       [=](sycl::id<1> i, auto &least) { least.combine({in[i], int(i)}); }).wait();
    CHECK(least[0].index == std::min_element(in, in + count) - in);

    auto bins = shared<int>(queue, 4);
    queue.parallel_for(sycl::range(count), sycl::reduction(sycl::span<int, 4>(bins.data(), 4), sycl::plus<>()),
                       [=](sycl::id<1> i, auto &bins) { ++bins[in[i] & 3]; }).wait();
    for (int bin = 0; bin < 4; bin++) CHECK(bins[bin] == std::count_if(in, in + count, [=](int x) { return (x & 3) == bin; }));

    auto product = shared<float>(queue, 1);
    product[0] = 3;
    queue.parallel_for(sycl::range(500), sycl::reduction(product.data(), sycl::multiplies<>()),
                       [=](sycl::id<1> i, auto &product) { product *= i % 50 == 0 ? 2.f : 1.f; }).wait();
    CHECK(product[0] == 3 * 1024);
    return failures != 0;
}
