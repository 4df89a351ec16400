//! Device-side queues, and the kernels that kernels enqueue.

use std::ffi::CStr;

use crate::client::*;

const SOURCE: &str = include_str!("children.cl");
const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

fn device_queue(s: &Session, flags: u64, size: u64) -> Result<Handle, cl_int> {
    let properties = [CL_QUEUE_PROPERTIES.into(), flags, CL_QUEUE_SIZE.into(), size, 0];
    make!(clCreateCommandQueueWithProperties(s.context, s.device, properties.as_ptr()))
}

fn with_default_queue() -> Session {
    let s = Session::new();
    device_queue(&s, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 1 << 20).unwrap();
    s
}

fn named(program: Handle, name: &CStr) -> Handle {
    make!(clCreateKernel(program, name.as_ptr())).unwrap()
}

/// Runs one work-item on a buffer of 16 numbers.
fn run(s: &Session, kernel: Handle) -> Result<Vec<i32>, cl_int> {
    let out = s.buffer(&[0; 16]);
    assert_eq!((set_arg(kernel, 0, &out), s.launch(kernel, &[1], &[])), (CL_SUCCESS, CL_SUCCESS));
    match call!(clFinish(s.queue)) {
        CL_SUCCESS => Ok(s.read(out)),
        code => Err(code),
    }
}

fn kernel(s: &Session, body: &str, options: &str) -> Handle {
    let source = format!("kernel void k(global int *out) {{ queue_t q = get_default_queue(); {body} }}");
    s.kernel_of(s.source(&source), &format!("-cl-std=CL3.0 {options}"))
}

#[test]
fn children_run_before_their_parent_completes() {
    let s = with_default_queue();
    for program in s.in_every_form(SOURCE) {
        assert_eq!(text!(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES)), "recursion;shapes;events;flood");
        let results = |name| run(&s, named(program, name)).unwrap();
        assert_eq!(results(c"recursion"), Vec::from_iter((0..16).map(|i| 3 * i)));
        assert_eq!(results(c"shapes"), Vec::from_iter((0..16).map(|i| 2 * (5 + ((i % 4) ^ 1) + 100 * (7 + i / 4)))));
        assert_eq!(results(c"events")[..3], [1234, 1, 1]);

        let flood = named(program, c"flood");
        assert_eq!(get!(u32, clGetKernelInfo(flood, CL_KERNEL_NUM_ARGS)), 2);
        assert_eq!(
            [set_arg(flood, 1, &s.queue), set_arg(flood, 2, &s.queue)],
            [CL_INVALID_DEVICE_QUEUE, CL_INVALID_ARG_INDEX]
        );
        assert_eq!(set_arg(flood, 1, &device_queue(&s, ON_DEVICE, 4096).unwrap()), CL_SUCCESS);
        let &[taken, ran, status, ..] = &run(&s, flood).unwrap()[..] else { unreachable!() };
        assert!((32..1000).contains(&taken), "{taken}");
        assert_eq!((ran, status), (taken, -101));
    }
}

