//! `cruller run`, on the software GPU.

use cruller_testkit::clang;
use npyz::{NpyFile, WriteOptions, WriterBuilder};

use crate::sandbox::{Finished, Sandbox, finish};

pub fn run(here: &Sandbox, arguments: &str) -> Finished {
    here.cruller(&format!("run k.cl --model skl {arguments}"))
}

pub fn npy<T: npyz::AutoSerialize>(shape: &[u64], values: &[T]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = WriteOptions::new().default_dtype().shape(shape).writer(&mut file).begin_nd().unwrap();
    values.iter().for_each(|value| writer.push(value).unwrap());
    writer.finish().unwrap();
    file
}

fn png(width: u32, rgb: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, rgb.len() as u32 / 3 / width);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(rgb).unwrap();
    file
}

/// The width and the samples.
fn pixels(file: &[u8]) -> (u32, Vec<u8>) {
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut samples = vec![0; reader.output_buffer_size()];
    (reader.next_frame(&mut samples).unwrap().width, samples)
}

const SAXPY: &str = "kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    y[i] += a * x[i];
}";

#[test]
fn arrays_go_in_and_out_with_their_shape() {
    let here = Sandbox::with("k.cl", SAXPY);
    here.write("x.npy", npy(&[2, 3], &[1f32, 2., 3., 4., 5., 6.]));
    run(&here, "-0.5 x.npy x.npy,out=y.npy").succeeds();
    let saved = here.read("y.npy");
    let saved = NpyFile::new(&saved[..]).unwrap();
    assert_eq!(saved.shape(), [2, 3]);
    assert_eq!(saved.into_vec::<f32>().unwrap(), [0.5, 1., 1.5, 2., 2.5, 3.]);
    assert_eq!(run(&here, "2 x.npy out=-").succeeds(), "2.0 4.0 6.0\n8.0 10.0 12.0\n");
    assert_eq!(run(&here, "2 x.npy out=-:4 --global 2").succeeds(), "2.0 4.0 0.0 0.0\n");
}

#[test]
fn a_negative_number_is_no_option() {
    let here = Sandbox::with("k.cl", "kernel void k(float2 v, global float2 *out) { *out = v; }");
    for (given, printed) in [("-1e-3", "-0.001,-0.001"), ("-.5,2", "-0.5,2.0"), ("-inf,-7", "-inf,-7.0")] {
        assert_eq!(run(&here, &format!("{given} out=-:1 -Wno-unused-value")).succeeds().trim(), printed);
    }
}

#[test]
fn a_half_is_rounded_once() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(half4 v, global half4 *out) { *out = v; }";
    let printed = run(&Sandbox::with("k.cl", source), "1.00048829,65519.999,-inf,.5e-99 out=-:1").succeeds();
    assert_eq!(printed.trim(), "1.0009766,65504.0,-inf,0.0");
}

#[test]
fn every_kind_of_value_reaches_the_kernel() {
    let source = "typedef short small; struct Pair { int a, b; };
    kernel void k(char c, ulong u, int3 v, small s, struct Pair p, local int *l, global int *none, global long2 *out) {
        l[1] = v.z;
        out[0] = (long2)(c, u);
        out[1] = (long2)(v.x + l[1], s);
        out[2] = (long2)(p.b, none == 0);
    }";
    let here = Sandbox::with("k.cl", source);
    here.write("pair.npy", npy(&[2], &[8i32, 9]));
    let printed = run(&here, "-128 0xffffffffffffffff 1,2,30 short:-7 pair.npy 64 null out=-:3 --global 1").succeeds();
    assert_eq!(printed, "-128,-1 31,-7 9,1\n");
}

