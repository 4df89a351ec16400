// The three kinds of unified memory, with their copies, fills and queries.
#include "check.hpp"

struct Colour {
    unsigned char red, green, blue;
};

int main() {
    using sycl::usm::alloc;
    sycl::queue queue{sycl::property::queue::in_order()};
    const size_t count = 3000;
    for (alloc kind : {alloc::host, alloc::device, alloc::shared}) {
        int *numbers = sycl::aligned_alloc<int>(128, count, queue, kind);
        CHECK(numbers != nullptr && uintptr_t(numbers) % 128 == 0);
        CHECK(sycl::get_pointer_type(numbers + 17, queue.get_context()) == kind);
        CHECK(sycl::get_pointer_device(numbers, queue.get_context()) == queue.get_device());
        std::vector<int> host(count);
        queue.memset(numbers, 1, count * sizeof(int));
        queue.fill(numbers + 1000, 7, 1000);
        queue.prefetch(numbers, 64);
        queue.mem_advise(numbers, 64, 0);
        queue.parallel_for(count, [=](sycl::id<1> i) { numbers[i] += i; });
        queue.copy(numbers, numbers + 2500, 500);
        queue.memcpy(host.data(), numbers, count * sizeof(int)).wait();
        for (int i = 0; i < 3000; i++) CHECK(host[i] == (i / 1000 == 1 ? 7 : 0x01010101) + i % 2500);

        queue.ext_oneapi_fill2d(numbers, 10, -1, 3, 2);
        queue.ext_oneapi_copy2d(numbers + 1, 10, host.data(), 4, 4, 2).wait();
        for (int i = 0; i < 8; i++) CHECK(host[i] == (i % 4 < 2 ? -1 : 0x01010101 + i / 4 * 10 + i % 4 + 1));
        sycl::free(numbers, queue);
    }
    int unknown;
    CHECK(sycl::get_pointer_type(&unknown, queue.get_context()) == alloc::unknown);

    auto colours = shared<Colour>(queue, 100);
    queue.fill(colours.data(), Colour{1, 2, 3}, 100).wait();
    for (Colour colour : colours) CHECK(colour.red == 1 && colour.green == 2 && colour.blue == 3);
    return failures != 0;
}
