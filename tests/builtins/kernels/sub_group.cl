#define SCANS(T, F, join, identity) {                                       \
    T mine = value_of(me), before = identity, total = identity;             \
    for (uint i = 0; i < size; i++) {                                       \
        before = i == lane ? total : before;                                \
        total = join(total, (T)value_of(first + i));                        \
    }                                                                       \
    CHECK(sub_group_reduce_##F(mine) == total);                             \
    CHECK(sub_group_scan_exclusive_##F(mine) == before);                    \
    CHECK(sub_group_scan_inclusive_##F(mine) == (T)join(before, mine));     \
}
#define ADD(x, y) ((x) + (y))

__attribute__((intel_reqd_sub_group_size(WIDTH))) KERNEL {
    uint me = get_local_linear_id(), items = get_local_size(0) * get_local_size(1);
    uint lane = me % WIDTH, first = me - lane, size = min((uint)WIDTH, items - first), all = ~0u >> (32 - size);
    CHECK(get_max_sub_group_size() == WIDTH && get_sub_group_size() == size);
    CHECK(get_sub_group_local_id() == lane && get_sub_group_id() == me / WIDTH);
    CHECK(get_num_sub_groups() == (items + WIDTH - 1) / WIDTH && get_enqueued_num_sub_groups() == get_num_sub_groups());
    SCANS(int, add, ADD, 0)
    SCANS(short, min, min, SHRT_MAX)
    SCANS(uchar, add, ADD, 0)
    SCANS(ulong, max, max, 0)
    SCANS(float, max, max, -INFINITY)
    CHECK(sub_group_any(lane == size - 1) && !sub_group_any(lane == size));
    CHECK(sub_group_all(lane < size) && !sub_group_all(lane != 1));
    CHECK(sub_group_broadcast((long)value_of(me), 2) == value_of(first + 2));
    CHECK(sub_group_shuffle(value_of(me), size - 1 - lane) == value_of(first + size - 1 - lane));

    uint4 odd = sub_group_ballot(lane % 2);
    CHECK(odd.x == (0xaaaaaaaa & all) && sub_group_inverse_ballot(odd) == lane % 2);
    CHECK(sub_group_ballot_bit_count((uint4)(~0u)) == WIDTH && sub_group_ballot_bit_extract(odd, 1));
    CHECK(sub_group_ballot_find_msb((uint4)(~0u)) == WIDTH - 1);
    CHECK(sub_group_ballot_exclusive_scan(odd) == lane / 2 && sub_group_ballot_inclusive_scan(odd) == (lane + 1) / 2);
    CHECK(sub_group_ballot_find_lsb(odd) == 1 && sub_group_ballot_find_msb(odd) == (size & ~1) - 1);
    CHECK((get_sub_group_lt_mask().x ^ get_sub_group_eq_mask().x ^ get_sub_group_gt_mask().x) == ~0u >> (32 - WIDTH));
    if (lane > 0) {
        CHECK(sub_group_broadcast_first(me) == first + 1 && sub_group_elect() == (lane == 1));
        CHECK(sub_group_non_uniform_all_equal(first) && !sub_group_non_uniform_all_equal(me));
    }

    if (size == WIDTH) {
        CHECK(sub_group_shuffle_xor(me, 5) == (me ^ 5));
        CHECK(intel_sub_group_shuffle_down((uint2)(me), (uint2)(me + WIDTH), lane).y == me + lane);
        CHECK(intel_sub_group_shuffle_up((short)(me - WIDTH), (short)me, 3u) == (int)me - 3);
        global uint *ours = scratch + 400 * get_group_id(0) + 2 * first;
        intel_sub_group_block_write2(ours, (uint2)(lane, lane + WIDTH));
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        CHECK(ours[2 * lane + 1] == 2 * lane + 1);
        ushort4 halves = intel_sub_group_block_read_us4((global ushort *)ours);
        CHECK(halves.w == (lane % 2 ? 0 : (3 * WIDTH + lane) / 2));
    }
}
