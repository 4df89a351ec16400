// Vector loads and stores, and asynchronous copies.

@ T: numbers; N: vectors; A: readable
$T$N vload$N(size_t offset, const $A $T *p) = load;

@ T: numbers; N: vectors; A: writable
void vstore$N($T$N data, size_t offset, $A $T *p) = store;

@ A: readable; F: vload vloada
float $F_half(size_t offset, const $A half *p) { return __half_value(((const $A ushort *)p)[offset]); }

@ N: vectors; A: readable
float$N vload_half$N(size_t offset, const $A half *p) { return __half_value(vload$N(offset, (const $A ushort *)p)); }
float$N vloada_half$N(size_t offset, const $A half *p) { return __half_value(((const $A ushort$N *)p)[offset]); }

@ T: float double; A: writable; R: roundings; F: vstore vstorea
void $F_half$R($T data, size_t offset, $A half *p) { (($A ushort *)p)[offset] = __half_bits$R(data); }

@ T: float double; N: vectors; A: writable; R: roundings
void vstore_half$N$R($T$N data, size_t offset, $A half *p) { vstore$N(__half_bits$R(data), offset, ($A ushort *)p); }

void vstorea_half$N$R($T$N data, size_t offset, $A half *p) {
#if $N == 3
    vstore3(__half_bits$R(data), 0, ($A ushort *)p + 4 * offset);
#else
    (($A ushort$N *)p)[offset] = __half_bits$R(data);
#endif
}

// The work-items copy at once, each its share, and waiting is a barrier. A 3-vector is copied with its padding.
@ T: numbers; N,W: ~,~ 2,2 3,4 4,4 8,8 16,16; A,B,I,J: local,global,1,stride global,local,stride,1
event_t async_work_group_strided_copy($A $T$N *to, const $B $T$N *from, size_t count, size_t stride, event_t event) {
    for (uint i = __local_linear_id(); i < (uint)count; i += __local_linear_size())
        (($A $uT$W *)to)[i * $I] = ((const $B $uT$W *)from)[i * $J];
    return event;
}

event_t async_work_group_copy($A $T$N *to, const $B $T$N *from, size_t count, event_t event) {
    return async_work_group_strided_copy(to, from, count, (size_t)1, event);
}

// A checking build marks this for the checker.
@
void __note_awaited(event_t event) {}

@ A: private generic
void wait_group_events(int count, $A event_t *events) {
#ifdef cl_cruller_checks
    for (int i = 0; i < count; i++)
        __note_awaited(events[i]);
#endif
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

@ T: numbers; N: widths
void prefetch(const global $T$N *p, size_t count) {}