#[test]
fn a_debug_build_says_why_a_command_is_refused() {
    let body = "
        clk_event_t event = CLK_NULL_EVENT;
        void (^plain)(void) = ^{ out[15] = 1; };
        void (^with_local)(local void *) = ^(local void *p) { out[15] = 1; };
        out[0] = enqueue_kernel(CLK_NULL_QUEUE, 0, ndrange_1D(1), plain);
        out[1] = enqueue_kernel(q, 0, ndrange_1D(1 << 20, get_kernel_work_group_size(plain) + 1), plain);
        out[2] = enqueue_kernel(q, 0, ndrange_1D(1ul << 32), plain);
        out[3] = enqueue_kernel(q, 0, ndrange_1D(1), 1, &event, NULL, plain);
        out[4] = enqueue_kernel(q, 0, ndrange_1D(1), with_local, 0u);
        out[5] = enqueue_kernel(q, 0, ndrange_1D(1), with_local, 1ul << 32);
        out[6] = enqueue_kernel(q, 0, ndrange_1D(0), plain);
        while (is_valid_event(create_user_event()))
            out[8]++;
        out[7] = enqueue_kernel(q, 0, ndrange_1D(1), 0, NULL, &event, plain);";
    let s = with_default_queue();
    let events = get!(u32, clGetDeviceInfo(s.device, CL_DEVICE_MAX_ON_DEVICE_EVENTS)) as i32;
    let results = |options| run(&s, kernel(&s, body, options)).unwrap();
    assert_eq!(results("-g"), [-102, -160, -160, -57, -51, -5, 0, -100, events, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(results("")[..9], [-101, -101, -101, -101, -101, -101, 0, -101, events]);
}

#[test]
fn a_command_that_can_never_run_fails_its_root() {
    let s = with_default_queue();
    for (ending, reason) in [("", "never completes"), ("set_user_event_status(e, -3);", "negative status")] {
        let body = format!(
            "clk_event_t e = create_user_event(); enqueue_kernel(q, 0, ndrange_1D(1), 1, &e, NULL, ^{{}}); {ending}"
        );
        assert_eq!(run(&s, kernel(&s, &body, "")), Err(CL_OUT_OF_RESOURCES));
        assert!(s.heard.entries().last().is_some_and(|heard| heard.contains(reason)), "{:?}", s.heard.entries());
    }
}

#[test]
fn a_block_captures_images_and_pipes() {
    let s = with_default_queue();
    let source = "kernel void k(global int *out, image2d_t a, image2d_t b, write_only pipe int to, pipe int from) {
        const sampler_t nearest = CLK_FILTER_NEAREST;
        clk_event_t written;
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 0, NULL, &written, ^{
            int sum = 10 * read_imagei(b, nearest, (int2)0).x + read_imagei(a, (int2)0).x;
            write_pipe(to, &sum);
        });
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 1, &written, NULL, ^{ read_pipe(from, out); });
    }";
    let kernel = s.kernel_of(s.source(source), "-cl-std=CL2.0");
    let mut format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_SIGNED_INT32 };
    let [a, b] = [3, 4]
        .map(|texel| make!(clCreateImage2D(s.context, CL_MEM_COPY_HOST_PTR, &mut format, 1, 1, 0, input(&texel))));
    let pipe = make!(clCreatePipe(s.context, 0, 4, 1, null()));
    for (index, object) in (1..).zip([a, b, pipe, pipe]) {
        assert_eq!(set_arg(kernel, index, &object.unwrap()), CL_SUCCESS);
    }
    assert_eq!(run(&s, kernel).unwrap()[0], 43);
}

#[test]
fn a_device_has_one_default_queue() {
    let s = Session::new();
    let default = || get!(usize, clGetCommandQueueInfo(s.queue, CL_QUEUE_DEVICE_DEFAULT));
    let kernel = kernel(&s, "out[0] = q != CLK_NULL_QUEUE; enqueue_kernel(q, 0, ndrange_1D(1), ^{ out[1] = 1; });", "");
    assert_eq!((default(), &run(&s, kernel).unwrap()[..2]), (0, &[0, 0][..]));
    assert_eq!(device_queue(&s, CL_QUEUE_ON_DEVICE, 1024), Err(CL_INVALID_VALUE));
    assert_eq!(device_queue(&s, ON_DEVICE, 1 << 40), Err(CL_INVALID_VALUE));

    let [first, again] = [(); 2].map(|()| device_queue(&s, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 1024).unwrap());
    assert_eq!((again, default()), (first, first.addr()));
    assert_eq!(get!(u32, clGetCommandQueueInfo(first, CL_QUEUE_REFERENCE_COUNT)), 2);
    assert_eq!(Session { queue: first, ..s }.launch(kernel, &[1], &[]), CL_INVALID_COMMAND_QUEUE);
    let other = device_queue(&s, ON_DEVICE, 2048).unwrap();
    ok!(clSetDefaultDeviceCommandQueue(s.context, s.device, other));
    assert_eq!((default(), &run(&s, kernel).unwrap()[..2]), (other.addr(), &[1, 1][..]));
    ok!(clReleaseCommandQueue(other));
    assert_eq!(default(), 0);
}
