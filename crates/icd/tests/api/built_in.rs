//! Built-in kernels.

use std::ffi::CStr;

use crate::client::*;
use crate::images::{BYTES, describe};

const WIDTH: usize = 64;
const HEIGHT: usize = 48;

fn built_in(s: &Session, name: &CStr) -> Handle {
    let program = make!(clCreateProgramWithBuiltInKernels(s.context, 1, &s.device, name.as_ptr())).unwrap();
    assert_eq!(build(program, ""), CL_INVALID_OPERATION);
    make!(clCreateKernel(program, name.as_ptr())).unwrap()
}

fn set_numbers(kernel: Handle, first: u32, numbers: &[u32]) {
    (first..).zip(numbers).for_each(|(index, number)| assert_eq!(set_arg(kernel, index, number), CL_SUCCESS));
}

fn accelerator(s: &Session, descriptor: [u32; 4]) -> Result<Handle, cl_int> {
    type Create = extern "C" fn(Handle, u32, usize, &[u32; 4], &mut cl_int) -> Handle;
    let address = call!(clGetExtensionFunctionAddress(c"clCreateAcceleratorINTEL".as_ptr()));
    // SAFETY: this is the function's signature.
    let (create, mut code) = (unsafe { std::mem::transmute::<*mut std::ffi::c_void, Create>(address) }, 1);
    let made = create(s.context, CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL, 16, &descriptor, &mut code);
    if code == CL_SUCCESS { Ok(made) } else { Err(code) }
}

/// Multiples of four, so that the mean of neighbours is exact.
fn noise(x: i32, y: i32) -> u8 {
    let mixed = (x as u32).wrapping_mul(0x9e37_79b1) ^ (y as u32).wrapping_mul(0x85eb_ca6b);
    ((mixed ^ mixed >> 15).wrapping_mul(0x2c1b_3c6d) >> 26) as u8 * 4
}

fn frame(s: &Session, luma: impl Fn(i32, i32) -> u8) -> Handle {
    let pixels: Vec<u8> = (0..WIDTH * HEIGHT).map(|at| luma((at % WIDTH) as i32, (at / WIDTH) as i32)).collect();
    let format = cl_image_format { image_channel_data_type: CL_UNORM_INT8, ..BYTES };
    let shape = describe(CL_MEM_OBJECT_IMAGE2D, [WIDTH, HEIGHT, 1]);
    make!(clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &format, &shape, input(&pixels[..]))).unwrap()
}

/// The vectors and residuals of the two macroblocks in the middle of a frame whose reference is noise.
fn search(s: &Session, descriptor: [u32; 4], source: Handle, predicted: [i16; 2]) -> Vec<([i16; 2], u16)> {
    let (kernel, blocks) = (built_in(s, c"block_motion_estimate_intel"), 2 << (2 * descriptor[0]));
    let (vectors, residuals) = (s.buffer(&vec![[1i16; 2]; blocks]), s.buffer(&vec![1u16; blocks]));
    let arguments =
        [accelerator(s, descriptor).unwrap(), source, frame(s, noise), s.buffer(&[predicted; 2]), vectors, residuals];
    (0..).zip(&arguments).for_each(|(index, handle)| assert_eq!(set_arg(kernel, index, handle), CL_SUCCESS));
    let refused =
        [s.launch(kernel, &[32], &[]), s.launch(kernel, &[32, 16], &[16, 16]), s.launch(kernel, &[80, 16], &[])];
    assert_eq!(refused, [CL_INVALID_WORK_DIMENSION, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_IMAGE_SIZE]);
    assert_eq!(s.launch(kernel, &[33, 16], &[]), CL_INVALID_BUFFER_SIZE);
    let (offset, size) = ([16usize, 16], [30usize, 16]);
    assert_eq!(
        enqueue!(clEnqueueNDRangeKernel(s.queue, kernel, 2, offset.as_ptr(), size.as_ptr(), null())),
        CL_SUCCESS
    );
    s.read(vectors).into_iter().zip(s.read(residuals)).collect()
}

#[test]
fn motion_is_found_for_each_block() {
    let s = Session::new();
    let moved = frame(&s, |x, y| noise(x - 13, y + 9) + 1);
    assert_eq!(search(&s, [0, 0, 0, 5], moved, [0, 0]), [([-52, 36], 256); 2]);
    assert_eq!(search(&s, [2, 0, 1, 0], moved, [-48, 40]), [([-52, 36], 16); 32]);
    let columns = frame(&s, |x, y| noise(x + x / 8 - 3, y));
    let row = [-4, 0, 4, 8].map(|x| ([x, 0], 0));
    assert_eq!(search(&s, [1, 0, 0, 1], columns, [0, 0]), [row, row].concat());
    let between = frame(&s, |x, y| noise(x + 1, y) / 4 * 3 + noise(x + 2, y) / 4);
    assert_eq!(search(&s, [0, 2, 0, 0], between, [0, 0]), [([5, 0], 0); 2]);
    assert_eq!(accelerator(&s, [0, 0, 0, 2]), Err(CL_INVALID_ACCELERATOR_DESCRIPTOR_INTEL));
}

#[test]
fn every_listed_kernel_builds_and_transfers_keep_to_their_region() {
    let s = Session::new();
    let names = text!(clGetDeviceInfo(s.device, CL_DEVICE_BUILT_IN_KERNELS));
    let list = std::ffi::CString::new(names.as_str()).unwrap();
    let all = make!(clCreateProgramWithBuiltInKernels(s.context, 1, &s.device, list.as_ptr())).unwrap();
    assert_eq!(text!(clGetProgramInfo(all, CL_PROGRAM_KERNEL_NAMES)), names);

    let (fill, bytes) = (built_in(&s, c"__cl_fill_region_align2"), s.buffer(&[0u8; 8]));
    assert_eq!([set_arg(fill, 0, &bytes), set_arg(fill, 1, &[5u8, 6])], [CL_SUCCESS; 2]);
    set_numbers(fill, 2, &[1, 2]);
    assert_eq!((s.launch(fill, &[16], &[]), s.read::<u8>(bytes)), (CL_SUCCESS, vec![0, 0, 5, 6, 5, 6, 0, 0]));

    let (shape, pixels) = (describe(CL_MEM_OBJECT_IMAGE2D, [3, 3, 1]), [1u8, 2, 3, 4, 5, 6, 7, 8, 9]);
    let image = make!(clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &BYTES, &shape, input(&pixels))).unwrap();
    let copy = built_in(&s, c"__cl_copy_image_2d_to_buffer");
    assert_eq!([set_arg(copy, 0, &image), set_arg(copy, 1, &bytes)], [CL_SUCCESS; 2]);
    set_numbers(copy, 2, &[2, 2, 1, 1, 1, 0, 3]);
    assert_eq!((s.launch(copy, &[4, 4], &[]), s.read::<u8>(bytes)), (CL_SUCCESS, vec![0, 0, 5, 5, 6, 8, 9, 0]));
}
