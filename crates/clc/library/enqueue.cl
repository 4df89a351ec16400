// Device-side enqueue. A kernel only writes records to its nursery; the runtime reads them when the kernel has ended.
// The runtime's `children/nursery.rs` describes the header, the tables and the records, whose numbers are repeated here.
//
// The front ends pass a queue or an event as its number, from 1, and a block as the number that its stub gives.
// An `ndrange_t` has its dimensions in s0, its offset in s123, its global size in s456 and its local size in s789.
// `__describe` fills the other lanes: the queue in sa, the block in sb, its captures' size and alignment in sc and sd,
// and the flags in se.

@ needs __opencl_c_device_enqueue
ulong16 __ndrange(uint dimensions, ulong3 offset, ulong3 whole, ulong3 group) {
    return (ulong16)((ulong)dimensions, offset, whole, group, (ulong3)0, (ulong3)0);
}

ulong16 __ndrange_1D(ulong whole) { return __ndrange_1D(0ul, whole, 0ul); }
ulong16 __ndrange_1D(ulong whole, ulong group) { return __ndrange_1D(0ul, whole, group); }

ulong16 __ndrange_1D(ulong offset, ulong whole, ulong group) {
    return __ndrange(1u, (ulong3)(offset, 0ul, 0ul), (ulong3)(whole, 0ul, 0ul), (ulong3)(group, 0ul, 0ul));
}

ulong3 __sizes_2(const generic ulong *sizes) { return (ulong3)(sizes[0], sizes[1], 0ul); }
ulong3 __sizes_3(const generic ulong *sizes) { return (ulong3)(sizes[0], sizes[1], sizes[2]); }

@ needs __opencl_c_device_enqueue; D: 2 3
ulong16 __ndrange_$DD(const generic ulong *whole) { return __ndrange($Du, (ulong3)0, __sizes_$D(whole), (ulong3)0); }

ulong16 __ndrange_$DD(const generic ulong *whole, const generic ulong *group) {
    return __ndrange($Du, (ulong3)0, __sizes_$D(whole), __sizes_$D(group));
}

ulong16 __ndrange_$DD(const generic ulong *offset, const generic ulong *whole, const generic ulong *group) {
    return __ndrange($Du, __sizes_$D(offset), __sizes_$D(whole), __sizes_$D(group));
}

// Words of the header, words of a block's row, and kinds of record.
@ needs __opencl_c_device_enqueue
@ end: 0; unused: 1; overflowed: 2; default: 3; queues: 4; explains: 5; events: 6; blocks: 7; stack: 8; times: 9
@ memory: 10; uniform: 11; items: 12; rooms: 16
@ largest: 0; usual: 1; width: 2; variables: 3; locals: 4; undivided: 5; row: 6
@ command: 0; create: 1; retain: 2; release: 3; status: 4; capture: 5

// The compiler replaces the calls of these two.
global uint *__nursery(void) { return 0; }
void __as_kernel(uint size, uint align) {}

ulong __get_default_queue(void) { return __nursery()[$default]; }
bool __is_valid_event(ulong event) { return event - 1 < __nursery()[$events]; }
global uint *__block_row(uint block) { return __nursery() + __nursery()[$blocks] + $row * block; }
global ulong *__event_times(ulong event) { return (global ulong *)(__nursery() + __nursery()[$times]) + 2 * (event - 1); }
int __refusal(int reason) { return __nursery()[$explains] ? reason : CLK_ENQUEUE_FAILURE; }

uint __get_kernel_work_group_size(uint block) { return __block_row(block)[$largest]; }
uint __get_kernel_preferred_work_group_size_multiple(uint block) { return __block_row(block)[$width]; }

// The local size, with 1 in the unused dimensions. All zeros leave it to the runtime.
ulong3 __group_of(ulong16 range) {
    ulong3 group = (ulong3)(range.s7, range.s0 > 1 ? range.s8 : 0, range.s0 > 2 ? range.s9 : 0);
    return all(group == 0) ? group : (ulong3)(group.x, range.s0 > 1 ? group.y : 1, range.s0 > 2 ? group.z : 1);
}

