//! needs cl_khr_subgroup_ballot cl_khr_subgroup_shuffle cl_khr_subgroup_non_uniform_vote
//! needs cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_clustered_reduce

//! run lanes global=8 local=8
//!   out int[8] ((i ^ 1) << 24) + (0xaa << 16) + (i / 2 << 12) + ((i == 0) << 8) + (1 << i) - 1
kernel void lanes(global int *out) {
    uint i = get_sub_group_local_id();
    uint4 odd = sub_group_ballot(i & 1);
    out[i] = (sub_group_shuffle_xor(i, 1) << 24) + (odd.x << 16) + (sub_group_ballot_exclusive_scan(odd) << 12) +
             (sub_group_elect() << 8) + get_sub_group_lt_mask().x;
}

//! run some_lanes global=8 local=8
//!   out int[8] (i & 1) * ((1 << (i + 1) / 2 << 16) + ((i < 4 ? 4 : 12) << 8) + (i / 2 & 1))
kernel void some_lanes(global int *out) {
    int i = get_sub_group_local_id();
    out[i] = 0;
    if (i & 1)
        out[i] = (sub_group_non_uniform_scan_inclusive_mul(2) << 16) + (sub_group_clustered_reduce_add(i, 4) << 8) +
                 (sub_group_non_uniform_scan_exclusive_logical_xor(i) != 0);
}
