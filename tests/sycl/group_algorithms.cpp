// Reductions and scans over work-groups and sub-groups, with each of SYCL's operators.
#include "check.hpp"

template <typename T, typename Operator> void combine(sycl::queue &queue, T (*make)(size_t)) {
    const size_t count = 96, size = 48, lanes = 16;
    auto in = shared<T>(queue, count + 1), out = shared<T>(queue, count * 6);
    for (size_t i = 0; i < count; i++) in[i] = make(i);
    auto kernel = [in = in.data(), out = out.data()](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(16)]] {
        T x = in[item.get_global_id(0)], *own = out + item.get_global_id(0) * 6;
        auto over = [&](auto group) {
            *own++ = sycl::reduce_over_group(group, x, Operator());
            *own++ = sycl::inclusive_scan_over_group(group, x, Operator());
            *own++ = sycl::exclusive_scan_over_group(group, x, Operator());
        };
        over(item.get_group());
        over(item.get_sub_group());
    };
    queue.parallel_for(sycl::nd_range<1>(count, size), kernel).wait();
    for (size_t i = 0; i < count; i++) {
        const T *own = &out[i * 6];
        for (size_t width : {size, lanes}) {
            size_t first = i / width * width;
            for (size_t end : {first + width, i + 1, i})
                CHECK(*own++ == std::accumulate(&in[first], &in[end], sycl::known_identity_v<Operator, T>, Operator()));
        }
    }
}

template <typename T> T any_value(size_t i) { return T(scattered(i)); }
template <typename T> T factor(size_t i) { return T(i % 11 == 0 ? -2 : 1); }
template <typename T> T few_bits(size_t i) { return T(T(1) << i % 61 % (sizeof(T) * 8 - 1)); }
template <typename T> T many_bits(size_t i) { return T(~few_bits<T>(i)); }

static void truths_and_ranges(sycl::queue &queue) {
    auto in = shared<int>(queue, 300), scanned = in, out = shared<int>(queue, 32 * 8);
    for (size_t i = 0; i < in.size(); i++) in[i] = scattered(i);
    auto kernel = [in = in.data(), scanned = scanned.data(), out = out.data()](sycl::nd_item<3> item) {
        auto group = item.get_group();
        int i = item.get_local_linear_id(), *own = out + i * 8;
        own[0] = sycl::any_of_group(group, i == 9) + 2 * sycl::all_of_group(group, i < 31) + 4 * sycl::none_of_group(group, i > 40);
        own[1] = sycl::group_broadcast(group, 3L * i, sycl::id(1, 2, 3)) + sycl::group_broadcast(group, i + 5);
        own[2] = sycl::joint_reduce(group, in, in + 300, 5, sycl::plus<>());
        own[3] = sycl::joint_any_of(group, in, in + 300, [](int x) { return x > 100; });
        own[4] = sycl::reduce_over_group(group, i != 7, sycl::logical_and<bool>());
        own[5] = sycl::inclusive_scan_over_group(group, i == 7, sycl::logical_or<bool>());
        own[6] = sycl::reduce_over_group(item.get_sub_group(), i % 4 == 0, sycl::logical_or<bool>());
        own[7] = sycl::reduce_over_group(group, sycl::int2(i, 1), sycl::plus<>()).y();
        sycl::joint_inclusive_scan(group, in, in + 300, scanned, sycl::plus<>());
    };
    queue.parallel_for(sycl::nd_range<3>({2, 4, 4}, {2, 4, 4}), kernel).wait();
    std::partial_sum(in.begin(), in.end(), in.begin());
    CHECK(scanned == in);
    for (int i = 0; i < 32; i++) {
        int wanted[] = {5, 3 * 27 + 5, in.back() + 5, 0, 0, i >= 7, 1, 32};
        CHECK(std::equal(wanted, wanted + 8, &out[i * 8]));
    }
}

int main() {
    sycl::queue queue;
    combine<int, sycl::plus<int>>(queue, any_value);
    combine<short, sycl::plus<short>>(queue, any_value);
    combine<double, sycl::plus<double>>(queue, any_value);
    combine<float, sycl::maximum<float>>(queue, any_value);
    combine<sycl::half, sycl::minimum<sycl::half>>(queue, any_value);
    combine<int8_t, sycl::minimum<int8_t>>(queue, any_value);
    combine<uint64_t, sycl::maximum<uint64_t>>(queue, any_value);
    combine<int, sycl::multiplies<int>>(queue, factor);
    combine<int64_t, sycl::multiplies<int64_t>>(queue, factor);
    combine<float, sycl::multiplies<float>>(queue, factor);
    combine<uint32_t, sycl::bit_or<uint32_t>>(queue, few_bits);
    combine<uint8_t, sycl::bit_xor<uint8_t>>(queue, few_bits);
    combine<int64_t, sycl::bit_and<int64_t>>(queue, many_bits);
    truths_and_ranges(queue);
    return failures != 0;
}