uint __items_in(ulong3 group) {
    uint3 sizes = convert_uint3(min(group, (ulong3)0xffff));
    return convert_uint_sat((ulong)(sizes.x * sizes.y) * sizes.z);
}

// A group that is to be one sub-group, or is too large for the usual code, gets code with larger sub-groups.
uint __get_kernel_max_sub_group_size_for_ndrange(ulong16 range, uint block) {
    global uint *row = __block_row(block);
    uint width = row[$width], items = min(__items_in(__group_of(range)), row[$largest]);
    if (items > width && items <= row[$undivided])
        return row[$undivided];
    for (uint room = row[$usual]; room < items; room *= 2)
        width *= 2;
    return width;
}

uint __get_kernel_sub_group_count_for_ndrange(ulong16 range, uint block) {
    uint width = __get_kernel_max_sub_group_size_for_ndrange(range, block);
    return (max(__items_in(__group_of(range)), 1u) - 1) / width + 1;
}

// Queue 0 holds the notes about events.
bool __take_room(ulong queue, uint words) {
    global int *room = (global int *)__nursery() + $rooms + (uint)queue;
    if (atomic_sub(room, (int)words) >= (int)words)
        return true;
    atomic_add(room, (int)words);
    return false;
}

global uint *__append(uint words) { return __nursery() + atomic_add(__nursery() + $end, words); }

void __note(uint kind, ulong event, ulong value, uint block) {
    if (!__is_valid_event(event))
        return;
    if (!__take_room(0ul, 5u)) {
        atomic_or(__nursery() + $overflowed, 1u);
        return;
    }
    global uint *record = __append(5u);
    vstore4((uint4)(kind, (uint)event, as_uint2(value)), 0, record);
    record[4] = block;
}

// Gives 0 if all events are in use.
uint __new_event(void) {
    global uint *nursery = __nursery();
    int left = atomic_dec((global int *)nursery + $unused);
    if (left <= 0) {
        atomic_inc(nursery + $unused);
        return 0;
    }
    uint event = nursery[nursery[$stack] + left - 1];
    *__event_times((ulong)event) = 0;
    return event;
}

ulong __create_user_event(void) {
    ulong event = __new_event();
    __note((uint)$create, event, 0ul, 0u);
    return event;
}

void __retain_event(ulong event) { __note((uint)$retain, event, 0ul, 0u); }
void __release_event(ulong event) { __note((uint)$release, event, 0ul, 0u); }
void __set_user_event_status(ulong event, int status) { __note((uint)$status, event, (ulong)status, 0u); }

// Only the device knows where a pointer leads, so the runtime launches this block to store times that come later.
void __store_times(private ulong *captures) {
    global ulong *to = (global ulong *)captures[0];
    to[0] = captures[1];
    to[1] = captures[2];
}

uint __store_times_number(void) {
    __as_kernel(24u, 8u);
    __store_times((private ulong *)0);
    return 0;
}

void __capture_event_profiling_info(ulong event, int name, global void *value) {
    if (!__is_valid_event(event) || name != CLK_PROFILING_COMMAND_EXEC_TIME || !value)
        return;
    global ulong *times = __event_times(event);
    if (times[0])
        vstore2(vload2(0, times), 0, (global ulong *)value);
    else
        __note((uint)$capture, event, (ulong)value, __store_times_number());
}

ulong16 __describe(ulong16 range, ulong queue, int flags, uint block, uint size, uint align) {
    return (ulong16)(range.s0123, range.s456, range.s789, queue, (ulong)block, (ulong)size, (ulong)align, (ulong)flags, 0ul);
}

