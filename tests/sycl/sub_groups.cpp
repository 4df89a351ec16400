// Sub-groups of each size: shuffles, masks, block accesses, and the parts that they split into.
#include "check.hpp"

struct Pair {
    double wide;
    short narrow;
};

template <int Lanes> void with_lanes(sycl::queue &queue) {
    auto sizes = queue.get_device().get_info<sycl::info::device::sub_group_sizes>();
    if (std::count(sizes.begin(), sizes.end(), Lanes) == 0) return;
    namespace oneapi = sycl::ext::oneapi;
    const int count = 128, results = 14;
    auto out = shared<long>(queue, count * results);
    auto words = shared<uint32_t>(queue, 2 * count);
    auto bytes = shared<uint8_t>(queue, count);
    auto longs = shared<uint64_t>(queue, count);
    std::iota(words.begin(), words.end(), 0);
    std::iota(bytes.begin(), bytes.end(), 0);
    std::iota(longs.begin(), longs.end(), 1UL << 40);
    auto kernel = [out = out.data(), words = words.data(), bytes = bytes.data(), longs = longs.data()](sycl::nd_item<1> item)
                      [[sycl::reqd_sub_group_size(Lanes)]] {
        auto group = item.get_sub_group();
        int i = item.get_global_id(0), lane = group.get_local_linear_id(), first = i - lane;
        long *own = out + i * results;
        own[0] = group.get_local_linear_range() * 1000 + group.get_group_linear_range() * 10 + group.leader();
        own[1] = sycl::select_from_group(group, long(i) << 33, (lane * 3) % Lanes);
        own[2] = sycl::permute_group_by_xor(group, char(i), 5);
        float later = sycl::shift_group_left(group, float(i), 2);
        sycl::half earlier = sycl::shift_group_right(group, sycl::half(i), 1);
        own[3] = (lane + 2 < Lanes ? later : 0) + (lane >= 1 ? float(earlier) : 0);
        Pair pair = sycl::select_from_group(group, Pair{i * 2.0, short(-i)}, 1);
        own[4] = pair.wide * 100 + pair.narrow;
        own[5] = sycl::group_broadcast(group, sycl::int4(i, 1, 2, -i), 3).w();
        own[6] = sycl::permute_group_by_xor(group, sycl::vec<short, 3>(1, 2, i), 1).z();
        auto mask = oneapi::group_ballot(group, lane % 3 == 1);
        own[7] = mask.count() * 100 + mask.find_low()[0] + mask.test(lane) * 10;
        own[8] = sycl::any_of_group(group, i == 9) + 2 * sycl::all_of_group(group, i != 9);
        auto odd_or_even = oneapi::experimental::get_ballot_group(group, lane % 2);
        own[9] = sycl::reduce_over_group(odd_or_even, lane, sycl::plus<>());
        own[10] = sycl::inclusive_scan_over_group(odd_or_even, 1, sycl::plus<>());
        own[11] = sycl::reduce_over_group(oneapi::experimental::get_fixed_size_group<4>(group), i, sycl::maximum<>());
        uint32_t two[2];
        auto striped = oneapi::experimental::properties(oneapi::experimental::data_placement_striped,
                                                        oneapi::experimental::contiguous_memory,
                                                        oneapi::experimental::full_group);
        oneapi::experimental::group_load(group, words + 2 * first, sycl::span<uint32_t, 2>(two), striped);
        own[12] = two[0] * 1000 + two[1];
        uint8_t byte;
        uint64_t wide;
        oneapi::experimental::group_load(group, bytes + first, byte, striped);
        oneapi::experimental::group_load(group, longs + first, wide, striped);
        own[13] = wide + byte;
        sycl::group_barrier(group);
        oneapi::experimental::group_store(group, uint8_t(~byte), bytes + first, striped);
        oneapi::experimental::group_store(group, ~wide, longs + first, striped);
    };
    queue.parallel_for(sycl::nd_range<1>(count, 64), kernel).wait();
    for (int i = 0; i < count; i++) {
        long lane = i % Lanes, first = i - lane;
        long wanted[results] = {Lanes * 1000 + 64 / Lanes * 10 + (lane == 0),
                                (first + lane * 3 % Lanes) << 33,
                                i ^ 5,
                                (lane + 2 < Lanes ? i + 2 : 0) + (lane >= 1 ? i - 1 : 0),
                                (first + 1) * 199,
                                -first - 3,
                                i ^ 1,
                                (Lanes + 1) / 3 * 100 + 1 + (lane % 3 == 1) * 10,
                                9 / Lanes == i / Lanes ? 1 : 2,
                                Lanes / 2 * (Lanes / 2 - 1 + lane % 2),
                                lane / 2 + 1,
                                i | 3,
                                (first + i) * 1001 + Lanes,
                                (1L << 40) + 2 * i};
        for (int result = 0; result < results; result++) {
            if (out[i * results + result] == wanted[result]) continue;
            std::fprintf(stderr, "%d lanes: result %d of item %d is %ld\n", Lanes, result, i, out[i * results + result]);
            CHECK(out[i * results + result] == wanted[result]);
            return;
        }
        CHECK(bytes[i] == uint8_t(~i) && longs[i] == ~((1UL << 40) + i));
    }
}

int main() {
    sycl::queue queue;
    with_lanes<8>(queue);
    with_lanes<16>(queue);
    with_lanes<32>(queue);
    return failures != 0;
}
