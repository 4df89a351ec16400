//! options -cl-std=CL3.0
//! run collectives global=24 local=12
//!   out int[24] i % 12 < 8 ? i / 12 * 96 + 28 : i / 12 * 48 + 38
//!   out int[24] i % 12 % 8
//!   out int[24] i - i % 12 % 8 + 2
__attribute__((intel_reqd_sub_group_size(8)))
kernel void collectives(global int *sum, global int *rank, global int *third) {
    int i = get_global_id(0);
    sum[i] = sub_group_reduce_add(i);
    rank[i] = sub_group_scan_exclusive_add(1);
    third[i] = sub_group_broadcast(i, 2);
}
