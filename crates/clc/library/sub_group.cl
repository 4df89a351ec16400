// Sub-group and work-group functions. A sub-group is a run of linear local ids, and its largest size a power of two.

@
uint __lane(void) = sub_group_local_id;
uint __lanes(void) = sub_group_max_size;
uint __ballot(bool holds) = ballot;
uint __first_lane_where(bool holds) = first_lane;
uint __first_lane(void) { return __first_lane_where(true); }
uint __in_sub_groups(uint items) { return items >> (31 - clz(__lanes())); }
uint __sub_group(void) { return __in_sub_groups(__local_linear_id()); }
uint __sub_groups(void) { return __in_sub_groups(__local_linear_size() + __lanes() - 1); }
uint __sub_group_size(void) { return min(__lanes(), __local_linear_size() - (__local_linear_id() - __lane())); }

@ T: numbers
$T __shuffle($T x, uint lane) = shuffle;
$T __add($T x, $T y) { return x + y; }
$T __mul($T x, $T y) { return x * y; }
$T __min($T x, $T y) { return min(x, y); }
$T __max($T x, $T y) { return max(x, y); }
$T __add_identity($T x) { return 0; }
$T __mul_identity($T x) { return 1; }
$T __min_identity($T x) { return $maxT; }
$T __max_identity($T x) { return $minT; }

@ T: ints; F,O,I: and,&,-1 or,|,0 xor,^,0
$T __$F($T x, $T y) { return x $O y; }
$T __$F_identity($T x) { return $I; }

// Lanes read only lanes below them, so a partial sub-group needs no care.
@ T: numbers; F: add mul min max
@ or T: ints; F: and or xor
$T __scan_inclusive_$F($T x) {
#pragma unroll
    for (uint distance = 1; distance < $widest; distance *= 2) {
        $T joined = __$F(__shuffle(x, __lane() - distance), x);
        x = __lane() >= distance ? joined : x;
    }
    return x;
}

$T __scan_exclusive_$F($T x) {
    $T before = __shuffle(__scan_inclusive_$F(x), __lane() - 1);
    return __lane() ? before : __$F_identity(x);
}

$T __reduce_$F($T x) { return __shuffle(__scan_inclusive_$F(x), __sub_group_size() - 1); }