#[test]
fn pictures_serve_as_buffers_and_as_images() {
    let source = "kernel void buffer(global const float4 *in, global uchar *out) {
        int i = get_global_id(1) * 2 + get_global_id(0);
        out[i] = in[i].y * 255 + 0.5f;
    }
    kernel void image(read_only image2d_t in, sampler_t sampler, write_only image2d_t out) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(out, at, read_imagef(in, sampler, at + (int2)(1, 0)).zyxw);
    }";
    let here = Sandbox::with("k.cl", source);
    here.write("in.png", png(2, &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]));
    run(&here, "-k buffer in.png out=green.png").succeeds();
    assert_eq!(pixels(&here.read("green.png")), (2, vec![2, 5, 8, 11]));
    run(&here, "-k image in.png nearest,clamp out=moved.png").succeeds();
    assert_eq!(pixels(&here.read("moved.png")), (2, vec![6, 5, 4, 255, 0, 0, 0, 0, 12, 11, 10, 255, 0, 0, 0, 0]));
}

#[test]
fn the_example_draws_the_mandelbrot_set() {
    let here = Sandbox::with("k.cl", include_str!("../../examples/mandelbrot.cl"));
    run(&here, "out=m.png:48x32").succeeds();
    let (width, samples) = pixels(&here.read("m.png"));
    let rows: Vec<&[u8]> = samples.chunks(4 * width as usize).collect();
    let pixel = |x: usize, y: usize| &rows[y][4 * x..][..4];
    // The point -0.2 lies inside the set, and the corner outside.
    assert_eq!(pixel(30, 16), [0, 0, 0, 255]);
    assert_ne!(pixel(0, 0), [0, 0, 0, 255]);
    assert_eq!(pixel(10, 5), pixel(10, 26), "the set is symmetric");
}

#[test]
fn bad_arguments_are_explained() {
    let here = Sandbox::with("k.cl", SAXPY);
    here.write("x.npy", npy(&[4], &[0f32; 4]));
    here.write("double.npy", npy(&[4], &[0f64; 4]));
    here.write("short.npy", &here.read("x.npy")[..130]);
    here.write("text.png", "no picture");
    for (arguments, complaint) in [
        ("1 x.npy", "`saxpy(float a, float* x, float* y)` needs one argument for each parameter, and got 2"),
        ("one x.npy out=-", "argument 1 (`float a`): `one` is no float value"),
        ("1e39 x.npy out=-", "`1e39` is no float value"),
        ("1,2 x.npy out=-", "has 2 numbers, and a float has 1"),
        ("double:1 x.npy out=-", "it takes 4 bytes, and got 8"),
        ("1 double.npy out=-", "save it with `.astype('float32')`"),
        ("1 short.npy out=-", "short.npy: it is cut short"),
        ("1 text.png out=-", "text.png: not a PNG file"),
        ("1 absent.npy out=-", "cannot read absent.npy"),
        ("1 x.npy out=y.txt", "neither a .npy nor a .png file"),
        ("1 x.npy out=y.npy:0", "`0` is no size"),
        ("1 x.npy out=y.png:2x2x2", "a PNG has two dimensions"),
        ("1 x.npy out=y.npy:9999999999x9999999999", "more than the device's limit"),
        ("1 x.npy out=- --local 3 -cl-std=CL1.2", "groups of 3 do not suit the global size 4"),
        ("1 x.npy out=- --local 2x2", "differ in their dimensions"),
    ] {
        run(&here, arguments).fails_with(complaint);
    }
}

#[test]
fn pictures_of_16_bits_keep_them() {
    let source =
        "kernel void floats(global float *in, global float *out) { out[get_global_id(0)] = in[get_global_id(0)]; }
    kernel void shorts(global ushort4 *x) {}
    kernel void bytes(global uchar *x) {}
    kernel void image(image2d_t in, write_only image2d_t out) {
        int2 at = (int2)(get_global_id(0), 0);
        write_imagef(out, at, read_imagef(in, at));
    }";
    let (here, levels, mut file) = (Sandbox::with("k.cl", source), [0, 200, 0x0f, 0xff], Vec::new());
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_depth(png::BitDepth::Sixteen);
    encoder.write_header().unwrap().write_image_data(&levels).unwrap();
    here.write("in.png", file);
    assert_eq!(run(&here, "-k shorts in.png,out=-").succeeds(), "200,200,200,65535 4095,4095,4095,65535\n");
    run(&here, "-k floats in.png out=grey.png").succeeds();
    assert_eq!(pixels(&here.read("grey.png")), (2, levels.to_vec()));
    run(&here, "-k image in.png out=colour.png").succeeds();
    assert_eq!(
        pixels(&here.read("colour.png")).1,
        [0, 200, 0, 200, 0, 200, 255, 255, 15, 255, 15, 255, 15, 255, 255, 255]
    );
    run(&here, "-k bytes in.png").fails_with("it has 16 bits a channel, and uchar holds 8");
}

