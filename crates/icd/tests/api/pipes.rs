//! Pipes.

use std::ffi::CStr;

use crate::client::*;

const SOURCE: &str = "
    #pragma OPENCL EXTENSION cl_khr_subgroups : enable
    #define I (int)get_global_id(0)
    kernel void put(global int *out, write_only pipe int p) { int x = 100 + I; out[I] = write_pipe(p, &x); }
    kernel void get(global int *out, read_only pipe int p) { int x; out[I] = read_pipe(p, &x) ? -7 : x; }
    kernel void count(global int *out, read_only pipe int p) { out[I] = I ? get_pipe_max_packets(p) : get_pipe_num_packets(p); }
    kernel void put_long(global int *out, write_only pipe long p) { long x = -1; out[I] = write_pipe(p, &x); }

    // The reservations end in the other order, and the last write lies outside its own.
    kernel void put_runs(global int *out, write_only pipe int p) {
        reserve_id_t first = reserve_write_pipe(p, 2), second = reserve_write_pipe(p, 3);
        for (int i = 0; i < 5; i++)
            i < 2 ? write_pipe(p, first, i, &i) : write_pipe(p, second, i - 2, &i);
        int stray = 99;
        *out = write_pipe(p, first, 2, &stray) + 10 * is_valid_reserve_id(reserve_write_pipe(p, 1000));
        commit_write_pipe(p, second);
        commit_write_pipe(p, first);
    }

    #define TOGETHER(G, SIZE, ID) \\
        kernel void G##_put(global int *out, write_only pipe int p) { \\
            reserve_id_t id = G##_reserve_write_pipe(p, SIZE); \\
            int x = ID; \\
            out[I] = write_pipe(p, id, ID, &x); \\
            G##_commit_write_pipe(p, id); \\
        } \\
        kernel void G##_get(global int *out, read_only pipe int p) { \\
            reserve_id_t id = G##_reserve_read_pipe(p, SIZE); \\
            read_pipe(p, id, ID, &out[I]); \\
            out[I] -= ID; \\
            G##_commit_read_pipe(p, id); \\
        }
    TOGETHER(work_group, get_local_size(0), get_local_id(0))
    TOGETHER(sub_group, get_sub_group_size(), get_sub_group_local_id())";

fn pipe(s: &Session, packets: u32) -> Handle {
    make!(clCreatePipe(s.context, 0, 4, packets, null())).unwrap()
}

fn run(s: &Session, program: Handle, name: &CStr, pipe: Handle, items: usize) -> Vec<i32> {
    let kernel = make!(clCreateKernel(program, name.as_ptr())).unwrap();
    assert_eq!(set_arg(kernel, 1, &pipe), CL_SUCCESS);
    s.results(kernel, items)
}

#[test]
fn packets_pass_through_and_a_full_pipe_keeps_them() {
    let s = Session::new();
    for program in s.in_every_form(SOURCE) {
        let small = pipe(&s, 37);
        let run = |name, items| run(&s, program, name, small, items);
        // Each round goes further round the ring.
        for _ in 0..3 {
            let statuses = run(c"put", 64);
            let mut kept: Vec<i32> =
                (100..).zip(&statuses).filter(|(_, status)| **status == 0).map(|(x, _)| x).collect();
            assert_eq!((kept.len(), run(c"count", 2)), (37, vec![37, 37]));
            let mut read = run(c"get", 40);
            read.sort();
            kept.splice(..0, [-7; 3]);
            assert_eq!(read, kept);
        }
        assert_eq!(run(c"put_long", 1), [-1]);
        assert_eq!(run(c"put_runs", 1), [-1]);
        assert_eq!([(); 6].map(|()| run(c"get", 1)[0]), [0, 1, 2, 3, 4, -7]);
    }
}

#[test]
fn groups_reserve_together() {
    let s = Session::new();
    for program in s.in_every_form(SOURCE) {
        for [put, get] in [[c"work_group_put", c"work_group_get"], [c"sub_group_put", c"sub_group_get"]] {
            let pipe = pipe(&s, 512);
            assert_eq!([run(&s, program, put, pipe, 512), run(&s, program, get, pipe, 512)], [[0; 512]; 2]);
            assert_eq!(run(&s, program, c"count", pipe, 1), [0]);
        }
    }
}

#[test]
fn a_pipe_is_no_buffer() {
    let s = Session::new();
    let (pipe, buffer) = (pipe(&s, 5), s.buffer(&[0]));
    assert_eq!(get!(u32, clGetMemObjectInfo(pipe, CL_MEM_TYPE)), CL_MEM_OBJECT_PIPE);
    assert_eq!([CL_PIPE_PACKET_SIZE, CL_PIPE_MAX_PACKETS].map(|name| get!(u32, clGetPipeInfo(pipe, name))), [4, 5]);
    assert_eq!(query!(u32, clGetPipeInfo(buffer, CL_PIPE_PACKET_SIZE)), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(enqueue!(clEnqueueFillBuffer(s.queue, pipe, input(&0), 4, 0, 4)), CL_INVALID_MEM_OBJECT);
    for (size, packets) in [(0, 1), (1, 0), (1 << 20, 1), (4, u32::MAX)] {
        assert_eq!(make!(clCreatePipe(s.context, 0, size, packets, null())), Err(CL_INVALID_PIPE_SIZE));
    }
    assert_eq!(make!(clCreatePipe(s.context, CL_MEM_READ_ONLY, 4, 4, null())), Err(CL_INVALID_VALUE));

    let source = s.source("kernel void k(global int *out, write_only pipe uint p) {}");
    let kernel = s.kernel_of(source, "-cl-std=CL3.0 -cl-kernel-arg-info");
    assert_eq!([set_arg(kernel, 0, &pipe), set_arg(kernel, 1, &buffer)], [CL_INVALID_MEM_OBJECT; 2]);
    assert_eq!(text!(clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_TYPE_NAME)), "uint");
    assert_eq!(
        get!(u64, clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_TYPE_QUALIFIER)),
        u64::from(CL_KERNEL_ARG_TYPE_PIPE)
    );
    assert_eq!(
        get!(u32, clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_ACCESS_QUALIFIER)),
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY
    );
}
