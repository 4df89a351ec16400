//! What Intel's driver accepts, and so what programs do.

use crate::client::*;
use crate::images::{BYTES, create, describe};

#[test]
fn spare_bits_of_a_device_type_are_ignored() {
    let list = |types| call!(clGetDeviceIDs(null_mut(), types, 0, null_mut(), &mut 0));
    assert_eq!([0xff, u64::MAX, CL_DEVICE_TYPE_CPU | 1 << 16].map(list), [CL_SUCCESS; 3]);
    assert_eq!([0, 1 << 16].map(list), [CL_INVALID_DEVICE_TYPE; 2]);
    assert_eq!(list(CL_DEVICE_TYPE_ACCELERATOR | 1 << 16), CL_DEVICE_NOT_FOUND);
}

#[test]
fn a_repeating_sampler_takes_plain_coordinates() {
    let s = Session::new();
    let row = describe(CL_MEM_OBJECT_IMAGE1D, [3, 1, 1]);
    let floats = cl_image_format { image_channel_data_type: CL_FLOAT, ..BYTES };
    let [bytes, floats] = [(BYTES, input(&[7u8, 8, 9])), (floats, input(&[7f32, 8.0, 9.0]))]
        .map(|(format, pixels)| make!(clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &format, &row, pixels)).unwrap());
    let kernel = s.kernel(
        "kernel void k(global int *out, image1d_t bytes, image1d_t floats, sampler_t s) {
            int at = get_global_id(0) - 2;
            out[at + 2] = read_imageui(bytes, s, at + 0.5f).x + 10 * read_imageui(bytes, s, at).x
                + 100 * read_imagef(floats, s, at + 0.5f).x + 1000 * read_imagef(floats, s, at).x; }",
    );
    assert_eq!([set_arg(kernel, 1, &bytes), set_arg(kernel, 2, &floats)], [CL_SUCCESS; 2]);
    let cases = [(CL_ADDRESS_REPEAT, [8, 9, 7, 8, 9, 7, 8, 9]), (CL_ADDRESS_MIRRORED_REPEAT, [8, 7, 7, 8, 9, 9, 8, 7])];
    for (mode, texels) in cases {
        set_arg(kernel, 3, &make!(clCreateSampler(s.context, CL_FALSE, mode, CL_FILTER_NEAREST)).unwrap());
        assert_eq!(s.results(kernel, 8), texels.map(|texel| 1111 * texel));
    }
    let sampler = make!(clCreateSampler(s.context, 2, CL_ADDRESS_NONE, CL_FILTER_NEAREST)).unwrap();
    assert_eq!(get!(u32, clGetSamplerInfo(sampler, CL_SAMPLER_NORMALIZED_COORDS)), CL_TRUE);
}

#[test]
fn hints_and_redundant_arguments_are_passed_over() {
    let s = Session::new();
    let diagnostics = [CL_CONTEXT_SHOW_DIAGNOSTICS_INTEL as isize, 7, 0];
    make!(clCreateContext(diagnostics.as_ptr(), 1, &s.device, None, null_mut())).unwrap();
    let hints = [CL_QUEUE_PRIORITY_KHR, 1, CL_QUEUE_THROTTLE_KHR, 4, 0];
    make!(clCreateCommandQueueWithProperties(s.context, s.device, hints.as_ptr())).unwrap();

    let buffer = make!(clCreateBuffer(s.context, CL_MEM_FORCE_HOST_MEMORY_INTEL | 1 << 23, 4, null_mut())).unwrap();
    let access = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;
    let mapped = make!(clEnqueueMapBuffer(s.queue, buffer, CL_TRUE, access, 0, 4, 0, null(), null_mut())).unwrap();
    poke(mapped, &[5]);
    assert_eq!(enqueue!(clEnqueueUnmapMemObject(s.queue, buffer, mapped)), CL_SUCCESS);
    assert_eq!(s.read::<i32>(buffer), [5]);

    let image = create(s, BYTES, describe(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1])).unwrap();
    let (at, size, mut back) = ([0; 3], [2, 2, 1], [0u8; 4]);
    let (at, size, pixels) = (at.as_ptr(), size.as_ptr(), [1u8, 2, 3, 4]);
    assert_eq!(enqueue!(clEnqueueWriteImage(s.queue, image, CL_TRUE, at, size, 2, 4, input(&pixels))), CL_SUCCESS);
    assert_eq!(enqueue!(clEnqueueReadImage(s.queue, image, CL_TRUE, at, size, 0, 1, output(&mut back))), CL_SUCCESS);
    assert_eq!(back, pixels);
}
