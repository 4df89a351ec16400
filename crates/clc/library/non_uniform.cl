// Reductions and scans over whichever lanes of a sub-group are active.
//
// Each step joins aligned blocks of lanes in pairs. Every active lane of a block holds the block's total, so any one of
// them can pass it on.

@
// An active lane of the block of this size that pairs with the caller's, or 32.
uint __partner(uint active, uint size) { return ctz(active & ((1u << size) - 1) << ((__lane() ^ size) & -size)); }

@ T: numbers; F: add mul min max
@ or T: ints; F: and or xor
$T __cluster_$F($T total, uint cluster) {
    uint active = __ballot(true);
#pragma unroll
    for (uint size = 1; size < $widest; size *= 2) {
        uint partner = __partner(active, size);
        $T joined = __$F(total, __shuffle(total, partner));
        total = size < cluster & partner < 32 ? joined : total;
    }
    return total;
}

// Joins the values of the active lanes below the caller to `prefix`.
$T __prefix_$F($T total, $T prefix) {
    uint active = __ballot(true);
#pragma unroll
    for (uint size = 1; size < $widest; size *= 2) {
        uint partner = __partner(active, size);
        $T other = __shuffle(total, partner), joined = __$F(total, other), extended = __$F(other, prefix);
        total = partner < 32 ? joined : total;
        prefix = partner < __lane() ? extended : prefix;
    }
    return prefix;
}

@ T: numbers; F: add mul min max
@ or T: ints; F: and or xor
@ needs cl_khr_subgroup_non_uniform_arithmetic
$T sub_group_non_uniform_reduce_$F($T x) { return __cluster_$F(x, __lanes()); }
$T sub_group_non_uniform_scan_inclusive_$F($T x) { return __prefix_$F(x, x); }
$T sub_group_non_uniform_scan_exclusive_$F($T x) { return __prefix_$F(x, __$F_identity(x)); }

@ K: reduce scan_inclusive scan_exclusive; F: and or xor; needs cl_khr_subgroup_non_uniform_arithmetic
int sub_group_non_uniform_$K_logical_$F(int holds) { return sub_group_non_uniform_$K_$F((int)(holds != 0)) & 1; }

@ T: numbers; F: add mul min max
@ or T: ints; F: and or xor
@ needs cl_khr_subgroup_clustered_reduce
$T sub_group_clustered_reduce_$F($T x, uint cluster) { return __cluster_$F(x, cluster); }

@ F: and or xor; needs cl_khr_subgroup_clustered_reduce
int sub_group_clustered_reduce_logical_$F(int holds, uint cluster) { return __cluster_$F((int)(holds != 0), cluster); }
