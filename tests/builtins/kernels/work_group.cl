#define SCANS(T, F, join, identity) {                                       \
    T mine = value_of(me), before = identity, total = identity;             \
    for (uint i = 0; i < size; i++) {                                       \
        before = i == me ? total : before;                                  \
        total = join(total, (T)value_of(i));                                \
    }                                                                       \
    CHECK(work_group_reduce_##F(mine) == total);                            \
    CHECK(work_group_scan_exclusive_##F(mine) == before);                   \
    CHECK(work_group_scan_inclusive_##F(mine) == join(before, mine));       \
}
#define ADD(x, y) ((x) + (y))
#define MUL(x, y) ((x) * (y))
#define XOR(x, y) ((x) ^ (y))

KERNEL {
    uint me = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
    CHECK(me == get_local_id(1) * get_local_size(0) + get_local_id(0));
    CHECK(get_local_id(me + 3) == 0 && get_global_size(me + 3) == 1);
    CHECK(get_local_size(me % 2) == (me % 2 ? get_local_size(1) : get_local_size(0)));
    SCANS(int, add, ADD, 0)
    SCANS(uint, min, min, UINT_MAX)
    SCANS(long, max, max, LONG_MIN)
    SCANS(float, min, min, INFINITY)
    SCANS(uint, mul, MUL, 1)
    SCANS(long, xor, XOR, 0)
    CHECK(work_group_scan_exclusive_logical_and(me == 20 ? 0 : 2) == (me <= 20));
    CHECK(work_group_broadcast(value_of(me), 2, 1) == value_of(get_local_size(0) + 2));
    CHECK(work_group_any(me == size - 1) && !work_group_any(me == size));
    CHECK(work_group_all(me < size) && !work_group_all(me != 17));

    local uint tile[100];
    global uint *ours = scratch + 400 * get_group_id(0);
    for (uint i = me; i < 100; i += size)
        tile[i] = i + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t event = async_work_group_strided_copy(ours, tile, 100, 3, 0);
    wait_group_events(1, &event);
    CHECK(ours[3 * (99 - me)] == 100 - me && ours[3 * me + 1] == 0);
    event = async_work_group_copy((local uint2 *)tile, (global uint2 *)ours, 50, 0);
    wait_group_events(1, &event);
    CHECK(tile[me] == (me % 3 ? 0 : me / 3 + 1));
}
