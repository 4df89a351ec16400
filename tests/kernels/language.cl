// Each kernel gives the line of its first wrong result, or -1. `n` is 5, but the compiler cannot know that.
#define CHECK(condition) if (!(condition)) { *line = __LINE__; return; }
#define SAME(a, b) CHECK(all((a) == (b)))

//! run scalars global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void scalars(global int *line, int n) {
    char c = n * 40;
    uchar u = -n;
    CHECK(c == -56 && u == 251 && c + u == 195 && (uint)c == 0xffffffc8 && (ulong)c > 1ul << 63);
    CHECK(-n > 0u && -n < 0l && -n / 2 == -2 && -n % 3 == -2 && (uint)-n / 2 == 0x7ffffffd && -n >> 1 == -3);
    CHECK(1 << (n + 28) == 2 && 1l << (n + 28) == 0x200000000 && u << n == 8032 && n << 2l == 20);
    u += 10;
    c >>= 1;
    CHECK(u == 5 && c == -28 && u++ == 5 && ++u == 7 && (u /= -1) == 249);
    int whole = n;
    whole *= 1.5f;
    CHECK(whole == 7 && (int)(-n * 0.5f) == -2 && (float)(uint)-n == 0x1p32f);
    bool b = n << 8, half_way = 0.1f * n, pointer = line;
    b++;
    CHECK(b == 1 && half_way && pointer && (b -= 1) == 0 && !b + !!n == 2);
    float zero = n - 5, nan = zero / zero;
    CHECK(nan != nan && !(nan < 1) && !(nan >= 1) && nan && !-zero && as_uint(-zero) == 0x80000000);
    int calls = 0;
    CHECK((n > 9 && calls++) == 0 && (n || calls++) == 1 && (n && ++calls) && (calls ? 3 : calls++) == 3 && calls == 1);
    CHECK((calls++, calls) == 2 && (calls++ ?: 9) == 2 && calls == 3);
    *line = -1;
}

//! run vectors global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void vectors(global int *line, int n) {
    int4 v = (int4)(n, (int2)(n + 1, n + 2), 8);
    SAME(v.wzyx - v, (int4)(3, 1, -1, -3));
    v.xw = v.wx;
    v.hi.x++;
    v.odd *= 2;
    SAME(v, (int4)(8, 12, 8, 10));
    SAME(v > 8, (int4)(0, -1, 0, -1));
    SAME(!(v - 8) || v == 12, (int4)(-1, -1, -1, 0));
    SAME((int4)(n, -n, 0, INT_MIN) ? v : -1, (int4)(-1, 12, -1, 10));
    SAME((int2)(bool)n, (int2)(-1));
    v[n - 3] = 1;
    CHECK(v.z == 1 && v[n - 2] == 10 && (v + 1)[n - 5] == 9 && v.wzy[n - 4] == 1);
    uchar4 bytes = (uchar4)(250) + (uchar4)(n, 6, 7, 8);
    CHECK(as_uint(bytes) == 0x020100ff && as_short2(bytes).y == 0x201 && (bytes << (uchar4)(9)).w == 4);
    SAME(as_uint2(as_long((short4)(n, -1, 2, 3)) + 1), (uint2)(0xffff0006, 0x30002));
    float3 three[2] = {n, {1, 2, 3}};
    three[0].zx -= three[1].lo;
    SAME(three[0], (float3)(3, 5, 4));
    CHECK(((float *)three)[4] == 1 && as_int3(as_float4(v)).y == 12);
    SAME(__builtin_shufflevector(v, -v, 7, 0), (int2)(-10, 8));
    *line = -1;
}

typedef struct { char tag; float2 at; short list[3]; } Item;
typedef struct __attribute__((packed)) { char first; int second; long third; } Packed;
typedef struct { int count; union { uint word; uchar bytes[4]; }; Item items[2]; } Box;
typedef struct { int cells[80]; } Large;

Item shifted(Item item, int by) { item.list[by % 3] += by; return item; }
Large numbered(int from) { Large large; for (int i = 0; i < 80; i++) large.cells[i] = from + i; return large; }

