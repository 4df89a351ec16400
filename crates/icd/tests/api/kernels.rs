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
        (scratch(0), CL_SUCCESS),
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
    assert_eq!(qualifiers, u64::from(CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT));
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
    assert_eq!((set_arg(kernel, 0, &s.buffer(&[0])), s.launch(kernel, &[1], &[])), (CL_SUCCESS, CL_SUCCESS));
    assert_eq!((call!(clFinish(s.queue)), secret), (CL_OUT_OF_RESOURCES, 42));
}

#[test]
fn a_null_global_size_is_an_empty_range() {
    let s = Session::new();
    let (kernel, out) = (s.kernel("kernel void k(global int *out) { *out = 1; }"), s.buffer(&[0]));
    set_arg(kernel, 0, &out);
    assert_eq!(enqueue!(clEnqueueNDRangeKernel(s.queue, kernel, 2, null(), null(), null())), CL_SUCCESS);
    assert_eq!(s.read::<i32>(out), [0]);
}

#[test]
fn a_missing_or_foreign_object_is_named() {
    let s = Session::new();
    let kernel = s.kernel("kernel void k(global int *out, image2d_t picture, sampler_t s) {}");
    let codes = [0, 1, 2].map(|index| call!(clSetKernelArg(kernel, index, size_of::<Handle>(), null())));
    assert_eq!(codes, [CL_SUCCESS, CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER]);
    assert_eq!(set_arg(kernel, 0, &Session::new().buffer(&[0])), CL_INVALID_CONTEXT);
}

#[test]
fn every_argument_may_be_a_buffer() {
    let s = Session::new();
    let count = get!(usize, clGetDeviceInfo(s.device, CL_DEVICE_MAX_PARAMETER_SIZE)) / 8;
    let each = |text: fn(usize) -> String| (1..count).map(text).collect::<String>();
    let (parameters, terms) = (each(|n| format!(", constant int *a{n}")), each(|n| format!(" + a{n}[i]")));
    let kernel = s.kernel(&format!(
        "kernel void k(global int *out{parameters}) {{ int i = get_global_id(0); out[i] = 0{terms}; }}"
    ));
    (1..count as i32).for_each(|n| assert_eq!(set_arg(kernel, n as u32, &s.buffer(&[1, n])), CL_SUCCESS));
    assert_eq!(s.results(kernel, 2), [count as i32 - 1, (1..count as i32).sum()]);
}

#[test]
fn a_prime_range_is_covered_once_whatever_groups_it_gets() {
    let s = Session::new();
    let source = "kernel void k(global int *out) {
        size_t x = get_global_id(0) - 5, y = get_global_id(1) - 7;
        out[y * get_global_size(0) + x] += 1 + x + 1000 * y;
    }";
    for (options, [width, height]) in [("", [521, 3]), ("", [3, 521]), ("-cl-std=CL3.0", [521, 3])] {
        let (kernel, out) = (s.kernel_of(s.source(source), options), s.buffer(&vec![0; width * height]));
        set_arg(kernel, 0, &out);
        let (offset, global) = ([5, 7], [width, height]);
        assert_eq!(
            enqueue!(clEnqueueNDRangeKernel(s.queue, kernel, 2, offset.as_ptr(), global.as_ptr(), null())),
            CL_SUCCESS
        );
        let expected = (0..width * height).map(|at| (1 + at % width + 1000 * (at / width)) as i32);
        assert!(s.read::<i32>(out).into_iter().eq(expected), "{options} {global:?}");
    }
    let observer = s.kernel("kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }");
    assert_eq!(s.results(observer, 1031), [1; 1031]);
}

#[test]
fn as_many_groups_as_compute_units_run_at_once_after_short_launches_and_beside_another_queue() {
    let first = Session::new();
    let groups = get!(u32, clGetDeviceInfo(first.device, CL_DEVICE_MAX_COMPUTE_UNITS)) as usize;
    let meet = |s: Session| {
        let kernel = s.kernel(
            "kernel void k(volatile global int *count, int goal) {
                if (get_local_id(0) == 0) { atomic_inc(count); while (atomic_add(count, 0) < goal) {} }
                barrier(CLK_GLOBAL_MEM_FENCE); }",
        );
        let count = s.buffer(&[0]);
        set_arg(kernel, 0, &count);
        for launch in 1..=60 {
            let total = launch * groups as i32;
            set_arg(kernel, 1, &if launch % 20 > 10 { total } else { 0 });
            assert_eq!((s.launch(kernel, &[16 * groups], &[16]), s.read::<i32>(count)), (CL_SUCCESS, vec![total]));
        }
    };
    std::thread::scope(|scope| {
        let first = &first;
        scope.spawn(move || meet(first.with_queue(0)));
        meet(*first);
    });
}
