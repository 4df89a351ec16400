// Variables that outlive a launch, and constant tables.
#include "check.hpp"

namespace experimental = sycl::ext::oneapi::experimental;

experimental::device_global<int[16]> tallies;
experimental::device_global<long, decltype(experimental::properties(experimental::device_image_scope))> seed;

constexpr short primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
static const char *const words[] = {"zero", "one", "two", "three"};

int main() {
    sycl::queue queue{sycl::property::queue::in_order()};
    long start = 100;
    queue.copy(&start, seed);
    for (int round = 0; round < 3; round++)
        queue.parallel_for(16, [](sycl::id<1> i) { tallies[i] += primes[i % 8] + words[i % 4][1]; });
    queue.single_task([] { tallies[5] += seed = seed * 2; });
    int found[16];
    queue.copy(tallies, found);
    queue.copy(seed, &start).wait();
    for (int i = 0; i < 16; i++) CHECK(found[i] == 3 * (primes[i % 8] + words[i % 4][1]) + (i == 5) * 200);
    CHECK(start == 200);
    return failures != 0;
}