#[test]
fn numpys_booleans_complex_numbers_and_transposes_go_in_and_out() {
    let source = "kernel void flip(global uchar *b) { b[get_global_id(0)] ^= 1; }
    kernel void count(global char *b) { b[get_global_id(0)] *= 5; }
    kernel void conjugate(global float2 *z) { z[get_global_id(1) * get_global_size(0) + get_global_id(0)].y *= -1; }
    kernel void parts(global double *z) { z[get_global_id(0)] *= 2; }
    kernel void ints(global int *x) {}";
    let here = Sandbox::with("k.cl", source);
    let numpy = |code: &str| {
        let start = "from numpy import *; z = array([[1 + 2j], [3 - 4j]], 'c8'); b = array([True, False])";
        finish(here.command("python3").args(["-c", &format!("{start}; {code}")])).succeeds()
    };
    numpy(
        "save('b', b); save('z', z); save('w', z.ravel().astype('>c16')); save('t', arange(12, dtype='i4').reshape(2, 3, 2).T)",
    );
    for arguments in [
        "flip b.npy,out=flipped.npy",
        "count b.npy,out=counts.npy",
        "conjugate z.npy,out=z.npy",
        "parts w.npy,out=w.npy",
    ] {
        run(&here, &format!("-k {arguments}")).succeeds();
    }
    let saved =
        numpy("[print(a.dtype, a.tolist()) for a in map(load, ['flipped.npy', 'counts.npy', 'z.npy', 'w.npy'])]");
    let expected = "bool [False, True]\nint8 [5, 0]\ncomplex64 [[(1-2j)], [(3+4j)]]\ncomplex128 [(2+4j), (6-8j)]\n";
    assert_eq!(saved, expected);
    assert_eq!(run(&here, "-k ints t.npy,out=-").succeeds(), "0 6\n2 8\n4 10\n1 7\n3 9\n5 11\n");
    run(&here, "-k parts z.npy")
        .fails_with("it holds complex64, and the kernel takes double; save it with `.astype('complex128')`");
}

#[test]
fn a_spirv_kernel_keeps_the_signs_that_anyone_knows() {
    let source = "kernel void k(global uint *in, global uint *out, uint more) { *out = *in += more; }";
    let module = clang::compile(source, "-target spir64").unwrap();
    let here = Sandbox::with("k.cl", module);
    here.write("unsigned.npy", npy(&[1], &[1u32]));
    here.write("signed.npy", npy(&[1], &[1i32]));
    assert_eq!(run(&here, "unsigned.npy,out=- out=- 4000000000").succeeds(), "4000000001\n4000000001\n");
    assert_eq!(run(&here, "signed.npy,out=- out=- -3").succeeds(), "-2\n-2\n");
    assert!(run(&here, "zeros=1 out=- -3").stderr.contains("does not say whether `out=-` is signed"));
    for arguments in ["zeros=1 out=- 3", "zeros=1 uint:out=- -3"] {
        assert_eq!(run(&here, arguments).stderr, "");
    }

    let text = r#"OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        %types = OpString "kernel_arg_type.k.uint*,"
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %ones = OpConstant %int 4294967295
        %pointer = OpTypePointer CrossWorkgroup %int
        %signature = OpTypeFunction %void %pointer
        %k = OpFunction %void None %signature
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        OpStore %out %ones
        OpReturn
        OpFunctionEnd"#;
    here.write("k.cl", clang::assemble(text));
    assert_eq!(run(&here, "out=-").succeeds(), "4294967295\n");
}
