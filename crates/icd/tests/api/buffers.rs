//! Buffers and their transfers.

use crate::client::*;

fn counting(len: usize) -> Vec<u8> {
    (0..len).map(|index| index as u8).collect()
}

fn sub_buffer(buffer: Handle, flags: u64, origin: usize, size: usize) -> Result<Handle, cl_int> {
    make!(clCreateSubBuffer(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION, input(&cl_buffer_region { origin, size })))
}

fn map(s: Session, buffer: Handle, flags: u64, offset: usize, size: usize) -> Result<*mut c_void, cl_int> {
    make!(clEnqueueMapBuffer(s.queue, buffer, CL_TRUE, flags, offset, size, 0, null(), null_mut()))
}

#[test]
fn creation_checks_its_arguments() {
    let s = Session::new();
    let create = |flags, size, host| make!(clCreateBuffer(s.context, flags, size, host));
    assert_eq!(create(0, 0, null_mut()), Err(CL_INVALID_BUFFER_SIZE));
    assert_eq!(create(0, usize::MAX, null_mut()), Err(CL_INVALID_BUFFER_SIZE));
    assert_eq!(create(0, 4, input(&0)), Err(CL_INVALID_HOST_PTR));
    assert_eq!(create(CL_MEM_USE_HOST_PTR, 4, null_mut()), Err(CL_INVALID_HOST_PTR));
    assert_eq!(create(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut()), Err(CL_INVALID_VALUE));
    let buffer = create(CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 512, null_mut()).unwrap();
    assert_eq!(sub_buffer(buffer, 0, 100, 4), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
    assert_eq!(sub_buffer(buffer, 0, 128, usize::MAX), Err(CL_INVALID_VALUE));
    assert_eq!(sub_buffer(buffer, CL_MEM_READ_WRITE, 128, 4), Err(CL_INVALID_VALUE));
    let part = sub_buffer(buffer, 0, 128, 4).unwrap();
    assert_eq!(enqueue!(clEnqueueReadBuffer(s.queue, part, CL_TRUE, 0, 4, output(&mut 0))), CL_INVALID_OPERATION);
    assert_eq!(map(s, part, CL_MAP_WRITE, 0, 4), Err(CL_INVALID_OPERATION));
}

#[test]
fn a_kernel_stays_inside_its_sub_buffer() {
    let s = Session::new();
    let buffer = s.buffer(&[0; 128]);
    let kernel = s.kernel("kernel void k(global int *x) { x[get_global_id(0)] = 7; }");
    set_arg(kernel, 0, &sub_buffer(buffer, 0, 128, 64).unwrap());
    assert_eq!(s.launch(kernel, &[16], &[]), CL_SUCCESS);
    assert_eq!(
        s.read::<i32>(buffer),
        (0..128).map(|index| if (32..48).contains(&index) { 7 } else { 0 }).collect::<Vec<_>>()
    );
}

#[test]
fn copies_fills_and_overlaps() {
    let s = Session::new();
    let buffer = s.buffer(&counting(256));
    let part = sub_buffer(buffer, 0, 128, 128).unwrap();
    let copy = |from, to, at, size| enqueue!(clEnqueueCopyBuffer(s.queue, from, to, at, 0, size));
    assert_eq!(copy(buffer, part, 125, 4), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(buffer, part, usize::MAX, 4), CL_INVALID_VALUE);
    assert_eq!(copy(buffer, part, 124, 4), CL_SUCCESS);
    assert_eq!(copy(Session::new().buffer(&[0]), part, 0, 4), CL_INVALID_CONTEXT);
    let fill = |pattern: &[u8], at| enqueue!(clEnqueueFillBuffer(s.queue, part, input(pattern), pattern.len(), at, 6));
    assert_eq!(
        [fill(&[1, 2, 3], 6), fill(&[1, 2], 5), fill(&[1, 2], 6)],
        [CL_INVALID_VALUE, CL_INVALID_VALUE, CL_SUCCESS]
    );
    assert_eq!(s.read::<u8>(part)[..13], [124, 125, 126, 127, 132, 133, 1, 2, 1, 2, 1, 2, 140]);
}

#[test]
fn rectangles() {
    let s = Session::new();
    let buffer = s.buffer(&counting(64));
    let mut host = [0u8; 12];
    let mut read = |origin: [usize; 3], region: [usize; 3], row| {
        let (at, size, to) = (origin.as_ptr(), region.as_ptr(), output(&mut host));
        enqueue!(clEnqueueReadBufferRect(s.queue, buffer, CL_TRUE, at, [1, 0, 0].as_ptr(), size, row, 16, 3, 0, to))
    };
    assert_eq!(read([1, 1, 3], [2, 2, 2], 4), CL_INVALID_VALUE);
    assert_eq!(read([1, usize::MAX, 0], [2, 2, 2], 4), CL_INVALID_VALUE);
    assert_eq!(read([0; 3], [2, 0, 2], 4), CL_INVALID_VALUE);
    assert_eq!(read([0; 3], [2, 2, 2], 1), CL_INVALID_VALUE);
    assert_eq!(read([1, 1, 2], [2, 2, 2], 4), CL_SUCCESS);
    assert_eq!(host, [0, 37, 38, 0, 41, 42, 0, 53, 54, 0, 57, 58]);

    let shift = |x: usize| {
        let (from, to, region) = ([0; 3], [x, 0, 0], [2, 3, 1]);
        enqueue!(clEnqueueCopyBufferRect(
            s.queue,
            buffer,
            buffer,
            from.as_ptr(),
            to.as_ptr(),
            region.as_ptr(),
            4,
            0,
            4,
            0
        ))
    };
    assert_eq!([shift(1), shift(3), shift(2)], [CL_MEM_COPY_OVERLAP, CL_MEM_COPY_OVERLAP, CL_SUCCESS]);
    assert_eq!(s.read::<u8>(buffer)[..12], [0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9]);
}

#[test]
fn the_hosts_memory_is_mapped_in_place_at_any_alignment() {
    let s = Session::new();
    let kernel = s.kernel("kernel void k(global uchar *x) { x[get_global_id(0)] += 1; }");
    for (offset, size) in [(0, 4096), (1, 7), (64, 100)] {
        let mut memory = vec![5u8; 3 * 4096];
        let start = memory.as_ptr().align_offset(4096) + offset;
        let host = output(&mut memory[start..]);
        let buffer = make!(clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, size, host)).unwrap();
        let mapped = map(s, buffer, CL_MAP_WRITE, 2, 2).unwrap();
        assert_eq!(mapped, host.wrapping_byte_add(2));
        poke(mapped, &[20u8, 30]);
        assert_eq!(get!(u32, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), 1);
        assert_eq!(enqueue!(clEnqueueUnmapMemObject(s.queue, buffer, host)), CL_INVALID_VALUE);
        assert_eq!(enqueue!(clEnqueueUnmapMemObject(s.queue, buffer, mapped)), CL_SUCCESS);
        set_arg(kernel, 0, &buffer);
        s.launch(kernel, &[size + 3], &[]);
        map(s, buffer, CL_MAP_READ, 0, size).unwrap();
        assert_eq!(peek::<u8>(host, 5), [6, 6, 21, 31, 6]);
        assert_eq!(peek::<u8>(host.wrapping_byte_add(size), 3), [5; 3], "the kernel wrote past the buffer");
        ok!(clReleaseMemObject(buffer));
    }
}