//! run aggregates global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void aggregates(global int *line, int n) {
    Item a = {n, 1.5f, 1, 2, 3}, b = shifted(shifted(a, n), 1), c;
    CHECK(a.list[2] == 3 && b.list[2] == 8 && b.list[1] == 3 && b.at.y == 1.5f && shifted(a, n).list[n - 3] == 8);
    c = a = n > 9 ? a : b;
    a = (Item){.list = {a.list[2], a.list[1]}, .tag = a.tag + 1};
    CHECK(c.list[2] == 8 && a.list[0] == 8 && a.list[2] == 0 && a.tag == 6 && a.at.x == 0);
    Box box = {.items[1].list[1] = n, 7, .word = 0x04030201, b, .count = 2};
    CHECK(box.bytes[n - 3] == 3 && box.items[0].tag == 5 && box.items[1].list[2] == 7 && box.items[1].tag == 0);
    Packed packed[2] = {{1, n, -n}, {2, n << 20, (long)n << 40}};
    packed[n - 4].second++;
    CHECK(packed[1].second == 0x500001 && packed[n - 4].third >> 40 == 5 && ((uchar *)packed)[n] == 251);
    Large large = numbered(n), copy = large;
    large.cells[n] = 0;
    CHECK(copy.cells[n] == 10 && copy.cells[79] == 84 && numbered(1).cells[n] == 6);
    int ranged[8] = {[1 ... 4] = n, 1, [2] = 0}, *end = ranged + 8, grid[3][4] = {{1}, 2, 3, [2][3] = n};
    CHECK(ranged[n - 1] == 5 && ranged[2] == 0 && end[-3] == 1 && end[-1] == 0 && end - &ranged[n] == 3);
    CHECK(grid[1][n - 4] == 3 && (*(grid + 2))[3] == 5 && grid[0][n - 2] == 0 && &box.items[n - 4] - box.items == 1);
    int next = n, same[3] = {[0 ... 2] = next++};
    CHECK(same[n - 3] == 5 && next == 6);
    for (int round = 0; round < 2; round++) {
        char text[8] = "ab";
        const long table[9] = {1, 2, [8] = 3};
        CHECK(text[n] == 0 && text[1] == 'b' && table[n + 3] == 3 && table[n] == 0 && ((int[]){n, round})[1] == round);
        text[n] = 1;
    }
    *line = -1;
}

typedef struct { constant char *name; float4 weights; } Entry;
constant Entry ENTRIES[] = {{"first", (float4)(1, 2, (float2)(3)) * 2}, [2] = {"a" "third" + 1, -(float4)(1)}};
constant short *constant MIDDLE = &((constant short[]){1, 2, 3})[1];

//! run constants global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void constants(global int *line, int n) {
    CHECK(ENTRIES[n - 5].name[n - 1] == 't' && ENTRIES[n - 3].name[1] == 'h' && !ENTRIES[n - 4].name);
    SAME(ENTRIES[n - 5].weights + ENTRIES[n - 3].weights, (float4)(1, 3, 5, 5));
    CHECK(MIDDLE[n - 4] == 3 && MIDDLE[4 - n] == 1 && __func__[n] == 'a');
    *line = -1;
}

int __attribute__((overloadable)) kind(int x) { return 1; }
int __attribute__((overloadable)) kind(float x) { return 2; }
int __attribute__((overloadable)) kind(global int *x) { return 3; }
#define SWAP(a, b) ({ __typeof__(a) old = a; a = b; b = old; })

//! run extensions global=1
//!   out   int[1] -1
//!   value int[1] 5
kernel void extensions(global int *line, int n) {
    int m = 7, sum;
    CHECK(kind((char)n) == 1 && kind(n * 1.0f) == 2 && kind(line) == 3 && SWAP(m, n) == 7 && SWAP(m, n) == 5);
    CHECK(__builtin_clz(n) == 29 && __builtin_ctzl((long)n << 40) == 40 && __builtin_ffs(n - 5) == 0);
    CHECK(__builtin_bswap32(n) == 0x5000000 && __builtin_bswap64(n) >> 56 == 5 && __builtin_bswap16(n) == 0x500);
    CHECK(__builtin_bitreverse32(n) == 0xa0000000 && __builtin_bitreverse64(n) >> 60 == 10 && __builtin_parity(m));
    CHECK(__builtin_rotateright32(n, 1) == 0x80000002 && __builtin_fabsf(-n) == 5 && __builtin_expect(n, 0) == 5);
    CHECK(__builtin_add_overflow(INT_MAX, n, &sum) && sum == INT_MIN + 4 && !__builtin_sub_overflow(n, m, &sum));
    CHECK(__builtin_mul_overflow(n << 28, 2, &sum) && !__builtin_mul_overflow(-n, m, &sum) && sum == -35);
    __builtin_memset(&m, n, 3);
    __builtin_memcpy(&sum, &m, sizeof sum);
    CHECK(sum == 0x050505);
    *line = -1;
}

// A switch that enters a loop in the middle, a loop with two entries, and a return from inside an expression.
//! run jumps global=24
//!   out int[24] i == 23 ? -1 : (i + 1) * 100 + (i % 2 ? 33 : 23) + (i < 3 ? 0 : i <= 9 ? 1000 : i == 20 ? 6000 : 4000)
kernel void jumps(global int *out) {
    int i = get_global_id(0), left = i + 1, total = 0, rounds = 0;
    switch (left % 3) {
        do {
        case 0: total += 100, left--;
        case 2: total += 100, left--;
        case 1: total += 100, left--;
        } while (left > 0);
    }
    if (i % 2) goto tens;
ones:
    total += 1;
    if (++rounds == 3) goto done;
tens:
    total += 10;
    goto ones;
done:
    switch ((char)i) {
    case 20: total += 2000;
    default: total += 3000;
    case 3 ... 9: total += 1000;
    case -1 ... 2: break;
    }
    out[i] = total + ({ if (i == 23) { out[i] = -1; return; } 0; });
}
