//! Shared virtual memory.

use crate::client::*;

#[test]
fn kernels_follow_the_hosts_pointers() {
    let s = Session::new();
    let [values, table] = [400, 16].map(|size| call!(clSVMAlloc(s.context, 0, size, 0)));
    assert_eq!(enqueue!(clEnqueueSVMMemFill(s.queue, values, input(&3), 4, 400)), CL_SUCCESS);
    assert_eq!(
        enqueue!(clEnqueueSVMMemcpy(s.queue, CL_TRUE, values.wrapping_byte_add(40), input(&[50, 60]), 8)),
        CL_SUCCESS
    );
    assert_eq!(enqueue!(clEnqueueSVMMap(s.queue, CL_TRUE, CL_MAP_WRITE, table, 16)), CL_SUCCESS);
    poke(table, &[values, values.wrapping_byte_add(44)]);
    assert_eq!(enqueue!(clEnqueueSVMUnmap(s.queue, table)), CL_SUCCESS);

    let source = "kernel void k(global int *out, global ulong *table, global int *inner) {
        out[get_global_id(0)] = *(global int *)table[get_global_id(0)] + inner[-1]; }";
    let kernel = s.kernel(source);
    ok!(clSetKernelArgSVMPointer(kernel, 1, table));
    ok!(clSetKernelArgSVMPointer(kernel, 2, values.wrapping_byte_add(44)));
    ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, input(&values)));
    assert_eq!(s.results(kernel, 2), [53, 110]);

    let buffer = make!(clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, 12, values.wrapping_byte_add(36))).unwrap();
    assert_eq!(get!(u32, clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER)), CL_TRUE);
    assert_eq!(s.read::<i32>(buffer), [3, 50, 60]);
}

#[test]
fn bad_requests_and_freed_pointers_are_refused() {
    let s = Session::new();
    for (flags, size, align) in [(0, 0, 0), (0, usize::MAX, 0), (0, 8, 3), (CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0)] {
        assert!(call!(clSVMAlloc(s.context, flags, size, align)).is_null());
    }
    let pointer = call!(clSVMAlloc(s.context, 0, 64, 0));
    let map = |size| enqueue!(clEnqueueSVMMap(s.queue, CL_TRUE, CL_MAP_READ, pointer, size));
    assert_eq!([map(65), map(64)], [CL_INVALID_VALUE, CL_SUCCESS]);
    assert_eq!(
        enqueue!(clEnqueueSVMMemcpy(s.queue, CL_TRUE, pointer, pointer.wrapping_byte_add(4), 8)),
        CL_MEM_COPY_OVERLAP
    );
    assert_eq!(enqueue!(clEnqueueSVMFree(s.queue, 1, [pointer].as_mut_ptr().cast(), None, null_mut())), CL_SUCCESS);
    ok!(clFinish(s.queue));
    assert_eq!(map(64), CL_INVALID_VALUE);
}

#[test]
fn a_pointer_that_was_not_listed_works() {
    let s = Session::new();
    let kernel = s.kernel("kernel void k(global int *out, ulong at) { *out = (*(global int *)at)++; }");
    let value = call!(clSVMAlloc(s.context, 0, 4, 0));
    assert_eq!(enqueue!(clEnqueueSVMMemFill(s.queue, value, input(&41), 4, 4)), CL_SUCCESS);
    set_arg(kernel, 1, &value);
    assert_eq!([s.results(kernel, 1), s.results(kernel, 1)], [[41], [42]]);
}
