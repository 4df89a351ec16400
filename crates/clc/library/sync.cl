// GCC's `__sync_` functions, which Clang has too. Each is sequentially consistent.

@ T: int uint long ulong; A: global local generic; F,O: add,+ sub,- and,& or,| xor,^
$T __sync_fetch_and_$F(volatile $A $T *p, $T value) { return atomic_fetch_$F((volatile $A atomic_$T *)p, value); }
$T __sync_$F_and_fetch(volatile $A $T *p, $T value) { return __sync_fetch_and_$F(p, value) $O value; }

@ T,U: int,~ uint,u long,~ ulong,u; A: global local generic; F: min max
$T __sync_fetch_and_$U$F(volatile $A $T *p, $T value) { return atomic_fetch_$F((volatile $A atomic_$T *)p, value); }

@ T: int uint long ulong; A: global local generic
$T __sync_swap(volatile $A $T *p, $T value) { return atomic_exchange((volatile $A atomic_$T *)p, value); }
$T __sync_lock_test_and_set(volatile $A $T *p, $T value) { return __sync_swap(p, value); }
void __sync_lock_release(volatile $A $T *p) { __sync_swap(p, ($T)0); }

$T __sync_val_compare_and_swap(volatile $A $T *p, $T expected, $T value) {
    atomic_compare_exchange_strong((volatile $A atomic_$T *)p, &expected, value);
    return expected;
}

bool __sync_bool_compare_and_swap(volatile $A $T *p, $T expected, $T value) {
    return __sync_val_compare_and_swap(p, expected, value) == expected;
}

$T __sync_fetch_and_nand(volatile $A $T *p, $T value) {
    $T old = *p;
    while (!atomic_compare_exchange_strong((volatile $A atomic_$T *)p, &old, ~(old & value))) {}
    return old;
}

$T __sync_nand_and_fetch(volatile $A $T *p, $T value) { return ~(__sync_fetch_and_nand(p, value) & value); }

@
void __sync_synchronize(void) { __release(memory_order_seq_cst, memory_scope_device); }
