// `atomic_ref` on integers and pointers, in each address space and with each order.
#include "check.hpp"

using sycl::memory_order, sycl::memory_scope, sycl::access::address_space;

template <typename T, memory_order Order, memory_scope Scope, address_space Space> void update(T *cells, T i) {
    using Cell = sycl::atomic_ref<T, Order, Scope, Space>;
    Cell(cells[0]) += i << (sizeof(T) * 8 - 20);
    Cell(cells[1])--;
    Cell(cells[2]).fetch_min(T(5) - i);
    Cell(cells[3]).fetch_max(T(5) - i);
    Cell(cells[4]) |= T(1) << i % 31;
    Cell(cells[5]) ^= i * i;
    Cell(cells[6]).exchange(9);
    Cell retried(cells[7]);
    for (T old = retried.load(); !retried.compare_exchange_weak(old, old + 3);) {}
}

template <typename T, memory_order Order> void integers(sycl::queue &queue) {
    const int count = 128;
    auto cells = shared<T>(queue, 24);
    queue.submit([&](sycl::handler &h) {
        sycl::local_accessor<T> tile(8, h);
        h.parallel_for(sycl::nd_range<1>(count, count), [=, cells = cells.data()](sycl::nd_item<1> item) {
            T i = item.get_global_id(0);
            if (i < 8) sycl::atomic_ref<T, Order, memory_scope::work_group>(tile[i]).store(0);
            sycl::group_barrier(item.get_group());
            update<T, Order, memory_scope::device, address_space::global_space>(cells, i);
            update<T, Order, memory_scope::system, address_space::generic_space>(cells + 8, i);
            update<T, Order, memory_scope::work_group, address_space::local_space>(&tile[0], i);
            sycl::atomic_fence(memory_order::acq_rel, memory_scope::device);
            sycl::group_barrier(item.get_group());
            if (i < 8) cells[16 + i] = tile[i];
        });
    }).wait();
    T wanted[8] = {0, T(-count), 0, 0, 0x7fffffff, 0, 9, 3 * count};
    for (T i = 0; i < count; i++) {
        wanted[0] += i << (sizeof(T) * 8 - 20);
        wanted[2] = std::min<T>(wanted[2], 5 - i);
        wanted[3] = std::max<T>(wanted[3], 5 - i);
        wanted[5] ^= i * i;
    }
    for (int i = 0; i < 24; i++) CHECK(cells[i] == wanted[i % 8]);
}

int main() {
    sycl::queue queue;
    CHECK(queue.get_device().has(sycl::aspect::atomic64));
    integers<int, memory_order::relaxed>(queue);
    integers<unsigned, memory_order::seq_cst>(queue);
    integers<long long, memory_order::acq_rel>(queue);
    integers<unsigned long, memory_order::relaxed>(queue);

    auto slots = shared<int>(queue, 1000);
    auto cursor = shared<int *>(queue, 1);
    cursor[0] = slots.data();
    queue.parallel_for(1000, [cursor = cursor.data()](sycl::id<1> i) {
        *sycl::atomic_ref<int *, memory_order::relaxed, memory_scope::device>(*cursor)++ = i;
    }).wait();
    std::sort(slots.begin(), slots.end());
    for (int i = 0; i < 1000; i++) CHECK(slots[i] == i);
    return failures != 0;
}
