//! Images of every kind and format, through real surface and sampler states.

use cruller_runtime::Sampler;
use cruller_runtime::device::{
    Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageKind, ImageShape, SamplerMode,
};
use cruller_testkit::Program;

pub const SOURCE: &str = r#"
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#define X (int)get_global_id(0)
#define Y (int)get_global_id(1)
#define Z (int)get_global_id(2)
#define LINEAR ((Z * get_global_size(1) + Y) * get_global_size(0) + X)
#define MOVE(name, type, at)                                                  \
    kernel void name(read_only type from, write_only type to, global uint4 *seen) { \
        seen[LINEAR] = read_imageui(from, at);                                \
        write_imageui(to, at, seen[LINEAR] + 1);                              \
    }
MOVE(move_1d, image1d_t, X)
MOVE(move_1d_array, image1d_array_t, (int2)(X, Z))
MOVE(move_2d, image2d_t, (int2)(X, Y))
MOVE(move_2d_array, image2d_array_t, (int4)(X, Y, Z, 0))
MOVE(move_3d, image3d_t, (int4)(X, Y, Z, 0))
MOVE(move_1d_buffer, image1d_buffer_t, X)

#define COPY(suffix)                                                         \
    kernel void copy_##suffix(read_only image2d_t from, write_only image2d_t to) { \
        write_image##suffix(to, (int2)(X, Y), read_image##suffix(from, (int2)(X, Y))); \
    }
COPY(f) COPY(i) COPY(ui)

kernel void sample(read_only image2d_t from, sampler_t sampler, global const float *at, global float2 *seen) {
    seen[X] = read_imagef(from, sampler, (float2)(at[X], 0.5f)).xw;
}
"#;

/// The sizes cross a tile in both directions, and leave every padding in use.
fn each_kind_finds_its_texels(program: &Program) {
    let format = ImageFormat { order: ChannelOrder::Rgba, channel_type: ChannelType::Uint32 };
    for (kernel, kind, size) in [
        ("move_1d", ImageKind::D1, [70, 1, 1]),
        ("move_1d_buffer", ImageKind::D1Buffer, [133, 1, 1]),
        ("move_1d_array", ImageKind::D1Array, [70, 1, 3]),
        ("move_2d", ImageKind::D2, [9, 35, 1]),
        ("move_2d_array", ImageKind::D2Array, [9, 5, 6]),
        ("move_3d", ImageKind::D3, [9, 5, 6]),
    ] {
        let channels = 4 * size.iter().product::<usize>() as u32;
        let counting = |first: u32| (first..first + channels).flat_map(u32::to_le_bytes).collect::<Vec<_>>();
        let [from, to] = [0, 1 << 20].map(|first| program.image(ImageShape { kind, format, size }, &counting(first)));
        let seen = program.output::<u32>(channels as usize);
        program.run(kernel, &size, None, &[&from, &to, &seen]);
        assert!(seen.read().into_iter().eq(0..channels), "reading a {kind:?}");
        assert!(program.queue().read(&to).unwrap() == counting(1), "writing a {kind:?}");
    }
}

fn each_writable_format_survives_a_copy(program: &Program) {
    use ChannelType::{Sint8, Sint16, Sint32, Uint8, Uint16, Uint32};
    let formats = program.queue().device().info().images.formats.iter();
    for format in formats
        .filter(|support| support.write && support.format.order != ChannelOrder::Depth)
        .map(|support| support.format)
    {
        let kernel = match format.channel_type {
            Sint8 | Sint16 | Sint32 => "copy_i",
            Uint8 | Uint16 | Uint32 => "copy_ui",
            _ => "copy_f",
        };
        // As floats, these bytes make neither NaNs nor denormals.
        let bytes: Vec<u8> = (0..6 * format.pixel_size()).map(|index| 0x21 + (index * 7 % 64) as u8).collect();
        let from = program.image(ImageShape { kind: ImageKind::D2, format, size: [3, 2, 1] }, &bytes);
        let to = program.image(ImageShape { kind: ImageKind::D2, format, size: [3, 2, 1] }, &vec![0; bytes.len()]);
        program.run(kernel, &[3, 2], None, &[&from, &to]);
        assert_eq!(program.queue().read(&to).unwrap(), bytes, "{format:?}");
    }
}

fn each_sampler_mode_reads_what_opencl_says(program: &Program) {
    let format = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::Float };
    let texels = [10f32, 20.0, 30.0, 40.0].map(f32::to_le_bytes);
    let from = program.image(ImageShape { kind: ImageKind::D2, format, size: [4, 1, 1] }, texels.as_flattened());
    let coordinates = [-1.25f32, 1.25, 4.25];
    for (addressing, normalized, filter, expected) in [
        (Addressing::ClampToEdge, false, Filter::Nearest, [10.0, 20.0, 40.0]),
        (Addressing::ClampToEdge, true, Filter::Linear, [10.0, 17.5, 40.0]),
        (Addressing::Clamp, true, Filter::Nearest, [0.0, 20.0, 0.0]),
        (Addressing::Clamp, false, Filter::Linear, [0.0, 17.5, 10.0]),
        (Addressing::Repeat, true, Filter::Nearest, [30.0, 20.0, 10.0]),
        (Addressing::Repeat, true, Filter::Linear, [32.5, 17.5, 17.5]),
        (Addressing::MirroredRepeat, true, Filter::Nearest, [20.0, 20.0, 40.0]),
        (Addressing::MirroredRepeat, true, Filter::Linear, [17.5, 17.5, 40.0]),
    ] {
        let mode = SamplerMode { normalized, addressing, filter };
        let sampler = Sampler::new(program.queue().context(), mode);
        let at = program.buffer(&coordinates.map(|x| if normalized { x / 4.0 } else { x }));
        let seen = program.output::<f32>(6);
        program.run("sample", &[3], None, &[&from, &sampler, &at, &seen]);
        // A format without alpha has an opaque border.
        assert_eq!(seen.read(), expected.map(|red| [red, 1.0]).as_flattened(), "{mode:?}");
    }
}

/// `program` is built from [`SOURCE`].
pub fn check(program: &Program) {
    each_kind_finds_its_texels(program);
    each_writable_format_survives_a_copy(program);
    each_sampler_mode_reads_what_opencl_says(program);
}
