#define HIGH (1L << 40)

// Each work-item has its own value, so every old one is known. Carries and comparisons cross the two halves.
#define LONGS(space, word) {                                                                                \
    volatile space long *p = (volatile space long *)(word);                                                 \
    *p = UINT_MAX;                                                                                          \
    CHECK(atom_inc(p) == UINT_MAX && atom_dec(p) == 1L << 32 && atom_add(p, UINT_MAX) == UINT_MAX);         \
    CHECK(atom_sub(p, HIGH) == 2L * UINT_MAX && atom_xchg(p, 5) == 2L * UINT_MAX - HIGH);                   \
    CHECK(atom_min(p, 7 - HIGH) == 5 && atom_min((volatile space ulong *)p, HIGH) == 7 - HIGH);             \
    CHECK(atom_max(p, -1) == HIGH && atom_or(p, 9) == HIGH && atom_and(p, HIGH | 3) == HIGH + 9);           \
    CHECK(atom_xor(p, 3 * HIGH) == HIGH + 1 && atom_cmpxchg(p, 1, 0) == 2 * HIGH + 1);                      \
    CHECK(atom_cmpxchg(p, 2 * HIGH + 1, -HIGH) == 2 * HIGH + 1 && __sync_add_and_fetch(p, 1) == 1 - HIGH);  \
    volatile space atomic_double *a = (volatile space atomic_double *)p;                                    \
    double expected = 1.0;                                                                                  \
    atomic_store(a, 0.1);                                                                                   \
    CHECK(!atomic_compare_exchange_strong(a, &expected, 0.2) && expected == 0.1);                           \
    CHECK(atomic_compare_exchange_strong(a, &expected, 0.2) && atomic_load(a) == 0.2);                      \
}

#define FLOATS(T, space, word) {                                                                            \
    volatile space atomic_##T *a = (volatile space atomic_##T *)(word);                                     \
    atomic_init(a, (T)1.5f);                                                                                \
    CHECK(atomic_fetch_add(a, (T)2) == 1.5f && atomic_fetch_sub(a, (T)0.25f) == 3.5f);                      \
    CHECK(atomic_fetch_min(a, (T)-2) == 3.25f && atomic_fetch_min(a, (T)-1) == -2);                         \
    CHECK(atomic_fetch_max(a, (T)NAN) == -2 && atomic_fetch_max(a, (T)-1) == -2);                           \
    CHECK(atomic_exchange(a, (T)NAN) == -1 && isnan(atomic_fetch_add(a, (T)1)));                            \
    CHECK(isnan(atomic_fetch_min(a, (T)4)) && atomic_load(a) == 4);                                         \
}

// The whole group draws tickets from two neighbouring counters. Their sum shows that none was lost or drawn twice.
#define CONTENDED(T, space, words) {                                                                        \
    volatile space atomic_##T *counters = (volatile space atomic_##T *)(words);                             \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                    \
    if (me < 2)                                                                                             \
        atomic_init(counters + me, (T)0), tickets[me] = 0;                                                  \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                    \
    atomic_add(tickets + me % 2, (uint)atomic_fetch_add(counters + me % 2, (T)2));                          \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                    \
    uint users = (size + 1 - me % 2) / 2;                                                                   \
    CHECK(atomic_load(counters + me % 2) == 2 * users && tickets[me % 2] == users * (users - 1));           \
}

// Two in three draw from one counter, whose address the compiler knows to be the same for all.
#define POOLED(T, space, words) {                                                                           \
    volatile space atomic_##T *counter = (volatile space atomic_##T *)(words) + 1;                          \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                    \
    if (me == 0)                                                                                            \
        atomic_init(counter, (T)0), tickets[0] = 0;                                                         \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                    \
    if (me % 3) {                                                                                           \
        uint step = me % 3, old = atomic_fetch_add(counter, (T)step);                                       \
        atomic_add(tickets, (old + step) * (old + step) - old * old);                                       \
    }                                                                                                       \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                    \
    CHECK(atomic_load(counter) == size && tickets[0] == size * size);                                       \
}

#define EVERYWHERE(T) {                                                                                     \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                    \
    FLOATS(T, global, (global T *)ours + me)                                                                \
    FLOATS(T, local, (local T *)words + me)                                                                 \
    CONTENDED(T, global, ours)                                                                              \
    POOLED(T, global, ours)                                                                                 \
    POOLED(T, local, words)                                                                                 \
    CONTENDED(T, local, words)                                                                              \
}

// Programs for devices without 64-bit atomics bring their own.
__attribute__((overloadable)) ulong atom_sub(volatile global ulong *p, ulong value) { return 77; }

KERNEL {
    local ulong words[64];
    local uint tickets[2];
    uint me = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
    global ulong *ours = (global ulong *)scratch + 64 * get_group_id(0);
    CHECK(atom_sub(ours, 1) == 77);
    EVERYWHERE(float)

#ifdef cl_khr_fp16
    EVERYWHERE(half)
#endif

#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_fp64)
    EVERYWHERE(double)
    CONTENDED(long, global, ours)
    CONTENDED(ulong, local, words)
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    LONGS(global, ours + me)
    LONGS(local, words + me)
    ulong own, *any = me % 3 == 0 ? (ulong *)(ours + me) : me % 3 == 1 ? (ulong *)(words + me) : &own;
    LONGS(generic, any)
    FLOATS(float, generic, any)
#endif
}
