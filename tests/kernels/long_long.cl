// `long long` has 128 bits. The kernel gives the line of its first wrong result, or -1.
#define CHECK(condition) if (!(condition)) { *line = __LINE__; return; }

constant unsigned long long TABLE[2] = {1ULL << 100, 3};

//! run wide global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void wide(global int *line, int n) {
    ulong most = 4 - n;
    long long big = TABLE[n - 5] * n + 7;
    CHECK(-9223372036854775808 < n && 18446744073709551615 > -n && most + 1ULL == 1ULL << 64);
    CHECK((ulong)(most * 0x10ULL >> 64) == 15 && (ulong)(1ULL << (n + 59)) == 0 && -big >> 100 == -6);
    CHECK(big / n == TABLE[0] + 1 && big % n == 2 && -big / TABLE[0] == 0xffffffa && -big % 4LL == -3 && n / 2LL == 2);
    CHECK((float)big == 0x5p100f && (long long)(-n * 0x1p70f) == -(5LL << 70) && ~big == -big - 1);
    CHECK(__builtin_popcountll(big) == 5 && __builtin_clzll(big) == 25 && __builtin_ctzll(big - 7) == 100);
    big -= 7;
    CHECK(big-- && (ulong)big == most && line[big - big] == *line);
    switch (big + 1) {
    case 0: CHECK(false);
    }
    *line = -1;
}
