//! Images and their transfers. What kernels do with them is tested in the workspace's `tests/kernels`.

use crate::client::*;

pub const BYTES: cl_image_format =
    cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT8 };
const ORIGIN: [usize; 3] = [0; 3];

/// The third size serves as both the depth and the number of layers.
pub fn describe(image_type: u32, [image_width, image_height, third]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth: third,
        image_array_size: third,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

pub fn create(s: Session, format: cl_image_format, desc: cl_image_desc) -> Result<Handle, cl_int> {
    make!(clCreateImage(s.context, 0, &format, &desc, null_mut()))
}

fn read(s: Session, image: Handle, origin: [usize; 3], region: [usize; 3]) -> Result<Vec<u8>, cl_int> {
    let mut bytes =
        vec![0; region.iter().product::<usize>() * get!(usize, clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE))];
    let host = output(&mut bytes[..]);
    match enqueue!(clEnqueueReadImage(s.queue, image, CL_TRUE, origin.as_ptr(), region.as_ptr(), 0, 0, host)) {
        CL_SUCCESS => Ok(bytes),
        code => Err(code),
    }
}

#[test]
fn every_kind_moves_to_and_from_buffers_and_images() {
    let s = Session::new();
    let kinds = [
        (CL_MEM_OBJECT_IMAGE1D, [5, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [5, 3, 1]),
        (CL_MEM_OBJECT_IMAGE2D, [5, 4, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [5, 4, 3]),
        (CL_MEM_OBJECT_IMAGE3D, [5, 4, 3]),
    ];
    for (kind, region) in kinds {
        let [first, second] = [(); 2].map(|()| create(s, BYTES, describe(kind, [5, 4, 3])).unwrap());
        let bytes: Vec<u8> = (1..=region.iter().product::<usize>() as u8).collect();
        let (at, size, back) = (ORIGIN.as_ptr(), region.as_ptr(), s.buffer(&vec![0u8; bytes.len()]));
        let codes = [
            enqueue!(clEnqueueCopyBufferToImage(s.queue, s.buffer(&bytes), first, 0, at, size)),
            enqueue!(clEnqueueCopyImage(s.queue, first, second, at, at, size)),
            enqueue!(clEnqueueCopyImageToBuffer(s.queue, second, back, at, size, 0)),
            enqueue!(clEnqueueCopyImage(s.queue, first, first, at, at, size)),
        ];
        assert_eq!(codes, [CL_SUCCESS, CL_SUCCESS, CL_SUCCESS, CL_MEM_COPY_OVERLAP], "{kind:#x}");
        assert_eq!(s.read::<u8>(back), bytes);
        assert_eq!(read(s, second, region.map(|size| size - 1), [1; 3]).unwrap(), [bytes.len() as u8]);
        assert_eq!(read(s, second, [0, 0, 1], region), Err(CL_INVALID_VALUE));
    }
}

#[test]
fn every_listed_format_can_be_made_and_filled() {
    let s = Session::new();
    let (mut formats, mut count) = ([BYTES; 256], 0);
    ok!(clGetSupportedImageFormats(
        s.context,
        CL_MEM_READ_ONLY,
        CL_MEM_OBJECT_IMAGE2D,
        256,
        formats.as_mut_ptr(),
        &mut count
    ));
    assert!(count > 30);
    for &format in &formats[..count as usize] {
        let image = create(s, format, describe(CL_MEM_OBJECT_IMAGE2D, [3, 2, 1])).unwrap();
        for (color, origin, region) in [([0f32; 4], ORIGIN, [3, 2, 1]), ([1.0; 4], [2, 1, 0], [1; 3])] {
            assert_eq!(
                enqueue!(clEnqueueFillImage(s.queue, image, input(&color), origin.as_ptr(), region.as_ptr())),
                CL_SUCCESS
            );
        }
        let bytes = read(s, image, ORIGIN, [3, 2, 1]).unwrap();
        let set: Vec<_> = bytes.chunks(bytes.len() / 6).map(|pixel| pixel.iter().any(|&byte| byte != 0)).collect();
        assert_eq!(set, [false, false, false, false, false, true], "{format:?}");
    }
}

#[test]
fn a_map_shows_the_hosts_memory_at_its_own_pitch() {
    let s = Session::new();
    let mut memory = [1u8, 2, 3, 0, 0, 4, 5, 6];
    let (host, desc) =
        (output(&mut memory), cl_image_desc { image_row_pitch: 5, ..describe(CL_MEM_OBJECT_IMAGE2D, [3, 2, 1]) });
    let image = make!(clCreateImage(s.context, CL_MEM_USE_HOST_PTR, &BYTES, &desc, host)).unwrap();
    let (origin, region, mut pitch) = ([1, 1, 0], [2, 1, 1], 0);
    let (at, size, access) = (origin.as_ptr(), region.as_ptr(), CL_MAP_READ | CL_MAP_WRITE);
    assert_eq!(enqueue!(clEnqueueFillImage(s.queue, image, input(&[9, 0, 0, 0]), at, size)), CL_SUCCESS);
    let mapped = make!(clEnqueueMapImage(
        s.queue,
        image,
        CL_TRUE,
        access,
        at,
        size,
        &mut pitch,
        null_mut(),
        0,
        null(),
        null_mut()
    ));
    assert_eq!((mapped, pitch), (Ok(host.wrapping_byte_add(6)), 5));
    assert_eq!(peek::<u8>(host, 8), [1, 2, 3, 0, 0, 4, 9, 9]);
    poke(mapped.unwrap(), &[7u8]);
    assert_eq!(enqueue!(clEnqueueUnmapMemObject(s.queue, image, mapped.unwrap())), CL_SUCCESS);
    assert_eq!(read(s, image, ORIGIN, [3, 2, 1]).unwrap(), [1, 2, 3, 4, 7, 9]);
}

#[test]
fn images_over_buffers_and_images_share_their_bytes() {
    let s = Session::new();
    let buffer = s.buffer(&(0..=255).collect::<Vec<u8>>());
    let over = |kind, size| cl_image_desc { buffer, ..describe(kind, size) };
    let row = create(s, BYTES, over(CL_MEM_OBJECT_IMAGE1D_BUFFER, [256, 1, 1])).unwrap();
    let grid =
        create(s, BYTES, cl_image_desc { image_row_pitch: 64, ..over(CL_MEM_OBJECT_IMAGE2D, [10, 4, 1]) }).unwrap();
    assert_eq!(create(s, BYTES, over(CL_MEM_OBJECT_IMAGE1D_BUFFER, [257, 1, 1])), Err(CL_INVALID_IMAGE_DESCRIPTOR));
    let kernel = s.kernel(
        "kernel void k(global int *out, read_only image2d_t grid, write_only image1d_buffer_t row) {
            *out = read_imageui(grid, (int2)(3, 2)).x;
            write_imageui(row, 65, (uint4)(7)); }",
    );
    assert_eq!([set_arg(kernel, 1, &row), set_arg(kernel, 1, &buffer)], [CL_INVALID_ARG_VALUE, CL_INVALID_MEM_OBJECT]);
    assert_eq!([set_arg(kernel, 1, &grid), set_arg(kernel, 2, &row)], [CL_SUCCESS; 2]);
    assert_eq!(s.results(kernel, 1), [131]);
    assert_eq!(read(s, grid, [0, 1, 0], [3, 1, 1]).unwrap(), [64, 7, 66]);

    let [plain, srgb] = [CL_RGBA, CL_sRGBA]
        .map(|order| cl_image_format { image_channel_order: order, image_channel_data_type: CL_UNORM_INT8 });
    let pixel = describe(CL_MEM_OBJECT_IMAGE2D, [1; 3]);
    let original = make!(clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &plain, &pixel, input(&[188u8; 4]))).unwrap();
    assert_eq!(create(s, BYTES, cl_image_desc { buffer: original, ..pixel }), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
    let kernel = s.kernel("kernel void k(global int *out, image2d_t i) { *out = read_imagef(i, (int2)0).x * 100; }");
    set_arg(kernel, 1, &create(s, srgb, cl_image_desc { buffer: original, ..pixel }).unwrap());
    assert_eq!(s.results(kernel, 1), [50]);
}

#[test]
fn creation_checks_its_arguments() {
    let s = Session::new();
    let small = describe(CL_MEM_OBJECT_IMAGE2D, [4, 4, 1]);
    let cases = [
        (cl_image_format { image_channel_order: CL_RGB, ..BYTES }, small, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (cl_image_format { image_channel_order: CL_RGx, ..BYTES }, small, CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (BYTES, cl_image_desc { image_width: 1 << 20, ..small }, CL_INVALID_IMAGE_SIZE),
        (BYTES, cl_image_desc { image_height: usize::MAX, ..small }, CL_INVALID_IMAGE_SIZE),
        (BYTES, cl_image_desc { image_row_pitch: 8, ..small }, CL_INVALID_IMAGE_DESCRIPTOR),
        (BYTES, cl_image_desc { image_type: CL_MEM_OBJECT_BUFFER, ..small }, CL_INVALID_IMAGE_DESCRIPTOR),
        (BYTES, describe(CL_MEM_OBJECT_IMAGE2D_ARRAY, [8192, 8192, 2048]), CL_MEM_OBJECT_ALLOCATION_FAILURE),
    ];
    for (format, desc, code) in cases {
        assert_eq!(create(s, format, desc), Err(code), "{desc:?}");
    }
    assert_eq!(s.heard.entries(), ["out of device memory"]);
}

#[test]
fn an_argument_takes_only_its_own_kind_of_image() {
    let s = Session::new();
    let depth = cl_image_format { image_channel_order: CL_DEPTH, image_channel_data_type: CL_FLOAT };
    let kinds = [
        ("image1d_t", BYTES, CL_MEM_OBJECT_IMAGE1D),
        ("image1d_array_t", BYTES, CL_MEM_OBJECT_IMAGE1D_ARRAY),
        ("image2d_t", BYTES, CL_MEM_OBJECT_IMAGE2D),
        ("image2d_depth_t", depth, CL_MEM_OBJECT_IMAGE2D),
        ("image2d_array_t", BYTES, CL_MEM_OBJECT_IMAGE2D_ARRAY),
        ("image2d_array_depth_t", depth, CL_MEM_OBJECT_IMAGE2D_ARRAY),
        ("image3d_t", BYTES, CL_MEM_OBJECT_IMAGE3D),
    ];
    let parameters = kinds.map(|(name, ..)| format!("{name} an_{name}")).join(", ");
    let kernel = s.kernel(&format!("kernel void k({parameters}) {{}}"));
    for (own, (name, format, kind)) in (0..).zip(kinds) {
        let image = create(s, format, describe(kind, [2; 3])).unwrap();
        for index in 0..kinds.len() as u32 {
            let expected = if index == own { CL_SUCCESS } else { CL_INVALID_ARG_VALUE };
            assert_eq!(set_arg(kernel, index, &image), expected, "{name} as argument {index}");
        }
    }
}