#[test]
fn a_released_buffer_serves_again_in_its_own_context_and_shows_nothing_of_its_past() {
    const SIZE: usize = 12_344;
    let (s, other) = (Session::new(), Session::new());
    let new = |s: Session| make!(clCreateBuffer(s.context, 0, SIZE, null_mut())).unwrap();
    let address = |s: Session, buffer| {
        let mapped = map(s, buffer, CL_MAP_READ, 0, SIZE).unwrap();
        assert_eq!([enqueue!(clEnqueueUnmapMemObject(s.queue, buffer, mapped)), call!(clFinish(s.queue))], [0; 2]);
        mapped
    };
    let old = s.buffer(&[7u8; SIZE]);
    let place = address(s, old);
    ok!(clReleaseMemObject(old));
    assert_ne!(address(other, new(other)), place);

    let heir = new(s);
    assert_eq!(enqueue!(clEnqueueFillBuffer(s.queue, heir, input(&1u8), 1, 0, 4)), CL_SUCCESS);
    assert!(s.read::<u8>(heir).into_iter().eq([1; 4].into_iter().chain([0; SIZE - 4])));
    assert_eq!(address(s, heir), place);
}

#[test]
fn a_transfer_that_threads_share_moves_every_byte() {
    let (s, bytes) = (Session::new(), counting((3 << 20) + 7));
    let buffer = s.buffer(&vec![0xffu8; bytes.len() + 2]);
    assert_eq!(enqueue!(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 1, bytes.len(), input(&bytes[..]))), CL_SUCCESS);
    assert!(s.read::<u8>(buffer) == [&[0xff], &bytes[..], &[0xff]].concat());
}
