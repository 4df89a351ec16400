//! Arguments, kernel queries and the sizes of launches.

use crate::client::*;

#[test]
fn arguments_are_checked() {
    let s = Session::new();
    let kernel = s.kernel("kernel void k(global int *out, short n, local int *scratch, sampler_t s) { *out = n; }");
    let sampler = make!(clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST)).unwrap();
    let scratch = |size| call!(clSetKernelArg(kernel, 2, size, null()));
    let codes = [
        (set_arg(kernel, 4, &0), CL_INVALID_ARG_INDEX),
        (set_arg(kernel, 0, &0), CL_INVALID_ARG_SIZE),
        (set_arg(kernel, 0, &12_345usize), CL_INVALID_MEM_OBJECT),
        (set_arg(kernel, 0, &sampler), CL_INVALID_MEM_OBJECT),
        (set_arg(kernel, 0, &s.buffer(&[0])), CL_SUCCESS),
        (set_arg(kernel, 1, &0), CL_INVALID_ARG_SIZE),
        (call!(clSetKernelArg(kernel, 1, 2, null())), CL_INVALID_ARG_VALUE),
        (set_arg(kernel, 1, &9i16), CL_SUCCESS),
        (set_arg(kernel, 2, &0), CL_INVALID_ARG_VALUE),
        (scratch(0), CL_INVALID_ARG_SIZE),
        (scratch(usize::MAX), CL_SUCCESS),
        (set_arg(kernel, 3, &s.queue), CL_INVALID_SAMPLER),
        (s.launch(kernel, &[1], &[]), CL_INVALID_KERNEL_ARGS),
        (set_arg(kernel, 3, &sampler), CL_SUCCESS),
        (s.launch(kernel, &[1], &[]), CL_OUT_OF_RESOURCES),
        (scratch(100), CL_SUCCESS),
    ];
    assert_eq!(codes.map(|(code, _)| code), codes.map(|(_, expected)| expected));
    assert!(s.heard.entries()[0].contains("local memory"));
    assert_eq!(get!(u64, clGetKernelWorkGroupInfo(kernel, null_mut(), CL_KERNEL_LOCAL_MEM_SIZE)), 100);
    assert_eq!(s.results(kernel, 1), [9]);
}

#[test]
fn launches_and_clones_keep_the_arguments_of_their_moment() {
    let s = Session::new();
    let kernel = s.kernel("kernel void k(global int *out, int digit) { *out = *out * 10 + digit; }");
    let (out, gate) = (s.buffer(&[0]), make!(clCreateUserEvent(s.context)).unwrap());
    ok!(clEnqueueWaitForEvents(s.queue, 1, &gate));
    set_arg(kernel, 0, &out);
    set_arg(kernel, 1, &1);
    let clone = make!(clCloneKernel(kernel)).unwrap();
    for digit in [2, 3] {
        set_arg(kernel, 1, &digit);
        assert_eq!(enqueue!(clEnqueueTask(s.queue, kernel)), CL_SUCCESS);
    }
    ok!(clReleaseKernel(kernel));
    s.launch(clone, &[1], &[]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(s.read::<i32>(out), [231]);
    ok!(clReleaseMemObject(out));
    assert_eq!(s.launch(clone, &[1], &[]), CL_INVALID_KERNEL_ARGS);
}

#[test]
fn sizes_are_checked_and_groups_may_be_uneven_from_opencl_c_2() {
    let s = Session::new();
    let source = "kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }";
    let [old, new] = ["", "-cl-std=CL3.0"].map(|options| s.kernel_of(s.source(source), options));
    let required = s.kernel(&format!("__attribute__((reqd_work_group_size(5, 1, 1))) {source}"));
    let out = s.buffer(&[0; 5]);
    assert_eq!([old, new, required].map(|kernel| set_arg(kernel, 0, &out)), [CL_SUCCESS; 3]);
    let cases: [(Handle, &[usize], &[usize], cl_int); 8] = [
        (old, &[1; 4], &[], CL_INVALID_WORK_DIMENSION),
        (old, &[1 << 32], &[], CL_INVALID_GLOBAL_WORK_SIZE),
        (old, &[5], &[3], CL_INVALID_WORK_GROUP_SIZE),
        (new, &[5], &[0], CL_INVALID_WORK_GROUP_SIZE),
        (new, &[5, 5], &[1 << 32, 1 << 32], CL_INVALID_WORK_GROUP_SIZE),
        (required, &[5], &[1], CL_INVALID_WORK_GROUP_SIZE),
        (old, &[0], &[], CL_SUCCESS),
        (new, &[5], &[3], CL_SUCCESS),
    ];
    for (kernel, global, local, code) in cases {
        assert_eq!(s.launch(kernel, global, local), code, "{global:?} {local:?}");
    }
    assert_eq!(s.read::<i32>(out), [3, 3, 3, 2, 2]);
    assert_eq!(enqueue!(clEnqueueNDRangeKernel(s.queue, old, 1, &usize::MAX, &2, null())), CL_INVALID_GLOBAL_OFFSET);
    assert_eq!(s.results(required, 10), [5; 10]);
}

#[test]
fn sub_group_queries_agree_with_the_kernel() {
    let s = Session::new();
    let source = "__attribute__((intel_reqd_sub_group_size(8))) __attribute__((reqd_work_group_size(20, 1, 1)))
        kernel void k(global int *out) { out[get_global_id(0)] = get_num_sub_groups() * 100 + get_max_sub_group_size(); }";
    let kernel = s.kernel_of(s.source(source), "-cl-std=CL3.0");
    let ask =
        |name, given: usize| query!(usize, clGetKernelSubGroupInfo(kernel, s.device, name, 8, input(&given))).unwrap();
    assert_eq!(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 20), [8]);
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 20), [3]);
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 3), [20, 1, 1]);
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 4), [0, 0, 0]);
    assert_eq!(s.results(kernel, 20), [308; 20]);
}

#[test]
fn argument_information_is_kept_on_request() {
    let s = Session::new();
    let source = "kernel void k(constant unsigned int *restrict table, write_only image2d_t picture) {}";
    assert_eq!(
        query!(u8, clGetKernelArgInfo(s.kernel(source), 0, CL_KERNEL_ARG_NAME)),
        Err(CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
    );
    let kernel = s.kernel_of(s.source(source), "-cl-kernel-arg-info");
    assert_eq!(text!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME)), "table");
    assert_eq!(text!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME)), "uint*");
    let qualifiers = get!(u64, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER));
    assert_eq!(qualifiers, (CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT).into());
    assert_eq!(
        get!(u32, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_ADDRESS_QUALIFIER)),
        CL_KERNEL_ARG_ADDRESS_CONSTANT
    );
    assert_eq!(
        get!(u32, clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_ACCESS_QUALIFIER)),
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY
    );
}

#[test]
fn a_kernel_cannot_reach_the_hosts_memory() {
    let s = Session::new();
    let kernel =
        s.kernel("kernel void k(global int *out, ulong at) { *out = *(global int *)at; *(global int *)at = 1; }");
    let mut secret = 42;
    set_arg(kernel, 1, &output(&mut secret));
    assert_eq!((s.results(kernel, 1), secret), (vec![0], 42));
}
