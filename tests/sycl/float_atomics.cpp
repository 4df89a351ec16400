// `atomic_ref` on floats. The sums are of small integers, so their order does not matter.
#include "check.hpp"

template <typename T> void floats(sycl::queue &queue) {
    using Cell = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;
    using LocalCell = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::work_group,
                                       sycl::access::address_space::local_space>;
    const int count = 1024;
    sycl::buffer<T> buffer(6);
    queue.submit([&](sycl::handler &h) { h.fill(sycl::accessor(buffer, h), T(0)); });
    queue.submit([&](sycl::handler &h) {
        sycl::accessor cells(buffer, h);
        sycl::local_accessor<T> partial(1, h);
        h.parallel_for(sycl::nd_range<1>(count, 64), [=](sycl::nd_item<1> item) {
            T x = scattered(item.get_global_id(0));
            if (item.get_group().leader()) partial[0] = 0;
            sycl::group_barrier(item.get_group());
            Cell{cells[0]} += x;
            Cell(cells[1]).fetch_min(x);
            Cell(cells[2]).fetch_max(x);
            Cell(cells[3]).exchange(T(0.5));
            Cell retried(cells[4]);
            for (T old = retried; !retried.compare_exchange_strong(old, old + 2);) {}
            LocalCell{partial[0]} -= x;
            sycl::group_barrier(item.get_group());
            if (item.get_group().leader()) Cell{cells[5]} += partial[0];
        });
    });
    T sum = 0, least = 0, most = 0;
    for (int i = 0; i < count; i++) sum += scattered(i), least = std::min<T>(least, scattered(i)), most = std::max<T>(most, scattered(i));
    T wanted[] = {sum, least, most, 0.5, 2 * count, -sum};
    sycl::host_accessor cells(buffer);
    for (int i = 0; i < 6; i++) CHECK(cells[i] == wanted[i]);
}

int main() {
    sycl::queue queue;
    floats<float>(queue);
    floats<double>(queue);
    return failures != 0;
}
