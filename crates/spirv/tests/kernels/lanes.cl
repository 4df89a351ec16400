//! needs cl_khr_subgroup_ballot cl_khr_subgroup_shuffle cl_khr_subgroup_non_uniform_vote

//! run lanes global=8 local=8
//!   out int[8] ((i ^ 1) << 24) + (0xaa << 16) + (i / 2 << 12) + ((i == 0) << 8) + (1 << i) - 1
kernel void lanes(global int *out) {
    uint i = get_sub_group_local_id();
    uint4 odd = sub_group_ballot(i & 1);
    out[i] = (sub_group_shuffle_xor(i, 1) << 24) + (odd.x << 16) + (sub_group_ballot_exclusive_scan(odd) << 12) +
             (sub_group_elect() << 8) + get_sub_group_lt_mask().x;
}
