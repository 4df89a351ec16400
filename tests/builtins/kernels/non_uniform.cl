#define ADD(x, y) ((x) + (y))
#define MUL(x, y) ((x) * (y))
#define AND(x, y) ((x) & (y))
#define XOR(x, y) ((x) ^ (y))

static bool takes_part(uint item) { return value_of(item + 1) % 3 != 0; }

#define SCANS(T, F, join, identity) {                                                   \
    T mine = value_of(me) | 1, before = identity, total = identity, near = identity;    \
    for (uint i = 0; i < size; i++) {                                                   \
        T theirs = takes_part(first + i) ? (T)(value_of(first + i) | 1) : (T)identity;  \
        before = i == lane ? total : before;                                            \
        total = join(total, theirs);                                                    \
        near = i / 4 == lane / 4 ? join(near, theirs) : near;                           \
    }                                                                                   \
    if (takes_part(me)) {                                                               \
        CHECK(sub_group_non_uniform_reduce_##F(mine) == total);                         \
        CHECK(sub_group_non_uniform_scan_exclusive_##F(mine) == before);                \
        CHECK(sub_group_non_uniform_scan_inclusive_##F(mine) == (T)join(before, mine)); \
        CHECK(sub_group_clustered_reduce_##F(mine, 4) == near);                         \
    }                                                                                   \
}

__attribute__((intel_reqd_sub_group_size(WIDTH))) KERNEL {
    uint me = get_local_linear_id(), lane = get_sub_group_local_id(), first = me - lane, size = get_sub_group_size();
    SCANS(float, add, ADD, 0)
    SCANS(uint, mul, MUL, 1)
    SCANS(short, min, min, SHRT_MAX)
    SCANS(uchar, and, AND, 255)
    SCANS(long, xor, XOR, 0)
    CHECK(sub_group_non_uniform_scan_exclusive_logical_and(lane == 2 ? 0 : 6) == (lane <= 2));
    CHECK(sub_group_non_uniform_scan_inclusive_logical_xor(lane + 1) == (lane + 1) % 2);
    CHECK(sub_group_clustered_reduce_logical_or(lane == 1 ? 8 : 0, 2) == (lane < 2));

    if (size == WIDTH) {
        CHECK(sub_group_rotate(me, -3) == first + (lane + WIDTH - 3) % WIDTH);
        CHECK(sub_group_clustered_rotate((long)me, 5, 4) == me - lane % 4 + (lane + 1) % 4);
        global ulong *ours = (global ulong *)scratch + 200 * get_group_id(0) + 2 * first;
        intel_sub_group_block_write_ul2(ours, (ulong2)(lane, lane + WIDTH) << 32);
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        CHECK(ours[2 * lane + 1] == (ulong)(2 * lane + 1) << 32);
        uchar4 bytes = intel_sub_group_block_read_uc4((global uchar *)ours);
        CHECK(bytes.w == (lane % 8 == 4 ? (3 * WIDTH + lane) / 8 : 0));
    }
}