// Joins the totals of the first `count` sub-groups. The `total` of a sub-group's last lane counts.
$T __join_$F($T total, uint count) {
    // No work-group has more sub-groups than this.
    local $T totals[64];
    if (__lane() == __sub_group_size() - 1)
        totals[__sub_group()] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    $T joined = __$F_identity(total);
    for (uint i = 0; i < count; i++)
        joined = __$F(joined, totals[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    return joined;
}

@ needs cl_khr_subgroups or cl_intel_subgroups or __opencl_c_subgroups
uint get_sub_group_local_id(void) = sub_group_local_id;
uint get_max_sub_group_size(void) = sub_group_max_size;
uint get_sub_group_size(void) { return __sub_group_size(); }
uint get_sub_group_id(void) { return __sub_group(); }
uint get_num_sub_groups(void) { return __sub_groups(); }
uint get_enqueued_num_sub_groups(void) { return __in_sub_groups(__enqueued_local_linear_size() + __lanes() - 1); }
int sub_group_any(int holds) { return __ballot(holds != 0) != 0; }
int sub_group_all(int holds) { return __ballot(holds == 0) == 0; }

// The lanes run in step, so only memory needs ordering.
void sub_group_barrier(cl_mem_fence_flags flags) = sub_group_barrier;
void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) = sub_group_barrier;

@ T: numbers; lanes except lane; needs cl_khr_subgroups or cl_intel_subgroups or __opencl_c_subgroups
$T sub_group_broadcast($T x, uint lane) = shuffle;

@ T: numbers; K: reduce scan_inclusive scan_exclusive; F: add min max
@ needs cl_khr_subgroups or cl_intel_subgroups or __opencl_c_subgroups
$T sub_group_$K_$F($T x) { return __$K_$F(x); }

@ T: numbers; needs cl_khr_subgroup_shuffle
$T sub_group_shuffle($T x, uint lane) = shuffle;
$T sub_group_shuffle_xor($T x, uint mask) { return __shuffle(x, __lane() ^ mask); }

@ T: numbers; F,O: up,- down,+; needs cl_khr_subgroup_shuffle_relative
$T sub_group_shuffle_$F($T x, uint delta) { return __shuffle(x, __lane() $O delta); }

@ T: numbers; needs cl_khr_subgroup_rotate
$T sub_group_rotate($T x, int delta) { return __shuffle(x, __lane() + delta); }

$T sub_group_clustered_rotate($T x, int delta, uint cluster) {
    return __shuffle(x, bitselect(__lane(), __lane() + delta, cluster - 1));
}

@ needs cl_khr_subgroup_non_uniform_vote
int sub_group_elect(void) { return __lane() == __first_lane(); }
int sub_group_non_uniform_any(int holds) { return sub_group_any(holds); }
int sub_group_non_uniform_all(int holds) { return sub_group_all(holds); }

@ T: numbers; needs cl_khr_subgroup_non_uniform_vote
int sub_group_non_uniform_all_equal($T x) { return sub_group_all(x == __shuffle(x, __first_lane())); }

@ T: numbers; lanes except lane; needs cl_khr_subgroup_ballot
$T sub_group_non_uniform_broadcast($T x, uint lane) = shuffle;

@ T: numbers; needs cl_khr_subgroup_ballot
$T sub_group_broadcast_first($T x) { return __shuffle(x, __first_lane()); }

@ needs cl_khr_subgroup_ballot
// The bits that count are those of the largest sub-group, even in a smaller one.
uint __counted(uint4 ballot) { return ballot.x & ((2u << (__lanes() - 1)) - 1); }
uint4 __as_ballot(uint bits) { return (uint4)(bits, 0u, 0u, 0u); }
uint4 sub_group_ballot(int holds) { return __as_ballot(__ballot(holds != 0)); }
int sub_group_inverse_ballot(uint4 ballot) { return ballot.x >> __lane() & 1; }
int sub_group_ballot_bit_extract(uint4 ballot, uint lane) { return shuffle(ballot, (uint2)(lane / 32)).x >> lane & 1; }
uint sub_group_ballot_bit_count(uint4 ballot) { return popcount(__counted(ballot)); }
uint sub_group_ballot_inclusive_scan(uint4 ballot) { return popcount(ballot.x & get_sub_group_le_mask().x); }
uint sub_group_ballot_exclusive_scan(uint4 ballot) { return popcount(ballot.x & get_sub_group_lt_mask().x); }
uint sub_group_ballot_find_lsb(uint4 ballot) { return ctz(__counted(ballot)); }
uint sub_group_ballot_find_msb(uint4 ballot) { return 31 - clz(__counted(ballot)); }
uint4 get_sub_group_eq_mask(void) { return __as_ballot(1u << __lane()); }
uint4 get_sub_group_lt_mask(void) { return __as_ballot((1u << __lane()) - 1); }
uint4 get_sub_group_le_mask(void) { return __as_ballot((2u << __lane()) - 1); }
uint4 get_sub_group_ge_mask(void) { return __as_ballot(__counted(~get_sub_group_lt_mask())); }
uint4 get_sub_group_gt_mask(void) { return __as_ballot(__counted(~get_sub_group_le_mask())); }

@ T: int uint long ulong floats; F: add min max; needs __opencl_c_work_group_collective_functions
@ or T: int uint long ulong floats; F: mul; needs cl_khr_work_group_uniform_arithmetic
@ or T: int uint long ulong; F: and or xor; needs cl_khr_work_group_uniform_arithmetic
$T work_group_reduce_$F($T x) { return __join_$F(__scan_inclusive_$F(x), __sub_groups()); }

$T work_group_scan_inclusive_$F($T x) {
    $T within = __scan_inclusive_$F(x);
    return __$F(__join_$F(within, __sub_group()), within);
}

$T work_group_scan_exclusive_$F($T x) {
    $T within = __scan_exclusive_$F(x);
    return __$F(__join_$F(__$F(within, x), __sub_group()), within);
}

@ K: reduce scan_inclusive scan_exclusive; F: and or xor; needs cl_khr_work_group_uniform_arithmetic
int work_group_$K_logical_$F(int holds) { return work_group_$K_$F((int)(holds != 0)) & 1; }

@ needs __opencl_c_work_group_collective_functions
int work_group_any(int holds) { return __join_max(__ballot(holds != 0), __sub_groups()) != 0; }
int work_group_all(int holds) { return !work_group_any(!holds); }

@ T: int uint long ulong floats; needs __opencl_c_work_group_collective_functions
$T work_group_broadcast($T value, size_t x) { return work_group_broadcast(value, x, (size_t)0, (size_t)0); }
$T work_group_broadcast($T value, size_t x, size_t y) { return work_group_broadcast(value, x, y, (size_t)0); }

$T work_group_broadcast($T value, size_t x, size_t y, size_t z) {
    local $T chosen;
    if ((get_local_id(0) == x) & (get_local_id(1) == y) & (get_local_id(2) == z))
        chosen = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = chosen;
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}
