// Pointers that a kernel finds in memory, or that point outside their allocation.
#include "check.hpp"

struct Node {
    Node *next;
    int *value;
};

struct Span {
    float *first, *last;
};

int main() {
    sycl::queue queue;
    const int count = 2000;
    std::vector<void *> allocations;
    Node *head = nullptr;
    for (int i = 0; i < count; i++) {
        Node *node = i % 2 ? sycl::malloc_shared<Node>(1, queue) : sycl::malloc_host<Node>(1, queue);
        *node = {head, sycl::malloc_device<int>(1, queue)};
        queue.fill(node->value, i, 1);
        allocations.insert(allocations.end(), {node, node->value});
        head = node;
    }
    queue.wait();
    auto sums = shared<long>(queue, 16);
    queue.parallel_for(16, [=, sums = sums.data()](sycl::id<1> i) {
        for (Node *node = head; node; node = node->next) sums[i] += *node->value % 16 == i ? *node->value : 0;
    }).wait();
    for (int i = 0; i < 16; i++) CHECK(sums[i] == 125 * i + 16 * 124 * 125 / 2);
    for (void *allocation : allocations) sycl::free(allocation, queue);

    auto floats = shared<float>(queue, 1024);
    Span span{floats.data(), floats.data() + 1024};
    float *end = span.last, *counted_from_one = span.first - 1, *none = nullptr;
    queue.parallel_for(1024, [=](sycl::id<1> i) { end[-1 - long(i)] = span.last - span.first - i; }).wait();
    queue.parallel_for(1024, [=](sycl::id<1> i) { counted_from_one[i + 1] *= none ? *none : 2; }).wait();
    for (int i = 0; i < 1024; i++) CHECK(floats[i] == 2 * (i + 1));

    // The kernel only hands this pointer back.
    auto kept = shared<const void *>(queue, 1);
    queue.single_task([kept = kept.data(), outside = &allocations] { *kept = outside; }).wait();
    CHECK(kept[0] == &allocations);

    auto spaces = shared<int>(queue, 48);
    queue.submit([&](sycl::handler &h) {
        sycl::local_accessor<int> tile(48, h);
        h.parallel_for(sycl::nd_range<1>(48, 48), [=, out = spaces.data()](sycl::nd_item<1> item) {
            using sycl::access::address_space, sycl::access::decorated;
            size_t i = item.get_global_id(0);
            int own, *choices[] = {&own, &tile[i], &out[i]}, *chosen = choices[i % 3];
            *chosen = 10;
            bool is_local = sycl::address_space_cast<address_space::local_space, decorated::no>(chosen) != nullptr;
            bool is_global = sycl::address_space_cast<address_space::global_space, decorated::no>(chosen) != nullptr;
            out[i] = *chosen + is_local + 2 * is_global;
        });
    }).wait();
    for (int i = 0; i < 48; i++) CHECK(spaces[i] == 10 + i % 3);
    return failures != 0;
}
