// C++ that LLVM turns into intrinsics, odd integers and copies of aggregates.
#include "check.hpp"

#include <array>
#include <cassert>
#include <cstring>
#include <optional>
#include <tuple>

struct Fields {
    unsigned low : 3;
    int middle : 14;
    unsigned long high : 23;
};

struct __attribute__((packed)) Record {
    char tag;
    double value;
    short count;
};

__attribute__((noinline)) inline std::tuple<int, float, bool> apart(int x) { return {x / 3, x * 0.5f, x % 2}; }

inline std::optional<short> halved(int x) { return x % 2 ? std::nullopt : std::optional<short>(x / 2); }

inline int jumps(int x) {
    switch (x & 7) {
    case 0: return 4;
    case 1: x += 9; [[fallthrough]];
    case 2: return x * x;
    case 5: return -x;
    case 6: return x / 5;
    default: return 77;
    }
}

int main() {
    sycl::queue queue;
    std::array<Record, 9> records;
    for (int i = 0; i < 9; i++) records[i] = {char(i), i * 2.0, short(-i)};
    same_as_host<int64_t, 22>(queue, "language", 200, 0, [=](int i, int64_t *out) {
        assert(i >= 0);
        uint32_t x = i * 2654435761u + 1;
        uint64_t wide = x * 0x9e3779b97f4a7c15UL;
        *out++ = x << (i & 31) | x >> (-i & 31);
        *out++ = __builtin_bswap32(x) ^ __builtin_bswap64(wide) ^ __builtin_bitreverse16(x);
        *out++ = __builtin_popcountll(wide) + 100 * __builtin_clz(x) + 10000 * __builtin_ctzll(wide);
        uint32_t result;
        int signed_result;
        *out++ = __builtin_add_overflow(x, 0x80000000u, &result) + 2 * __builtin_mul_overflow(x, uint32_t(i % 3), &result) +
                 4 * __builtin_sub_overflow(x, 1u << 30, &result) + 8 * __builtin_add_overflow(int(x), 1 << 30, &signed_result);
        *out++ = x > 1u << 31 ? x - (1u << 31) : 0;
        *out++ = std::clamp(int(int16_t(x)) + int16_t(x >> 16), -32768, 32767);
        *out++ = (int(x) > i) - (int(x) < i);
        *out++ = wide / (i + 1) + wide % 1000003 + int64_t(wide) / -7;
        Fields fields{x & 7, i - 100, wide >> 41};
        fields.middle *= 3;
        *out++ = fields.low + fields.middle + long(fields.high);
        Record record = records[i % 9];
        *out++ = record.tag + record.value + record.count * 10;
        auto [third, half, odd] = apart(i);
        *out++ = third + half * 2 + odd;
        *out++ = halved(i).value_or(-1);
        *out++ = jumps(i);
        char text[40];
        std::memset(text, 'a', sizeof text);
        std::memset(text + 3, i, i % 20);
        std::memcpy(text + 25, &wide, i % 9);
        __builtin_memmove(text + 1, text, 12);
        *out++ = text[i % 40] + 256 * text[(i * 7) % 40] + std::memcmp(text + 35, "aaaa", 4);
        bool sieve[64] = {};
        for (int step = 2; step < 8; step++)
            for (int at = 2 * step; at < 64; at += step) sieve[at] = true;
        *out++ = std::count(sieve, sieve + i % 64, false);
        std::array<int, 12> sorted;
        for (int k = 0; k < 12; k++) sorted[k] = scattered(i + k);
        for (int k = 1; k < 12; k++)
            for (int j = k; j > 0 && sorted[j] < sorted[j - 1]; j--) std::swap(sorted[j], sorted[j - 1]);
        *out++ = sorted[i % 12];
        // The closed form of this sum needs one bit more than its type has.
        uint32_t triangle = 0;
        for (uint32_t k = 0; k < x % 1000; k++) triangle += k * k;
        *out++ = triangle;
        uint64_t long_triangle = 0;
        for (uint64_t k = 0; k < wide % 1000; k++) long_triangle += k;
        *out++ = long_triangle;
        volatile int counter = i;
        counter = counter + 1;
        *out++ = counter;
        __builtin_assume(i < 1000);
        *out++ = __builtin_expect(i == 5, 0) ? 1 : 2;
        float ratio = i / 8.f;
        *out++ = long(__builtin_floorf(ratio) + __builtin_fmaxf(ratio, 3) * 8 + __builtin_copysignf(1, ratio - 5));
        *out++ = __builtin_isnan(ratio) + 2 * __builtin_isnormal(ratio) + 4 * __builtin_isfinite(ratio);
    });
    return failures != 0;
}
