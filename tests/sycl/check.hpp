// What the SYCL programs share. Each compares the device's results with the host's, and fails if any differs.
#pragma once

#include <sycl/sycl.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <vector>

inline int failures = 0;

inline void check(bool holds, const char *text, const char *file, int line) {
    if (!holds && failures++ < 20) std::fprintf(stderr, "%s:%d: wrong: %s\n", file, line, text);
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

inline bool near(double found, double wanted, double tolerance) {
    return std::fabs(found - wanted) <= tolerance * std::max(1.0, std::fabs(wanted));
}

template <typename T> using shared_allocator = sycl::usm_allocator<T, sycl::usm::alloc::shared>;
template <typename T> using shared_vector = std::vector<T, shared_allocator<T>>;

template <typename T> shared_vector<T> shared(sycl::queue &queue, size_t count) {
    return shared_vector<T>(count, shared_allocator<T>(queue));
}

// Small numbers in no order.
inline int scattered(size_t index) { return int((index * 2654435761u >> 7) % 201) - 100; }

// Runs `function(index, results)` for each index, on the device and on the host, and compares all that it gives.
template <typename T, int Results, typename Function>
void same_as_host(sycl::queue &queue, const char *name, size_t count, double tolerance, Function function) {
    auto found = shared<T>(queue, count * Results);
    T *out = found.data();
    queue.parallel_for(count, [=](sycl::id<1> index) { function(int(index), out + index * Results); }).wait_and_throw();
    for (size_t index = 0; index < count; index++) {
        T wanted[Results] = {};
        function(int(index), wanted);
        for (int result = 0; result < Results; result++) {
            T got = found[index * Results + result];
            bool right = got == wanted[result] || (tolerance != 0 && near(got, wanted[result], tolerance));
            if (!right && failures++ < 20)
                std::fprintf(stderr, "%s: result %d of item %zu is %.17g, not %.17g\n", name, result, index, double(got),
                             double(wanted[result]));
        }
    }
}
