// Pipes. The front ends pass a pipe as its memory, and a `reserve_id_t` as its count above its first position.
//
// A pipe is a header of 32 words and then a ring of packets, as the runtime's `memory/pipe.rs` makes it. The header has
// the words named below, and four more for each end, which start at word E while the other end's start at word O:
//   0  the packets that this end may still reserve
//   1  the position of its next reservation
//   2  how many packets it has committed
//   3  how many of those the other end has been given
// Positions only grow, and wrap with the ring, whose length is a power of two. Nothing here waits for another work-item.

@ needs __opencl_c_pipes or __opencl_c_device_enqueue
void __copy_bytes(generic void *to, const generic void *from, uint size, uint align) {
    uint words = align >= 4 ? size / 4 : 0;
    for (uint i = 0; i < words; i++)
        ((uint *)to)[i] = ((const uint *)from)[i];
    for (uint i = 4 * words; i < size; i++)
        ((uchar *)to)[i] = ((const uchar *)from)[i];
}

@ needs __opencl_c_pipes; size: 0; capacity: 1; mask: 2; writer: 8; reader: 16; ring: 32
bool __is_valid_reserve_id(ulong id) { return (int)(id >> 32) > 0; }
uint __get_pipe_max_packets(global uint *pipe) { return pipe[$capacity]; }

uint __get_pipe_num_packets(global uint *pipe) {
    uint read = atomic_or(pipe + $reader + 1, 0u);
    return min(atomic_or(pipe + $writer + 1, 0u) - read, pipe[$capacity]);
}

bool __has_packet(global uint *pipe, ulong id, uint index, uint size) {
    return __is_valid_reserve_id(id) & (index < (uint)(id >> 32)) & (size <= pipe[$size]);
}

global uchar *__packet(global uint *pipe, ulong id, uint index, uint size) {
    return (global uchar *)(pipe + $ring) + (size_t)(((uint)id + index) & pipe[$mask]) * size;
}

int __read_pipe(global uint *pipe, ulong id, uint index, generic void *packet, uint size, uint align) {
    if (!__has_packet(pipe, id, index, size))
        return -1;
    __copy_bytes(packet, __packet(pipe, id, index, size), size, align);
    return 0;
}

int __write_pipe(global uint *pipe, ulong id, uint index, generic void *packet, uint size, uint align) {
    if (!__has_packet(pipe, id, index, size))
        return -1;
    __copy_bytes(__packet(pipe, id, index, size), packet, size, align);
    return 0;
}

// Single packets need no loop. Only they make the count negative, and only while it is truly zero.
bool __take_packets(global int *left, int count) {
    if (count == 1) {
        if (atomic_dec(left) > 0)
            return true;
        atomic_inc(left);
        return false;
    }
    for (int seen = atomic_or(left, 0); (count > 0) & (seen >= count);) {
        int old = atomic_cmpxchg(left, seen, seen - count);
        if (old == seen)
            return true;
        seen = old;
    }
    return false;
}

@ needs __opencl_c_pipes; size: 0; F,E,O: write,8,16 read,16,8
ulong __reserve_$F_pipe(global uint *pipe, uint count) {
    if (!__take_packets((global int *)pipe + $E, (int)count))
        return 0;
    __acquire(memory_order_acquire, memory_scope_device);
    return upsample(count, atomic_add(pipe + $E + 1, count));
}

// Reservations may end in any order, so packets are handed over by a commit that leaves none open.
void __commit_$F_pipe(global uint *pipe, ulong id) {
    if (!__is_valid_reserve_id(id))
        return;
    __release(memory_order_release, memory_scope_device);
    uint count = id >> 32, done = atomic_add(pipe + $E + 2, count) + count;
    if (done != atomic_or(pipe + $E + 1, 0u))
        return;
    for (uint given = atomic_or(pipe + $E + 3, 0u); (int)(done - given) > 0;) {
        uint old = atomic_cmpxchg(pipe + $E + 3, given, done);
        if (old == given) {
            atomic_add(pipe + $O, done - given);
            return;
        }
        given = old;
    }
}

int __$F_pipe(global uint *pipe, generic void *packet, uint size, uint align) {
    ulong id = size <= pipe[$size] ? __reserve_$F_pipe(pipe, 1u) : 0;
    int status = __$F_pipe(pipe, id, 0u, packet, size, align);
    __commit_$F_pipe(pipe, id);
    return status;
}

ulong __work_group_reserve_$F_pipe(global uint *pipe, uint count) {
    return work_group_broadcast(__local_linear_id() == 0 ? __reserve_$F_pipe(pipe, count) : 0, (size_t)0);
}

void __work_group_commit_$F_pipe(global uint *pipe, ulong id) {
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (__local_linear_id() == 0)
        __commit_$F_pipe(pipe, id);
}

ulong __sub_group_reserve_$F_pipe(global uint *pipe, uint count) {
    return __shuffle(__lane() == 0 ? __reserve_$F_pipe(pipe, count) : 0, 0u);
}

void __sub_group_commit_$F_pipe(global uint *pipe, ulong id) {
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (__lane() == 0)
        __commit_$F_pipe(pipe, id);
}
