//! options -cl-std=CL3.0
// Each work-item writes its x, y and z values as three pairs of decimal digits.
#define DIGITS(query) (query(0) + 100 * query(1) + 10000 * query(2))

//! run ids global=6,4,10 local=3,2,5 offset=7,8,9
//!   out uint[240] i % 6 + 7 + 100 * (i / 6 % 4 + 8) + 10000 * (i / 24 + 9)
//!   out uint[240] i % 3 + 100 * (i / 6 % 2) + 10000 * (i / 24 % 5)
//!   out uint[240] i % 6 / 3 + 100 * (i / 6 % 4 / 2) + 10000 * (i / 24 / 5)
//!   out uint[240] 50203
// The last group of each dimension is smaller.
//! run ids global=7,5,3 local=4,3,2
//!   out uint[105] i % 7 + 100 * (i / 7 % 5) + 10000 * (i / 35)
//!   out uint[105] i % 7 % 4 + 100 * (i / 7 % 5 % 3) + 10000 * (i / 35 % 2)
//!   out uint[105] i % 7 / 4 + 100 * (i / 7 % 5 / 3) + 10000 * (i / 35 / 2)
//!   out uint[105] (i % 7 < 4 ? 4 : 3) + (i / 7 % 5 < 3 ? 300 : 200) + (i / 35 < 2 ? 20000 : 10000)
kernel void ids(global uint *global_id, global uint *local_id, global uint *group_id, global uint *local_size) {
    size_t i = get_global_linear_id();
    global_id[i] = DIGITS(get_global_id);
    local_id[i] = DIGITS(get_local_id);
    group_id[i] = DIGITS(get_group_id);
    local_size[i] = DIGITS(get_local_size);
}

//! run sizes global=7,5 local=4,3 offset=1,2
//!   out uint[5] 2, 10507, 10202, 10304, 201
kernel void sizes(global uint *out) {
    out[0] = get_work_dim();
    out[1] = DIGITS(get_global_size);
    out[2] = DIGITS(get_num_groups);
    out[3] = DIGITS(get_enqueued_local_size);
    out[4] = DIGITS(get_global_offset);
}
