// Atomics: those of OpenCL C 1.x, then those of C11.

@ P: atomic atom; T: int uint long ulong; A: global local generic; F: add sub and or xor xchg
$T $P_$F(volatile $A $T *p, $T value) = atomic $F;

@ P: atomic atom; T: int uint long ulong; A: global local generic
$T $P_min(volatile $A $T *p, $T value) = atomic min_$signT;
$T $P_max(volatile $A $T *p, $T value) = atomic max_$signT;
$T $P_cmpxchg(volatile $A $T *p, $T expected, $T value) = atomic cmpxchg;
$T $P_inc(volatile $A $T *p) { return atomic_add(p, ($T)1); }
$T $P_dec(volatile $A $T *p) { return atomic_sub(p, ($T)1); }

@ P: atomic atom; A: global local generic
float $P_xchg(volatile $A float *p, float value) { return as_float(atomic_xchg((volatile $A int *)p, as_int(value))); }

// What 1.x lacks, for the C11 functions to build on.
@ A: global local generic
short __atomic_or(volatile $A short *p, short value) = atomic or;
short __atomic_xchg(volatile $A short *p, short value) = atomic xchg;

@ T: floats; A: global local generic
$T __atomic_add(volatile $A $T *p, $T value) = atomic fadd;
$T __atomic_min(volatile $A $T *p, $T value) = atomic fmin;
$T __atomic_max(volatile $A $T *p, $T value) = atomic fmax;
$T __atomic_sub(volatile $A $T *p, $T value) { return __atomic_add(p, -value); }

// An ordered operation is a relaxed one between fences. With constant arguments, at most one fence is left of these.
@
void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    if (order == memory_order_relaxed)
        return;
    if (flags == CLK_LOCAL_MEM_FENCE)
        mem_fence(CLK_LOCAL_MEM_FENCE);
    else if (flags & CLK_IMAGE_MEM_FENCE)
        __fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE, memory_scope_device);
    else if (scope == memory_scope_device || scope == memory_scope_all_svm_devices)
        __fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    else
        mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

@ F,O: release,acquire acquire,release
void __$F(memory_order order, memory_scope scope) {
    if (order != memory_order_$O)
        atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, order, scope);
}

@ T: int uint long ulong; P: ~; F: add sub and or xor min max
@ or T: floats; P: __; F: add sub min max
@ A: global local generic
$T atomic_fetch_$F_explicit(volatile $A atomic_$T *p, $T value, memory_order order, memory_scope scope) {
    __release(order, scope);
    $T old = $Patomic_$F((volatile $A $T *)p, value);
    __acquire(order, scope);
    return old;
}

$T atomic_fetch_$F_explicit(volatile $A atomic_$T *p, $T value, memory_order order) {
    return atomic_fetch_$F_explicit(p, value, order, memory_scope_device);
}

$T atomic_fetch_$F(volatile $A atomic_$T *p, $T value) {
    return atomic_fetch_$F_explicit(p, value, memory_order_seq_cst);
}

@ T: int uint long ulong float double; P: ~
@ or T: half; P: __
@ A: global local generic
void atomic_init(volatile $A atomic_$T *p, $T value) { *(volatile $A $T *)p = value; }

$T atomic_exchange_explicit(volatile $A atomic_$T *p, $T value, memory_order order, memory_scope scope) {
    __release(order, scope);
    $iT old = $Patomic_xchg((volatile $A $iT *)p, as_$iT(value));
    __acquire(order, scope);
    return as_$T(old);
}

$T atomic_exchange_explicit(volatile $A atomic_$T *p, $T value, memory_order order) {
    return atomic_exchange_explicit(p, value, order, memory_scope_device);
}

$T atomic_exchange(volatile $A atomic_$T *p, $T value) {
    return atomic_exchange_explicit(p, value, memory_order_seq_cst);
}

$T atomic_load_explicit(volatile $A atomic_$T *p, memory_order order, memory_scope scope) {
    __release(order, scope);
    $iT old = $Patomic_or((volatile $A $iT *)p, ($iT)0);
    __acquire(order, scope);
    return as_$T(old);
}

$T atomic_load_explicit(volatile $A atomic_$T *p, memory_order order) {
    return atomic_load_explicit(p, order, memory_scope_device);
}

$T atomic_load(volatile $A atomic_$T *p) { return atomic_load_explicit(p, memory_order_seq_cst); }

void atomic_store_explicit(volatile $A atomic_$T *p, $T value, memory_order order, memory_scope scope) {
    atomic_exchange_explicit(p, value, order, scope);
}

void atomic_store_explicit(volatile $A atomic_$T *p, $T value, memory_order order) {
    atomic_exchange_explicit(p, value, order);
}

void atomic_store(volatile $A atomic_$T *p, $T value) { atomic_exchange(p, value); }

@ T: int uint long ulong float double; A: global local generic; B: writable
@ F: atomic_compare_exchange_strong atomic_compare_exchange_weak
bool $F_explicit(volatile $A atomic_$T *p, $B $T *expected, $T value, memory_order success, memory_order failure,
                 memory_scope scope) {
    $iT wanted = as_$iT(*expected);
    __release(success, scope);
    $iT old = atomic_cmpxchg((volatile $A $iT *)p, wanted, as_$iT(value));
    __acquire(success == memory_order_relaxed || success == memory_order_release ? failure : success, scope);
    if (old != wanted)
        *expected = as_$T(old);
    return old == wanted;
}

bool $F_explicit(volatile $A atomic_$T *p, $B $T *expected, $T value, memory_order success, memory_order failure) {
    return $F_explicit(p, expected, value, success, failure, memory_scope_device);
}

bool $F(volatile $A atomic_$T *p, $B $T *expected, $T value) {
    return $F_explicit(p, expected, value, memory_order_seq_cst, memory_order_seq_cst);
}

@ A: global local generic; F,R,V,K: test_and_set,bool,1,return clear,void,0,~
$R atomic_flag_$F_explicit(volatile $A atomic_flag *p, memory_order order, memory_scope scope) {
    $K atomic_exchange_explicit((volatile $A atomic_int *)p, $V, order, scope);
}

$R atomic_flag_$F_explicit(volatile $A atomic_flag *p, memory_order order) {
    $K atomic_flag_$F_explicit(p, order, memory_scope_device);
}

$R atomic_flag_$F(volatile $A atomic_flag *p) { $K atomic_flag_$F_explicit(p, memory_order_seq_cst); }
