// Each kernel is launched with one work-item.
#define ENQUEUE(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, __VA_ARGS__)

void split(global int *out, int first, int count) {
    if (count == 1) {
        out[first] = 3 * first;
        return;
    }
    ENQUEUE(ndrange_1D(2), ^{
        int low = count / 2;
        split(out, get_global_id(0) ? first + low : first, get_global_id(0) ? count - low : low);
    });
}

kernel void recursion(global int *out) { split(out, 0, 16); }

kernel void shapes(global int *out) {
    size_t offset[2] = {5, 7}, all[2] = {4, 4}, group[2] = {2, 4};
    struct { char scale; int4 terms; } weights = {2, (int4)(1, 10, 100, 1000)};
    ENQUEUE(ndrange_2D(offset, all, group), ^(local void *first, local void *second) {
        local int *x = first, *y = second;
        int own = get_local_linear_id();
        x[own] = get_global_id(0);
        y[own] = get_global_id(1);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_linear_id()] = weights.scale * (x[own ^ 1] * weights.terms.x + y[own] * weights.terms.z);
    }, 32u, 32u);
}

// An event completes after its command's descendants. The commands are enqueued in the order opposite to their turns.
kernel void events(global int *out) {
    clk_event_t start = create_user_event(), gate = create_user_event(), first, second, marker;
    ndrange_t one = ndrange_1D(1);
    *out = 0;
    ENQUEUE(one, 1, &gate, &second, ^{ *out = *out * 10 + 4; });
    ENQUEUE(one, 1, &start, &first, ^{
        *out = *out * 10 + 1;
        ENQUEUE(ndrange_1D(1), ^{ *out = *out * 10 + 2; });
    });
    capture_event_profiling_info(first, CLK_PROFILING_COMMAND_EXEC_TIME, out + 4);
    enqueue_marker(get_default_queue(), 1, &first, &marker);
    ENQUEUE(one, 1, &marker, NULL, ^{
        global ulong *times = (global ulong *)(out + 4);
        *out = *out * 10 + 3;
        out[1] = times[0] > 0 && times[1] >= times[0];
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
    });
    out[2] = is_valid_event(first) + 2 * is_valid_event(CLK_NULL_EVENT);
    set_user_event_status(start, CL_COMPLETE);
    release_event(start);
    release_event(first);
    release_event(second);
    release_event(marker);
}

// Counts the commands that were taken, and those that ran.
kernel void flood(global int *out, queue_t small) {
    out[0] = out[1] = 0;
    for (int i = 0; i < 1000; i++) {
        int status = enqueue_kernel(small, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ atomic_inc(out + 1); });
        if (status == CLK_SUCCESS)
            out[0]++;
        else
            out[2] = status;
    }
}
