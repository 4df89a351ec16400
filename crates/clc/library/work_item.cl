// Work-item functions, barriers, fences and address spaces.

@ Q: global_id local_id group_id global_offset global_size local_size enqueued_local_size num_groups
size_t get_$Q(uint dim) = $Q;

@
uint get_work_dim(void) = work_dim;

size_t get_global_linear_id(void) {
    size_t plane = get_global_id(2) - get_global_offset(2);
    size_t row = plane * get_global_size(1) + get_global_id(1) - get_global_offset(1);
    return row * get_global_size(0) + get_global_id(0) - get_global_offset(0);
}

size_t get_local_linear_id(void) { return __local_linear_id(); }

uint __local_linear_id(void) {
    uint row = (uint)get_local_id(2) * (uint)get_local_size(1) + (uint)get_local_id(1);
    return row * (uint)get_local_size(0) + (uint)get_local_id(0);
}

@ Q: local enqueued_local
uint __$Q_linear_size(void) { return (uint)get_$Q_size(0) * (uint)get_$Q_size(1) * (uint)get_$Q_size(2); }

@
void barrier(cl_mem_fence_flags flags) = barrier;
void work_group_barrier(cl_mem_fence_flags flags) = barrier;
void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) = barrier;
void __fence(cl_mem_fence_flags flags, memory_scope scope) = fence;

@ F: mem read_mem write_mem
void $F_fence(cl_mem_fence_flags flags) = fence;

@ A: global local private
bool __is_$A(const generic void *p) = in_space $A;
$A void *__to_$A(generic void *p) { return __is_$A(p) ? ($A void *)p : ($A void *)0; }

@
cl_mem_fence_flags get_fence(generic void *p) { return __is_local(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE; }