// `sizes` are those of the block's `local` arguments. A marker has no dimensions.
int __submit(ulong16 command, uint waits, const generic ulong *list, generic ulong *result, const generic void *captures,
             const generic ulong *sizes) {
    if (command.sa - 1 >= __nursery()[$queues])
        return __refusal(CLK_INVALID_QUEUE);
    bool is_listed = (waits == 0) == (list == 0);
    for (uint i = 0; is_listed && i < waits; i++)
        is_listed = __is_valid_event(list[i]);
    if (!is_listed)
        return __refusal(CLK_INVALID_EVENT_WAIT_LIST);

    uint locals = command.s0 ? __block_row((uint)command.sb)[$locals] : 0, size = command.sc;
    uint words = 18 + waits + locals + (size + 3) / 4;
    if (!__take_room(command.sa, words))
        return __refusal(CLK_DEVICE_QUEUE_FULL);
    uint event = result ? __new_event() : 0;
    if (result && !event) {
        atomic_add(__nursery() + $rooms + (uint)command.sa, words);
        return __refusal(CLK_EVENT_ALLOCATION_FAILURE);
    }

    global uint *record = __append(words), *rest = record + 18;
    vstore4((uint4)((uint)$command, event, (uint)command.sa, (uint)command.sb), 0, record);
    vstore4((uint4)((uint)command.s0, waits, as_uint2(command.s1)), 1, record);
    vstore4(as_uint4(command.s23), 2, record);
    vstore3(convert_uint3(command.s456), 4, record);
    vstore3(convert_uint3(command.s789), 5, record);
    for (uint i = 0; i < waits; i++)
        rest[i] = list[i];
    for (uint i = 0; i < locals; i++)
        rest[waits + i] = sizes[i];
    __copy_bytes(rest + waits + locals, captures, size, (uint)command.sd);
    if (result)
        *result = event;
    return CLK_SUCCESS;
}

int __enqueue_marker(ulong queue, uint waits, const generic ulong *list, generic ulong *result) {
    ulong16 command = __describe((ulong16)0, queue, 0, 0u, 0u, 1u);
    return waits ? __submit(command, waits, list, result, (void *)0, (ulong *)0) : __refusal(CLK_INVALID_EVENT_WAIT_LIST);
}

bool __is_launchable(ulong16 command) {
    global uint *nursery = __nursery();
    ulong3 offset = command.s123, whole = command.s456, group = command.s789;
    if (command.s0 - 1 > 2 || any(whole > UINT_MAX) || any(offset + whole < offset))
        return false;
    if (!any(group != 0))
        return true;
    uint3 sizes = convert_uint3_sat(group);
    if (any(sizes - 1 >= vload3(0, nursery + $items)) || __items_in(group) > __block_row((uint)command.sb)[$largest])
        return false;
    return !nursery[$uniform] || !any(convert_uint3(whole) % sizes != 0);
}

// Every child starts after its parent's end, which is right for all three flags.
int __enqueue_kernel(ulong16 command, uint waits, const generic ulong *list, generic ulong *result,
                     const generic void *captures, const generic ulong *sizes) {
    command.s789 = __group_of(command);
    command.s25 = command.s0 > 1 ? command.s25 : (ulong2)(0, 1);
    command.s36 = command.s0 > 2 ? command.s36 : (ulong2)(0, 1);
    if (command.se > CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP)
        return CLK_ENQUEUE_FAILURE;
    if (!__is_launchable(command))
        return __refusal(CLK_INVALID_NDRANGE);
    global uint *row = __block_row((uint)command.sb);
    ulong memory = row[$variables];
    for (uint i = 0; i < row[$locals]; i++) {
        if (sizes[i] == 0)
            return __refusal(CLK_INVALID_ARG_SIZE);
        memory = (memory + 127) / 128 * 128 + min(sizes[i], (ulong)UINT_MAX);
    }
    if (memory > __nursery()[$memory])
        return __refusal(CLK_OUT_OF_RESOURCES);
    return __submit(command, waits, list, result, captures, sizes);
}
